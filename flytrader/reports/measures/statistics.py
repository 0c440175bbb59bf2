"""Tests and intervals that tell skill from luck. All p-values are one-sided: small is good."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from flytrader.core.arrays import Floats, Ints
from flytrader.core.pool import chunks
from flytrader.reports.measures.metrics import ROUND_OFF, as_series, sharpe
from flytrader.reports.measures.student import student_tail

FEWEST_BLOCKS = 10  # with a position, for a paired test
FEWEST_TESTED_PERIODS = 20  # on fewer, Newey-West and the bootstrap are far too confident
FEWEST_WINDOWS = 8  # whole ones, for a test of overlapping windows
_NORMAL = NormalDist()
_DRAWS_PER_CALL = 4096


def mean_p(values: ArrayLike) -> float:
    """p for a positive mean, by Student's t with n − 1 degrees of freedom; NaN for one value."""
    series = as_series(values)
    if len(series) < 2:
        return math.nan
    error = max(float(series.std(ddof=1)), ROUND_OFF) / math.sqrt(len(series))
    return student_tail(float(series.mean()) / error, len(series) - 1)


def newey_west(excess: ArrayLike, small_sample: bool = False) -> tuple[float, float]:
    """(t, p) for a positive mean, allowing for autocorrelation (Newey and West 1987, 1994).

    With n periods, L = ⌊4(n/100)^(2/9)⌋ lags and autocovariances γ that divide by n,
    t = mean / √((γ₀ + 2 Σ (1 − i/(L + 1)) γᵢ) / n) and p = 1 − Φ(t). Without variance t is 0.
    Both are NaN if the series is empty or holds a NaN.

    That variance is too low and is itself noisy. With b = (L + 1)/n its mean is 1 − b + b²/3 of
    the true one, and it varies as one with 3/(2b) degrees of freedom does. `small_sample` takes p
    from Student's distribution, allowing for both.
    """
    series = as_series(excess)
    periods, mean = len(series), float(series.mean())
    centred = series - mean
    lags = int(4 * (periods / 100) ** (2 / 9))
    variance = float(centred @ centred)
    for lag in range(1, lags + 1):
        variance += 2 * (1 - lag / (lags + 1)) * float(centred[lag:] @ centred[:-lag])
    variance /= periods
    t = 0.0 if variance <= ROUND_OFF**2 else mean / math.sqrt(variance / periods)
    if small_sample:
        reach = min((lags + 1) / periods, 1)
        return t, student_tail(t * math.sqrt(1 - reach + reach**2 / 3), 1.5 / reach)
    return t, math.erfc(t / math.sqrt(2)) / 2


def whole_windows(rows: Ints, days: int) -> float:
    """How many windows of `days` would cover, end to end, what those that begin on `rows` do."""
    return float(1 + np.minimum(np.diff(rows), days).sum() / days)


def overlapping_t(values: Floats, rows: Ints, days: int) -> tuple[float, float]:
    """(t, p) for a positive mean of figures that each cover `days` from their row. NaN is skipped.

    The variance is the mean square of the series' ν slowest cosines, and t has Student's
    distribution with ν degrees of freedom: the equal-weighted cosine test. ν is 0.4 n^(2/3), but
    at least 4 and at most half of the w whole windows. Overlap damps cosine j by
    sinc(j / 2w), which is undone. Both are NaN with under `FEWEST_WINDOWS`.
    """
    from scipy.fft import dct

    known = ~np.isnan(values)
    series, windows = values[known], whole_windows(rows[known], days)
    if windows < FEWEST_WINDOWS:
        return math.nan, math.nan
    freedom = int(min(max(0.4 * len(series) ** (2 / 3), FEWEST_WINDOWS / 2), windows / 2))
    waves = np.arange(1, freedom + 1)
    damping = np.sinc(waves / (2 * windows)) / np.sinc(waves / (2 * len(series)))
    variance = float(np.mean((dct(series, norm="ortho")[waves] / damping) ** 2))
    t = float(series.mean()) / math.sqrt(max(variance, ROUND_OFF**2) / len(series))
    return t, student_tail(t, freedom)


def holm(p_values: ArrayLike) -> Floats:
    """P-values adjusted for being one family, in the order given (Holm 1979).

    The i-th smallest of n, from 0, is multiplied by n − i, capped at 1 and raised to the
    largest before it. NaN counts as 1.
    """
    raw = np.nan_to_num(np.asarray(p_values, dtype=np.float64), nan=1.0)
    order = np.argsort(raw, kind="stable")
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(np.minimum(raw[order] * np.arange(len(raw), 0, -1), 1))
    return adjusted


