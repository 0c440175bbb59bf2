"""Every kind of portfolio in every study."""

import pickle
import threading
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import flytrader as ft
from benchmarks.factor_market import factor_market
from flytrader.data.loading.save import save_market
from flytrader.studies.luck.luck import luck_of
from tests.studies.small_study import SMALL

START, JUNE = "2021-01-04", "2021-06-30"
CODE = """
import numpy as np

def nosy(week, scores=0):
    '''Its weights depend on all that a week says of the account.'''
    held = week.holdings
    mixed = week.equity + week.benchmark[-1] + week.benchmark[-70] + held.sum().sum()
    mixed += week.weights + np.nan_to_num(week.entry_price) + week.days_held + week.trade_cost
    mixed += (week.groups == "A") + np.nan_to_num(scores + (week.close * week.volume)[-1])
    draws = mixed * 1e3 % 1
    return np.where(draws < 0.3, np.nan, (draws > 0.8) * 0.03 - (draws < 0.4) * 0.02)

class Peak:
    def __init__(self):
        self.peak = 0.0

    def __call__(self, week, scores=None):
        self.peak = max(self.peak, week.equity)
        return (week.equity / self.peak) ** 5 / len(week)

class KeptPeak(Peak):
    def state(self):
        return {"peak": self.peak}

    def restore(self, state):
        self.peak = float(state["peak"])

class Learner(KeptPeak):
    def learn(self, outcome):
        week = outcome.week
        self.peak += week.equity / 1e3 + np.nansum(week.entry_price * week.weights * week.days_held)
"""
BOOKS = {
    "score": {"weighting": "score", "max_weight": 0.12},
    "groups": {"weighting": "inverse_volatility", "neutral": True, "max_group_weight": 0.4},
    "volatility": {"target_volatility": 0.3, "short": "names"},
    "both": {"sides": "both", "target_volatility": 0.1},
}
STRATEGIES = {
    "weights": {"weights": "code.py:nosy"},
    "weights class": {"weights": "code.py:Learner"},
    "portfolio": {"brain": "momentum", "portfolio": "code.py:nosy"},
    "portfolio class": {"brain": "momentum", "portfolio": "code.py:KeptPeak"},
    "lots": {"brain": "momentum", "settings": {"ledger.lot": 100, "ledger.capital": 9e3}},
    **{name: {"brain": "momentum", "settings": {"book": book}} for name, book in BOOKS.items()},
}
each_strategy = pytest.mark.parametrize("strategy", STRATEGIES.values(), ids=STRATEGIES)


@pytest.fixture(scope="module")
def market():
    """In yen, without a benchmark, and with groups and rates that change."""
    plain, rng = ft.simulated_market(0, 80, "2019-10-01", "2021-12-31"), np.random.default_rng(0)
    days = plain.dates[::20]
    groups = pd.MultiIndex.from_product([days, plain.tickers], names=["date", "ticker"]).to_frame()
    groups = groups.reset_index(drop=True).assign(group=rng.choice(list("ABC"), len(groups)))
    rates = pd.Series(rng.uniform(0, 0.1, len(plain.dates)), plain.dates)
    return plain.replace(groups=groups, rates=rates, benchmark=None)


@pytest.fixture(autouse=True)
def code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("code.py").write_text(CODE)


def own_code(strategy):
    return {name: value for name, value in strategy.items() if ".py:" in value}


@each_strategy
def test_none_looks_ahead(market, strategy):
    found = ft.audit(market, start=START, cuts=2, **strategy)
    assert found.cuts["identical"].tolist() == [True] * 4 and not found.looks_ahead


def test_a_weights_function_that_looks_ahead_is_caught(market):
    inputs = {"next": lambda market: market.frame().shift(-1) / market.frame()}
    found = ft.audit(market, weights=lambda week: (week.input("next") > 1) / 20, inputs=inputs)
    assert found.summary["leaks"] == ["input next", "brain"]


@each_strategy
def test_an_update_equals_the_whole_run(market, strategy):
    whole = ft.backtest(market, start=START, **strategy)
    half = ft.backtest(market.until(JUNE), start=START, **strategy)
    folder = half.save("half")
    updates = (
        ft.update(half, market),
        ft.update(half, market),
        ft.update(pickle.loads(pickle.dumps(half)), market),
        ft.update(folder, market, **own_code(strategy)),
    )
    for updated in updates:
        assert updated.summary == whole.summary
        pd.testing.assert_frame_equal(updated.trades, whole.trades)
    assert ft.replay(updated.save("whole", report=False), market, **own_code(strategy))


