"""The synthetic worlds' loops."""

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import kernel
from flytrader.data.synthetic.stream import Stream, fill_normal, fill_poisson


@kernel
def fill_news(stream: Stream, weekly: Floats, tone_sd: float, scratch: Floats, out: Floats) -> None:
    """Draw total, bullish, bearish and tone into `out`: 4 by days, from a Monday, by subjects.

    `weekly` is subjects by 4 by weeks: the means of bullish, bearish, neutral and tone.
    `scratch` is a few subjects by 4 by days, so that `out` is written a cache line at a time.
    """
    for first in range(0, len(weekly), len(scratch)):
        group = min(len(scratch), len(weekly) - first)
        for member in range(group):
            means, series = weekly[first + member], scratch[member]
            for kind in range(3):
                fill_poisson(stream, means[kind], 7, series[kind])
            fill_normal(stream, 0.0, tone_sd, series[3])
        for day in range(out.shape[1]):
            for member in range(group):
                subject = first + member
                bullish, bearish = scratch[member, 0, day], scratch[member, 1, day]
                out[0, day, subject] = bullish + bearish + scratch[member, 2, day]
                out[1, day, subject] = bullish
                out[2, day, subject] = bearish
                out[3, day, subject] = weekly[subject, 3, day // 7] + scratch[member, 3, day]


@kernel
def autoregress(persistence: Floats, sd: Floats, path: Floats) -> None:
    """Turn standard normals in rows 1 and later into one AR(1) process a column, from 0."""
    for column in range(path.shape[1]):
        path[0, column] = 0.0
    for row in range(1, len(path)):
        before, today = path[row - 1], path[row]
        for column in range(len(today)):
            today[column] = persistence[column] * before[column] + sd[column] * today[column]


@kernel
def accumulate_returns(
    beta: Floats, market: Floats, alpha: Floats, volatility: Floats, path: Floats
) -> None:
    """Turn standard normals into running sums of beta·market + alpha + volatility·normal.

    `alpha` and `volatility` have a row a day, or one row for all days.
    """
    for row in range(len(path)):
        own, sd = alpha[min(row, len(alpha) - 1)], volatility[min(row, len(volatility) - 1)]
        today, shock = path[row], market[row]
        for column in range(len(today)):
            today[column] = beta[column] * shock + own[column] + sd[column] * today[column]
        if row:
            before = path[row - 1]
            for column in range(len(today)):
                today[column] += before[column]
