"""Seeded markets with nothing to find: every stock has the same expected return on every day."""

from datetime import date

import numpy as np
from numpy.random import Generator

from flytrader.core.arrays import Dates, Floats
from flytrader.core.days import ONE_DAY
from flytrader.core.errors import SettingsError
from flytrader.core.limits import MOST_CELLS
from flytrader.core.pool import chunks
from flytrader.data.market import Market
from flytrader.data.parts import ALWAYS, News, Quotes, Series
from flytrader.data.synthetic.bar_kernel import DAY, NIGHT, Cast, Days, DrawnBars, draw_bars

FIRST_DAY = "2015-01-01"
LAST_DAY = "2026-10-30"
BENCHMARK_NAME = "Simulated index"

_CELLS_PER_CALL = 1 << 16
_MARKET_SD = 0.008
_DRIFT = 0.0003

Day = str | date | np.datetime64


def simulated_market(
    seed: int = 0, stocks: int = 500, start: Day = FIRST_DAY, end: Day = LAST_DAY
) -> Market:
    """A market like Tokyo's small companies, on every weekday from `start` to `end`.

    Prices are in yen, with about 30% volatility and quoted spreads of about 0.85%. About 38% of
    the stocks pass the standard turnover filter. Some list late, are suspended or leave; none of
    that, nor the news, depends on returns. A profit here beyond the common drift is luck.
    """
    dates = _weekdays(start, end)
    rng = _generator(seed, stocks, len(dates))
    turbulence = np.exp(0.35 * np.tanh(_slow_wave(rng, len(dates))))
    days = _days(rng, turbulence)
    cast = Cast(
        price=rng.lognormal(np.log(900), 0.7, stocks),
        interest=rng.normal(0, 0.4, stocks),
        beta=rng.uniform(0.5, 1.3, stocks),
        sd=rng.uniform(0.010, 0.022, stocks),
        interest_step=np.full(stocks, 0.04),
    )
    size = rng.standard_normal(stocks)
    spreads = 0.0085 * np.exp(rng.normal(-0.3 * size, 0.25))
    yen = _levels(dates, 120.0, rng.normal(0, 0.005, len(dates)))
    benchmark = _benchmark(rng, dates, days, 0.0004)
    news = _news(rng, dates)
    absences = _absences(rng, len(dates), stocks)
    bars = _bars(rng, cast, days, _DRIFT, 84_000 * np.exp(1.1 * size), yen.values[1:])
    for table in bars:
        for column, first, stop in absences:
            table[first:stop, column] = np.nan
    return Market(
        name="Simulated small caps",
        dates=dates,
        tickers=_tickers(stocks),
        currencies=("JPY",) * stocks,
        **bars._asdict(),
        fx={"JPY": yen},
        benchmark=benchmark,
        benchmark_name=BENCHMARK_NAME,
        spreads=Quotes(np.full(stocks, ALWAYS), np.arange(stocks), spreads, np.ones(stocks, bool)),
        market_news=news,
        survivors_only=False,
        simulated=True,
    )


def exchangeable_market(seed: int, stocks: int, days: int) -> Market:
    """Statistically identical USD stocks that trade about $5 million on each of `days` weekdays.

    Every price, and the benchmark, is a martingale: simple returns have mean 0 whatever came
    before. All stocks are eligible as soon as they have the history for it.
    """
    rng = _generator(seed, stocks, days)
    dates = np.busday_offset(FIRST_DAY, np.arange(days), "forward")
    ones = np.ones(stocks)
    shared = _days(rng, np.ones(days))
    benchmark = _benchmark(rng, dates, shared, 0.0)
    cast = Cast(50 * ones, 0 * ones, beta=ones, sd=0.017 * ones, interest_step=0 * ones)
    return Market(
        name="Simulated identical stocks",
        dates=dates,
        tickers=_tickers(stocks),
        currencies=("USD",) * stocks,
        **_bars(rng, cast, shared, 0.0, 5e6 * ones, np.ones(days))._asdict(),
        benchmark=benchmark,
        benchmark_name=BENCHMARK_NAME,
        survivors_only=False,
        simulated=True,
    )