@pytest.mark.parametrize("role", ["weights", "portfolio"])
def test_a_class_that_changes_needs_its_state_in_a_folder_alone(market, role):
    strategy = {role: "code.py:Peak"} | ({"brain": "equal"} if role == "portfolio" else {})
    half = ft.backtest(market, start=START, end=JUNE, **strategy)
    assert ft.update(half).summary == ft.backtest(market, start=START, **strategy).summary
    folder = half.save("half", report=False)
    with pytest.raises(ft.SettingsError, match=f"--{role} FILE.py:NAME"):
        ft.update(folder, market)
    with pytest.raises(ft.BrainError, match=r"Peak may change.*state\(\)"):
        ft.update(folder, market, **own_code(strategy))


def test_the_fly_takes_a_portfolio_through_training(market):
    stages = {
        "pretrain": ":2021-02-28",
        "validation": "2021-03-01:2021-05-31",
        "test": "2021-06-01:",
    }
    trained = ft.train(market, portfolio="code.py:nosy", settings=SMALL, ablations=True, **stages)
    assert trained.request["market_brain"] == "long"
    assert trained.document["ablations"]["never_short"]["full_minus_this"] == 0
    assert (trained.save("trained") / "report.html").exists()


def test_the_commands_take_code_and_groups(market, cli):
    Path("market").mkdir()
    save_market(market.replace(groups=None), "market")
    pd.DataFrame({"ticker": market.tickers, "sector": ["A", "B"] * 40}).to_csv("g.csv", index=False)
    weights, run = ("--weights", "code.py:nosy"), ("market", "--groups", "g.csv", "--start", START)
    for command in (
        ("backtest", *run, *weights, "--end", JUNE, "--out", "june"),
        ("update", "june", *weights, "--out", "december"),
        ("replay", "december", *weights),
        ("calibrate", *run, *weights, "--placebos", 2, "--planted", 0),
        ("sweep", *run, "--brain", "momentum", "--grid", "portfolio=book,code.py:nosy"),
    ):
        status, _, error = cli(*command)
        assert status == 0, error


def test_a_sweep_varies_weights_and_books(market):
    functions = ["code.py:nosy", "code.py:Peak"]
    swept = ft.sweep(market, {"weights": functions}, start=START)
    singles = [ft.backtest(market, weights=each, start=START).summary for each in functions]
    assert swept.cells["final_equity"].tolist() == [each["final_equity"] for each in singles]


def test_the_luck_tests_keep_their_promise():
    def stopped(week):
        losers = week.close[-1] < 0.95 * week.entry_price
        calm = np.argsort(np.argsort(week.returns[-59:].std(axis=0))) < 25
        return np.where(losers, 0, np.where(week.weights > 0, np.nan, calm * 0.03))

    books = [{"brain": "low-volatility", "settings": {"book": book}} for book in BOOKS.values()]
    alarms = []
    for seed in range(200):
        market = factor_market(seed, 90, 260)
        market = market.replace(groups={t: "ABC"[n % 3] for n, t in enumerate(market.tickers)})
        strategy = [*books, {"weights": stopped, "settings": {}}][seed % 5]
        strategy = strategy | {"settings": strategy["settings"] | {"luck.draws": 0}}
        record = ft.backtest(market, start=market.dates[60], costs="none", **strategy).record
        luck = luck_of(record, draws=1)
        alarms.append([luck.p("selection") < 0.05, luck.p("selection_matched") < 0.05])
    least, most = stats.binom.interval(0.99, len(alarms), 0.05)
    assert all(least <= count <= most for count in np.sum(alarms, axis=0))


def test_entry_prices_follow_a_vendor_who_rescales_the_past(market):
    def stops(week):
        gains = week.close[-1] / week.entry_price
        return np.where(np.isnan(gains), 1 / 80, np.where(abs(gains - 1) < 0.1, np.nan, 0))

    half = ft.backtest(market, weights=stops, start=START, end=JUNE)
    rescaled = market.replace(adj_close=market.frame() * 0.8)
    whole = ft.backtest(market, weights=stops, start=START).summary["final_equity"]
    assert ft.update(half, rescaled).summary["final_equity"] == pytest.approx(whole, rel=1e-9)


