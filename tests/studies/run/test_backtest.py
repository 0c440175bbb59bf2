import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.data.loading.save import save_market
from flytrader.data.parts import PRICE_FIELDS, Finding, Series
from flytrader.reports.run_folder import read_run
from tests.hand_made import rough_market

NO_LUCK = {"luck.draws": 0}


@pytest.fixture(scope="module")
def small():
    return ft.simulated_market(stocks=80, start="2019-01-01", end="2021-12-31")


def until(result, day):
    """Every score, order, fill and equity value up to `day`."""
    tables = (result.scores, result.targets, result.trades, result.days)
    return [table[table["date"] <= day].to_csv(float_format=float.hex) for table in tables]


def scrambled_after(market, day):
    rng = np.random.default_rng(0)

    def scramble(dates, values):
        later = (dates > day).reshape(-1, *[1] * (values.ndim - 1))
        return np.where(later, values * rng.uniform(0.7, 1.4, values.shape), values)

    def series(old):
        return Series(old.dates, scramble(old.dates, old.values))

    fields = {name: getattr(market, name) for name in PRICE_FIELDS}
    news = market.market_news
    return replace(
        market,
        **{name: scramble(market.dates, old) for name, old in fields.items() if old is not None},
        fx={name: series(old) for name, old in market.fx.items()},
        benchmark=series(market.benchmark),
        market_news=news._replace(tone=scramble(news.dates, news.tone)),
    )


@pytest.mark.parametrize("cut", ["2021-03-03", "2021-06-10", "2021-09-17"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fills.at": "close", "book.short": "names", "brain.short_threshold": 0.3},
        {"book.sides": "both", "ledger.lot": 100, "schedule.every": "wednesday"},
    ],
)
def test_nothing_depends_on_later_data(small, cut, settings):
    def run(market):
        return ft.backtest(market, start="2021-01-04", settings=NO_LUCK | settings)

    day = np.datetime64(cut)
    whole = until(run(small), cut)
    assert until(run(small.until(day)), cut) == whole
    assert until(run(scrambled_after(small, day)), cut) == whole


def test_the_look_ahead_test_fails_on_a_leaky_input(small):
    def centred(market):
        close = market.frame()
        return close.rolling(11, center=True, min_periods=1).mean() / close

    def run(market):
        settings = NO_LUCK | {"learning.school": False}
        return ft.backtest(market, start="2021-01-04", inputs=[centred], settings=settings)

    assert until(run(small.until("2021-06-10")), "2021-06-10") != until(run(small), "2021-06-10")


def test_a_tokyo_decision_cannot_see_that_days_benchmark_or_exchange_rate(small):
    whole = ft.backtest(small, start="2021-01-04", settings=NO_LUCK)
    for day in whole.weeks["date"].iloc[[10, 30]]:
        later = scrambled_after(small, np.datetime64(day, "D") - 1)
        changed = replace(small, fx=later.fx, benchmark=later.benchmark)
        assert (
            until(ft.backtest(changed, start="2021-01-04", settings=NO_LUCK), day)[:2]
            == until(whole, day)[:2]
        )


def test_both_ends_are_inclusive_and_decisions_count_from_the_start(small):
    result = ft.backtest(
        small, start="2021-02-06", end="2021-04-14", brain="momentum", settings=NO_LUCK
    )
    days = result.days["date"]
    assert (days.iloc[0], days.iloc[-1]) == (pd.Timestamp("2021-02-08"), pd.Timestamp("2021-04-14"))
    assert result.targets["date"].unique().tolist() == days.iloc[::5].tolist()


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        ({"start": "2010-01-01"}, "usable range is 2019-01-0"),
        ({"end": "2030-01-01"}, "usable range"),
        ({"start": "2021-06-01", "end": "2021-01-01"}, "two trading days"),
        ({"end": "2019-06-01"}, "260 trading days of history"),
    ],
)
def test_unusable_dates_are_refused(small, dates, message):
    with pytest.raises(ft.SettingsError, match=message):
        ft.backtest(small, **dates)


def test_the_thread_count_changes_no_bit(small, monkeypatch):
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        results.append(ft.backtest(replace(small), settings={"luck.draws": 120}))
    assert results[0].summary == results[1].summary
    assert until(results[0], "2030") == until(results[1], "2030")


@pytest.mark.parametrize("rules", ["realistic", "published"])
@pytest.mark.parametrize("seed", range(6))
def test_rough_markets_give_finite_results_or_a_clear_error(seed, rules):
    stocks = (1, 2, 10, 30, 30, 45)[seed]
    market = ft.Market.from_frames(**rough_market(seed, stocks, 420, yen=seed % 2))
    settings = {
        "luck.draws": 20,
        "brain.short_threshold": 0.5,
        "book.short": ("basket", "names")[seed > 3],
    }
    if rules == "published" and stocks < 12:
        with pytest.raises(ft.DataError, match="need 12"):
            ft.backtest(market, rules=rules, settings=settings)
        return
    result = ft.backtest(market, rules=rules, settings=settings | {"costs.min_turnover": 0})
    for table in (result.days, result.weeks, result.trades, result.unfilled):
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)
    assert (result.days["cash"] >= 0).all()


@pytest.fixture
def folder(small, tmp_path):
    (tmp_path / "market").mkdir()
    save_market(small, tmp_path / "market")
    return tmp_path / "market"


