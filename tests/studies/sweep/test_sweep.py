import json
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import flytrader as ft
from flytrader.brains import timeline
from flytrader.brains.fly.ahead import StockCodes
from flytrader.data.loading.save import save_market
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.reports.measures.break_even import break_even
from flytrader.reports.measures.overfitting import (
    overfitting_probability,
    resampling_counts,
    superior_p,
)
from flytrader.reports.run_folder import read_run
from tests import hand_made

NO_LUCK = {"luck.draws": 0}
QUICK_FLY = NO_LUCK | {"learning.school": False}


class Averager:
    history = 60

    def __init__(self):
        self.seen = {}

    def __call__(self, week):
        return [self.seen.get(ticker, 0.0) for ticker in week.tickers]

    def learn(self, outcome):
        for ticker, gain in zip(outcome.week.tickers, np.nan_to_num(outcome.returns), strict=True):
            self.seen[ticker] = self.seen.get(ticker, 0.0) + gain


def test_the_flys_cells_equal_single_runs(market, equals_single_runs):
    settings = {"learning.school": False, "luck.draws": 20}
    grid = {"costs.commission": [0, 0.003], "rules": ["realistic", "published"]}
    swept = ft.sweep(market, grid, seeds=2, settings=settings)
    assert swept.cells["final_equity"].nunique() == 8
    equals_single_runs(swept, replace(market), settings)


def test_given_weights_over_dates_and_presets(market, weights, equals_single_runs):
    grid = {"start": ["2021-01-01", "2021-06-01"], "costs": ["none", "standard"]}
    swept = ft.sweep(market, grid, weights=weights, settings=NO_LUCK)
    equals_single_runs(swept, market, NO_LUCK, weights=weights)
    assert list(swept.cells.columns[:3]) == ["start", "costs", "first_day"]


def test_cells_take_the_settings_that_shaped_their_checkpoint(market, tmp_path, equals_single_runs):
    small = QUICK_FLY | {"brain.cells": 200, "brain.active": 10}
    earlier = ft.backtest(market, end="2021-09-30", settings=small).save(
        tmp_path / "a", report=False
    )
    grid = {"rules": ["realistic", "published"], "book.size": [3, 5]}
    swept = ft.sweep(market, grid, checkpoint=earlier / "checkpoints/end", settings=NO_LUCK)
    equals_single_runs(swept, market, NO_LUCK, checkpoint=earlier / "checkpoints/end")


@pytest.mark.parametrize("brain", [Averager, Averager()])
def test_a_brain_that_learns_starts_fresh_in_each_cell(market, brain, equals_single_runs):
    swept = ft.sweep(market, {"book.size": [3, 5, 7]}, brain=brain, settings=NO_LUCK)
    equals_single_runs(swept, market, NO_LUCK, lambda: {"brain": Averager()})
    assert not getattr(brain, "seen", None)


def test_markets_and_brains_are_labelled(market):
    other = replace(market.until("2021-12-31"), name="short")
    brains = [lambda week: week.close[-1], lambda week: -week.close[-1], "momentum"]
    cells = ft.sweep(grid={"market": [market, other], "brain": brains}, settings=NO_LUCK).cells
    assert cells["market"].tolist() == [market.name] * 3 + ["short"] * 3
    assert cells["brain"].tolist()[:3] == ["<lambda>() 1", "<lambda>() 2", "momentum"]
    single = ft.backtest(other, brain=brains[1], settings=NO_LUCK)
    assert cells["final_equity"][4] == single.summary["final_equity"]


