"""Applies the splits and dividends that are listed, unless the prices already reflect them."""

import math
from collections import defaultdict
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.data.panel.mending import Mending
from flytrader.data.panel.moves import overnight
from flytrader.data.ratios import JUMP, LARGE_STEP, matches, share_shown, size_of

_CLEAR = 1.09  # a smaller split cannot be told from a day's news, and needs its list's word
_CLEAR_MISS = 1.19  # likewise, against a vendor's word
_DEVIATIONS = 2.5
_DOUBTFUL_DIVIDEND = 1.2  # a larger one may be in another unit
_CLEAR_DIVIDEND = 1.01
_NO_STEP = 1.0001


class _Split(NamedTuple):
    column: int
    day: np.datetime64
    ratio: float
    applied: bool  # its vendor says that the prices reflect it
    is_users: bool = False


def _listed_splits(mending: Mending, by_gaps: bool) -> list[_Split]:
    listed = []
    if (own := mending.market.splits) is not None:
        listed += [
            _Split(column, day, ratio, False, True) for day, column, ratio in zip(*own, strict=True)
        ]
    if by_gaps and (actions := mending.market.actions) is not None:
        split = actions.ratios != 1
        fields = actions.columns, actions.dates, actions.ratios, actions.applied
        listed += map(_Split, *(field[split] for field in fields))
    return sorted(listed, key=lambda split: (split.column, split.day))


def apply_splits(mending: Mending, by_gaps: bool) -> None:
    """Without `by_gaps`, the move from close to close on the listed day alone decides."""
    if not (listed := _listed_splits(mending, by_gaps)):
        return
    columns, moves = np.array([split.column for split in listed]), mending.moves
    firsts = np.searchsorted(mending.dates, [split.day for split in listed])
    own = moves.from_days(firsts, columns, by_gaps)
    nearby = moves.into(own["before"], columns), moves.from_days(own["row"] + 1, columns)
    done: dict[tuple[int, int], float] = defaultdict(lambda: 1.0)

    def showing(trial: _Split, number: int) -> Any:
        """The move that the split explains, or None."""
        move, ratio = own[number], trial.ratio
        if not by_gaps:
            shown = not trial.applied and share_shown(move["move"], ratio) > 1 / 2
            return move if shown else None
        if matches(1 / move["step"], ratio):
            return None  # adj_close steps by it
        halted = move["days"] > 1 or move["row"] != firsts[number]
        if not trial.applied and _counts(move, done[_place(move)], ratio, halted):
            return move
        places = [move] if size_of(ratio) > (_CLEAR_MISS if trial.applied else _CLEAR) else []
        if size_of(ratio) > (JUMP if trial.applied else _CLEAR):
            places += [side[number] for side in nearby]
        return next((at for at in places if matches(overnight(at) * done[_place(at)], ratio)), None)

    for _, group in groupby(range(len(listed)), lambda number: listed[number][:2]):
        first, *others = group
        if (move := own[first])["before"] < 0:
            continue
        splits = [listed[number] for number in (first, *others)]
        if not all(split.applied for split in splits):
            mending.settled.add(_place(move))
        for trial in _trials(splits):
            if (found := showing(trial, first)) is not None:
                mending.scale(found, trial.ratio)
                done[_place(found)] *= trial.ratio
                mending.settled.add(_place(found))
            _report(mending, trial, move, found)


def _place(move: Any) -> tuple[int, int]:
    return int(move["row"]), int(move["column"])


def _trials(splits: list[_Split]) -> list[_Split]:
    """One day's different ratios multiply, and the user's take the place of the vendor's.

    Any other row counts only if the gap shows it too, as if it were said to be applied.
    """
    own = [split for split in splits if split.is_users]
    distinct = {split.ratio: split for split in own or splits}
    first = next(iter(distinct.values()))._replace(ratio=float(math.prod(distinct)))
    rest = [split for split in splits if distinct.get(split.ratio) is not split]
    if first.ratio == 1:
        return []
    return [first, *(split._replace(applied=True) for split in rest if split.ratio != 1)]


def _counts(move: Any, done: float, ratio: float, halted: bool) -> bool:
    """Unless the gap, after the splits that are `done`, shows that it is already in the prices.

    A move without an open, or across a halt, holds more news, so less of the fall need show.
    """
    gap, least = overnight(move) * done, 1 / 2
    if halted or np.isnan(move["gap"]):
        unusual = not np.log(size_of(gap)) < _DEVIATIONS * move["sd"]
        least = 1 / 5 if unusual and size_of(ratio) < 2 else 1 / 3
    if share_shown(gap, ratio) > least:
        return True
    return bool(size_of(ratio) > JUMP and matches(move["move"] * done, ratio))  # a stale open


def _report(mending: Mending, split: _Split, listed: Any, found: Any) -> None:
    what = f"the split of {split.ratio:g} for 1"
    if found is None and not split.applied:
        detail = f"The prices already reflect {what}; it is not applied."
        mending.note(listed, "split_not_applied", detail)
    elif found is not None and found["row"] != listed["row"]:
        kind = "split_moved_back" if found["row"] < listed["row"] else "split_moved"
        mending.note(found, kind, f"The prices show {what} on this day, not on {split.day}.")
    elif found is not None and split.applied and not split.is_users:
        mending.note(found, "missed_adjustment", f"The vendor had not adjusted for {what}.")


