"""The moving median, vectorised across stocks.

Each stock's window is kept in ascending order, with infinity for what is missing. One pass of
minima and maxima, without a branch, takes the oldest value out and puts the newest in.
"""

import numpy as np

from flytrader.core.arrays import Bools, Floats
from flytrader.core.compiled.compile import inlined, kernel

_LANES = 64  # stocks at a time, so that their windows stay in the first-level cache
_RANKS_AT_A_TIME = 10

# Scratch space starts with one value a lane of each of these; the ranks follow.
_LEAVING, _JOINING, _BELOW, _COUNT, _RANKS = (field * _LANES for field in range(5))


def median_scratch(window: int) -> Floats:
    """Scratch space that starts on a cache line, so that no vector straddles two."""
    size = _RANKS + (-(-window // _RANKS_AT_A_TIME) * _RANKS_AT_A_TIME + 1) * _LANES
    space = np.empty(size + 8)
    start = -space.ctypes.data % 64 // 8
    return space[start : start + size]


@kernel
def _exchange(lanes: Floats, ranks: Floats) -> None:
    # Constant offsets into one array let the compiler see that the ranks do not overlap.
    for j in range(_LANES):
        leaving, joining, below = lanes[_LEAVING + j], lanes[_JOINING + j], lanes[_BELOW + j]
        value = ranks[j]
        for rank in range(_RANKS_AT_A_TIME):
            above = ranks[(rank + 1) * _LANES + j]
            stays = value if value < leaving else above
            floor = below if below > joining else joining
            ranks[rank * _LANES + j] = floor if floor < stays else stays
            below, value = stays, above
        lanes[_BELOW + j] = below


@inlined
def _middles(scratch: Floats, least: int, medians: Floats, enough: Bools) -> None:
    for j in range(len(enough)):
        enough[j] = scratch[_COUNT + j] >= least
    for j in range(len(medians)):
        # Unsigned indices spare the test for negative ones. An empty window is mended below.
        count = int(scratch[_COUNT + j])
        lower = scratch[np.uint64(_RANKS + ((count - 1) >> 1) * _LANES + j)]
        upper = scratch[np.uint64(_RANKS + (count >> 1) * _LANES + j)]
        medians[j] = (lower + upper) / 2
    for j in range(len(medians)):
        median = medians[j]
        medians[j] = median if scratch[_COUNT + j] > 0 else np.nan


@kernel
def window_medians(
    values: Floats, window: int, least: int, scratch: Floats, out: Floats, enough: Bools
) -> None:
    """Fill `out` for the last rows of `values`, and mark the windows with `least` values."""
    skipped, ranks = len(values) - len(out), scratch[_RANKS:]
    for left in range(0, values.shape[1], _LANES):
        right = min(left + _LANES, values.shape[1])
        for i in range(len(scratch)):
            scratch[i] = 0.0 if i < _RANKS else np.inf
        for t in range(len(values)):
            newest, oldest = values[t][left:right], values[max(t - window, 0)][left:right]
            for j in range(len(newest)):
                new, old = newest[j], oldest[j]
                joins, leaves = abs(new) < np.inf, (abs(old) < np.inf) & (t >= window)
                scratch[_JOINING + j] = new if joins else np.inf
                scratch[_LEAVING + j] = old if leaves else np.inf
                scratch[_BELOW + j] = -np.inf
                scratch[_COUNT + j] += (1.0 if joins else 0.0) - (1.0 if leaves else 0.0)
            for first in range(0, window, _RANKS_AT_A_TIME):
                _exchange(scratch, ranks[first * _LANES :])
            if t >= skipped:
                _middles(
                    scratch, least, out[t - skipped][left:right], enough[t - skipped][left:right]
                )