def test_inputs_and_codes_are_made_once_and_finished_codes_freed(market, monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "1")
    timelines, encoded = [], []
    stock_inputs, encode = timeline.stock_inputs, StockCodes._encode

    def counted_encode(codes, own, *span):
        held = [box[0] for _, box in own.memo._entries.values() if box]
        encoded.append(sum(isinstance(value, StockCodes) for value in held))
        return encode(codes, own, *span)

    monkeypatch.setattr(
        timeline, "stock_inputs", lambda *a: timelines.append(1) or stock_inputs(*a)
    )
    monkeypatch.setattr(StockCodes, "_encode", counted_encode)
    grid = {"costs.commission": [0, 0.001], "seed": [0, 1, 2], "schedule.offset": [0, 1]}
    ft.sweep(replace(market), grid, settings=QUICK_FLY)
    assert len(timelines) == 2
    assert encoded == [1] * 6


def test_without_a_grid_one_thing_changes_at_a_time(market):
    swept = ft.sweep(market, settings=QUICK_FLY)
    changed = (swept.cells[swept.varied] != swept.cells[swept.varied].iloc[0]).sum(axis=1)
    assert changed.tolist() == [0] + [1] * 21
    spreads = swept.summary["spreads"]
    assert [len(set(spread["annual_returns"])) for spread in spreads.values()] == [5, 5]
    for words in ("Break-even", "against capital", "5 seeds", "5 starting days"):
        assert words in repr(swept)


def test_a_book_that_cannot_be_filled_is_past_its_capacity_and_not_improved(tmp_path):
    """$200 fills a day, and the stock halves on the last: less is lost the less was bought."""
    prices = hand_made.market({"A": [10, 10, 10, 5]}, volume={"A": [200] * 4})
    settings = NO_LUCK | {"fills.at": "close", "costs.max_participation": 0.1}
    arguments = {"weights": hand_made.table({"A": [1]}), "costs": "none", "settings": settings}
    swept = ft.sweep(prices, {"ledger.capital": [100.0, 200.0, 6000.0]}, **arguments)
    curve = swept.summary["capital_curve"]
    assert curve["total_returns"] == pytest.approx([-0.5, -0.5, -0.05])
    assert swept.cells["held_back"].tolist() == pytest.approx([0, 0, (2.8 + 2500 / 5700) / 4])
    assert curve["past_capacity"] == [False, False, True]
    said = " ".join(repr(swept).split())
    assert "on $200; from $6,000 the portfolio is past its capacity" in said
    page = ft.report(swept.save(tmp_path / "run", report=False), out=tmp_path / "page.html")
    assert "Past its capacity" in page.read_text(encoding="utf-8")

    swept = ft.sweep(prices, {"ledger.capital": [6000.0, 9000.0]}, **arguments)
    assert "capital: from $6,000 the portfolio is past" in " ".join(repr(swept).split())
    assert ft.report(swept.save(tmp_path / "all", report=False), out=tmp_path / "all.html")


def test_a_run_at_the_break_even_cost_breaks_even(market):
    close = market.frame()
    foreseen = (close.shift(-6) / close.shift(-1)).iloc[100:-10:5].rank(axis=1, ascending=False)
    arguments = {"weights": (foreseen <= 15) / 15, "costs": "none"}
    swept = ft.sweep(market, settings=NO_LUCK, **arguments)
    curve = swept.summary["cost_curve"]
    for name, hurdle in (("cash", 0), ("benchmark", curve["benchmark_annual_return"])):
        settings = NO_LUCK | {"costs.commission": curve[f"break_even_{name}"]}
        single = ft.backtest(market, settings=settings, **arguments)
        assert single.summary["annual_return"] == pytest.approx(hurdle, abs=0.003)
    assert repr(swept).startswith("!! Suspected leak")
    assert swept.summary["suspected_leak"]


def test_break_even_by_hand():
    assert break_even([0, 0.01, 0.03], [0.5, 0.25, -0.2], [0, 0, 0]) == pytest.approx(0.02)
    assert break_even([0, 0.01], [-0.1, -0.2], [0, 0]) is None
    assert break_even([0, 0.01], [0.2, 0.1], [0, 0]) is None


