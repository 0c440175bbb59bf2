from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import flytrader as ft
from flytrader.engine.ledger.arrays import BASKET, COST_NAMES, TRADE
from flytrader.reports.measures import performance
from flytrader.reports.run_folder import read_run
from tests import hand_made, rough_runs
from tests.hand_made import NAN
from tests.stored_runs import for_each_stored_run
from tests.studies.small_study import SMALL, scaled
from tests.studies.update.test_corrections import CORRECTED, first

SEEDS = range(60)
CENT = 0.001
rough = cache(rough_runs.run)


def assert_adds_up(result, restated=False):
    table, summary = result.contributions, result.summary
    assert table["net"].sum() == approx(summary["final_equity"] - summary["capital"], abs=CENT)
    assert np.allclose(table["gross"] - table[list(COST_NAMES)].sum(axis=1), table["net"])
    for name in COST_NAMES:
        assert table[name].sum() == approx(summary[f"cost_{name}"], abs=CENT)
    assert table["gross"].get("(interest)", 0) == approx(summary["interest"], abs=CENT)
    assert ("(restated)" in table.index) == restated
    assert "(ruin)" not in table.index or summary["ruined"]
    assert min(result.drawdowns["depth"], default=0) == summary["max_drawdown"]


@pytest.mark.parametrize("seed", SEEDS)
def test_contributions_add_up_and_positions_are_the_accounts(seed):
    result = rough(seed)
    assert_adds_up(result)
    days, positions = result.days.set_index("date"), result.positions
    assert positions.index.tolist() == days.index.tolist()
    last = positions.iloc[-1]
    held = result.holdings.set_index("ticker")["value"]
    assert last[last != 0].to_dict() == approx(held[held != 0].to_dict())
    if result.settings.rules.positions_ledger:
        stocks = positions.drop(columns="(basket)", errors="ignore").sum(axis=1)
        assert np.allclose(stocks + days["cash"] - days["owed"], days["equity"], 0, CENT)
    else:
        targets = result.targets.pivot(index="date", columns="ticker", values="weight").fillna(0)
        targets = targets[targets.index < days.index[-1]].loc[lambda t: t.index.isin(days.index)]
        weights = positions.div(days["equity"], axis=0).loc[targets.index, targets.columns]
        assert np.allclose(weights, targets)


def test_the_seeded_runs_meet_all_that_moves_money():
    results = [rough(seed) for seed in SEEDS]
    for positions in (True, False):
        some = [r for r in results if r.settings.rules.positions_ledger == positions]
        rows = {name for result in some for name in result.contributions.index}
        assert rows >= {"(basket)", "(interest)", *["(hedge)"] * positions}
        assert all(any(r.summary[f"cost_{name}"] for r in some) for name in COST_NAMES)
    assert {kind for r in results for kind in r.trades["kind"]} >= {
        "write_off",
        "resumed",
        "dividend",
    }


def updated_on(market, seed):
    earlier = rough_runs.run(seed, 121)
    return ft.update(earlier, market, weights=rough_runs.choices(seed).get("weights"))


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_an_update_on_revised_prices_adds_up(seed):
    """Every third stock had a split that the first run missed."""
    factors = np.ones((rough_runs.DAYS, rough_runs.STOCKS))
    factors[:100, ::3] = 0.8
    updated = updated_on(scaled(rough_runs.market(seed), factors), seed)
    keeps_positions = updated.settings.rules.positions_ledger
    held = updated.positions.loc[: updated.market.dates[99]].iloc[-1]
    unjournalled = ["(basket)", *updated.market.tickers[::3] * (not keeps_positions)]
    assert_adds_up(updated, restated=held.filter(unjournalled).any())
    if keeps_positions:
        days = updated.days.set_index("date").iloc[-25:]
        stocks = updated.positions.drop(columns="(basket)", errors="ignore").iloc[-25:].sum(axis=1)
        assert np.allclose(stocks + days["cash"] - days["owed"], days["equity"], 0, CENT)


