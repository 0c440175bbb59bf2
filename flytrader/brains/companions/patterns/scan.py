"""One pass over a stock's closes for each size of turn, trying the rules at every new pivot."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.companions.patterns.rules import (
    FEWEST_PIVOTS,
    MOST_PIVOTS,
    NONE,
    SHAPES,
    shape_of,
    trend_line,
)
from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.compiled.compile import allocating_kernel, kernel

# `sign` is -1 if the first pivot is a low. `lines` is each pivot's level on its own trend line.
FIND = np.dtype(
    [
        *((name, np.int64) for name in ("column", "row", "shape", "sign", "count")),
        ("pivots", np.int64, MOST_PIVOTS),
        ("lines", np.float64, MOST_PIVOTS),
    ]
)
WARM_UP = 20  # moves that are seen before the first pivot
_MEMORY = 60  # moves behind the usual one
_SHAPES = len(SHAPES)
_SHARED = 2 / 3  # of the days that either of two finds spans; with so many, they are one


class Limits(NamedTuple):
    swings: Floats  # ascending, in usual moves
    tolerance: float
    shortest: int
    longest: int


@kernel
def _usual_moves(y: Floats, usual: Floats) -> int:
    """A running mean of the moves' sizes; returns the first day on which it can be used.

    Unchanged closes are left out, or a stale price's every tick would be a pivot.
    """
    mean, moves, start = 0.0, 0, len(y)
    for day in range(1, len(y)):
        move = abs(y[day] - y[day - 1])
        if move > 0:
            moves += 1
            mean += (move - mean) / min(moves, _MEMORY)
            start = day if moves == WARM_UP else start
        usual[day] = mean
    return start


@kernel
def mark_pivots(y: Floats, usual: Floats, swing: float, start: int, out: Ints) -> int:
    """Highs and lows by turns, as rows of (day, day confirmed, 1 for a high); returns how many.

    A pivot is confirmed by the first close that is `swing` of its day's usual moves away from it.
    """
    count, extreme, sign = 0, start, 1
    for day in range(start + 1, len(y)):
        gain = sign * (y[day] - y[extreme])
        if gain > 0:
            extreme = day
        elif -gain >= swing * usual[extreme]:
            if extreme > start:  # where the search begins is no turn
                out[count, 0], out[count, 1], out[count, 2] = extreme, day, sign
                count += 1
            extreme, sign = day, -sign
    return count


@kernel
def _record(y: Floats, pivots: Ints, lines: Floats, days: Ints) -> None:
    for which in range(2):
        first, last, _ = trend_line(y, pivots, which)
        for number in range(which, len(pivots), 2):
            days[number] = pivots[number]
            along = (pivots[number] - pivots[0]) / (pivots[-1] - pivots[0])
            lines[number] = first + along * (last - first)


@allocating_kernel
def scan(y: Floats, limits: Limits, finds: Array) -> int:
    """Fill `finds` from log closes without gaps, and return their number, which may be too many.

    A smaller turn confirms the same pivot no later, so a find that several sizes make keeps its
    earliest date, whatever follows.
    """
    usual, marks = np.empty(len(y)), np.empty((len(y), 3), np.int64)
    start, found = _usual_moves(y, usual), 0
    # For each shape, a bit for each way up: whether one ends on that day, or is dated by it.
    ends, dated = np.zeros(len(y), np.int64), np.zeros(len(y), np.int64)
    for swing in limits.swings:
        busy_until = np.zeros(2 * _SHAPES, np.int64)
        for latest in range(mark_pivots(y, usual, swing, start, marks)):
            last, day = marks[latest, 0], marks[latest, 1]
            for count in range(FEWEST_PIVOTS, min(MOST_PIVOTS, latest + 1) + 1):
                pivots = marks[latest + 1 - count : latest + 1, 0]
                if not limits.shortest <= last - pivots[0] <= limits.longest:
                    continue
                sign = marks[latest + 1 - count, 2]
                shape = shape_of(y, sign, pivots, limits.tolerance)
                if shape == NONE:
                    continue
                kind = 2 * shape + (sign < 0)
                goes_on, busy_until[kind] = pivots[0] < busy_until[kind], last
                if goes_on or (ends[last] | dated[day]) >> kind & 1:
                    continue
                ends[last] |= 1 << kind
                dated[day] |= 1 << kind
                if found < len(finds):
                    find = finds[found]
                    find["row"], find["shape"], find["sign"], find["count"] = (
                        day,
                        shape,
                        sign,
                        count,
                    )
                    _record(y, pivots, find["lines"], find["pivots"])
                found += 1
    return found


@kernel
def mark_news(finds: Array, new: Bools) -> None:
    """Of one stock's finds in order of date, those that repeat no earlier one of their kind.

    A repeat, which another size of turn makes, has its first pivot or most of its days.
    """
    for number in range(len(finds)):
        find = finds[number]
        first, last = find["pivots"][0], find["pivots"][find["count"] - 1]
        new[number] = True
        for other in range(number - 1, -1, -1):
            earlier = finds[other]
            if earlier["row"] < first:
                break
            if new[other] and earlier["shape"] == find["shape"] and earlier["sign"] == find["sign"]:
                start, end = earlier["pivots"][0], earlier["pivots"][earlier["count"] - 1]
                both = min(last, end) - max(first, start)
                if start == first or both >= _SHARED * (max(last, end) - min(first, start)):
                    new[number] = False