def test_corrections_agree_with_statsmodels_and_the_formula(market):
    arguments = {"brain": "random", "costs": "none", "settings": {"luck.draws": 50}}
    cells = ft.sweep(market, seeds=6, **arguments).cells
    for test in ("p_selection", "p_selection_matched", "p_excess"):
        np.testing.assert_allclose(cells[f"{test}_holm"], multipletests(cells[test], 0.05, "h")[1])
    assert cells["p_timing_holm"].isna().all()
    leads = np.array([ft.backtest(market, seed=n, **arguments).lead["selection"] for n in range(6)])
    ratios, euler = leads.mean(axis=1) / leads.std(axis=1), np.euler_gamma
    best = ratios.std(ddof=1) * stats.norm.isf([1 / 6, 1 / (6 * np.e)]) @ [1 - euler, euler]
    skew, kurtosis = stats.skew(leads, axis=1), stats.kurtosis(leads, axis=1, fisher=False)
    spread = np.sqrt((1 - skew * ratios + (kurtosis - 1) / 4 * ratios**2) / (leads.shape[1] - 1))
    np.testing.assert_allclose(cells["deflated_sharpe"], stats.norm.cdf((ratios - best) / spread))
    untested = ft.sweep(market, seeds=6, **arguments | {"settings": NO_LUCK}).cells
    assert untested["deflated_sharpe"].equals(cells["deflated_sharpe"])


def test_the_best_cell_is_tested_on_its_lead_and_on_its_excess(market):
    arguments = {"brain": "random", "settings": {"luck.draws": 20}}
    swept = ft.sweep(market, seeds=5, **arguments)
    singles = [ft.backtest(market, seed=seed, **arguments) for seed in range(5)]
    lead = np.column_stack([single.lead["selection"] for single in singles])
    excess = np.column_stack([one.weeks["net"] - one.weeks["benchmark"] for one in singles])
    for suffix, gains in (("", lead), ("_excess", excess)):
        assert swept.summary[f"pbo{suffix}"] == pytest.approx(overfitting_probability(gains))
        p = superior_p(gains, resampling_counts(len(gains), 1000, 0))
        assert swept.summary[f"p_best{suffix}"] == p
    matched = np.column_stack([single.lead["selection_matched"] for single in singles])
    counts = resampling_counts(len(matched), 1000, 0)
    assert swept.summary["p_best_matched"] == superior_p(matched, counts)
    assert "probability of overfitting" in " ".join(repr(swept).split())
    assert swept.equity.columns.equals(pd.Index(range(5))) and swept.equity.columns.name == "seed"

    costly = ft.sweep(market, {"costs.commission": [0.01, 0.001]}, seeds=5, **arguments)
    assert costly.summary["pbo_excess"] == swept.summary["pbo_excess"]
    assert costly.equity[0.001].equals(swept.equity)


def test_cells_that_pick_no_stocks_are_ranked_by_their_excess(market):
    def timer(week, days):
        return np.nanmean(week.close[-1] / week.close[-days]) - 1

    grid = {"params.days": [5, 20, 60]}
    summary = ft.sweep(market, grid, brain="equal", market_brain=timer, settings=NO_LUCK).summary
    assert summary["p_best"] is None and 0 < summary["p_best_excess"] < 1
    assert 0 < summary["pbo"] == summary["pbo_excess"] < 1


def test_a_rising_market_certifies_no_random_picker():
    close = exchangeable_market(0, 60, 700).frame()
    rising = ft.Market.from_frames(close.mul(1.002 ** np.arange(700), axis=0))
    swept = ft.sweep(rising, seeds=20, brain="random", costs="none", settings=NO_LUCK)
    cells = swept.cells
    assert swept.summary["p_best"] > 0.05 and swept.summary["p_best_matched"] is None
    assert cells["sharpe"].min() > 2 and cells["deflated_sharpe"].max() < 0.8