def in_a_default_dict():
    class Code:
        def __init__(self):
            self.calls = defaultdict(lambda: 0)

        def __call__(self, week):
            self.calls["all"] += 1
            return 0.01

    return Code


def in_slots():
    class Code:
        __slots__ = ("day",)

        def __call__(self, week):
            self.day = week.date
            return 0.01

    return Code


def in_the_class():
    class Code:
        days: ClassVar = []

        def __call__(self, week):
            return self.days.append(week.date) or 0.01

    return Code


def in_a_closure():
    days = []
    return lambda week: days.append(week.date) or 0.01


def in_a_global():
    exec("days = []\ndef code(week): return days.append(week.date) or 0.01", names := {})
    return names["code"]


def in_a_large_table():
    log = np.zeros((3000, 600))
    return lambda week: log[week.number].fill(1) or 0.01


def in_a_partial():
    return partial(lambda days, week: days.append(week.date) or 0.01, [])


@pytest.mark.parametrize(
    "make",
    [
        in_a_default_dict,
        in_slots,
        in_the_class,
        in_a_closure,
        in_a_global,
        in_a_partial,
        in_a_large_table,
    ],
)
def test_no_memory_is_silently_reset(market, make):
    folder = ft.backtest(market, weights=make(), end=JUNE).save("half", report=False)
    with pytest.raises(ft.BrainError, match=r"state\(\)"):
        ft.update(folder, market, weights=make())


def test_code_that_only_reads_a_table_goes_on(market):
    table, lock = market.frame().rolling(5).mean(), threading.Lock()

    def reader(week):
        with lock:
            return (table.loc[week.date, list(market.column_of)] > 1000) / 80

    folder = ft.backtest(market, weights=reader, end=JUNE).save("half", report=False)
    whole = ft.backtest(market, weights=reader)
    assert ft.update(folder, market, weights=reader).summary == whole.summary


def test_rates_that_come_later_leave_the_past_alone(market):
    def half_in(week):
        return 0.5 / len(week)

    half = ft.backtest(market.replace(rates=None), weights=half_in, end=JUNE)
    assert ft.update(half, market, end=JUNE).summary == half.summary
    late = pd.Series(market.rates.values, market.rates.dates)[JUNE:]
    whole = ft.backtest(market.replace(rates=late), weights=half_in)
    assert ft.update(half, market).summary == whole.summary


def test_given_groups_serve_tickers_that_come_later(market):
    groups = pd.DataFrame({"group": ["A", "B"] * 40}, pd.Index(market.tickers, name="ticker"))
    close = market.frame()
    early = ft.Market.from_frames(close.iloc[:, :40]).until(JUNE)
    for given in (groups, groups["group"], groups.reset_index().assign(date=market.dates[0])):
        half = ft.backtest(early, weights=lambda week: 0, groups=given, costs="none")
        updated = ft.update(half, ft.Market.from_frames(close))
        assert updated.market.groups.names.tolist() == ["A", "B"] * 40


def test_numbered_groups_keep_their_names_in_an_update(market):
    codes = pd.Series([np.nan, *[10.0] * 79], market.tickers)
    half = ft.backtest(market, weights=lambda week: 0, groups=codes, end=JUNE)
    assert set(ft.update(half, market).market.groups.names) == {"", "10"}


def test_a_hedged_week_knows_no_rate_of_its_own_day(market):
    def seen_on_last_day(rates):
        weeks = []
        choices = {"start": START, "end": "2021-03-01", "settings": {"book.sides": "both"}}
        brain = lambda week: weeks.append(week) or week.close[-1]  # noqa: E731
        ft.backtest(market.replace(fx={"JPY": rates}), brain=brain, **choices)
        return str(weeks[-1].date.date()), weeks[-1].weights.tolist(), weeks[-1].equity

    rates = pd.Series(market.fx["JPY"].values, market.fx["JPY"].dates)
    moved = rates.where(rates.index < "2021-03-01", rates * 1.05)
    day, weights, equity = seen_on_last_day(rates)
    assert day == "2021-03-01" and any(weights)
    assert seen_on_last_day(moved) == (
        day,
        pytest.approx(weights, 1e-12),
        pytest.approx(equity, 1e-12),
    )
