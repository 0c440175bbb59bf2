import json
import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.panel.panel import panel_of
from flytrader.data.synthetic.placebo import placebo_of
from flytrader.studies.sweep import journal
from tests import hand_made
from tests.studies.small_study import market as small_market
from tests.studies.small_study import saved, scaled

QUICK = {"luck.draws": 0}
GRID = {"params.days": [5, 20, 60], "book.size": [4, 8]}
WALK = {"first_window": 60, "refit": 20, "window": 60}


@pytest.fixture(autouse=True)
def own_journals(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("FLYTRADER_THREADS", "1")


@pytest.fixture
def market():
    return small_market("2021-01-01", "2023-06-30")


def trend(week, days=20):
    return week.close[-1] / week.close[-days]


def timer(week):
    return np.nanmean(trend(week, 10)) - 1


class Trend:
    def __init__(self, days):
        self.history, self.days = 61 + days, days

    def __call__(self, week):
        return trend(week, self.days)


def tune(market, grid=GRID, **choices):
    return ft.tune(market, grid, **{"brain": trend, "settings": QUICK} | WALK | choices)


def test_a_switch_is_paid_for_by_hand():
    """A gains 1% a day until day 30, and B from then on."""
    days = np.arange(70)
    market = hand_made.market({"A": 1.01 ** days.clip(0, 30), "B": 1.01 ** (days - 30).clip(0)})
    tables = {name: market.frame().iloc[::10] * 0 + np.eye(3)[n] for n, name in enumerate("AB")}
    settings = QUICK | {"fills.at": "close", "costs.commission": 0.01, "ledger.capital": 1000}
    walk = {"window": 20, "refit": 10, "measure": "return"}
    tuned = ft.tune(market, {"weights": tables}, costs="none", settings=settings, **walk)
    assert "".join(tuned.choices["weights"]) == "AAABB"
    assert tuned.choices["switched"].tolist() == [False, False, False, True, False]
    expected = 1000 / 1.01 * 1.01**10 * 0.99 / 1.01 * 1.01**19
    assert tuned.summary["final_equity"] == pytest.approx(expected)
    assert tuned.summary["chosen_total_return"] == pytest.approx(1.01**29 - 1)
    assert tuned.summary["hindsight_cell"] == 1
    assert tuned.summary["hindsight_total_return"] == pytest.approx(1.01**39 / 1.01 - 1)
    assert tuned.hindsight["equity"].iloc[-1] == pytest.approx(1000 / 1.01 * 1.01**39)
    assert "pays for each switch" in " ".join(repr(tuned).split())


@pytest.mark.parametrize("window", [60, None])
@pytest.mark.parametrize("measure", ["sharpe", "return", "information_ratio"])
def test_choices_are_those_of_pandas_on_the_sweep(market, measure, window):
    tuned = tune(market, measure=measure, window=window)
    returns = ft.sweep(market, GRID, brain=trend, settings=QUICK).equity.pct_change().iloc[1:]
    if measure == "information_ratio":
        single = ft.backtest(market, brain=trend, settings=QUICK).days.set_index("date")
        returns = returns.sub(single["benchmark"].pct_change().iloc[1:].to_numpy(), axis=0)
    for _, choice in tuned.choices.iterrows():
        known = returns[returns.index < choice["date"]].tail(window or len(returns))
        figures = known.mean() / known.std(ddof=0) * 252**0.5
        if measure == "return":
            figures = (1 + known).prod() ** (252 / len(known)) - 1
        assert figures.idxmax() == (choice["params.days"], choice["book.size"])
        assert figures.max() == pytest.approx(choice["measure"])
    assert tuned.summary["switches"] > 0


@pytest.mark.parametrize(
    "choices",
    [
        {"market_brain": timer},
        {"settings": {"ledger.lot": 10, "book.weighting": "score"}},
        {"market_brain": timer, "rules": "published"},
        {"settings": {"book.sides": "both", "book.short": "names"}},
        {"settings": {"book.sides": "both", "fills.at": "close", "ledger.cash_rate": 0.03}},
    ],
)
def test_an_account_that_never_switches_is_the_backtest_from_its_first_day(market, choices):
    """With book.keep=1 a book has no memory. The cells are the same, so they tie."""
    settings = {"book.keep": 1, "luck.draws": 20} | choices.get("settings", {})
    choices = {"brain": trend, **choices, "settings": settings}
    tuned = tune(market, {"params.unused": [1, 2]}, **choices | {"brain": ignoring})
    single = ft.backtest(market, start=tuned.summary["start"], **choices)
    for name in ("days", "trades", "targets", "holdings"):
        pd.testing.assert_frame_equal(getattr(tuned, name), getattr(single, name), check_exact=True)
    for name in ("annual_return", "share_short", "p_selection", "p_excess", "cost_basket_fee"):
        assert tuned.summary[name] == single.summary[name], name
    assert tuned.hindsight["equity"].equals(tuned.days["equity"])
    assert "each switch" not in " ".join(repr(tuned).split())


def ignoring(week, unused):
    return trend(week)


def test_the_account_holds_the_chosen_cells_standing_target_whatever_its_schedule(market):
    grid = {"params.days": [5, 42], "schedule.every": [3, "month_end"]}
    tuned = tune(market, grid, brain=Trend, market_brain=timer)
    assert tuned.choices["cell"].nunique() == 4
    singles = [
        ft.backtest(market, brain=Trend, market_brain=timer, settings=QUICK | own).targets
        for own in tuned.cells[list(grid)].to_dict("records")
    ]
    chosen = tuned.choices.set_index("date")["cell"]
    assert set(chosen.index[tuned.choices["switched"]]) <= set(tuned.targets["date"])
    for day, held in tuned.targets.groupby("date"):
        own = singles[chosen.asof(day)]
        standing = own[own["date"] == own["date"][own["date"] <= day].max()]
        assert held["ticker"].tolist() == standing["ticker"].tolist()
        if (standing["date"] == day).all():
            assert held.iloc[:, 1:].to_numpy().tolist() == standing.iloc[:, 1:].to_numpy().tolist()


@pytest.mark.parametrize("fills", ["next_open", "close"])
@pytest.mark.parametrize("weights", [[0.5, 0.4], [0.6, -0.3]])
def test_a_late_entry_takes_the_weights_that_the_cell_has_by_then(fills, weights):
    close = {"A": 1.02 ** np.arange(60), "B": 0.99 ** np.arange(60)}
    market = hand_made.market(close, open={name: own * 0.97 for name, own in close.items()})
    table = market.frame()[["A", "B"]][:1] * 0 + weights
    choices = {"costs": "none", "settings": QUICK | {"fills.at": fills}}
    grid = {"weights": {"all": table, "bit": table / 10}}
    tuned = ft.tune(market, grid, first_window=20, refit=99, measure="return", **choices)
    cell, day = ft.backtest(market, weights=table, **choices), tuned.targets["date"][0]
    held = cell.positions.loc[day, ["A", "B"]] / cell.days.set_index("date")["equity"][day]
    assert tuned.targets["weight"].tolist() == pytest.approx(held.tolist())


def test_a_position_that_the_cell_leaves_alone_is_entered_until_it_is_filled():
    def hold(week, unused):
        held = week.weights[list(week.tickers).index("A")]
        return {"A": np.nan if held > 0.45 else 0.5}

    market = hand_made.market({"A": 10 + np.arange(160) % 2 / 100}, volume={"A": [1e6] * 160})
    settings = QUICK | {"schedule.every": 1, "ledger.capital": 1e7, "costs.max_participation": 0.1}
    grid = {"params.unused": [1, 2]}
    tuned = ft.tune(market, grid, weights=hold, first_window=40, settings=settings)
    shares = tuned.positions["A"] / tuned.days["equity"].to_numpy()
    assert shares.iloc[1] < 0.15 and shares.iloc[-1] == pytest.approx(0.5, abs=0.01)
    assert len(tuned.trades) <= 6


@pytest.mark.parametrize(
    "choices",
    [
        {"market_brain": timer},
        {"market_brain": timer, "rules": "published"},
        {"settings": QUICK | {"book.sides": "both", "book.short": "names"}},
    ],
)
def test_its_folder_is_explained_as_its_result_is(market, tmp_path, choices):
    tuned = tune(market, {"params.days": [5, 42], "schedule.every": [3, 20]}, **choices)
    stored = ft.explain(tuned.save(tmp_path / "run", report=False), market)
    pd.testing.assert_frame_equal(stored.contributions, tuned.contributions)
    own = ft.explain(tuned).parts
    pd.testing.assert_frame_equal(stored.parts.loc[own.index], own)
    with pytest.raises(ft.SettingsError, match="no account to go on from"):
        ft.update(tmp_path / "run", market)


@pytest.mark.parametrize("fills", ["next_open", "close"])
def test_no_later_day_changes_an_earlier_choice(market, fills):
    grid = {"params.days": [5, 22, 60], "schedule.every": [5, "month_end"]}
    settings = QUICK | {"fills.at": fills, "ledger.cash_rate": 0.03}
    choices = {"brain": Trend, "market_brain": timer, "settings": settings}
    whole = tune(market, grid, **choices)
    switch = whole.choices["date"][whole.choices["switched"]].iloc[2]
    for cut in (switch, switch + pd.Timedelta(days=9), pd.Timestamp("2023-02-14")):
        later = market.dates[:, np.newaxis] > np.datetime64(cut)
        noise = np.random.default_rng(0).lognormal(0, 0.02, market.close.shape)
        for other in (market.until(str(cut.date())), scaled(market, np.where(later, noise, 1))):
            tuned = tune(other, grid, **choices)
            for name, columns in (("choices", ["date", "cell", "measure"]), ("days", slice(None))):
                tables = getattr(tuned, name), getattr(whole, name)
                own, full = (table.loc[table["date"] <= cut, columns] for table in tables)
                pd.testing.assert_frame_equal(own, full, check_exact=True)


def test_a_ruined_cell_is_left_at_the_next_refit():
    falls = 0.99 ** np.arange(35)
    market = hand_made.market({"A": np.append(falls, falls[-1] * 1.15 ** np.arange(35).clip(0, 9))})
    tables = {
        name: market.frame()[["A"]][::5] * 0 + w for name, w in (("all", -1.0), ("bit", -0.01))
    }
    walk = {"first_window": 20, "refit": 30, "measure": "return", "costs": "none"}
    tuned = ft.tune(market, {"weights": tables}, settings=QUICK, **walk)
    assert tuned.summary["ruined"] and tuned.choices["weights"].tolist() == ["all"]
    assert "Equity reached zero" in repr(tuned)
    tuned = ft.tune(market, {"weights": tables}, settings=QUICK, **walk | {"first_window": 50})
    assert tuned.choices["weights"].tolist() == ["bit"]


def reversal(week, days):
    return week.close[-1 - days] / week.close[-1]


def test_placebos_pass_for_luck_and_a_planted_look_back_is_found():
    panel = panel_of(small_market(), ft.Rules())

    def on_copy(number, strength, settings):
        copy = placebo_of(panel, np.random.default_rng(number), strength, "reversal")
        grid, settings = {"params.days": [1, 2, 5, 15, 40]}, settings | {"luck.draws": 20}
        return ft.tune(copy, grid, brain=reversal, costs="none", settings=settings)

    runs = pd.DataFrame(on_copy(number, 0, {}).summary for number in range(20))
    assert ((runs[["p_selection", "p_best"]] < 0.05).sum() <= 3).all()
    assert runs["pbo"].mean() == pytest.approx(0.5, abs=0.15)
    # The signal is the last five days' return, and acts on the very next day.
    planted = on_copy(0, 0.15, {"schedule.every": 1, "fills.at": "close", "book.keep": 1})
    assert planted.choices["params.days"].iloc[-1] == 5
    assert max(planted.summary[name] for name in ("p_selection", "p_best", "pbo")) < 0.05


def test_other_processes_and_a_pickle_give_the_same(market):
    tuned = tune(market, market_brain=timer)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        sent = tune(market, market_brain=timer, executor=pool)
    for other in (sent, pickle.loads(pickle.dumps(tuned))):
        assert other.summary == tuned.summary and repr(other) == repr(tuned)
        for name, table in tuned.run.tables.items():
            pd.testing.assert_frame_equal(other.run.tables[name], table, check_exact=True)


def test_a_cell_that_fails_late_stops_it_and_the_others_are_kept(market, tmp_path):
    flag = tmp_path / "mended"

    def brain(week, days):
        if days == 60 and week.date.year == 2023 and not flag.exists():
            raise OSError("no file")
        return trend(week, days)

    with pytest.raises(ft.FlytraderError, match=r"(?s)2 of 6 cells failed.*days=60.*no file"):
        tune(market, brain=brain)
    flag.touch()
    resumed = tune(market, brain=brain)
    assert any("4 of 6 cells come from an earlier run" in line for line in resumed.limits)
    assert resumed.summary == tune(market).summary


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"grid": None}, "needs a grid"),
        ({"grid": {"book.size": [5]}}, "nothing to choose"),
        ({"grid": {"market": ["a", "b"]}}, "one market"),
        ({"grid": {"start": ["2022-01-01", "2023-01-01"]}}, "range of dates"),
        ({"grid": {"Costs.Commission": [0, 0.01]}}, "cheapest would win"),
        ({"grid": {"ledger.capital": [1e4, 1e5]}}, "one capital"),
        ({"grid": {"rules": ["realistic", "published"]}}, "laxest"),
        ({"grid": {"fills.at": ["close", "next_open"]}}, "orders fill"),
        ({"grid": {"book.sides": ["long", "both"]}}, "hedge"),
        ({"grid": {"params.day": [1, 2]}}, r"Did you mean params\.days"),
        ({"refit": 0}, "refit cannot be 0"),
        ({"window": "soon"}, "13w, 6m or 2y"),
        ({"first_window": "3y"}, "shorter --first-window"),
        ({"measure": "sharp"}, "Did you mean sharpe"),
    ],
)
def test_refusals_come_before_any_work(market, monkeypatch, choices, words):
    monkeypatch.setattr("flytrader.studies.sweep.cells.Work.run", lambda *_: pytest.fail("ran"))
    with pytest.raises(ft.SettingsError, match=words):
        tune(market, **choices)


def test_the_command(cli, market):
    Path("own.py").write_text("def f(week, Days):\n    return week.close[-1] / week.close[-Days]")
    command = ["tune", saved(market, Path("m")), "--brain", "own.py:f", "--first-window", "6m"]
    status, printed, _ = cli(*command, "--grid", "params.Days=5,60", "--out", "o", "--json")
    twin = ft.tune("m", {"params.Days": [5, 60]}, brain="own.py:f", first_window=126)
    assert (status, json.loads(printed)) == (0, twin.summary)
    assert pd.read_csv("o/choices.csv")["cell"].tolist() == twin.choices["cell"].tolist()
    assert "Best in hindsight" in ft.report("o", out="page.html").read_text("utf-8")
    assert cli("report", "o", twin.save("p"), "--out", "both.html")[0] == 0
    assert "no account to go on from" in cli("update", "o")[2]
