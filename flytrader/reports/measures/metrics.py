"""Return and risk measures. Returns are simple, per period, as fractions: 0.01 is 1%.

A series that is empty or holds a NaN gives NaN. Deviations divide by n, as in the published
study (Peganov 2026). The ratios take returns beyond the risk-free rate.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from flytrader.core.arrays import Floats

WEEKS_PER_YEAR = 52
DAYS_PER_YEAR = 365.25
ROUND_OFF = 1e-12  # returns that deviate by less than this are constant


def as_series(values: ArrayLike) -> Floats:
    """The values as float64; a single NaN if there are none, or if any is not finite."""
    series = np.asarray(values, dtype=np.float64)
    return series if series.size and np.isfinite(series).all() else np.full(1, np.nan)


def calendar_years(first_day: np.datetime64 | str, last_day: np.datetime64 | str) -> float:
    """The days from `first_day` to `last_day`, divided by 365.25."""
    span = np.datetime64(last_day) - np.datetime64(first_day)
    return float(span / np.timedelta64(1, "D")) / DAYS_PER_YEAR


def total_return(returns: ArrayLike) -> float:
    """Π(1 + r) − 1. A loss of 100% or more is ruin, and gives −1."""
    return float(growth_of(returns)[-1]) - 1


def annual_return(returns: ArrayLike, years: float) -> float:
    """The compound yearly rate, Π(1 + r)^(1/years) − 1; −1 after ruin, NaN if no time passed."""
    growth = growth_of(returns)[-1]
    if not years > 0 or np.isnan(growth):
        return math.nan
    with np.errstate(over="ignore"):
        return float(growth ** (1 / years)) - 1


def volatility(returns: ArrayLike, periods_per_year: float) -> float:
    """√periods · sd(r), as a fraction a year. NaN for a single return."""
    series = as_series(returns)
    return math.sqrt(periods_per_year) * float(series.std()) if len(series) > 1 else math.nan


def sharpe(returns: ArrayLike, periods_per_year: float) -> float:
    """√periods · mean(r) / (sd(r) + 10⁻¹²) (Sharpe 1994). NaN for constant returns."""
    series = as_series(returns)
    return _reward_to_risk(series.mean(), series.std(), periods_per_year)


def sortino(returns: ArrayLike, periods_per_year: float) -> float:
    """√periods · mean(r) / √mean(min(r, 0)²) (Sortino and Price 1994). NaN without a loss.

    The downside mean runs over all periods, not only over the losing ones.
    """
    series = as_series(returns)
    downside = math.sqrt(np.mean(np.minimum(series, 0) ** 2))
    return _reward_to_risk(series.mean(), downside, periods_per_year)


def drawdowns(equity: ArrayLike) -> Floats:
    """equity / its highest value so far − 1, from −1 (ruin) to 0. NaN from a NaN onwards.

    No starting capital is assumed: put it first, or a loss in the first period is not seen.
    """
    values = np.asarray(equity, dtype=np.float64)
    peaks = np.maximum.accumulate(values)
    kept = np.divide(np.maximum(values, 0), peaks, out=np.zeros_like(values), where=~(peaks <= 0))
    return np.subtract(kept, 1, out=kept)


def max_drawdown(equity: ArrayLike) -> float:
    """The lowest of `drawdowns`: −0.2 is a fall of 20% from a peak."""
    return float(as_series(drawdowns(equity)).min())


def weekly_metrics(
    net: ArrayLike, benchmark: ArrayLike, riskless: ArrayLike = 0.0
) -> dict[str, float]:
    """The published study's measures of weekly returns.

    A year is 52 weeks, the drawdown runs between week ends without the starting capital, and
    `annual_excess` is 52 · mean(net − benchmark).
    """
    weeks = np.size(net)
    years = weeks / WEEKS_PER_YEAR
    return {
        "weeks": weeks,
        "total_return": total_return(net),
        "annual_return": annual_return(net, years),
        "benchmark_total_return": total_return(benchmark),
        "benchmark_annual_return": annual_return(benchmark, years),
        "volatility": volatility(net, WEEKS_PER_YEAR),
        "sharpe": sharpe(np.subtract(net, riskless), WEEKS_PER_YEAR),
        "sortino": sortino(np.subtract(net, riskless), WEEKS_PER_YEAR),
        "max_drawdown": max_drawdown(growth_of(net)),
        "annual_excess": WEEKS_PER_YEAR * float(np.mean(as_series(net) - as_series(benchmark))),
    }


def growth_of(returns: ArrayLike) -> Floats:
    """What 1 has become after each return."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.cumprod(np.maximum(1 + as_series(returns), 0), dtype=np.float64)


def _reward_to_risk(mean: float, risk: float, periods_per_year: float) -> float:
    if not risk > ROUND_OFF:
        return math.nan
    return float(math.sqrt(periods_per_year) * mean / (risk + ROUND_OFF))
