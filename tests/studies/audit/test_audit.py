import json
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import flytrader as ft
from flytrader.brains.registry import STOCK_BRAINS
from flytrader.data.loading.save import save_market
from flytrader.data.parts import Facts
from flytrader.reports.run_folder import read_run
from flytrader.studies.audit.other_futures import replaced_after
from flytrader.studies.audit.traces import first_difference, trace_of
from tests import hand_made
from tests.studies.small_study import SMALL

START = "2021-01-04"
UNSCHOOLED = SMALL | {"learning.school": False}


@pytest.fixture(scope="module")
def market():
    return ft.simulated_market(stocks=80, start="2019-10-01", end="2021-12-31")


def by_signal(week):
    return week.input("signal")


def top(values, count=5):
    return (values.rank(axis=1, ascending=False) <= count).astype(float).iloc[300::5] / count


@pytest.mark.parametrize("brain", STOCK_BRAINS)
def test_no_built_in_brain_is_accused(market, brain):
    settings = UNSCHOOLED | {"learning.warm_up": brain == "fly"}
    found = ft.audit(market, start=START, end="2021-07-30", brain=brain, cuts=1, settings=settings)
    assert found.summary["headline"] == "No look-ahead was found."
    assert found.cuts["identical"].tolist() == [True, True]
    twins = found.twins.set_index("twin")["score_correlation"]
    if hasattr(found.result.trader.picker, "learn"):
        assert list(twins.index) == ["itself", "untrained", "frozen", "rewired", "random"]
        assert "± nan" not in repr(found)
        assert twins["rewired"] < twins["itself"] == pytest.approx(1)
    else:
        assert list(twins.index) == ["itself", "random"][: 1 + (brain != "random")]


@pytest.mark.parametrize("name", ["us", "tokyo_small"])
def test_nothing_honest_is_accused_on_real_prices(shared, name):
    real = ft.load_market(shared / "markets" / name)
    close = real.frame()
    young = UNSCHOOLED | {"learning.warm_up": False}
    assert not ft.audit(real, start=real.dates[-300], cuts=1, settings=young).looks_ahead
    for honest in (close / close.shift(126), close.shift(1) / close):
        assert not ft.audit(real, weights=top(honest, 20)).looks_ahead
    assert ft.audit(real, weights=top(close.shift(-1) / close, 20)).looks_ahead


