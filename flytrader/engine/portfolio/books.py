"""Kernels of the top books: from scores to the long book, the short book and the target."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.protocol import GRADED, TRUE_FALSE, UNSURE
from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.compiled.compile import by_reference, inlined, kernel
from flytrader.engine.ledger.arrays import Plan, Target
from flytrader.engine.ledger.follow import place as place_target
from flytrader.engine.portfolio.portfolio import BOTH, CASH, LONG, SHORT
from flytrader.engine.portfolio.ranking import list_contenders, rank_best, tie_claim

BY_COLUMN = -1  # the scale of scores without `fair_ties`: any can be held, and the first wins a tie


@by_reference
class BookRules(NamedTuple):
    size: int
    size_is_set: bool
    parts: int  # a book holds at most one part in so many of the stocks scored
    keep: float
    drift: float
    shrinks: bool  # in a small universe, so that scores still matter
    shorts_names: bool
    holds_all: bool
    lots: Array  # by stock; see `tie_lots`


@by_reference
class Books(NamedTuple):
    """Both books after every decision, whichever was held. Side 0 is long and side 1 short."""

    starts: Ints  # sides by decisions + 1
    stocks: Ints  # sides by entries, ascending within a decision
    sizes: Ints  # K at each decision
    scales: Ints  # what the scores of each decision were; see `Brain.scale`
    member_at: Ints  # sides by stocks: the last decision that had the stock in that book
    weights: Floats  # as `stocks`, and without sign; it has no entries if all are equal
    drifts: Floats  # as `weights`
    baskets: Floats  # with `weights`: the size of the short basket at each decision
    passed: Floats  # with lots: the share of the stocks scored that were too dear, by decision
    ceilings: Floats  # with lots: the highest price of a share that fitted, by decision
    lot_costs: Floats  # with lots: by place, the share of equity for one; 0 for a holding
    open_scores: Floats  # scratch
    ranking: Ints  # scratch
    claims: Ints  # scratch
    held: Bools  # scratch
    joined: Bools  # sides by places in the latest books: whether the stock is new there


@inlined
def _scale(stated: int, before: int, stocks: int, scored: int, zeros: int, ones: int) -> int:
    """Equal numbers may be an untrained brain's. Once only some are 1, they are a signal."""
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
    exclusive: bool,
    scores: Floats,
    columns: Ints,
    keep: int,
    takes_all: bool,
) -> None:
    """Keep the members among the `keep` best scores, then fill up with the best others.

    An `exclusive` book leaves out the members of the long one.
    """
    member_at, size, scale = books.member_at[side], books.sizes[week], books.scales[week]
    listed, wanted = books.ranking, 0 if takes_all else keep
    count = list_contenders(scores, side, wanted, listed)
    for at in range(count):
        place = listed[at]
        stock = columns[place]
        claim = tie_claim(member_at[stock] == week - 1, rules.lots[stock], day)
        books.claims[place] = (place if side else -place) if scale == BY_COLUMN else claim
    rank_best(scores, books.claims, side, listed, count, wanted)
    members = 0
    for filling in range(2):
        for at in range(len(columns) * filling if takes_all else wanted):
            place = at if takes_all else listed[at]
            stock = columns[place]
            if members >= size and (filling or rules.shrinks) and not takes_all:
                break
            if not _may_hold(scale, side, scores[place]):
                continue
            if exclusive and books.member_at[0, stock] == week:
                continue
            held = member_at[stock] == week - 1
            if member_at[stock] != week and (filling or held):
                member_at[stock], books.held[place] = week, held
                members += 1
    count = 0
    for place in range(len(columns)):
        listed[np.uint64(count)] = place
        count += member_at[np.uint64(columns[place])] == week
    first = books.starts[side, week]
    for member in range(count):
        books.stocks[side, first + member] = columns[listed[member]]
        books.joined[side, member] = not books.held[listed[member]]
    books.starts[side, week + 1] = first + count


@inlined
def _affordable_size(
    books: Books, week: int, scores: Floats, size: int, sides: int, budget: float
) -> int:
    """The most stocks, up to `size`, of which each can be given a lot's worth of `budget`."""
    scale, least, most = books.scales[week], 0, size
    while least < most:
        tried = (least + most + 1) // 2
        candidates = fitting = 0
        for place in range(len(scores)):
            may_hold = _may_hold(scale, 0, scores[place])
            candidates += may_hold
            fitting += may_hold and books.lot_costs[place] * tried <= budget
        if fitting >= min(tried * sides, candidates):
            least = tried
        else:
            most = tried - 1
    return least


