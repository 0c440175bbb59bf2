"""Small real studies of every kind, and the awkward cases."""

from functools import cache

import numpy as np
import pandas as pd

import flytrader as ft
from tests import hand_made
from tests.studies.small_study import SMALL

MARKUP, FORMULA = "</script><b>x", "=1+1"
QUICK = SMALL | {"luck.draws": 40}


@cache
def market():
    return ft.simulated_market(0, 50, "2020-06-01", "2024-12-31")


def fly(**options):
    return ft.backtest(market(), **{"start": "2023-01-01", "settings": QUICK} | options)


def leaky_weights():
    close = pd.DataFrame(market().close, market().dates, market().tickers)
    winners = (close.shift(-5) / close).rank(axis=1, ascending=False) <= 5
    return winners.iloc[100:-10:5] / 5


def hostile(name):
    prices = hand_made.market({MARKUP: [10, 11, 12, 13], FORMULA: [10, 9, 8, 7]}, name=name)
    return hand_made.run(prices, {0: {MARKUP: 0.5, FORMULA: 0.4}})


def many_holdings():
    walks = np.exp(np.random.default_rng(0).normal(0, 0.01, (5000, 6)).cumsum(axis=1))
    close = {f"S{number}": walk for number, walk in enumerate(walks)}
    return hand_made.run(close, {0: dict.fromkeys(close, 1 / 5000)}, capital=1e7)


def replay_of_other_returns():
    weeks = fly(brain="momentum").weeks[["date", "direction", "net"]]
    weeks.loc[10, "net"] += 0.05
    return ft.replay(weeks, market(), brain="momentum", start="2023-01-01")


def sweep(grid, **options):
    return ft.sweep(market(), grid=grid, brain="momentum", settings=QUICK, **options)


STUDIES = {
    "backtest": fly,
    "published": lambda: fly(rules="published"),
    "update": lambda: ft.update(fly(brain="reversal", end="2024-06-30")),
    "train": lambda: ft.train(market(), settings=QUICK, ablations=True),
    "train_published": lambda: ft.train(market(), settings=QUICK, rules="published"),
    "train_without_test": lambda: ft.train(
        ft.simulated_market(0, 50, "2020-06-01", "2023-06-30"), brain="momentum", settings=QUICK
    ),
    "explain": lambda: ft.explain(
        fly(), groups={name: (MARKUP, FORMULA)[at % 2] for at, name in enumerate(market().tickers)}
    ),
    "explain_of_ruin": lambda: ft.explain(STUDIES["ruin"]()),
    "explain_of_nothing": lambda: ft.explain(STUDIES["no_trades"]()),
    "school": lambda: ft.school(settings=QUICK),
    "replay": replay_of_other_returns,
    "sweep": lambda: sweep(
        {"costs.commission": [0, 0.002, 0.03], "ledger.capital": [1e5, 1e7]}, seeds=2
    ),
    "tuning": lambda: ft.tune(market(), {"book.size": [3, 9]}, brain="momentum", first_window="6m"),
    "sweep_with_failure": lambda: ft.sweep(
        market(),
        {"brain": {"sound": "momentum", MARKUP: lambda week: 1 / 0}, "book.size": [5, 10]},
        settings=QUICK,
    ),
    "sweep_of_dates": lambda: sweep(
        {"start": ["2023-01-01", "2024-01-01"], "costs.half_spread": [None, 0.001]}
    ),
    "sweep_of_leak": lambda: ft.sweep(
        market(), {"costs.commission": [0, 0.001]}, weights=leaky_weights(), settings=QUICK
    ),
    "audit": lambda: ft.audit(market(), start="2023-12-01", cuts=1, settings=QUICK),
    "audit_of_leak": lambda: ft.audit(market(), weights=leaky_weights()),
    "calibrate": lambda: ft.calibrate(
        market(), brain="momentum", placebos=4, planted=2, strengths=[0.1], settings=QUICK
    ),
    "factor": lambda: ft.factor(market(), brain="momentum"),
    "factors": lambda: ft.factor(market(), scores={MARKUP: leaky_weights() > 0}, only="beta"),
    "factor_of_days": lambda: ft.factor(market(), brain="reversal", start="2024-12-10"),
    "leak": lambda: ft.backtest(market(), weights=leaky_weights(), settings=QUICK),
    "one_week": lambda: fly(start="2024-12-23", end="2024-12-30"),
    "sweep_of_days": lambda: sweep({"costs.commission": [0, 0.01]}, seeds=2, start="2024-12-20"),
    "audit_of_weeks": lambda: ft.audit(market(), brain="momentum", start="2024-11-01", cuts=1),
    "ruin": lambda: hand_made.run({"A": [10, 12, 40, 50, 60]}, {0: {"A": -1}}),
    "no_trades": lambda: hand_made.run({"A": [10, 11, 12]}, {0: {"A": 0}}),
    "many_holdings": many_holdings,
    "markup": lambda: hostile(MARKUP),
    "formula": lambda: hostile(FORMULA),
}