def apply_dividends(mending: Mending) -> None:
    """Reinvest at the close of its day each dividend that the prices leave out."""
    market = mending.market
    if (actions := market.actions) is None:
        return
    paid = (actions.dividends > 0) & (~actions.applied | (market.adj_close is not None))
    firsts = np.searchsorted(mending.dates, actions.dates[paid])
    moves = _paying_moves(mending, firsts, actions.columns[paid])
    known = moves["before"] >= 0
    moves, firsts = moves[known], firsts[known]
    cash, applied = actions.dividends[paid][known], actions.applied[paid][known]
    cells = moves["row"] * len(market.tickers) + moves["column"]
    _, first, same = np.unique(cells, return_index=True, return_inverse=True)
    moves, firsts, applied = moves[first], firsts[first], applied[first]
    cash = np.bincount(same, cash, len(first)).astype(np.float64)
    factors = 1 + cash / mending.bars.close[mending.bars.rows[moves["row"]], moves["column"]]

    stepped = matches(moves["step"], 1 / factors)
    missed = applied & _unadjusted(mending, moves, factors, stepped) & (not market.vouched)
    missed[missed] = ~_paid_in_halt(mending, moves[missed], firsts[missed], factors[missed])
    mending.settled.update(moves[stepped][["row", "column"]].tolist())
    later = mending.moves.from_days(moves["row"][missed] + 1, moves["column"][missed])
    for move, factor in zip(later, factors[missed], strict=True):
        if matches(move["step"], 1 / factor):  # the vendor was a day late
            mending.scale(move, 1 / factor)
    wanted = missed | ~(applied | market.vouched)
    shown = (factors < _DOUBTFUL_DIVIDEND) | (share_shown(overnight(moves), factors) > 1 / 3)
    for place in np.flatnonzero(missed | (wanted & ~shown)):
        what = f"the dividend of {cash[place]:g}"
        if shown[place]:
            mending.note(
                moves[place], "missed_adjustment", f"The vendor had not adjusted for {what}."
            )
        else:
            detail = f"The price does not fall by {what}; it is not applied."
            mending.note(moves[place], "dividend_not_applied", detail)
    _reinvest(mending, moves[wanted & shown], factors[wanted & shown])


def _paying_moves(mending: Mending, firsts: Ints, columns: Ints) -> Array:
    """A dividend waits for a halt to end. A money fund's price, which has never moved, is none."""
    moves, bars = mending.moves.from_days(firsts, columns), mending.bars
    for column in np.unique(columns[moves["row"] > firsts]):
        quoted = bars.close[bars.rows, column]
        is_fixed = np.fmax.accumulate(quoted) == np.fmin.accumulate(quoted)
        is_fixed &= bars.volume[bars.rows, column] != 0
        own = np.flatnonzero(columns == column)
        plain = mending.moves.from_days(firsts[own], columns[own], halts=False)
        due = np.append(is_fixed, False)[plain["row"]]
        moves[own[due]] = plain[due]
    return moves


def _paid_in_halt(mending: Mending, moves: Array, firsts: Ints, factors: Floats) -> Bools:
    """Where adj_close steps by it while the close is carried. A large step there is dropped."""
    columns, bars = moves["column"], mending.bars
    last = mending.moves.from_days(firsts, columns, halts=False)["before"]
    early = mending.moves.into(last, columns)["before"]  # some vendors step a day early
    start, end = (
        mending.close[rows, columns] / bars.close[bars.rows[rows], columns]
        for rows in (np.where(early < 0, last, early), moves["before"])
    )
    paid: Bools = matches(end / start, 1 / factors) & (end / start <= LARGE_STEP)
    return paid


def _unadjusted(mending: Mending, moves: Array, factors: Floats, stepped: Bools) -> Bools:
    """Where adj_close takes no step, though it did for an earlier dividend or the price falls."""
    columns = moves["column"]
    since = np.full(len(mending.market.tickers), len(mending.close))
    np.minimum.at(since, columns[stepped], moves["row"][stepped])
    evident = (factors > _CLEAR_DIVIDEND) & matches(overnight(moves), factors)
    flat = (size_of(moves["step"]) < _NO_STEP) & (factors > _NO_STEP**10)
    missed: Bools = flat & ((since[columns] < moves["row"]) | evident)
    earlier = mending.moves.into(moves["before"][missed], columns[missed])
    stated = [_place(move) in mending.settled for move in moves[missed]]
    missed[missed] = ~(matches(earlier["step"], 1 / factors[missed]) | np.array(stated, np.bool_))
    return missed


def _reinvest(mending: Mending, moves: Array, factors: Floats) -> None:
    if not len(moves):
        return
    growth = np.ones(mending.close.shape)
    growth[moves["row"], moves["column"]] = factors
    mending.writable()[:] *= np.cumprod(growth, axis=0, out=growth)
    mending.settled.update(moves[factors > _CLEAR][["row", "column"]].tolist())
    mending.scaled = True