def null_p(observed: float, draws: ArrayLike) -> float:
    """(1 + draws at or above `observed`) / (1 + draws) (Phipson and Smyth 2010).

    A NaN draw counts against the observed value. NaN without draws or an observed value.
    """
    null = np.asarray(draws, dtype=np.float64)
    if not null.size or math.isnan(observed):
        return math.nan
    return (1 + null.size - int(np.count_nonzero(null < observed))) / (1 + null.size)


def bootstrap_interval(
    returns: ArrayLike, years: float, draws: int, seed: int, level: float = 0.95
) -> tuple[float, float]:
    """A percentile interval for the annual return, as fractions a year.

    The stationary bootstrap (Politis and Romano 1994) resamples the n simple returns in blocks
    of mean length n^(1/3), which keeps short-lived dependence. Both ends are NaN with fewer
    than two returns, no draws, a NaN, or ruin, after which there is no rate to estimate.
    """
    from flytrader.reports.measures.bootstrap_kernel import (
        resample_sums,  # only this test needs Numba
    )

    series = as_series(returns)
    if len(series) < 2 or draws < 1 or not years > 0 or series.min() <= -1:
        return math.nan, math.nan
    logs = np.log1p(series)
    running = np.concatenate(([0.0], logs, logs)).cumsum()
    rng, sums = np.random.default_rng(seed), np.empty(draws)
    for start, stop in chunks(draws, _DRAWS_PER_CALL):
        resample_sums(rng, running, len(series) ** (1 / 3), sums[start:stop])
    with np.errstate(over="ignore"):
        low, high = np.expm1(np.quantile(sums, [(1 - level) / 2, (1 + level) / 2]) / years)
    return float(low), float(high)


def deflated_sharpe(
    returns: ArrayLike, trial_sharpes: ArrayLike, periods_per_year: float = 1.0
) -> float:
    """How sure it is, from 0 to 1, that `returns` beat the best of so many skill-free trials.

    `trial_sharpes` holds every trial's Sharpe ratio, this one's included: per period, or
    annualised by `periods_per_year`. With the ratio S per period, n returns, their skewness γ₃
    and kurtosis γ₄, it is Φ((S − S₀) √(n − 1) / √(1 − γ₃S + (γ₄ − 1)S²/4)), where S₀ is the
    expected best of the trials (Bailey and López de Prado 2014, equation 2). A NaN trial counts
    as tried, but not in their spread. NaN if the returns have no Sharpe ratio.
    """
    series = as_series(returns)
    ratio = sharpe(series, 1)
    if math.isnan(ratio):
        return math.nan
    centred = series - series.mean()
    squared = centred * centred
    second, third, fourth = (
        float(power.sum()) / len(series)
        for power in (squared, squared * centred, squared * squared)
    )
    variance = 1 - third / second**1.5 * ratio + (fourth / second**2 - 1) * ratio**2 / 4
    if variance <= 0:
        return math.nan
    hurdle = _expected_best(np.asarray(trial_sharpes, np.float64)) / math.sqrt(periods_per_year)
    return _NORMAL.cdf((ratio - hurdle) * math.sqrt((len(series) - 1) / variance))


def _expected_best(trials: Floats) -> float:
    """sd · ((1 − γ) Φ⁻¹(1 − 1/N) + γ Φ⁻¹(1 − 1/(Ne))), with Euler's constant γ."""
    known = trials[np.isfinite(trials)]
    if len(known) < 2:
        return 0.0
    near, far = (_NORMAL.inv_cdf(1 - 1 / (trials.size * factor)) for factor in (1, math.e))
    return float(known.std(ddof=1)) * ((1 - np.euler_gamma) * near + np.euler_gamma * far)


def binomial_interval(hits: int, n: int, level: float = 0.95) -> tuple[float, float]:
    """Wilson's (1927) interval for the share of hits in n tries; (0, 1) without a try.

    (hits + z²/2 ± z √(hits (n − hits)/n + z²/4)) / (n + z²), with z = Φ⁻¹((1 + level)/2).
    """
    if n == 0:
        return 0.0, 1.0
    z = _NORMAL.inv_cdf((1 + level) / 2)
    reach = z * math.sqrt(hits * (n - hits) / n + z * z / 4)
    low, high = ((hits + z * z / 2 + side * reach) / (n + z * z) for side in (-1, 1))
    return (low if hits else 0.0), (high if hits < n else 1.0)


def binomial_tail(hits: int, n: int, rate: float) -> float:
    """The chance of so many hits or more in n tries."""
    counts = np.arange(n)
    steps = np.log((n - counts) / (counts + 1) * rate / (1 - rate))
    return float(np.exp(n * math.log1p(-rate) + np.append(0, steps.cumsum()))[hits:].sum())
