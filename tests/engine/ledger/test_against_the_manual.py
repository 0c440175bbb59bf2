"""The ledger against an account that follows the manual, in markets where stocks often halt."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.engine.ledger.arrays import TRADE
from tests.engine.ledger.plain_account import PlainAccount
from tests.hand_made import rough_market

STOCKS, DAYS = 6, 36
CHOICES = {
    "fills.at": ["next_open", "next_close", "close"],
    "ledger.capital": [2e3, 2e5, 1e6],
    "ledger.lot": [0, 0, 10],
    "ledger.write_off_days": [3, 60],
    "ledger.resume_days": [2, 250],
    "ledger.delisting_return": [0, -0.5],
    "costs.max_participation": [0.1, 0.1, None],
    "costs.impact": [None, None, 0.001],
    "costs.min_commission": [0, 20],
    "costs.sell_tax": [0, 0.002],
    "book.drift": [0, 0.25],
    "ledger.cash_rate": [None, 0.2],
    "costs.buy_tax": [0, 0.005],
    "costs.fixed_fee": [0, 0, 3],
}


def random_case(seed):
    rng, frames = np.random.default_rng([seed, 1]), rough_market(seed, STOCKS, DAYS)
    for stock, first, days in rng.integers((1, 3, 2), (STOCKS, DAYS, 9), (3, 3)):
        frames["volume"].iloc[first : first + days, stock] *= 0
    for name in ("open", "high", "low", "close", "adj_close", "volume"):
        frames[name]["STEADY"] = 1.0  # with the first stock, it keeps every day a trading day
    rows = np.arange(2, DAYS, rng.integers(2, 9))
    weights = rng.random((len(rows), STOCKS)) * (rng.random((len(rows), STOCKS)) < 0.6)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    weights *= np.where(rng.random(weights.shape) < (seed % 3) / 4, -1, 1)
    if seed % 4 == 3:
        weights *= rng.choice([1, 1.5, 2], (len(rows), 1))
    settings = {key: values[rng.integers(len(values))] for key, values in CHOICES.items()}
    settings |= {"costs.half_spread": 0.001, "luck.draws": 0}
    return frames, rows, weights, settings | {"rules.own_calendars": False}  # no halt is a holiday


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_the_ledger_does_what_the_manual_says(first_seed):
    for seed in range(first_seed, first_seed + 100):
        frames, rows, weights, settings = random_case(seed)
        close = frames["close"]
        targets = pd.DataFrame(weights, close.index[rows], close.columns[:STOCKS])
        result = ft.backtest(ft.Market.from_frames(**frames), weights=targets, settings=settings)
        plain, ledger = PlainAccount(frames, result.settings), result.record.ledger
        equity = plain.follow(dict(zip(rows.tolist(), weights.tolist(), strict=True)))

        fills = sorted(ledger.entries_of(TRADE)[["row", "stock", "shares"]].tolist())
        assert np.ravel(fills) == approx(np.ravel(sorted(plain.fills)), rel=1e-7, abs=1e-7), seed
        valued = ledger.journal.equity[rows[0] + 1 : ledger.account["day"] + 1]
        assert valued == approx(equity, rel=1e-9), seed
