"""Repairs that no list names: spikes, jumps that nobody was paid, and unlisted splits."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats
from flytrader.data.panel.mending import Mending
from flytrader.data.panel.moves import HISTORY_DAYS, is_heavy, overnight
from flytrader.data.panel.price_kernels import mark_spikes
from flytrader.data.parts import MINOR_UNITS, whole_currency
from flytrader.data.ratios import JUMP, LARGE_STEP, SPIKE, is_unpaid, matches, size_of

PENCE = 100.0
_UNITS = {unit.whole: float(unit.per_whole) for unit in MINOR_UNITS.values()}
NEAR = 1.08  # a gap within this of a usual ratio
CALM = 1.2  # high / low: a true halving seldom leaves the rest of the day this quiet
HEAVY = 5.0  # times the usual value traded
BEYOND_NEWS = 2.5  # a factor by which even a wild day or a long absence seldom moves a price
LEAST_HISTORY = 20
LONG_ABSENCE = 21  # trading days, over which a price may well halve or double

_USUAL_SPLITS = np.array(
    [
        2,
        2.5,
        3,
        4,
        5,
        6,
        7,
        8,
        10,
        12,
        15,
        20,
        25,
        30,
        35,
        40,
        50,
        60,
        100,
        150,
        200,
        300,
        500,
        1000,
    ]
)
_RARE_SPLITS = np.array([14, 16, 32])  # those that would pass for a usual one
_RARITY = 10.0
_DEVIATIONS, _WEEK = 8.0, 5
_SPIKE_BACK, _VERY_HEAVY = 2.0, 10.0
_ROUGHLY = 1.25
_ONE_PRICE = 1.005


def usual_ratio(move: Any, usual: Floats = _USUAL_SPLITS) -> Floats:
    """The usual number of new shares per old share that best explains each move."""
    nearest = usual[np.searchsorted(np.sqrt(usual[1:] * usual[:-1]), size_of(move))]
    return np.where(move < 1, nearest, 1 / nearest)


def set_spikes_aside(mending: Mending, by_volume: bool) -> None:
    """With `by_volume`, one on very heavy volume is real.

    Volume can be garbled too, so that holds for no bar of one price, nor for a change of unit.
    """
    jumps = mending.open_jumps()
    if by_volume:
        garbled = (jumps["reach"] < _ONE_PRICE) | (size_of(jumps["move"]) > PENCE / 2)
        jumps = jumps[garbled | ~is_heavy(jumps, _VERY_HEAVY)]
    jumps = jumps[size_of(jumps["move"]) >= SPIKE]
    for column in np.unique(jumps["column"]):
        real, spiked = (
            np.full(len(mending.close), by_volume),
            np.zeros(len(mending.close), np.bool_),
        )
        real[jumps["row"][jumps["column"] == column]] = False
        mark_spikes(mending.close[:, column].copy(), real, SPIKE, _SPIKE_BACK, spiked)
        for row in np.flatnonzero(spiked):
            mending.writable()[row, column] = np.nan
            mending.note(
                {"row": row, "column": column},
                "spike_set_aside",
                f"The close of {mending.bars.close[mending.bars.rows[row], column]:g} is a move of "
                "eightfold or more that jumps back within five days; it counts as missing.",
            )


def drop_unpaid_jumps(mending: Mending) -> None:
    """A step that is only a day off from the close's own fall was paid."""
    jumps, moves = mending.open_jumps(), mending.moves
    news_may_hide = (jumps["days"] >= _WEEK) & (size_of(jumps["step"]) < BEYOND_NEWS)
    jumps = jumps[is_unpaid(jumps) & ~news_may_hide]
    earlier = moves.into(jumps["before"], jumps["column"])
    later = moves.from_days(jumps["row"] + 1, jumps["column"])
    for jump, before, after in zip(jumps, earlier, later, strict=True):
        step = jump["step"]
        falls = [
            matches(overnight(each), step) and size_of(each["step"]) <= LARGE_STEP
            for each in (before, after)
        ]
        if falls[0]:
            continue
        mending.scale(jump, 1 / step)
        detail = f"adj_close jumps ×{step:.3g} and close does not; nobody was paid that."
        mending.note(jump, "unpaid_jump", detail)
        if falls[1]:
            mending.scale(after, step)
            mending.note(after, "split_moved", f"The step of ×{step:.3g} in adj_close falls here.")


def _likeliest_ratios(jumps: Array) -> Floats:
    """A rare ratio only where the usual one would leave too large a move for that stock."""
    gaps = overnight(jumps)
    usual, rare = usual_ratio(gaps), usual_ratio(gaps, _RARE_SPLITS)
    gained = np.log(gaps * usual) ** 2 - np.log(gaps * rare) ** 2
    is_rare = gained > 2 * np.log(_RARITY) * jumps["sd"] ** 2 * jumps["days"]
    return np.where(is_rare, rare, usual)


def _split_ratios(jumps: Array, units: Floats) -> Floats:
    """The split, or the change by its stock's `units`, that each jump is taken for; or NaN."""
    gap, move, days = jumps["gap"], jumps["move"], jumps["days"]
    ratios = _likeliest_ratios(jumps)
    split = (size_of(gap * ratios) < NEAR) & (jumps["reach"] < CALM) & (jumps["traded"] < HEAVY)
    split &= np.log(size_of(gap)) > _DEVIATIONS * jumps["sd"] * np.sqrt(days)
    split &= jumps["history"] >= LEAST_HISTORY
    # A bar may have only some of its prices in pounds, and then reaches a hundredfold.
    collapsed = (jumps["reach"] > 1.5) & (size_of(jumps["reach"] / units) > _ROUGHLY)
    pence = (size_of(size_of(move) / units) < _ROUGHLY) & ~collapsed
    ratios = np.where(pence, np.where(move < 1, units, 1 / units), ratios)
    return np.where((split | pence) & (days <= LONG_ABSENCE), ratios, np.nan)


def infer_splits(mending: Mending) -> None:
    """A jump that takes back the stock's last one is treated as that was, so no half is mended."""
    jumps = mending.open_jumps()
    jumps = jumps[size_of(jumps["move"]) > JUMP]
    currencies = [mending.market.currencies[column] for column in jumps["column"]]
    units = np.array([_UNITS.get(whole_currency(currency), PENCE) for currency in currencies])
    ratios, days = _split_ratios(jumps, units), np.diff(jumps["row"], prepend=0)
    back = (np.diff(jumps["column"], prepend=-1) == 0) & (days <= HISTORY_DAYS)
    undone = size_of(jumps["move"] * np.roll(jumps["move"], 1))
    for place in np.flatnonzero(
        back & (undone < np.maximum(size_of(jumps["move"]) ** 0.2, _ROUGHLY))
    ):
        if np.isnan(last := ratios[place - 1]):
            ratios[place] = np.nan
        elif days[place] <= LONG_ABSENCE and not is_heavy(jumps[place], HEAVY):
            ratios[place] = 1 / last
    for place in np.flatnonzero(ratios > 0):
        jump, ratio = jumps[place], float(ratios[place])
        mending.scale(jump, ratio)
        moved = f"The price moves ×{jump['move']:.3g}"
        if size_of(ratio) == units[place]:
            mending.unit_changes.append((int(jump["row"]), int(jump["column"]), ratio))
            mending.note(
                jump, "unit_change", f"{moved}, as between pence and pounds; it is undone."
            )
        else:
            detail = f"{moved}, which is taken for a split of {ratio:g} for 1."
            mending.note(jump, "split_inferred", detail)
