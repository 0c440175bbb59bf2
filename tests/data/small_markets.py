"""Markets built straight from arrays, for tests of the panel and the costs."""

import numpy as np

from flytrader.data.market import Market
from flytrader.data.parts import Facts, Membership, Quotes, Series

MONDAY = np.datetime64("2024-01-01")


def days(*offsets):
    """Weekdays, counted from the first day of every market here."""
    return np.busday_offset(MONDAY, np.array(offsets, np.int64))


def table(values):
    values = np.array(values, np.float64)
    return values.reshape(len(values), -1)


def small_market(close, **others):
    """Tickers are A, B, C and so on. A flat list of prices is one stock."""
    close = table(close)
    for name in ("open", "high", "low", "adj_close", "volume"):
        if name in others:
            others[name] = table(others[name])
    stocks = close.shape[1]
    tickers = (
        tuple("ABCDEFGH"[:stocks]) if stocks <= 8 else tuple(f"S{j:04}" for j in range(stocks))
    )
    labels = {"name": "Test", "tickers": tickers, "currencies": ("USD",) * stocks}
    return Market(dates=days(*range(len(close))), close=close, **labels | others)


def series(by_day):
    return Series(days(*by_day), np.array(list(by_day.values()), np.float64))


def splits(*rows):
    """From (day, column, ratio)."""
    offsets, columns, ratios = zip(*rows, strict=True)
    return Facts(days(*offsets), np.array(columns), np.array(ratios, np.float64))


def ragged_market(seed, count=260, stocks=12):
    """Two currencies, dividends, late listings, gaps, flat prices, a split, quotes and members."""
    random = np.random.default_rng(seed)
    shape = (count, stocks)
    moves = random.normal(0, 0.02, shape) * (random.random(shape) > np.linspace(0, 0.4, stocks))
    moves[count // 2, 3] = 1.2
    close = np.round(500 * np.exp(moves.cumsum(axis=0)))
    close[random.random(shape) < random.uniform(0, 0.12, stocks)] = np.nan
    close[:30, 1] = close[100:170, 2] = close[80] = np.nan
    close[150:, 4] /= 2
    volume = np.round(np.exp(random.normal(np.linspace(11, 8, stocks), 1, shape)))
    volume[random.random(shape) < 0.03] = 0
    volume[random.random(shape) < 0.02] = np.nan
    volume[60:130, 5] = np.nan
    first = np.round(close * np.exp(random.normal(0, 0.01, shape)))
    walk = np.exp(random.normal(0, 0.005, (2, count + 5)).cumsum(axis=1))
    calendar = days(*range(-5, count))
    return small_market(
        close,
        open=first,
        high=np.fmax(first, close) + random.integers(-1, 4, shape),
        low=np.fmin(first, close) - random.integers(0, 4, shape),
        adj_close=close * (0.8 + 0.04 * (np.arange(count) // 50))[:, np.newaxis],
        volume=volume,
        currencies=tuple("USD" if j % 3 == 2 else "JPY" for j in range(stocks)),
        fx={"JPY": Series(calendar, 100 * walk[0])},
        benchmark=Series(calendar, 4000 * walk[1]),
        splits=splits((150, 4, 2)),
        spreads=Quotes(days(90, 200), np.array([0, 0]), np.array([0.01, 0.02]), np.ones(2, bool)),
        membership=Membership(
            np.arange(stocks), days(*[0] * (stocks - 1), 120), days(180, *[999] * (stocks - 1))
        ),
    )
