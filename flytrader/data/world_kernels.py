"""Draws for the synthetic worlds. Each consumes a Generator exactly as NumPy's samplers do."""

import math

import numpy as np
from numpy.random import Generator

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compile import allocating_kernel, kernel

_PRODUCT_METHOD_BELOW = 10.0  # the mean at which NumPy changes its Poisson algorithm


@allocating_kernel
def fill_normal(rng: Generator, mean: float, sd: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = mean + sd * rng.standard_normal()


@allocating_kernel
def fill_poisson(rng: Generator, means: Floats, which: Ints, out: Floats) -> None:
    """Draw `out[i]` from Poisson(`means[which[i]]`), with one exponential per run of `which`."""
    current, mean, floor = -1, 0.0, 1.0
    for i in range(len(out)):
        if which[i] != current:
            current = which[i]
            mean = means[current]
            floor = math.exp(-mean)
        if mean >= _PRODUCT_METHOD_BELOW:
            out[i] = rng.poisson(mean)
            continue
        count, product = 0, rng.random()
        while product > floor:
            count += 1
            product *= rng.random()
        out[i] = count


@allocating_kernel
def fill_news(rng: Generator, weekly: Floats, tone_sd: float, week: Ints, out: Floats) -> None:
    """Draw total, bullish, bearish and tone into `out`: 4 by days by subjects.

    `weekly` is subjects by 4 by weeks: the means of bullish, bearish, neutral and tone.
    """
    series = np.empty((4, len(week)))
    for subject in range(len(weekly)):
        means = weekly[subject]
        for kind in range(3):
            fill_poisson(rng, means[kind], week, series[kind])
        fill_normal(rng, 0.0, tone_sd, series[3])
        for day in range(len(week)):
            out[0, day, subject] = series[0, day] + series[1, day] + series[2, day]
            out[1, day, subject] = series[0, day]
            out[2, day, subject] = series[1, day]
            out[3, day, subject] = means[3, week[day]] + series[3, day]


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