@pytest.mark.parametrize("seed", SEEDS[:16])
def test_an_update_has_the_tables_of_one_run(seed):
    updated = updated_on(rough_runs.market(seed), seed)
    assert_adds_up(updated)
    if updated.settings.rules.positions_ledger:
        for name in ("contributions", "positions", "drawdowns"):
            pd.testing.assert_frame_equal(getattr(updated, name), getattr(rough(seed), name))


@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_by_hand_with_a_short_and_the_yen(rules):
    """$500 long in A, which doubles, and $250 short in B, which falls a fifth; the yen doubles."""
    rates = {"currency": "JPY", "units_per_usd": [100, 100, 50]}
    fx = pd.DataFrame({"date": pd.bdate_range("2024-01-01", periods=3), **rates})
    prices = hand_made.market({"A": [100, 150, 200], "B": [50, 45, 40]}, currency="JPY", fx=fx)
    weights = pd.DataFrame({"A": [0.5], "B": [-0.25]}, prices.dates[:1])
    settings = {"ledger.capital": 1000, "costs.commission": 0.01, "fills.at": "close"}
    result = ft.backtest(prices, weights=weights, costs="none", rules=rules, settings=settings)
    short = -150 if rules == "realistic" else 100  # a published short has no yen at stake
    table = result.contributions[["gross", "commission", "net"]]
    assert table.T.to_dict("list") == {
        "A": approx([1500, 5, 1495]),
        "B": approx([short, 2.5, short - 2.5]),
    }
    assert result.positions.iloc[0].to_dict() == approx({"A": 500, "B": -250, "STEADY": 0})
    if rules == "realistic":
        assert result.positions["A"].tolist() == approx([500, 750, 2000])


def test_a_write_off_and_its_resumption_belong_to_the_stock():
    prices = {"A": [10, 12, NAN, NAN, NAN, 9, 9]}
    settings = {"ledger__write_off_days": 2, "ledger__delisting_return": -0.5}
    result = hand_made.run(prices, {0: {"A": 1}}, **settings)
    assert result.positions["A"].tolist() == approx([1000, 1200, 1200, 0, 0, 0, 0])
    assert result.contributions["net"].to_dict() == approx({"A": -100})


@pytest.mark.parametrize("positions", [True, False])
def test_ruin_gives_back_the_loss_beyond_equity(positions):
    prices = {"A": [10, 12, 25]}
    result = hand_made.run(prices, {0: {"A": -1}}, rules__positions_ledger=positions)
    assert result.contributions["net"].to_dict() == approx({"A": -1500, "(ruin)": 500})
    assert not result.positions.iloc[-1].any()
    assert result.drawdowns["depth"].tolist() == [-1]


def test_drawdowns_by_hand():
    result = hand_made.run({"A": [10, 9, 10, 12, 9, 6, 8, 13, 12]}, {0: {"A": 1}})
    found = result.drawdowns
    days = [[day.day for day in found[name]] for name in ("peak", "trough", "recovery")]
    assert days == [[4, 1, 10], [8, 2, 11], approx([10, 3, NAN], nan_ok=True)]
    assert found["depth"].tolist() == approx([-0.5, -0.1, -1 / 13])
    assert hand_made.run({"A": [10, 11, 12]}, {0: {"A": 1}}).drawdowns.empty


@pytest.mark.parametrize("at", ["close", "next_open"])
def test_benchmark_returns_go_with_returns(at):
    market = rough_runs.market(0)
    levels = market.frame().iloc[:, 0]
    weights = pd.DataFrame({"S004": [1.0]}, market.dates[70:71])
    result = ft.backtest(
        market.replace(benchmark=levels), weights=weights, settings={"fills.at": at}
    )
    assert result.benchmark_returns.index.equals(result.returns.index)
    expected = levels.iloc[70:].pct_change().fillna(0).iloc[int(at != "close") :]
    assert np.allclose(result.benchmark_returns, expected)