LEAKS = {
    "centred": lambda close: close.rolling(11, center=True, min_periods=1).mean() / close,
    "scaled by stock": lambda close: (close - close.mean()) / close.std(),
    "one day ahead": lambda close: close.shift(-1) / close,
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leaky_input_is_caught_by_both_methods(market, leak):
    inputs = {"signal": lambda market: LEAKS[leak](market.frame())}
    found = ft.audit(market, start=START, brain=by_signal, inputs=inputs)
    assert found.summary["leaks"] == ["input signal", "brain"]
    assert len(found.cuts) == 12 and not found.cuts["identical"].any()
    assert "the input signal." in found.summary["headline"]


def test_scaling_that_leaves_the_ranks_alone_is_caught_in_the_raw_values(market):
    def signal(market):
        change = market.frame().pct_change(20)
        return (change - np.nanmean(change)) / np.nanstd(change)

    found = ft.audit(market, start=START, brain=by_signal, inputs=[signal], cuts=1)
    assert found.looks_ahead and found.summary["leaks"] == ["input signal"]


def test_an_honest_input_passes_despite_round_off(market):
    def signal(market):
        return market.frame().pct_change(20).ewm(span=5).mean() * (1 + len(market.dates) * 1e-16)

    found = ft.audit(market, start=START, brain=by_signal, inputs=[signal])
    assert found.cuts["identical"].all() and "stays the same" not in str(found.limits)


def test_a_brain_that_reaches_past_its_week_is_caught(market):
    def peeks(week):
        return week._timeline.panel.close[-1, week._columns] / week.close[-1]

    assert ft.audit(market, start=START, brain=peeks, cuts=1).summary["leaks"] == ["brain"]


def far_ahead(week):
    panel = week._timeline.panel
    return panel.close[np.searchsorted(panel.dates, week.date.to_datetime64()) + 126, week._columns]


def equal_among_far_winners(week):
    return (far_ahead(week) > week.close[-1]) / len(week)


def spread_of_december(market):
    return market.frame() * 0 + 1e-5 * market.frame().loc["2021-12-01"].clip(0, 500)


@pytest.mark.parametrize(
    ("choices", "leak"),
    [
        ({"brain": far_ahead}, "brain"),
        ({"weights": equal_among_far_winners}, "brain"),
        ({"brain": "momentum", "settings": {"costs.half_spread": spread_of_december}}, "brain"),
        ({"brain": "momentum", "rules": "published"}, "rules"),
    ],
    ids=["brain", "weights", "cost model", "rules"],
)
def test_a_large_market_hides_no_leak_from_the_far_future(market, monkeypatch, choices, leak):
    monkeypatch.setattr("flytrader.studies.audit.look_ahead.LARGE_MARKET", 0)
    found = ft.audit(market, start=START, end="2021-05-31", cuts=1, **choices)
    assert found.summary["leaks"] == [leak]


@pytest.mark.parametrize("kind", ["weights", "scores", "brain"])
def test_what_cannot_be_rerun_is_caught_by_foresight(market, kind):
    close = market.frame()
    for change, leaks in ((close.shift(-1) / close, True), (close / close.shift(1), False)):
        given = {
            "weights": top(change),
            "scores": change.iloc[300::5],
            "brain": lambda week, change=change: change.loc[week.date],
        }
        found = ft.audit(market, **{kind: given[kind]}, cuts=1)
        assert (found.looks_ahead, found.summary["leaks"]) == (leaks, [])
        assert "Only foresight can" in str(found.limits)


@pytest.mark.parametrize("steady_runs", [0, 2])
def test_an_unseeded_brain_is_not_said_to_look_ahead(market, steady_runs):
    made, draws = [], np.random.default_rng(0)

    class Erratic:
        def __init__(self):
            made.append(self)

        def __call__(self, week):
            return draws.random(len(week)) if len(made) > steady_runs else week.close[-1]

    found = ft.audit(market, start=START, brain=Erratic)
    assert not found.looks_ahead and found.summary["not_judged"] == ["brain"]
    assert found.cuts["identical"].isna().all()
    assert "not repeatable" in repr(found)


def test_an_input_that_ignores_the_market_is_not_passed_in_silence(market):
    ready = market.close / market.close[0]
    found = ft.audit(market, start=START, brain=by_signal, inputs={"signal": lambda _: ready})
    assert not found.looks_ahead and found.summary["headline"].startswith("Not settled")
    assert "stays the same when prices change" in str(found.limits)


def test_a_reversing_spike_on_the_cut_is_excused(market):
    choices = {"start": START, "brain": "reversal", "cuts": 1}
    plain = ft.audit(market, **choices)
    day = plain.cuts["date"][0]
    ticker = plain.result.scores.query("date == @day")["ticker"].iloc[0]
    close = market.close.copy()
    close[market.dates == day, market.column_of[ticker]] *= 100
    found = ft.audit(replace(market, close=close), **choices)
    assert not found.looks_ahead
    assert f"the day before: {ticker} on {day:%Y-%m-%d}" in str(found.limits)


def test_so_is_a_spike_in_an_exchange_rate(market):
    choices = {"start": START, "brain": "reversal", "cuts": 1}
    day = ft.audit(market, **choices).cuts["date"][0]
    yen = market.fx["JPY"]
    spiked = yen._replace(values=np.where(yen.dates == day, 100, 1) * yen.values)
    found = ft.audit(replace(market, fx={"JPY": spiked}), **choices)
    assert not found.looks_ahead and f"JPY on {day:%Y-%m-%d}" in str(found.limits)


def test_a_month_that_ends_on_a_holiday_is_no_look_ahead(market):
    close = market.close.copy()
    close[market.dates == np.datetime64("2021-06-30")] = np.nan
    settings = {"schedule.every": "month_end"}
    holiday = replace(market, close=close)
    found = ft.audit(holiday, start=START, brain="momentum", cuts=20, settings=settings)
    assert (found.cuts["date"] == "2021-06-29").any() and not found.looks_ahead


def test_the_published_rules_are_blamed_and_not_the_fly(market):
    found = ft.audit(market, start=START, rules="published", settings=UNSCHOOLED)
    assert found.looks_ahead and found.summary["leaks"] == ["rules"]
    assert "the last exchange rate" in str(found.summary["details"])


def test_every_table_is_replaced_after_the_day_and_none_before(market):
    day, days = np.datetime64("2021-03-01"), market.dates[::20]
    flags = Facts(days, np.zeros(len(days), np.int64), np.zeros(len(days)))
    rich = replace(market, features={"flag": flags})
    other = replaced_after(rich, day)
    assert other.until(day).fingerprint == rich.until(day).fingerprint
    for last in (
        *(lambda m, name=name: np.nansum(getattr(m, name)[-1]) for name in ("open", "volume")),
        lambda m: m.fx["JPY"].values[-1],
        lambda m: m.benchmark.values[-1],
        lambda m: m.market_news.bearish[-1, 0],
        lambda m: m.features["flag"].values[-1],
    ):
        assert last(other) != last(rich)


def test_the_comparison_names_the_first_thing_that_differs():
    def trace(prices, weights):
        return trace_of(hand_made.run({"A": prices, "B": [5] * 4}, weights).record)

    held = {0: {"A": 1}}
    original, last = trace([10, 10, 10, 10], held), np.datetime64("2024-01-04")
    nudged = trace([10, 10, 10, np.nextafter(10, 11)], held)
    assert str(first_difference(original, nudged, last)) == "equity on 2024-01-04"
    assert first_difference(original, nudged, last - 1) is None
    switched = trace([10, 10, 10, 10], held | {2: {"B": 1}})
    for pair in ((original, switched), (switched, original)):
        assert str(first_difference(*pair, last)) == "the target of B on 2024-01-03"


class Leaner:
    """Starts from random slopes, and moves them at `rate` towards what paid."""

    def __init__(self, rate):
        self.rate, self.slopes = rate, np.random.default_rng(3).normal(size=len(ft.FEATURES))

    def __call__(self, week):
        return week.inputs @ self.slopes

    def learn(self, outcome):
        self.slopes += self.rate * np.nan_to_num(outcome.excess) @ outcome.week.inputs


@pytest.fixture(scope="module")
def reverting():
    """A part of each price is noise that fades, so last week's losers tend to win."""
    draws = np.random.default_rng(0).normal(size=(2, 700, 60))
    logs = 0.01 * draws[0].cumsum(axis=0) + 0.01 * draws[1]
    dates = pd.bdate_range("2020-01-01", periods=700)
    return ft.Market.from_frames(pd.DataFrame(50 * np.exp(logs), dates).add_prefix("S"))


def test_twins_tell_a_brain_that_learned_from_one_that_kept_its_seed(reverting):
    learner = Leaner(0.05)
    learned, stuck = (
        ft.audit(reverting, brain=brain, costs="none", cuts=1) for brain in (learner, Leaner(1e-6))
    )
    assert learned.summary["choice"][0].startswith("The brain chose")
    assert stuck.summary["choice"][0].startswith("Its starting weights chose")
    assert learned.cuts["identical"].all()
    assert np.array_equal(learner.slopes, Leaner(0).slopes)

    scores = learned.result.scores.pivot(index="date", columns="ticker", values="score")
    close = reverting.frame()
    ends = close.loc[[*scores.index, close.index[-1]]].to_numpy()
    weekly = scores.corrwith(scores * 0 + ends[1:] / ends[:-1], axis=1, method="spearman")
    own = learned.twins.iloc[0]
    assert (own["rank_ic"], own["rank_ic_error"]) == pytest.approx((weekly.mean(), weekly.sem()))


def test_a_score_that_is_the_length_of_the_inputs_is_named(market):
    found = ft.audit(market, start=START, brain=lambda week: (week.inputs**2).sum(axis=1), cuts=1)
    assert found.twins["length_correlation"][0] == pytest.approx(1, abs=1e-3)
    assert "length of the input vector" in found.summary["choice"][-1]


def test_unusable_requests_are_refused(market):
    locked = Leaner(threading.Lock())
    for choices, message in [
        ({"cuts": 0}, "whole number"),
        ({"brain": "momentum", "start": "2021-12-28"}, "longer date range"),
        ({"brain": locked}, "cannot be copied"),
    ]:
        with pytest.raises(ft.SettingsError, match=message):
            ft.audit(market, **choices)


def test_the_command_reloads_files_and_exits_with_1_on_a_leak(market, cli, tmp_path):
    (tmp_path / "market").mkdir()
    save_market(market, tmp_path / "market")
    (tmp_path / "mine.py").write_text(
        "calls, cache = [], {}\n"
        "def counting(week):\n"
        "    calls.append(print('thinking'))\n"
        "    return week.inputs[:, len(calls) % 22]\n"
        "def centred(market):\n"
        "    return cache.setdefault(0, market.frame().rolling(5, center=True).mean())\n"
    )
    common = ("audit", "market", "--brain", "mine.py:counting", "--cuts", 1, "--no-report")
    status, text, _ = cli(*common, "--out", "honest")
    assert status == 0 and "No look-ahead was found" in text
    assert read_run(tmp_path / "honest").tables["cuts"]["identical"].tolist() == [True, True]
    status, text, _ = cli(*common, "--input", "mine.py:centred", "--json")
    assert status == 1 and json.loads(text)["leaks"] == ["input centred"]
