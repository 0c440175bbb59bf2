"""Book selection: from scores to the long book, the short book and the target portfolio."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compile import inlined, kernel
from flytrader.costs.charges import Charges, at, side_cost
from flytrader.engine.records import Plan

LONG, SHORT, BOTH = 1, -1, 0
DIRECTION_NAMES = {LONG: "long", SHORT: "short", BOTH: "both"}


class BookRules(NamedTuple):
    size: int
    keep: float
    shrinks: bool  # in a small universe, so that scores still matter
    shorts_names: bool
    holds_all: bool


class Books(NamedTuple):
    """Both books after every decision, whichever was held. Side 0 is long and side 1 short."""

    starts: Ints  # sides by decisions + 1
    stocks: Ints  # sides by entries, ascending within a decision
    sizes: Ints  # K at each decision
    directions: Ints
    member_at: Ints  # sides by stocks: the last decision that had the stock in that book
    ranking: Ints  # scratch


@inlined
def _beats(scores: Floats, a: int, b: int, side: int) -> bool:
    """The long book prefers high scores, then low columns; the short book the exact reverse."""
    higher: bool = scores[a] > scores[b] or (scores[a] == scores[b] and a < b)
    return higher == (side == 0)


@inlined
def _sink(heap: Ints, size: int, item: int, place: int, scores: Floats, side: int) -> None:
    """Put `item` at or below `place` in a heap whose root is its worst member."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _beats(scores, heap[child], heap[child + 1], side):
            child += 1
        if not _beats(scores, item, heap[child], side):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = item


@inlined
def _rank_best(scores: Floats, side: int, best: Ints) -> None:
    """Fill `best` with the places of the best scores, best first. NaN is never among them."""
    size, filled = len(best), 0
    for place in range(len(scores) if size else 0):
        if np.isnan(scores[place]):
            continue
        if filled < size:
            best[filled] = place
            filled += 1
            if filled == size:
                for parent in range(size // 2 - 1, -1, -1):
                    _sink(best, size, best[parent], parent, scores, side)
        elif _beats(scores, place, best[0], side):
            _sink(best, size, place, 0, scores, side)
    for last in range(size - 1, 0, -1):
        item, best[last] = best[last], best[0]
        _sink(best, last, item, 0, scores, side)


@inlined
def _update_book(
    books: Books, rules: BookRules, week: int, side: int, scores: Floats, columns: Ints, keep: int
) -> None:
    """Keep the members among the `keep` best scores, then fill up with the best others."""
    member_at, size = books.member_at[side], books.sizes[week]
    best = books.ranking[: 0 if rules.holds_all else keep]
    _rank_best(scores, side, best)
    exclusive = side == 1 and books.directions[week] == BOTH
    members = 0
    for filling in range(2):
        for place in best:
            stock = columns[place]
            if members >= size and (filling or rules.shrinks):
                break
            if exclusive and books.member_at[0, stock] == week:
                continue
            if member_at[stock] != week and (filling or member_at[stock] == week - 1):
                member_at[stock] = week
                members += 1
    entry = books.starts[side, week]
    for place in range(len(columns)):
        stock = columns[place]
        if rules.holds_all and not np.isnan(scores[place]) and not exclusive:
            member_at[stock] = week
        if member_at[stock] == week:
            books.stocks[side, entry] = stock
            entry += 1
    books.starts[side, week + 1] = entry


@inlined
def _write_target(books: Books, shorts_names: bool, plan: Plan, week: int, direction: int) -> None:
    """Equal weights in the book that is held; half of equity on each side if both are."""
    share = 0.5 if direction == BOTH else 1.0
    weight = share / max(books.sizes[week], 1)
    entry = plan.starts[week]
    for side in range(2):
        if direction != (SHORT if side == 0 else LONG):
            for stock in books.stocks[
                side, books.starts[side, week] : books.starts[side, week + 1]
            ]:
                plan.stocks[0, entry] = stock
                plan.weights[entry] = weight if side == 0 else -weight
                entry += 1
    plan.starts[week + 1] = entry
    plan.leaver_weight[week] = weight
    basket = direction != LONG and not shorts_names and books.sizes[week] > 0
    plan.basket[week] = share if basket else 0.0


@kernel
def retime(books: Books, shorts_names: bool, directions: Ints, first: int, plan: Plan) -> None:
    """Write the plan that holds the recorded books, from decision `first`, in other directions."""
    for week in range(len(directions)):
        _write_target(books, shorts_names, plan, first + week, directions[week])


@inlined
def _switch_cost(plan: Plan, charges: Charges, week: int, order: float) -> float:
    """Entry into this week's target and exit from the last, as a share of equity."""
    row, previous = plan.rows[week], max(week - 1, 0)
    total = 0.0
    for entry in range(plan.starts[previous], plan.starts[week + 1]):
        stock = plan.stocks[0, entry]
        total += side_cost(charges, row, stock, order)
        if entry < plan.starts[week] and plan.weights[entry] > 0:
            total += at(charges.sell_tax, row, stock)
    baskets = plan.basket[week] + (plan.basket[previous] if week else 0.0)
    cost: float = total * plan.leaver_weight[week] + baskets * charges.basket_fee
    return cost


@kernel
def choose(
    books: Books,
    rules: BookRules,
    plan: Plan,
    charges: Charges,
    week: int,
    scores: Floats,
    columns: Ints,
    keep_factor: float,
    equity: float,
    lesson: Array,
) -> float:
    """Update both books, and write decision `week`, whose row and direction are already set.

    `lesson` gets three rows for a learner: each stock's position, what entering it cost, and what
    a trade in it would cost, as fractions. It has no columns if no brain learns. Returns the
    cost of a change of direction, as a share of equity.
    """
    scored = 0
    for score in scores:
        scored += not np.isnan(score)
    size = scored if rules.holds_all else min(rules.size, scored // 3)
    if rules.shrinks:
        size = max(size, min(scored, 1))
    keep = min(int(rules.keep * size * keep_factor + 1e-9), scored)
    if rules.shrinks:
        keep = min(keep, max(size, scored // 2))
    books.sizes[week] = size
    direction, row = books.directions[week], plan.rows[week]
    order = equity * (0.5 if direction == BOTH else 1.0) / max(size, 1)
    for place in range(lesson.shape[1]):  # 1 marks last week's long book, and 2 its short one
        was_long = books.member_at[0, columns[place]] == week - 1
        lesson[1, place] = was_long + 2 * (books.member_at[1, columns[place]] == week - 1)
    books.starts[1, week + 1] = books.starts[1, week]
    for side in range(2 if rules.shorts_names else 1):
        _update_book(books, rules, week, side, scores, columns, keep)
    _write_target(books, rules.shorts_names, plan, week, direction)
    for place in range(lesson.shape[1]):
        stock = columns[place]
        long = direction != SHORT and books.member_at[0, stock] == week
        short = direction != LONG and books.member_at[1, stock] == week
        joined = (long or short) and not int(lesson[1, place]) & (1 if long else 2)
        cost = side_cost(charges, row, stock, order)
        lesson[0, place] = 1.0 if long else -1.0 if short else 0.0
        lesson[1, place] = cost if joined else 0.0
        lesson[2, place] = cost
    switched = direction != (books.directions[week - 1] if week else LONG)
    return _switch_cost(plan, charges, week, order) if switched else 0.0