@pytest.mark.parametrize(
    "settings",
    [{}, {"fills.at": "close", "ledger.cash_rate": 0.03}, {"rules.continuous_stages": False}],
)
@pytest.mark.parametrize("rules", ["realistic", "published"])
def test_a_training_run_has_those_of_its_judged_stage(rules, settings):
    market = ft.simulated_market(0, 50, "2020-06-01", "2024-12-31")
    settings = SMALL | {"luck.draws": 0, "costs.min_turnover": 0} | settings
    training = ft.train(
        market, brain="reversal", market_brain="fly", rules=rules, settings=settings
    )
    assert_adds_up(training)
    assert training.positions.index.tolist() == training.days["date"].tolist()
    assert training.drawdowns["peak"].min() >= pd.Timestamp(training.summary["start"])


@pytest.mark.parametrize("newer", CORRECTED.values(), ids=CORRECTED)
def test_a_correction_counts_for_its_stock(newer):
    """Half is sold after a split that the first run missed; 700 true shares then go from 12.5."""
    updated = ft.update(first({0: {"A": 1}, 4: {"A": 0.5}}), newer)
    assert updated.contributions["net"].to_dict() == approx({"A": 700 * 2.5})
    assert updated.positions["A"].iloc[5:].tolist() == approx([8750, 10_500, 10_500])
    sell = pd.DataFrame({"A": [0.0]}, pd.to_datetime(["2024-01-10"]))
    sold = ft.update(first({0: {"A": 1}, 4: {"A": 0.5}}), newer, weights=sell)
    assert sold.positions["A"].iloc[5:].tolist() == approx([8750, 10_500, 0])
    closed = ft.update(first({0: {"A": 1}, 4: {"A": 0}}), newer)
    assert closed.contributions["net"].to_dict() == approx({"A": 0})


def test_a_revised_week_of_a_ledger_of_weights_is_restated():
    weights, published = {0: {"A": 1}, 2: {"A": 0}}, {"rules__positions_ledger": False}
    earlier = hand_made.run({"A": [10, 11, 12, 12]}, weights, **published)
    updated = ft.update(earlier, hand_made.market({"A": [10, 11, 13, 13, 13]}))
    assert updated.contributions["net"].to_dict() == approx({"A": 300, "(restated)": -100})


def test_a_stock_that_the_newer_prices_lack_keeps_its_gain():
    prices = {"A": [10, 11, 12, 12], "B": [10, 10, 9, 9]}
    earlier = hand_made.run(prices, {0: {"A": 0.5, "B": 0.5}, 2: {"B": 0.5}})
    updated = ft.update(earlier, hand_made.market({"B": [10, 10, 9, 9, 9]}))
    assert updated.contributions["net"].to_dict() == approx({"A": 100, "B": -50})
    assert updated.positions["A"].tolist() == approx([500, 500, 0, 0, 0])


@for_each_stored_run
def test_updates_of_older_formats_add_up(run, market):
    assert_adds_up(ft.update(run, market))


def test_they_are_stored_and_shown(tmp_path):
    result = rough(0)
    folder = result.save(tmp_path / "run")
    tables, page = read_run(folder).tables, (folder / "report.html").read_text("utf-8")
    stored = tables["contributions"].set_index("ticker").astype(float)
    pd.testing.assert_frame_equal(stored, result.contributions, check_exact=True)
    assert tables["drawdowns"]["depth"].equals(result.drawdowns["depth"])
    assert f"${result.contributions['net'].max():,.0f}" in page
    assert f"{result.drawdowns['trough'][0]:%Y-%m-%d}" in page.partition("Worst drawdowns")[2]


@pytest.mark.parametrize("size", [1, 100])
def test_weeks_add_up_in_chunks(size, monkeypatch):
    monkeypatch.setattr(performance, "_ENTRIES_PER_CHUNK", size)
    for record in (rough(seed).record for seed in SEEDS):
        entries = record.ledger.entries
        weeks = np.minimum(entries["week"], record.periods - 1)
        traded = abs(entries["value"]) * (entries["kind"] == TRADE) * (entries["stock"] != BASKET)
        columns = (traded, *(entries[name] for name in COST_NAMES))
        expected = [np.bincount(weeks, column, record.periods) for column in columns]
        assert np.array_equal(performance.weekly_totals(record).T, expected)