@inlined
def _members(books: Books, week: int, side: int) -> int:
    """Among how many a side's money is split: K, unless fewer stocks may be held."""
    size: int = books.sizes[week]
    held: int = books.starts[side, week + 1] - books.starts[side, week]
    return size if books.scales[week] == BY_COLUMN else min(size, held)


@inlined
def _write_target(
    books: Books, rules: BookRules, week: int, direction: int, target: Target
) -> None:
    """The book that is held. Equal weights give each side half of equity if both are."""
    shorts_names, shaped = rules.shorts_names, len(books.baskets) > 0
    share, size = 0.5 if direction == BOTH else 1.0, books.sizes[week]
    longs = _members(books, week, 0)
    shorts = _members(books, week, 1) if shorts_names else size
    one_sided = direction == BOTH and books.scales[week] != BY_COLUMN and not (longs and shorts)
    entry, idle = 0, one_sided or direction == CASH
    for side in range(0 if idle else 2):
        if direction != (SHORT if side == 0 else LONG):
            first = books.starts[side, week]
            for member in range(books.starts[side, week + 1] - first):
                target.stocks[entry] = books.stocks[side, first + member]
                target.weights[entry] = share / longs if side == 0 else -share / shorts
                target.drifts[entry] = rules.drift
                if shaped:
                    target.weights[entry] = (1 - 2 * side) * books.weights[side, first + member]
                    target.drifts[entry] = books.drifts[side, first + member]
                target.entering[entry] = books.joined[side, member]
                entry += 1
    basket = direction != LONG and not shorts_names and size > 0 and not idle
    terms = target.terms[0]
    terms.count, terms.share, terms.positions = entry, share, longs or size or 1
    terms.leaver_weight = share / max(size, 1) if longs == size and not shaped else np.nan
    terms.basket = (books.baskets[week] if shaped else share) if basket else 0.0


@kernel
def write_target(books: Books, rules: BookRules, week: int, direction: int, target: Target) -> None:
    _write_target(books, rules, week, direction, target)


@kernel
def retime(
    books: Books, rules: BookRules, directions: Ints, first: int, target: Target, plan: Plan
) -> None:
    """Write the plan that holds the recorded books, from decision `first`, in other directions."""
    for week in range(len(directions)):
        _write_target(books, rules, first + week, directions[week], target)
        place_target(plan, week, plan.rows[week], plan.untils[week], target)


@kernel
def choose(
    books: Books,
    rules: BookRules,
    week: int,
    day: int,
    scores: Floats,
    stated_scale: int,
    columns: Ints,
    direction: int,
    keep_factor: float,
    target: Target,
) -> None:
    """Update both books at decision `week`, and fill the target."""
    scored = zeros = ones = 0
    for place in range(len(scores)):
        score = scores[place]
        scored += not np.isnan(score)
        zeros += score == 0
        ones += score == 1
    earlier_scale = books.scales[week - 1] if week else UNSURE
    books.scales[week] = _scale(stated_scale, earlier_scale, len(scores), scored, zeros, ones)
    size = scored if rules.holds_all else min(rules.size, scored // rules.parts)
    if books.scales[week] == TRUE_FALSE:
        size = min(rules.size, scored) if rules.size_is_set else scored
    if rules.shrinks:
        size = max(size, min(scored, 1))
    takes_all = rules.holds_all or (books.scales[week] == TRUE_FALSE and not rules.size_is_set)
    if len(books.passed):
        budget, signal = 0.5 if direction == BOTH else 1.0, books.scales[week] == TRUE_FALSE
        wanted = min(size, ones) if signal and ones else size
        sides = 2 if direction == BOTH and rules.shorts_names and not signal else 1
        fits = _affordable_size(books, week, scores, wanted, sides, budget)
        if fits < wanted:
            size, takes_all = fits, False
        before = scored
        for place in range(len(scores)):
            too_dear = books.lot_costs[place] * max(fits, 1) > budget and not np.isnan(
                scores[place]
            )
            books.open_scores[place] = np.nan if too_dear else scores[place]
            scored -= too_dear
        scores, size = books.open_scores[: len(scores)], min(size, scored)
        books.passed[week] = 1 - scored / before if before else 0.0
        books.ceilings[week] = budget / max(fits, 1)  # of equity; the caller makes it a price
    keep = min(int(rules.keep * size * keep_factor + 1e-9), scored)
    if rules.shrinks:
        keep = min(keep, max(size, scored // 2))
    books.sizes[week] = size
    books.starts[1, week + 1] = books.starts[1, week]
    for side in range(2 if rules.shorts_names else 1):
        exclusive = side == 1 and direction == BOTH
        _update_book(books, rules, week, day, side, exclusive, scores, columns, keep, takes_all)
    _write_target(books, rules, week, direction, target)
