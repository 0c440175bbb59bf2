"""One stock's calm bars, into which a test writes a fault."""

from dataclasses import replace

import numpy as np
import pandas as pd

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from flytrader.data.parts import Actions

DAYS, EVENT = 70, 50
DATES = pd.bdate_range("2024-01-01", periods=DAYS)
PRICES = ["open", "high", "low", "close"]


def calm(seed=0, sd=0.01):
    """It opens where it closed, and trades $1M a day."""
    close = 100 * np.exp(np.random.default_rng(seed).normal(0, sd, DAYS).cumsum())
    opening = np.append(100, close[:-1])
    high, low = 1.005 * np.maximum(opening, close), 0.995 * np.minimum(opening, close)
    columns = {"open": opening, "high": high, "low": low, "close": close, "volume": 1e6 / close}
    return pd.DataFrame(columns, DATES)


def moved(bars, factor, since=EVENT, until=None, volume=None):
    """With prices times `factor`. Unless `volume` says otherwise, the value traded stays."""
    bars, days = bars.copy(), DATES[since:until]
    bars.loc[days, PRICES] *= factor
    bars.loc[days, "volume"] *= volume or 1 / factor
    return bars


def market_of(bars, splits=(), actions=(), **others):
    """`splits` are (day, ratio), and `actions` (day, ratio, dividend, applied)."""
    frames = {name: pd.DataFrame({"A": values, "STEADY": 10.0}) for name, values in bars.items()}
    rows = [(DATES[day], "A", ratio) for day, ratio in splits]
    listed = pd.DataFrame(rows, columns=["date", "ticker", "ratio"]) if rows else None
    market = ft.Market.from_frames(**frames, splits=listed, **others)
    if actions:
        days, ratios, cash, applied = map(np.array, zip(*actions, strict=True))
        columns = np.zeros(len(days), np.int64)
        given = Actions(market.dates[days], columns, 1.0 * ratios, 1.0 * cash, applied)
        market = replace(market, actions=given)
    return market


def panel(bars, rules=None, **others):
    return panel_of(market_of(bars, **others), rules or ft.Rules())


def closes(bars, **others):
    return panel(bars, **others).close[:, 0]


def kinds(bars, **others):
    return [finding.kind for finding in panel(bars, **others).findings]
