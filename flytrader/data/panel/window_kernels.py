"""Kernels for statistics over moving windows.

Rows are cut into blocks as long as the window, so a window is the tail of one block and the
head of the next. Each part is summed from its own values alone: nothing is ever subtracted, no
value outlives its window, and no result depends on the rows that are asked for.
"""

from typing import Any

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.vectors import (
    absolute,
    add,
    at_most,
    divide,
    full,
    greater,
    less,
    load,
    load_some,
    multiply,
    square_root,
    store,
    store_some,
    subtract,
    where,
)

SUM, MEAN, SD, MINIMUM = range(4)
_LANES = 16  # columns at a time

# The running state of a part, a vector each: count, total, squares and origin. For a deviation,
# values are measured from the part's first one, which avoids cancellation and makes a constant
# window exactly 0. For a minimum, the total is the lowest value.
_Part = tuple[Any, Any, Any, Any]
PART_SIZE = 4 * _LANES


@inlined
def _empty(statistic: int) -> _Part:
    zero = full(0.0, _LANES)
    return zero, full(np.inf if statistic == MINIMUM else 0.0, _LANES), zero, zero


@inlined
def _extended(part: _Part, values: Floats, row: int, left: int, statistic: int) -> _Part:
    count, total, squares, origin = part
    at, width = row * values.shape[1] + left, values.shape[1] - left
    # Some processors have to take a masked load lane by lane.
    value = load(values, at, _LANES) if width >= _LANES else load_some(values, at, _LANES, width)
    prefetch(values, at + _LANES + 7)
    prefetch(values, at + _LANES + 15)
    present = less(absolute(value), np.inf)
    if statistic == MINIMUM:
        total = at_most(where(present, value, np.inf), total)
    elif statistic == SD:
        origin = where(greater(count, 0.0), origin, where(present, value, origin))
        offset = where(present, subtract(value, origin), 0.0)
        total, squares = add(total, offset), add(squares, multiply(offset, offset))
    else:
        total = add(total, where(present, value, 0.0))
    return where(present, add(count, 1.0), count), total, squares, origin


@inlined
def _joined(tails: Floats, at: int, head: _Part, statistic: int, least: int) -> Any:
    """The statistic of a window whose tail is stored from `at`."""
    earlier, tail_total = load(tails, at, _LANES), load(tails, at + _LANES, _LANES)
    later, head_total, head_squares, head_origin = head
    count = add(earlier, later)
    if statistic == MINIMUM:
        result = at_most(tail_total, head_total)
    elif statistic == SD:
        apart = subtract(load(tails, at + 3 * _LANES, _LANES), head_origin)
        shift = where(greater(multiply(earlier, later), 0.0), apart, 0.0)
        shifted = add(tail_total, multiply(earlier, shift))
        total, moved = add(shifted, head_total), multiply(shift, add(tail_total, shifted))
        squares = add(add(load(tails, at + 2 * _LANES, _LANES), moved), head_squares)
        spread = subtract(multiply(count, squares), multiply(total, total))
        variance = divide(spread, multiply(count, subtract(count, 1.0)))
        result = square_root(where(less(variance, 0.0), full(0.0, _LANES), variance))
    else:
        result = add(tail_total, head_total)
        if statistic == MEAN:
            result = divide(result, count)
    return where(greater(count, least - 1), result, np.nan)


@kernel
def window_statistic(
    values: Floats, window: int, least: int, statistic: int, rows: Ints, tails: Floats, out: Floats
) -> None:
    """Fill `out` for strictly ascending `rows`.

    `tails` is scratch space: `PART_SIZE` for each of the most rows in a block.
    """
    stocks, first = values.shape[1], 0
    while first < len(rows):
        edge = rows[first] // window * window
        stop = first
        while stop < len(rows) and rows[stop] < edge + window:
            stop += 1
        wanted = rows[first:stop]
        for left in range(0, stocks, _LANES):
            part, reached = _empty(statistic), edge
            for i in range(len(wanted) - 1, -1, -1):
                oldest = max(wanted[np.uint64(i)] - window + 1, 0)
                while reached > oldest:
                    reached -= 1
                    part = _extended(part, values, reached, left, statistic)
                store(tails, i * PART_SIZE, part[0])
                store(tails, i * PART_SIZE + _LANES, part[1])
                if statistic == SD:
                    store(tails, i * PART_SIZE + 2 * _LANES, part[2])
                    store(tails, i * PART_SIZE + 3 * _LANES, part[3])
            part, reached = _empty(statistic), edge
            for i in range(len(wanted)):
                while reached <= wanted[i]:
                    part = _extended(part, values, reached, left, statistic)
                    reached += 1
                result = _joined(tails, i * PART_SIZE, part, statistic, least)
                at = (first + i) * stocks + left
                prefetch(out, at + _LANES + 7)
                prefetch(out, at + _LANES + 15)
                store_some(out, at, result, stocks - left)
        first = stop


@kernel
def fill_from_above(table: Floats, default: float) -> None:
    for j in range(table.shape[1]):
        if np.isnan(table[0, j]):
            table[0, j] = default
    for t in range(1, len(table)):
        row, above = table[t], table[t - 1]
        for j in range(len(row)):
            value, last = row[j], above[j]
            row[j] = last if np.isnan(value) else value
