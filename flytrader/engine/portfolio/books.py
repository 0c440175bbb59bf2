"""Book selection: from scores to the long book, the short book and the target portfolio."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.protocol import GRADED, TRUE_FALSE, UNSURE
from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.costs.charges import Charges, at, side_cost
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.portfolio.ranking import rank_best, tie_claim

LONG, SHORT, BOTH = 1, -1, 0
DIRECTION_NAMES = {LONG: "long", SHORT: "short", BOTH: "both"}


BY_COLUMN = -1  # the scale of scores without `fair_ties`: any can be held, and the first wins a tie


class BookRules(NamedTuple):
    size: int
    size_is_set: bool
    keep: float
    shrinks: bool  # in a small universe, so that scores still matter
    shorts_names: bool
    holds_all: bool
    lots: Array  # by stock; see `tie_lots`
    calendar_day: Ints  # by panel row


class Books(NamedTuple):
    """Both books after every decision, whichever was held. Side 0 is long and side 1 short."""

    starts: Ints  # sides by decisions + 1
    stocks: Ints  # sides by entries, ascending within a decision
    sizes: Ints  # K at each decision
    directions: Ints
    scales: Ints  # what the scores of each decision were; see `Brain.scale`
    member_at: Ints  # sides by stocks: the last decision that had the stock in that book
    ranking: Ints  # scratch
    claims: Ints  # scratch


@inlined
def _scale(books: Books, week: int, stocks: int, scored: int, zeros: int, ones: int) -> int:
    """Equal numbers may be an untrained brain's. Once only some are 1, they are a signal."""
    stated: int = books.scales[week]
    before = books.scales[week - 1] if week else UNSURE
    if stated in (BY_COLUMN, GRADED):
        return stated
    if before == GRADED or zeros + ones < scored:
        return GRADED
    return TRUE_FALSE if before == TRUE_FALSE or 0 < ones < stocks else stated


@inlined
def _may_hold(scale: int, side: int, score: float) -> bool:
    """False and -inf are never bought; true and +inf are never sold short."""
    if scale == TRUE_FALSE:
        return score == 1 - side
    if scale == BY_COLUMN:
        return not np.isnan(score)
    return score > -np.inf if side == 0 else score < np.inf


@inlined
def _update_book(
    books: Books,
    rules: BookRules,
    week: int,
    day: int,
    side: int,
    scores: Floats,
    columns: Ints,
    keep: int,
) -> None:
    """Keep the members among the `keep` best scores, then fill up with the best others."""
    member_at, size, scale = books.member_at[side], books.sizes[week], books.scales[week]
    takes_all = rules.holds_all or (scale == TRUE_FALSE and not rules.size_is_set)
    for place in range(len(columns)):
        stock = columns[place]
        claim = tie_claim(member_at[stock] == week - 1, rules.lots[stock], day)
        books.claims[place] = (place if side else -place) if scale == BY_COLUMN else claim
    best = books.ranking[: 0 if takes_all else keep]
    rank_best(scores, books.claims, side, best)
    exclusive = side == 1 and books.directions[week] == BOTH
    members = 0
    for filling in range(2):
        for place in best:
            stock = columns[place]
            if members >= size and (filling or rules.shrinks):
                break
            if not _may_hold(scale, side, scores[place]):
                break
            if exclusive and books.member_at[0, stock] == week:
                continue
            if member_at[stock] != week and (filling or member_at[stock] == week - 1):
                member_at[stock] = week
                members += 1
    entry = books.starts[side, week]
    for place in range(len(columns)):
        stock = columns[place]
        free = takes_all and not (exclusive and books.member_at[0, stock] == week)
        if free and _may_hold(scale, side, scores[place]):
            member_at[stock] = week
        if member_at[stock] == week:
            books.stocks[side, entry] = stock
            entry += 1
    books.starts[side, week + 1] = entry


@inlined
def _members(books: Books, week: int, side: int) -> int:
    """Among how many a side's money is split: K, unless fewer stocks may be held."""
    size: int = books.sizes[week]
    held: int = books.starts[side, week + 1] - books.starts[side, week]
    return size if books.scales[week] == BY_COLUMN else min(size, held)


@inlined
def _write_target(books: Books, shorts_names: bool, plan: Plan, week: int, direction: int) -> None:
    """Equal weights in the book that is held; half of equity on each side if both are."""
    share, size = 0.5 if direction == BOTH else 1.0, books.sizes[week]
    longs = _members(books, week, 0)
    shorts = _members(books, week, 1) if shorts_names else size
    one_sided = direction == BOTH and books.scales[week] != BY_COLUMN and not (longs and shorts)
    entry = plan.starts[week]
    for side in range(0 if one_sided else 2):
        if direction != (SHORT if side == 0 else LONG):
            for stock in books.stocks[
                side, books.starts[side, week] : books.starts[side, week + 1]
            ]:
                plan.stocks[0, entry] = stock
                plan.weights[entry] = share / longs if side == 0 else -share / shorts
                entry += 1
    plan.starts[week + 1] = entry
    plan.leaver_weight[week] = share / max(size, 1) if longs == size else np.nan
    basket = direction != LONG and not shorts_names and size > 0 and not one_sided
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
    total, alike = 0.0, not np.isnan(plan.leaver_weight[week])
    for entry in range(plan.starts[previous], plan.starts[week + 1]):
        stock, weight = plan.stocks[0, entry], 1.0 if alike else abs(plan.weights[entry])
        total += side_cost(charges, row, stock, order) * weight
        if entry < plan.starts[week] and plan.weights[entry] > 0:
            total += at(charges.sell_tax, row, stock) * weight
    total *= plan.leaver_weight[week] if alike else 1.0
    baskets = plan.basket[week] + (plan.basket[previous] if week else 0.0)
    cost: float = total + baskets * charges.basket_fee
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
    """Update both books, and write decision `week`, whose row, direction and scale are set.

    `lesson` gets three rows for a learner: each stock's position, what entering it cost, and what
    a trade in it would cost, as fractions. It has no columns if no brain learns. Returns the
    cost of a change of direction, as a share of equity.
    """
    scored = zeros = ones = 0
    for score in scores:
        scored += not np.isnan(score)
        zeros += score == 0
        ones += score == 1
    books.scales[week] = _scale(books, week, len(scores), scored, zeros, ones)
    size = scored if rules.holds_all else min(rules.size, scored // 3)
    if books.scales[week] == TRUE_FALSE:
        size = min(rules.size, scored) if rules.size_is_set else scored
    if rules.shrinks:
        size = max(size, min(scored, 1))
    keep = min(int(rules.keep * size * keep_factor + 1e-9), scored)
    if rules.shrinks:
        keep = min(keep, max(size, scored // 2))
    books.sizes[week] = size
    direction, row = books.directions[week], plan.rows[week]
    for place in range(lesson.shape[1]):  # 1 marks last week's long book, and 2 its short one
        was_long = books.member_at[0, columns[place]] == week - 1
        lesson[1, place] = was_long + 2 * (books.member_at[1, columns[place]] == week - 1)
    books.starts[1, week + 1] = books.starts[1, week]
    for side in range(2 if rules.shorts_names else 1):
        _update_book(books, rules, week, rules.calendar_day[row], side, scores, columns, keep)
    _write_target(books, rules.shorts_names, plan, week, direction)
    order = equity * (0.5 if direction == BOTH else 1.0) / (_members(books, week, 0) or size or 1)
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