def test_one_failing_cell_loses_no_other(market):
    brains = {"good": "momentum", "bad": lambda week: 1 / 0, "exits": lambda week: exit(3)}
    swept = ft.sweep(market, {"brain": brains, "book.size": [3, 5]}, settings=NO_LUCK)
    assert swept.cells["final_equity"].notna().tolist() == [True] * 2 + [False] * 4
    assert "ZeroDivisionError" in swept.cells["error"][2]
    assert "4 of 6 cells failed" in repr(swept)
    assert swept.equity["bad", 3].isna().all()
    with pytest.raises(ft.FlytraderError, match="Every cell failed"):
        ft.sweep(market, seeds=2, brain=brains["bad"])


class Uncopyable:
    def __init__(self):
        self.lock = threading.Lock()

    def __call__(self, week):
        return week.close[-1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"grid": {"costs.comission": [0]}}, "Did you mean costs.commission"),
        ({"grid": {"markets": [None]}}, "Did you mean market"),
        ({"grid": {"costs.half_spread": [0.001, 2]}}, "implausible"),
        ({"grid": {"book.size": 5}}, "Give a list"),
        ({"grid": {"book.size": []}}, "no values"),
        ({"grid": {"book.size": [5, "5"]}}, "twice"),
        ({"grid": ["book.size"]}, "dict"),
        ({"grid": {"seed": [1]}, "seeds": 2}, "varied twice"),
        ({"seeds": 0}, "from 1"),
        ({"seeds": 10**15}, "limit is 10,000"),
        ({"seeds": 200, "grid": {"book.size": range(1, 200)}}, "limit is 10,000"),
        ({"grid": {"brain": ["momentum", "momentun"]}}, "Did you mean momentum"),
        ({"grid": {"start": ["2021-01-01", "soon"]}}, "not a date"),
        ({"grid": {"end": ["2022-01-01", "2040-01-01"]}}, "usable range"),
        ({"grid": {"rules": ["realistic", "lax"]}}, "no 'lax' rules"),
        ({"grid": {"market": [None, "absent"]}}, "absent"),
        ({"seeds": 2, "brain": Uncopyable()}, "fresh copy"),
        ({"seeds": 2, "executor": "threads"}, "concurrent.futures"),
        ({"seeds": 2, "scheduler": ""}, "tcp://HOST:PORT"),
    ],
)
def test_bad_requests_are_refused_before_any_work(market, monkeypatch, arguments, words):
    monkeypatch.setattr("flytrader.studies.sweep.cells.Work.run", lambda *_: pytest.fail("ran"))
    with pytest.raises(ft.FlytraderError, match=words):
        ft.sweep(market, **arguments)


def test_the_command(cli, market, tmp_path):
    (tmp_path / "m").mkdir()
    save_market(market, tmp_path / "m")
    (tmp_path / "own.py").write_text("def cheap(week):\n    print(1)\n    return -week.close[-1]\n")
    command = ["sweep", "m", "--grid", "costs.commission=0,0.1%", "--set", "luck.draws=0"]
    command += ["--grid", "brain=momentum,own.py:cheap", "--out", "o", "--no-report", "--json"]
    status, printed, _ = cli(*command)
    assert (status, json.loads(printed)["cells"]) == (0, 4)
    run = read_run("o")
    single = ft.backtest("m", brain="own.py:cheap", settings=NO_LUCK)
    assert run.document["varied"] == ["costs.commission", "brain"]
    assert run.tables["cells"]["final_equity"][3] == single.summary["final_equity"]
    assert pd.read_parquet("o/equity.parquet")["3"].iloc[-1] == single.summary["final_equity"]
    assert cli(*command)[0] == 0
    assert read_run("o").document["summary"]["resumed"] == 4
    status, _, error = cli(*command, "--seeds", "2")
    assert (status, "--overwrite" in error) == (2, True)
    assert cli("sweep", "m", "--grid", "book.size=1,,2")[0] == 2
