"""Seeded runs that mix everything which can move an account's money."""

import numpy as np
import pandas as pd

import flytrader as ft
from tests.hand_made import rough_market

DAYS, STOCKS = 150, 36


def market(seed, days=DAYS):
    """Half the stocks are in yen on odd seeds. One is suspended, and comes back."""
    frames = rough_market(seed, STOCKS, DAYS, yen=bool(seed % 2))
    if seed % 2:
        frames["currency"] = dict(zip(frames["close"], ["JPY", "USD"] * STOCKS, strict=False))
    for name in ("close", "adj_close", "open", "high", "low", "volume"):
        frames[name].iloc[90:110, 3] = np.nan
    whole = ft.Market.from_frames(**frames)
    return whole.until(whole.dates[days - 1])


def _noise(week):
    return np.sin(np.arange(len(week)) * 7.7 + week.number * 1.3)


def _timer(week):
    return np.sin(week.number * 0.9)


def choices(seed):
    """The arguments of a backtest: given weights or a brain, under either set of rules."""
    rng = np.random.default_rng([seed, 1])

    def one_of(*options):
        return options[rng.integers(len(options))]

    rules = one_of("realistic", "realistic", "published")
    settings = {
        "luck.draws": 0,
        "costs.min_turnover": 0,
        "costs.sell_tax": 0.002,
        "costs.buy_tax": 0.001,
        "ledger.cash_rate": one_of(0, 0.05),
        "ledger.capital": one_of(2e4, 1e6),
        "ledger.max_leverage": 10,
    }
    if rules == "realistic":
        settings |= {
            "fills.at": one_of("next_open", "next_close", "close"),
            "ledger.lot": one_of(0, 10),
            "ledger.write_off_days": one_of(3, 8),
            "ledger.delisting_return": one_of(0, -0.3),
        }
    if rng.random() < 0.5:
        whole = market(seed)
        days = whole.dates[one_of(0, 70) :: one_of(1, 5, 13)]
        weights = rng.normal(0.3, 1, (len(days), STOCKS)) * (rng.random((len(days), STOCKS)) < 0.5)
        weights *= one_of(0.9, 3, 9.5) / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), 1)
        given = pd.DataFrame(weights, days, whole.tickers)
        return {"weights": given, "rules": rules, "settings": settings}
    settings |= {
        "book.size": 4,
        "book.sides": one_of("timed", "timed", "both"),
        "book.short": one_of("basket", "basket", "names"),
        "rules.neutral_currency": one_of(True, True, False),
        "schedule.every": one_of(5, 5, 12),
    }
    code = {"brain": _noise, "market_brain": _timer, "start": str(market(seed).dates[65])}
    return code | {"rules": rules, "settings": settings}


def run(seed, days=DAYS):
    chosen, prices = choices(seed), market(seed, days)
    if "weights" in chosen:
        chosen["weights"] = chosen["weights"].loc[: prices.dates[-1]]
    return ft.backtest(prices, **chosen)
