"""Tiny markets and runs that can be worked by hand."""

import json

import numpy as np
import pandas as pd

import flytrader as ft

NAN = np.nan


def table(columns, start="2024-01-01"):
    """Lists by ticker, on business days."""
    frame = pd.DataFrame(columns, dtype=float)
    return frame.set_axis(pd.bdate_range(start, periods=len(frame)))


def market(close, **fields):
    """A steady extra stock keeps every day a trading day."""
    days = len(next(iter(close.values())))
    fields = {
        name: table(value | {"STEADY": [1e9 if name == "volume" else 1.0] * days})
        if name in ("open", "high", "low", "volume", "adj_close")
        else value
        for name, value in fields.items()
    }
    return ft.Market.from_frames(close=table(close | {"STEADY": [1.0] * days}), **fields)


def run(prices, weights, capital=1000, at="close", **settings):
    """Trade `weights`, {day: {ticker: weight}}, with no costs but those in `settings`."""
    prices = market(prices) if isinstance(prices, dict) else prices
    frame = pd.DataFrame(list(weights.values()), index=prices.dates[list(weights)]).fillna(0.0)
    chosen = {key.replace("__", "."): value for key, value in settings.items()}
    chosen = {"ledger.capital": capital, "fills.at": at, "luck.draws": 0} | chosen
    return ft.backtest(prices, weights=frame, costs="none", settings=chosen)


def equity(result):
    return result.days["equity"].tolist()


def fills(result):
    trades = result.trades[result.trades["kind"] == "trade"]
    return [(ticker, round(shares, 9)) for ticker, shares in trades[["ticker", "shares"]].values]


def rough_market(seed, stocks=8, days=60, yen=False):
    """Gaps, zero volume, late listings, delistings, dividends and thin turnover."""
    rng = np.random.default_rng(seed)
    shape, dates = (days, stocks), pd.bdate_range("2020-01-01", periods=days)
    adjusted = 50 * np.exp(rng.normal(0, 0.03, shape).cumsum(0))
    close = adjusted * np.exp(-0.02 * (rng.random(shape) < 0.02).cumsum(0))
    opening = close * np.exp(rng.normal(0, 0.01, shape))
    volume = rng.lognormal(9, 1, shape).round() * (rng.random(shape) > 0.08) * (150 if yen else 1)
    missing = rng.random(shape) < 0.08
    missing[: days // 4, 1 % stocks] = missing[days // 2 :, 2 % stocks] = True
    missing[:, 0], volume[:, 0] = False, np.maximum(volume[:, 0], 1000)
    fields = {
        "close": close,
        "adj_close": adjusted,
        "open": opening,
        "high": np.maximum(opening, close) * 1.004,
        "low": np.minimum(opening, close) * 0.996,
        "volume": volume,
    }
    tickers = [f"S{number:03}" for number in range(stocks)]
    frames = {
        name: pd.DataFrame(np.where(missing, NAN, values), dates, tickers)
        for name, values in fields.items()
    }
    if yen:
        earlier = pd.bdate_range(end=dates[-1], periods=days + 5)
        rates = 150 * np.exp(rng.normal(0, 0.005, days + 5).cumsum())
        fx = pd.DataFrame({"date": earlier, "currency": "JPY", "units_per_usd": rates})
        return frames | {"currency": "JPY", "fx": fx}
    return frames


def without_hashes(folder):
    """The run or checkpoint as the first release stored it, so that its files can be edited."""
    for path in (*folder.rglob("run.json"), *folder.rglob("config.json")):
        document = json.loads(path.read_bytes())
        kept = {key: value for key, value in document.items() if key not in ("hashes", "seal")}
        path.write_text(json.dumps(kept), encoding="utf-8")
    return folder
