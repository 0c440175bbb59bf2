"""How a move in a price is read beside a split or an adjustment, by loading and cleaning alike."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Bools

JUMP = 1.38  # a little under a split of 3 for 2
LARGE_STEP = 1.1  # in adj_close over close; more than an ordinary dividend
SPIKE, SPIKE_DAYS = 8.0, 5


def size_of(ratio: Array | float) -> Array:
    """The factor by which a ratio differs from 1, either way."""
    size: Array = np.maximum(ratio, 1 / np.asarray(ratio))
    return size


def share_shown(move: Any, ratio: Any) -> Any:
    """How much of the fall that `ratio` would cause is in `move`: 0 is none, and 1 is all."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return -np.log(move) / np.log(ratio)


def matches(move: Any, ratio: Any) -> Any:
    return np.abs(share_shown(move, ratio) - 1) < 1 / 3


def is_unpaid(moves: Array) -> Bools:
    """Whether adj_close takes a large step against close, and close does not move the other way."""
    step = moves["step"]
    shown = np.fmax(*(share_shown(moves[name] / step, step) for name in ("move", "gap")))
    unpaid: Bools = (size_of(step) > LARGE_STEP) & (shown < 1 / 3)
    return unpaid
