"""Statistics of the finite values in the last `window` rows, the row itself included.

A result is NaN with fewer than `least` such values, and for a row before the first. It depends,
bit for bit, only on the values in its window and on its row number.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Bools, Floats, Ints, frozen
from flytrader.core.limits import make_room, require_memory
from flytrader.core.pool import in_chunks
from flytrader.data.panel.median_kernel import median_scratch, window_medians
from flytrader.data.panel.window_kernels import (
    MEAN,
    MINIMUM,
    PART_SIZE,
    SD,
    SUM,
    fill_from_above,
    window_statistic,
)

_CELLS_PER_CHUNK = 2**18


class Derived(NamedTuple):
    """A table that is never held whole: `part(start, stop)` computes those rows of it."""

    shape: tuple[int, ...]
    part: Callable[[int, int], Array]


def window_sum(values: Array | Derived, window: int, least: int, rows: Ints) -> Floats:
    """Sums of a (days, stocks) table at `rows`. A window of zeros gives exactly 0."""
    return _over_windows(values, window, least, rows, SUM)


def window_mean(values: Array | Derived, window: int, least: int, rows: Ints) -> Floats:
    """Means of a (days, stocks) table at `rows`. Equal shares of zeros and ones tie exactly."""
    return _over_windows(values, window, least, rows, MEAN)


def window_sd(values: Array | Derived, window: int, least: int, rows: Ints) -> Floats:
    """Deviations, with divisor n − 1, at `rows`. A constant window gives exactly 0."""
    return _over_windows(values, window, least, rows, SD)


def window_minimum(values: Array | Derived, window: int, least: int, rows: Ints) -> Floats:
    return _over_windows(values, window, least, rows, MINIMUM)


def window_median(values: Array | Derived, window: int, least: int) -> tuple[Floats, Bools]:
    """Medians at every row, of however few values; and whether those were at least `least`."""
    enough = np.empty(values.shape, np.bool_)

    def fill(start: int, stop: int, out: Floats) -> None:
        table = _part(values, max(start - window + 1, 0), stop)
        window_medians(table, window, least, median_scratch(window), out, enough[start:stop])

    return table_of(values.shape, fill, least_rows=8 * window), enough


def carry_forward(table: Floats, default: float) -> Floats:
    """Replace each NaN, in place, by the last value above it, or else by `default`."""
    fill_from_above(table, default)
    return table


def table_of(
    shape: tuple[int, ...], fill: Callable[[int, int, Floats], object], least_rows: int = 1
) -> Floats:
    """A new table whose rows `fill(start, stop, out)` writes, in chunks on the pool."""
    require_memory(f"A table of {shape[0]:,} days by {shape[1]:,} stocks", 8 * shape[0] * shape[1])
    table = np.empty(shape)
    size = max(rows_per_chunk(shape[1]), least_rows)
    in_chunks(lambda start, stop: fill(start, stop, table[start:stop]), shape[0], size)
    return table


def rows_per_chunk(stocks: int) -> int:
    return max(_CELLS_PER_CHUNK // max(stocks, 1), 1)


def _part(values: Array | Derived, start: int, stop: int) -> Floats:
    part = values.part(start, stop) if isinstance(values, Derived) else values[start:stop]
    return frozen(np.ascontiguousarray(part, np.float64).view())


def _over_windows(
    values: Array | Derived, window: int, least: int, rows: Ints, statistic: int
) -> Floats:
    rows = np.asarray(rows, np.int64)
    if np.count_nonzero(rows[1:] <= rows[:-1]):
        distinct, places = np.unique(rows, return_inverse=True)
        return _over_windows(values, window, least, distinct, statistic)[places]
    days, stocks = values.shape
    if len(rows) and rows[-1] >= days:
        raise IndexError(f"row {rows[-1]} is beyond a table of {days} rows")
    out = np.empty((len(rows), stocks))
    make_room(out.nbytes)
    out[: rows.searchsorted(0)] = np.nan

    def fill(start: int, stop: int) -> None:
        first, last = rows.searchsorted((start, stop)).tolist()
        if first == last or not stocks:
            return
        start, stop = max(rows.item(first) // window - 1, 0) * window, rows.item(last - 1) + 1
        table = _part(values, start, stop)
        scratch = np.empty(min(window, last - first) * PART_SIZE)
        wanted = rows[first:last] - start
        window_statistic(table, window, least, statistic, wanted, scratch, out[first:last])

    in_chunks(fill, days, window * max(rows_per_chunk(stocks) // window, 4))
    return out
