"""Draws daily bars whose past says nothing about the next return."""

from typing import NamedTuple

from numpy.random import Generator

from flytrader.core.arrays import Floats
from flytrader.core.compiled.compile import allocating_kernel

NIGHT = 0.4  # the overnight part of a day's deviation
DAY = (1 - NIGHT**2) ** 0.5
_INTEREST_PERSISTENCE = 0.995
_VOLUME_NOISE = 0.5


class Cast(NamedTuple):
    """One value a stock. `price` and `interest` are running state."""

    price: Floats
    interest: Floats  # the slowly moving part of log turnover
    beta: Floats
    sd: Floats
    interest_step: Floats


class Days(NamedTuple):
    """One value a day, shared by all stocks."""

    night_shock: Floats
    day_shock: Floats
    turbulence: Floats  # a multiple of each stock's own deviation


class DrawnBars(NamedTuple):
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats


@allocating_kernel
def draw_bars(rng: Generator, stocks: Cast, days: Days, drift: float, bars: DrawnBars) -> None:
    """Fill `bars`, with log turnover relative to the stock's usual one in place of volume.

    Simple returns have mean 0 overnight and `drift` from open to close, for every stock.
    """
    price, interest, beta, own_sd, interest_step = stocks
    opens, highs, lows, closes, volumes = bars
    for row in range(len(closes)):
        night, day, turbulence = days.night_shock[row], days.day_shock[row], days.turbulence[row]
        for column in range(len(price)):
            sd, exposure = own_sd[column] * turbulence, beta[column]
            first = price[column] * (1 + exposure * night + NIGHT * sd * rng.standard_normal())
            last = first * (1 + drift + exposure * day + DAY * sd * rng.standard_normal())
            price[column] = closes[row, column] = last
            opens[row, column] = first
            highs[row, column] = max(first, last) * (1 + 0.6 * sd * rng.random())
            lows[row, column] = min(first, last) * (1 - 0.6 * sd * rng.random())
            busy = rng.standard_normal()
            interest[column] *= _INTEREST_PERSISTENCE
            interest[column] += interest_step[column] * busy
            volumes[row, column] = interest[column] + _VOLUME_NOISE * busy
