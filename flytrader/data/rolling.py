"""Statistics of the finite values in the last `window` rows, the row itself included.

A result is NaN with fewer than `least` such values, and for a row before the first. It depends,
bit for bit, only on the values in its window and on its row number.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.core.pool import in_chunks
from flytrader.data.window_kernels import MEAN, SD, SUM, window_statistic

_CELLS_PER_CHUNK = 2**18
_COLUMNS_AT_A_TIME = 512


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


def _over_windows(
    values: Array | Derived, window: int, least: int, rows: Ints, statistic: int
) -> Floats:
    rows = np.asarray(rows, np.int64)
    if (rows[1:] <= rows[:-1]).any():
        distinct, places = np.unique(rows, return_inverse=True)
        return _over_windows(values, window, least, distinct, statistic)[places]
    days, stocks = values.shape
    if len(rows) and rows[-1] >= days:
        raise IndexError(f"row {rows[-1]} is beyond a table of {days} rows")
    out = np.empty((len(rows), stocks))
    out[: np.searchsorted(rows, 0)] = np.nan

    def fill(start: int, stop: int) -> None:
        first, last = np.searchsorted(rows, (start, stop))
        if first == last or not stocks:
            return
        start, stop = max(rows[first] // window - 1, 0) * window, rows[last - 1] + 1
        part = values.part(start, stop) if isinstance(values, Derived) else values[start:stop]
        table = frozen(np.ascontiguousarray(part, np.float64).view())
        fields = 4 if statistic == SD else 2
        scratch = np.empty((min(window, last - first) + 1, fields, min(stocks, _COLUMNS_AT_A_TIME)))
        wanted = rows[first:last] - start
        window_statistic(table, window, least, statistic, wanted, scratch, out[first:last])

    in_chunks(fill, days, window * max(_CELLS_PER_CHUNK // (window * max(stocks, 1)), 4))
    return out
