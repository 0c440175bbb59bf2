"""Whole backtests on awkward markets end in a result that adds up, or in a clear error."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.engine.ledger.arrays import COST_NAMES
from tests.hand_made import rough_market

PRICES = ("close", "adj_close", "open", "high", "low")
BRAINS = ("fly", "momentum", "reversal", "low-volatility", "equal", "random")
FLAWS = ("gaps", "one stock", "constant", "no trades", "no volume", "huge", "tiny", "wild", "crash")
REASONS = ("Too few stocks are eligible", "No period of the", "no trading day", "two trading days")
ANY_RULES = {
    "book.sides": ("long", "both"),
    "book.short": ("names",),
    "book.size": (1, 1000),
    "schedule.every": (1, 21, "friday", "month_end"),
    "ledger.capital": (1, 1e12),
    "costs.spread_scale": (0, 100),
    "costs.borrow": (2,),
    "costs.sell_tax": (0.05,),
    "brain.short_threshold": (0,),
}
POSITIONS_ONLY = {
    "fills.at": ("close", "next_close"),
    "ledger.lot": (1, 100),
    "ledger.write_off_days": (1, 5),
    "ledger.delisting_return": (-1, -0.3),
    "costs.min_commission": (5, 10_000),
    "book.drift": (0, 100),
}


def hard_frames(flaw, rng, days):
    stocks = 1 if flaw == "one stock" else int(rng.choice([3, 30, 30]))
    frames = rough_market(rng.integers(1000), stocks, days, yen=rng.random() < 0.3)
    shape = frames["close"].shape
    factor = {
        "constant": lambda: 10 / frames["close"],
        "huge": lambda: 1e12,
        "tiny": lambda: 1e-9,
        "wild": lambda: np.exp(rng.normal(0, 1, shape).cumsum(0)),
        "crash": lambda: np.where(rng.random(shape) < 0.01, 1e-4, 1).cumprod(0),
    }.get(flaw, lambda: 1)()
    frames |= {name: frames[name] * factor for name in PRICES}
    if flaw == "constant":
        frames |= dict.fromkeys(PRICES, frames["close"].round())
    if flaw == "no trades":
        frames["volume"] = frames["volume"] * (rng.random(shape) < rng.choice([0, 0.5]))
    if flaw == "no volume":
        del frames["volume"]
    return frames


def hard_request(seed):
    rng = np.random.default_rng(seed)
    flaw, rules = FLAWS[seed % len(FLAWS)], ("realistic", "published")[seed // len(FLAWS) % 2]
    given = rng.random() < 0.4
    frames = hard_frames(flaw, rng, int(rng.choice([2, 7, 90])) if given else 150)
    close = frames["close"]
    choices = ANY_RULES | (POSITIONS_ONLY if rules == "realistic" else {})
    settings = {"luck.draws": 8, "learning.school": False} | {
        key: values[rng.integers(len(values))]
        for key, values in choices.items()
        if rng.random() < 0.2
    }
    free = flaw == "no volume" or rng.random() < 0.3
    request = {"rules": rules, "costs": "none" if free else {"min_turnover": 0}}
    if given:
        weights = rng.uniform(rng.choice([0, -1]), 1, close.shape) * (rng.random(close.shape) < 0.6)
        weights = pd.DataFrame(weights * 2 / close.shape[1], close.index, close.columns)
        request["weights"] = weights.iloc[:: rng.choice([1, 5, 100])]
    else:
        request |= {"brain": str(rng.choice(BRAINS)), "start": close.index[rng.integers(40, 145)]}
    return frames, request | {"settings": settings}


def equity_from_trades(result):
    """Cash and units rebuilt from the trades alone, valued at the last prices."""
    panel, trades = result.record.panel, result.trades
    dates = pd.DatetimeIndex(panel.dates)
    close, raw = (
        pd.DataFrame(prices, dates, result.market.tickers).ffill()
        for prices in (panel.close, panel.raw_close)
    )
    flows = -trades["value"] - trades[list(COST_NAMES)].sum(axis=1)
    cash = flows.groupby(trades["date"]).sum().reindex(dates, fill_value=0).cumsum()
    shares = trades.pivot_table("shares", "date", "ticker", "sum").reindex_like(close)
    units = (shares * raw / close).fillna(0).cumsum()
    held = (units * close).sum(axis=1) * panel.fx_rate[:, 0]
    return (result.settings.ledger.capital + cash + held)[result.days["date"]].to_numpy()


def check(result):
    summary, days, weeks, trades = result.summary, result.days, result.weeks, result.trades
    for table in (
        days,
        weeks,
        trades,
        result.unfilled,
        result.targets,
        result.holdings[["weight"]],
    ):
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert (days[["equity", "cash"]] >= 0).all(axis=None)
    assert (result.unfilled["value"] != 0).all()
    growth = summary["final_equity"] / summary["capital"]
    assert growth == approx(1 + summary["total_return"], rel=1e-6, abs=1e-9)
    assert growth == approx((1 + weeks["net"]).prod(), rel=1e-6, abs=1e-9)
    assert growth == approx((1 + result.returns).prod(), rel=1e-6, abs=1e-9)
    assert summary["final_equity"] == days["equity"].iloc[-1]
    assert -1 <= summary["max_drawdown"] <= 0
    for name in COST_NAMES:
        assert summary[f"cost_{name}"] == approx(trades[name].sum()) and (trades[name] >= 0).all()
    stocks_alone = "(basket)" not in set(trades["ticker"]) and "write_off" not in set(
        trades["kind"]
    )
    if result.settings.rules.positions_ledger and stocks_alone and len(trades):
        scale = max(trades["value"].abs().max(), days["equity"].max())
        rebuilt = np.maximum(equity_from_trades(result), 0)
        assert days["equity"].to_numpy() == approx(rebuilt, abs=1e-7 * scale)
    assert not re.search(r"\b(nan|inf)\b", repr(result))
    assert len(result.run.tables["weeks"]) == summary["weeks"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(54))
def test_a_backtest_adds_up_or_is_refused_for_a_known_reason(seed):
    frames, request = hard_request(seed)
    try:
        result = ft.backtest(ft.Market.from_frames(**frames), **request)
    except ft.FlytraderError as error:
        assert any(reason in str(error) for reason in REASONS), error
    else:
        check(result)
