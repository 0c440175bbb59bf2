"""The companion brains in the engine."""

from dataclasses import replace

import numpy as np
import pytest

import flytrader as ft
from flytrader.data.parts import PRICE_FIELDS

SMALL = {
    "costs.min_turnover": 0,
    "luck.draws": 0,
    "book.size": 5,
    "network.refit_weeks": 10,
    "network.epochs": 3,
    "forager.units": 64,
}
START, CUT = "2020-06-01", np.datetime64("2021-03-10")
every_brain = pytest.mark.parametrize("brain", ["flyhash", "forager", "microstate", "classical"])


@pytest.fixture(scope="module")
def market():
    return ft.simulated_market(stocks=60, start="2019-01-01", end="2021-12-31")


def run(market, brain, **settings):
    return ft.backtest(
        market, brain=brain, market_brain="long", start=START, settings=SMALL | settings
    )


@every_brain
def test_nothing_after_a_day_changes_anything_up_to_it(market, brain):
    later = (market.dates > CUT)[:, None]
    drift = np.exp((later * np.random.default_rng(0).normal(0, 0.03, market.close.shape)).cumsum(0))
    fields = {name: getattr(market, name) for name in PRICE_FIELDS}
    other_future = replace(market, **{k: v * drift for k, v in fields.items() if v is not None})
    whole, replaced = run(market, brain), run(other_future, brain)
    assert whole.summary["final_equity"] != replaced.summary["final_equity"]
    for other in (run(market.until(CUT), brain), replaced):
        for name in ("days", "trades"):
            ours, theirs = (getattr(result, name) for result in (whole, other))
            ours, theirs = ours[ours["date"] <= CUT], theirs[theirs["date"] <= CUT]
            assert len(ours) > 20
            assert ours.to_dict("list") == theirs.to_dict("list")


@every_brain
def test_the_untrained_frozen_and_rewired_twins_all_trade_and_differ(market, brain):
    twins = [
        {},
        {"learning.online": False},
        {"learning.online": False, "learning.warm_up": False},
        {"brain.wiring_seed": 1},
    ]
    rate = {"forager.learning_rate": 0.2}
    results = [run(market, brain, **rate, **twin) for twin in twins]
    assert all(len(result.trades) > 20 for result in results)
    assert len({result.summary["final_equity"] for result in results}) == len(twins)


@pytest.mark.parametrize("brain", ["flyhash", "forager"])
def test_the_summary_says_that_the_wiring_is_random(market, brain):
    assert "seeded random wiring" in " ".join(str(run(market, brain)).split())
