"""The regression on the benchmark. Every run and every cell of a sweep pays for it."""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel

_FLAT = 1e-24  # a variance that is only round-off


@inlined
def _gather(
    rows: Ints, equity: Floats, first_close: float, levels: Floats, riskless: Floats, table: Floats
) -> int:
    """Write the returns of the run and of the benchmark beyond cash, and count them."""
    count, before = 0, equity[0]
    if rows[1] > rows[0] and abs(first_close - before) > 0:
        table[0, 0], table[1, 0] = first_close / before - 1, 0.0
        count, before = 1, first_close
    for step in range(len(riskless)):
        table[0, count] = equity[step + 1] / before - 1 - riskless[step]
        table[1, count] = levels[rows[step + 1]] / levels[rows[step]] - 1 - riskless[step]
        count, before = count + 1, equity[step + 1]
    return count


@inlined
def _lead(own: Floats, other: Floats, lag: int) -> tuple[float, float]:
    """The mean of the difference, and its variance with twice its autocovariance at `lag`."""
    mean = variance = 0.0
    for step in range(len(own)):
        mean += own[step] - other[step]
    mean /= len(own)
    before = 0.0
    for step in range(len(own)):
        centred = own[step] - other[step] - mean
        variance += centred * (centred + 2 * lag * before)
        before = centred
    return mean, variance / len(own)


@inlined
def _regress(
    own: Floats, now: Floats, before: Floats, lag: int, pulls: Floats
) -> tuple[float, float]:
    """Least squares on a constant, `now` and, with a `lag`, `before`: alpha, and the slopes' sum.

    `pulls` gets alpha plus each return's influence on it. Their mean has alpha's error.
    """
    count = len(own)
    mean_own = mean_now = mean_before = 0.0
    for step in range(count):
        mean_own += own[step]
        mean_now += now[step]
        mean_before += before[step]
    mean_own, mean_now, mean_before = mean_own / count, mean_now / count, mean_before / count
    now_now = now_before = before_before = own_now = own_before = 0.0
    for step in range(count):
        y, x, z = own[step] - mean_own, now[step] - mean_now, before[step] - mean_before
        now_now, now_before, before_before = (
            now_now + x * x,
            now_before + x * z,
            before_before + z * z,
        )
        own_now, own_before = own_now + y * x, own_before + y * z
    if not lag:
        before_before, now_before, own_before, mean_before = 1.0, 0.0, 0.0, 0.0
    determinant = now_now * before_before - now_before * now_before
    if not (now_now > _FLAT * count and determinant > 1e-12 * now_now * before_before):
        return np.nan, np.nan
    slope = (before_before * own_now - now_before * own_before) / determinant
    late_slope = (now_now * own_before - now_before * own_now) / determinant
    lever = count * (before_before * mean_now - now_before * mean_before) / determinant
    late_lever = count * (now_now * mean_before - now_before * mean_now) / determinant
    alpha = mean_own - slope * mean_now - late_slope * mean_before
    for step in range(count):
        x, z = now[step] - mean_now, before[step] - mean_before
        residual = own[step] - mean_own - slope * x - late_slope * z
        pulls[step] = alpha + residual * (1 - lever * x - late_lever * z)
    return alpha, slope + late_slope


@kernel
def compare(
    rows: Ints,
    equity: Floats,
    first_close: float,
    cash: Floats,
    levels: Floats,
    riskless: Floats,
    lag: int,
    table: Floats,
) -> tuple[int, float, float, float, float, float]:
    """The number of returns, alpha, beta, the mean and variance of the lead, and the cash share.

    `table` is three rows of scratch, as long as `rows`. Its last gets `_regress`'s pulls.
    """
    count = _gather(rows, equity, first_close, levels, riskless, table)
    own, other = table[0, :count], table[1, :count]
    alpha = beta = np.nan
    if count > 2 + 2 * lag:
        alpha, beta = _regress(own[lag:], other[lag:], other[: count - lag], lag, table[2])
    lead, variance = _lead(own, other, lag)
    shares, solvent = 0.0, 0
    for step in range(1, len(rows)):
        if equity[step] > 0:
            shares += cash[rows[step]] / equity[step]
            solvent += 1
    return count, alpha, beta, lead, variance, shares / solvent if solvent else np.nan
