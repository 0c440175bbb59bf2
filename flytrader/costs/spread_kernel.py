"""The spread estimate, for markets without quotes."""

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import kernel

WIDEST_SPREAD = 0.05
_NARROWEST_SPREAD = 0.0001
_SCALE = 0.18  # fitted to the typical spreads of US and Tokyo stocks, not to quotes


@kernel
def estimate_half_spreads(table: Floats, turnover: Floats, ticks: Floats) -> None:
    """Turn daily volatility σ, in place, into half of 0.18 · σ / √(median turnover in $M).

    The full spread is at least a tick and 1 bp, and at most 5%, as it is without turnover.
    """
    for t in range(len(table)):
        row, medians, steps = table[t], turnover[t], ticks[t]
        for j in range(len(row)):
            traded, tick = medians[j], steps[j]
            spread = _SCALE * 1000 * row[j] / np.sqrt(traded)
            floor = tick if tick > _NARROWEST_SPREAD else _NARROWEST_SPREAD
            spread = floor if spread < floor else spread
            known = (traded > 0) & (traded < np.inf) & (spread < WIDEST_SPREAD)
            row[j] = (spread if known else WIDEST_SPREAD) / 2
