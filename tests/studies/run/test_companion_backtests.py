"""The companion brains in the engine."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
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
NETWORKS = ("microstate", "classical")
every_brain = pytest.mark.parametrize("brain", ["flyhash", "forager", *NETWORKS])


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
def test_the_untrained_frozen_and_rewired_twins_all_differ(market, brain):
    twins = [
        {},
        {"learning.online": False},
        {"learning.online": False, "learning.warm_up": False},
        {"brain.wiring_seed": 1},
    ]
    rate = {"forager.learning_rate": 0.2}
    results = [run(market, brain, **rate, **twin) for twin in twins]
    idle = [False, False, brain in NETWORKS, False]  # a network that is never fitted picks nothing
    assert [result.trades.empty for result in results] == idle
    assert len({result.summary["final_equity"] for result in results}) == len(twins)


@pytest.mark.parametrize("brain", ["flyhash", "forager"])
def test_the_summary_says_that_the_wiring_is_random(market, brain):
    assert "seeded random wiring" in " ".join(str(run(market, brain)).split())


@pytest.mark.parametrize("brain", NETWORKS)
def test_a_network_holds_cash_until_its_first_fit_however_the_run_is_split(market, brain, tmp_path):
    keys = SMALL | {"network.refit_weeks": 50, "schedule.every": "month"}
    whole = ft.backtest(market, brain=brain, settings=keys)
    decisions = whole.weeks["date"]
    assert whole.trades["date"].min() == decisions[13] + pd.offsets.BDay()
    early = ft.backtest(market, brain=brain, settings=keys, end=decisions[9])
    assert (early.trades.empty, early.summary["total_return"]) == (True, 0)
    assert "needs 13 outcomes" in " ".join(str(early).split())
    updated = ft.update(early.save(tmp_path / "run"), market)
    assert updated.days.equals(whole.days)
    assert updated.trades.equals(whole.trades)


def test_a_checkpoint_without_the_first_fit_setting_keeps_its_old_way(market, tmp_path):
    early = ft.backtest(market, brain="classical", settings=SMALL, end="2020-02-03")
    config = early.save(tmp_path / "run", report=False) / "checkpoints/end/config.json"
    stored = json.loads(config.read_text())
    del stored["settings"]["network.first_fit_weeks"], stored["hashes"], stored["seal"]
    config.write_text(json.dumps(stored))
    dates = {"start": "2020-02-03", "end": "2020-02-20"}
    assert len(ft.backtest(market, checkpoint=config.parent, settings=SMALL, **dates).trades)


@pytest.mark.parametrize("brain", ["flyhash", "forager"])
def test_a_run_finds_its_connectome_from_any_folder_and_after_a_move(
    market, brain, tmp_path, monkeypatch
):
    edges = pd.DataFrame(np.random.default_rng(0).integers([0, 20], [20, 120], (600, 2)))
    edges.to_csv(tmp_path / "edges.csv", header=["pre", "post"], index=False)
    monkeypatch.chdir(tmp_path)
    key, folder = f"{brain}.connectome", tmp_path / "run"
    choices = {"brain": brain, "settings": SMALL | {key: "edges.csv"}}
    whole = ft.backtest(market, **choices)
    ft.backtest(market, end=CUT, **choices).save(folder, report=False)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")

    def go_on(keys):
        assert ft.update(folder, market, settings=keys).days.equals(whole.days)
        assert ft.replay(folder, market, settings=keys)
        start = {"checkpoint": folder / "checkpoints/end", "start": "2021-06-01"}
        assert len(ft.backtest(market, settings=SMALL | keys, **start).trades)

    go_on({})
    (tmp_path / "edges.csv").rename("moved.csv")
    with pytest.raises(ft.DataError, match="has moved"):
        ft.update(folder, market)
    go_on({key: "moved.csv"})
    edges[::2].to_csv("other.csv", header=["pre", "post"], index=False)
    with pytest.raises(ft.DataError, match="connectome that made it"):
        ft.update(folder, market, settings={key: "other.csv"})
    with pytest.raises(ft.SettingsError, match="cannot change"):
        ft.update(folder, market, settings={key: None})


def test_weeks_without_scores_are_no_sign_of_too_little_capital(market):
    keys = SMALL | {"ledger.lot": 1, "ledger.capital": 1e7}
    result = ft.backtest(market, brain="classical", settings=keys, end=START)
    assert not result.trades.empty and "passed over" not in " ".join(result.limits)
