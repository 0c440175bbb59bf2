"""The spread estimate, for markets without quotes."""

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.elementary import exp, log

WIDEST_SPREAD = 0.05
_NARROWEST_SPREAD = 0.0001
_INVARIANT_SCALE, _PUBLISHED_SCALE = 0.043, 0.18


@inlined
def _bounded_half(spread: float, tick: float, turnover: float) -> float:
    """The full spread is at least a tick and 1 bp, and at most 5%, as it is without turnover."""
    floor = tick if tick > _NARROWEST_SPREAD else _NARROWEST_SPREAD
    spread = floor if spread < floor else spread
    known = (turnover > 0) & (turnover < np.inf) & (spread < WIDEST_SPREAD)
    return (spread if known else WIDEST_SPREAD) / 2


@kernel
def estimate_half_spreads(
    table: Floats, volatility: Floats, turnover: Floats, invariant: bool
) -> None:
    """Turn ticks, in place, into half spreads. σ is daily, and T the median turnover in $M.

    The `invariant` spread is 0.043 · ∛(σ² / T), after Kyle and Obizhaeva (2016). The published
    method's is 0.18 · σ / √T.
    """
    for t in range(len(table)):
        row, sigmas, medians = table[t], volatility[t], turnover[t]
        if invariant:  # exp and log vectorise, as the library's cube root does not
            for j in range(len(row)):
                cube = sigmas[j] * sigmas[j] * 1e6 / medians[j]
                row[j] = _bounded_half(_INVARIANT_SCALE * exp(log(cube) / 3), row[j], medians[j])
        else:
            for j in range(len(row)):
                spread = _PUBLISHED_SCALE * 1000 * sigmas[j] / np.sqrt(medians[j])
                row[j] = _bounded_half(spread, row[j], medians[j])