def test_the_command_writes_a_run_folder_that_reads_back_exactly(cli, folder, small):
    status, output, _ = cli("backtest", folder, "--start", "2021-01-01", "--out", "run", "--json")
    result, stored = ft.backtest(small, start="2021-01-01"), read_run("run")
    assert status == 0 and json.loads(output) == result.summary == stored.document["summary"]
    for name in ("weeks", "days", "trades"):
        pd.testing.assert_frame_equal(
            stored.tables[name], getattr(result, name), check_exact=True, check_dtype=False
        )


def test_costs_and_settings_change_the_result(cli, folder, tmp_path):
    (tmp_path / "dear.toml").write_text("[costs]\nCommission = 0.01\n")
    (tmp_path / "rates.csv").write_text("Ticker;Commission\n*;0,01\n")
    (tmp_path / "model.py").write_text("def flat(market):\n    return 0.01\n")

    def final(*options):
        arguments = ("--brain", "reversal", "--set", "luck.draws=0", "--json", "--no-report")
        return json.loads(cli("backtest", folder, *arguments, *options)[1])["final_equity"]

    dear = final("--costs", "dear.toml")
    assert final("--costs", "none") > final() > dear
    for value in ("0.01", "rates.csv", "model.py:flat"):
        assert final("--set", f"costs.commission={value}") == dear


def test_a_run_is_never_overwritten_unasked(cli, folder, tmp_path):
    command = ("backtest", folder, "--brain", "equal", "--no-report", "--out")
    assert cli(*command, "run")[0] == 0
    assert "--overwrite" in cli(*command, "run")[2]
    assert cli(*command, "run", "--overwrite")[0] == 0
    (tmp_path / "run/notes.txt").write_text("mine")
    for occupied in ("run", folder, "."):
        assert cli(*command, occupied, "--overwrite")[0] == 2
    assert (tmp_path / "run/notes.txt").exists() and (folder / "market.toml").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--set", "costs.comission=0.01"), "Did you mean costs.commission"),
        (("--set", "costs.half_spread=2"), "implausible"),
        (("--set", "book.size"), "KEY=VALUE"),
        (("--costs", "cheap"), "neither a preset"),
        (("--brain", "flie"), "Did you mean fly"),
        (("--rules", "published", "--set", "ledger.lot=100"), "ledger of positions"),
    ],
)
def test_bad_options_exit_with_their_cause(cli, folder, option, message):
    status, output, error = cli("backtest", folder, *option)
    assert (status, output) == (2, "") and message in error


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("tokyo", "2024-01-01"),
        ("tokyo_small", "2020-09-16"),
        ("us", "2023-10-08"),
        ("us_with_leavers", "2016-02-28"),
    ],
)
def test_the_fly_runs_on_real_panels(shared, name, start):
    result = ft.backtest(shared / "markets" / name, start=start, settings=NO_LUCK)
    assert result.summary["weeks"] > 95 and not result.summary["suspected_leak"]
    assert {len(book.split()) for book in result.weeks["long_book"]} == {20}


def test_a_held_split_is_named_with_the_line_that_settles_it(shared):
    weights = pd.DataFrame({"8309.T": [1.0]}, [pd.Timestamp("2026-07-01")])
    settings = NO_LUCK | {"rules.infer_splits": False}
    result = ft.backtest(shared / "markets/tokyo", weights=weights, settings=settings)
    assert "splits.csv: 2026-07-27,8309.T,4" in " ".join(result.limits)


@pytest.mark.parametrize(
    "choice", [{"costs": 0}, {"costs": 0.001}, {"rules": True}, {"settings": "a=1"}, {"config": {}}]
)
def test_a_choice_of_the_wrong_kind_is_refused(choice):
    with pytest.raises(ft.SettingsError, match=f"{next(iter(choice))} cannot be"):
        ft.backtest(**choice)


def test_a_folder_below_a_file_is_refused_before_any_work(cli, tmp_path):
    (tmp_path / "notes").write_text("mine")
    status, _, error = cli("backtest", "no-such-market", "--out", "notes/run")
    assert status == 2 and "notes is a file" in error


def test_a_large_plan_gets_fewer_pickers_and_says_how_many(small, monkeypatch):
    monkeypatch.setattr("flytrader.studies.luck.luck.LARGE_PLAN", 30)
    weights = pd.DataFrame(0.1, small.dates[300:400:5], small.tickers[:6])  # 120 positions
    result = ft.backtest(small, weights=weights, settings={"rules.paired_test": False})
    assert "too eager" in " ".join(repr(result).split())
    assert result.summary["pickers"] == len(result.luck.draws["selection"]) == 500
    assert "of 500 random pickers" in " ".join(repr(result).split())


def test_a_doubt_about_the_data_is_spelled_out(small):
    doubted = replace(small, findings=(Finding("doubtful_fx", "The rates look inverted."),))
    result = ft.backtest(doubted, brain="equal", settings=NO_LUCK)
    assert "The rates look inverted." in result.limits


def test_a_users_code_cannot_end_the_command_silently(cli, folder, tmp_path):
    (tmp_path / "leaves.py").write_text("raise SystemExit(0)\n")
    (tmp_path / "model.py").write_text("def rate(market):\n    raise SystemExit(0)\n")
    for option in (("--brain", "leaves.py:brain"), ("--set", "costs.commission=model.py:rate")):
        status, _, error = cli("backtest", folder, *option)
        assert status == 2 and "SystemExit" in error
