"""Applies the splits and dividends that are listed, unless the prices already reflect them."""

import math
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Floats
from flytrader.data.panel.mending import Mending
from flytrader.data.panel.moves import overnight, size_of

_CLEAR = 1.09  # a smaller split cannot be told from a day's news, and needs its list's word
_DOUBTFUL_DIVIDEND = 1.2  # a larger one may be in another unit
_CLEAR_DIVIDEND = 1.01
_NO_STEP = 1.0001


def share_shown(move: Any, ratio: Any) -> Any:
    """How much of the fall that `ratio` would cause is in `move`: 0 is none, and 1 is all."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return -np.log(move) / np.log(ratio)


def matches(move: Any, ratio: Any) -> Any:
    return np.abs(share_shown(move, ratio) - 1) < 1 / 3


class _Split(NamedTuple):
    column: int
    day: np.datetime64
    ratio: float
    applied: bool  # its vendor says that the prices reflect it


def _listed_splits(mending: Mending, by_gaps: bool) -> list[_Split]:
    listed = []
    if (own := mending.market.splits) is not None:
        listed += [
            _Split(column, day, ratio, False) for day, column, ratio in zip(*own, strict=True)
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
    done: dict[tuple[int, int], float] = {}

    def apply(move: Any, ratio: float) -> None:
        mending.scale(move, ratio)
        done[_place(move)] = done.get(_place(move), 1.0) * ratio
        mending.settled.add(_place(move))

    for _, group in groupby(range(len(listed)), lambda number: listed[number][:2]):
        numbers = list(group)
        if (move := own[numbers[0]])["before"] < 0:
            continue
        splits = [listed[number] for number in numbers]
        if not all(split.applied for split in splits):
            mending.settled.add(_place(move))
        halted = move["row"] - move["before"] > 1 or move["row"] != firsts[numbers[0]]
        for ratio, trusted in _trials(splits):
            so_far = done.get(_place(move), 1.0)
            if not by_gaps:
                found = move if share_shown(move["move"], ratio) > 1 / 2 else None
            elif matches(1 / move["step"], ratio):
                found = None  # adj_close steps by it
            elif trusted and _counts(move, so_far, ratio, halted):
                found = move
            else:
                others = (move, *(side[numbers[0]] for side in nearby))
                found = next((each for each in others if _shows(each, done, ratio)), None)
            if found is not None:
                apply(found, ratio)
            _report(mending, splits[0], ratio, move, found)


def _place(move: Any) -> tuple[int, int]:
    return int(move["row"]), int(move["column"])


def _trials(splits: list[_Split]) -> list[tuple[float, bool]]:
    """One day's different ratios multiply. A repeated one is tried after them, with no trust."""
    ratios = [float(split.ratio) for split in splits if split.ratio != 1]
    repeated = [ratio for place, ratio in enumerate(ratios) if ratio in ratios[:place]]
    first = math.prod(dict.fromkeys(ratios)), not all(split.applied for split in splits)
    return [*[first] * (first[0] != 1), *((ratio, False) for ratio in repeated)]


def _counts(move: Any, done: float, ratio: float, halted: bool) -> bool:
    """Unless the gap, after the splits that are `done`, shows that it is already in the prices.

    A move without an open, or across a halt, holds more news, so less of the fall need show.
    """
    sharp = move["gap"] > 0 and not halted
    if share_shown(overnight(move) * done, ratio) > (1 / 2 if sharp else 1 / 3):
        return True
    return bool(size_of(ratio) >= 1.5 and matches(move["move"] * done, ratio))  # a stale open


def _shows(move: Any, done: dict[tuple[int, int], float], ratio: float) -> bool:
    gap = overnight(move) * done.get(_place(move), 1.0)
    return bool(size_of(ratio) > _CLEAR and matches(gap, ratio))


def _report(mending: Mending, split: _Split, ratio: float, listed: Any, found: Any) -> None:
    what = f"the split of {ratio:g} for 1"
    if found is None and not split.applied:
        detail = f"The prices already reflect {what}; it is not applied."
        mending.note(listed, "split_not_applied", detail)
    elif found is not None and found["row"] != listed["row"]:
        kind = "split_moved_back" if found["row"] < listed["row"] else "split_moved"
        mending.note(found, kind, f"The prices show {what} on this day, not on {split.day}.")
    elif found is not None and split.applied:
        mending.note(found, "missed_adjustment", f"The vendor had not adjusted for {what}.")


def apply_dividends(mending: Mending) -> None:
    """Reinvest at the close of its day each dividend that the prices leave out."""
    market = mending.market
    if (actions := market.actions) is None:
        return
    paid = (actions.dividends > 0) & (~actions.applied | (market.adj_close is not None))
    firsts = np.searchsorted(mending.dates, actions.dates[paid])
    moves = mending.moves.from_days(firsts, actions.columns[paid])
    known = moves["before"] >= 0
    moves, cash, applied = (
        moves[known],
        actions.dividends[paid][known],
        actions.applied[paid][known],
    )
    cells = moves["row"] * len(market.tickers) + moves["column"]
    _, first, same = np.unique(cells, return_index=True, return_inverse=True)
    moves, applied = moves[first], applied[first]
    cash = np.bincount(same, cash, len(first)).astype(np.float64)
    factors = 1 + cash / mending.bars.close[mending.bars.rows[moves["row"]], moves["column"]]

    stepped = matches(moves["step"], 1 / factors)
    mending.settled.update(moves[stepped][["row", "column"]].tolist())
    missed = applied & _unadjusted(mending, moves, factors) & (not market.vouched)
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


def _unadjusted(mending: Mending, moves: Array, factors: Floats) -> Bools:
    """Where adj_close takes no step, and is more than a copy of an adjusted close."""
    bars, columns = mending.bars, moves["column"]
    rows = bars.rows[moves["before"]]
    differs = bars.adj_close[rows, columns] != bars.close[rows, columns]
    since = np.full(len(mending.market.tickers), len(bars.rows))
    np.minimum.at(since, columns[differs], moves["row"][differs])
    evident = (factors > _CLEAR_DIVIDEND) & matches(overnight(moves), factors)
    flat = (size_of(moves["step"]) < _NO_STEP) & (factors > _NO_STEP**10)
    unadjusted: Bools = flat & ((since[columns] <= moves["row"]) | evident)
    return unadjusted


def _reinvest(mending: Mending, moves: Array, factors: Floats) -> None:
    if not len(moves):
        return
    growth = np.ones(mending.close.shape)
    growth[moves["row"], moves["column"]] = factors
    mending.writable()[:] *= np.cumprod(growth, axis=0, out=growth)
    mending.settled.update(moves[factors > _CLEAR][["row", "column"]].tolist())
    mending.scaled = True