def _weekdays(start: Day, end: Day) -> Dates:
    try:
        first, last = (np.datetime64(day).astype("datetime64[D]") for day in (start, end))
        calendar = np.arange(first, last + ONE_DAY)
    except ValueError:
        raise SettingsError(
            f"Cannot simulate from {start!r} to {end!r}. Write dates like 2024-01-31."
        ) from None
    weekdays: Dates = calendar[np.is_busday(calendar)]
    if not len(weekdays):
        raise SettingsError(f"There is no weekday from {first} to {last}. Choose a later end.")
    return weekdays


def _generator(seed: int, stocks: int, days: int) -> Generator:
    for name, value, least in (("seed", seed, 0), ("stocks", stocks, 1), ("days", days, 1)):
        if not isinstance(value, int | np.integer) or value < least:
            raise SettingsError(f"{name} is {value!r}; give a whole number from {least}.")
    if stocks * days > MOST_CELLS:
        raise SettingsError(
            f"{stocks:,} stocks over {days:,} days are more than {MOST_CELLS:,} stock-days. "
            "Simulate fewer stocks or a shorter time."
        )
    # A stream of its own: brains and random pickers are given the same small seeds.
    return np.random.default_rng([seed, *b"market"])


def _tickers(stocks: int) -> tuple[str, ...]:
    digits = max(len(str(stocks)), 3)
    return tuple(f"SIM{number:0{digits}d}" for number in range(1, stocks + 1))


def _slow_wave(rng: Generator, length: int) -> Floats:
    """Standard normals that stay alike for about two months."""
    weights = 0.975 ** np.arange(200)
    noise = rng.standard_normal(length + len(weights) - 1)
    return np.convolve(noise, weights / np.linalg.norm(weights), "valid").astype(np.float64)


def _days(rng: Generator, turbulence: Floats) -> Days:
    night, day = rng.normal(0, _MARKET_SD, (2, len(turbulence))) * turbulence
    return Days(NIGHT * night, DAY * day, turbulence)


def _levels(dates: Dates, first: float, returns: Floats) -> Series:
    """Compounded returns, from the weekday before `dates`, so that day one has a known value."""
    before = np.busday_offset(dates[:1], -1)
    return Series(np.concatenate((before, dates)), first * np.cumprod(np.append(1, 1 + returns)))


def _benchmark(rng: Generator, dates: Dates, days: Days, drift: float) -> Series:
    own = rng.normal(0, _MARKET_SD, len(dates)) * days.turbulence
    return _levels(dates, 1000.0, drift + 0.6 * (days.night_shock + days.day_shock) + own)


def _news(rng: Generator, dates: Dates) -> News:
    calendar = np.arange(dates[0], dates[-1] + ONE_DAY)
    mood = _slow_wave(rng, len(calendar))[:, np.newaxis]
    bullish, bearish, neutral = (
        rng.poisson(mean * np.exp(tilt * mood)).astype(np.float64)
        for mean, tilt in ((40, 0.3), (40, -0.3), (300, 0))
    )
    total, monitored = bullish + bearish + neutral, np.full_like(mood, 500_000)
    return News(calendar, np.array([-1]), total, bullish, bearish, monitored, rng.normal(mood, 0.5))


def _absences(rng: Generator, days: int, stocks: int) -> list[tuple[int, int, int]]:
    """(column, first row, stop row) of late listings, delistings and suspensions."""
    late, leaving, suspended, _ = np.split(
        rng.permutation(stocks), [stocks * 15 // 100, stocks * 25 // 100, stocks * 45 // 100]
    )
    spans = [(column, 0, int(rng.integers(days))) for column in late]
    spans += [(column, 1 + int(rng.integers(days)), days) for column in leaving]
    for column in suspended:
        first = 1 + int(rng.integers(days))
        spans.append((column, first, min(first + int(rng.integers(1, 30)), days - 1)))
    return spans


def _bars(
    rng: Generator, cast: Cast, days: Days, drift: float, usd_turnover: Floats, per_usd: Floats
) -> DrawnBars:
    shape = (len(per_usd), len(usd_turnover))
    bars = DrawnBars(*(np.empty(shape) for _ in DrawnBars._fields))
    for start, stop in chunks(shape[0], max(_CELLS_PER_CALL // shape[1], 1)):
        part = DrawnBars(*(table[start:stop] for table in bars))
        draw_bars(rng, cast, Days(*(values[start:stop] for values in days)), drift, part)
        shares = np.exp(part.volume, out=part.volume)
        shares *= usd_turnover
        shares *= per_usd[start:stop, np.newaxis]
        shares /= part.close
        np.ceil(shares, out=shares)
    return bars
