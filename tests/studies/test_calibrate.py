import inspect
import json
import threading

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest

import flytrader as ft
from flytrader.cli.commands.calibrate import command
from flytrader.data.synthetic.simulated import exchangeable_market
from flytrader.reports.measures import calibration
from flytrader.reports.run_folder import read_run

MARKET = exchangeable_market(0, 60, 560)
SMALL = {"brain": "momentum", "settings": {"book.size": 8}}


@pytest.fixture(scope="module")
def study():
    return ft.calibrate(MARKET, placebos=40, planted=5, strengths=[0.25, 0.001], **SMALL)


def test_placebos_rarely_alarm_and_a_strong_signal_is_found(study):
    power = study.power.set_index("strength")
    assert power["markets"].to_dict() == {0: 40, 0.001: 5, 0.25: 5}
    assert study.summary["false_alarm_rate"] <= 0.15
    assert power.loc[0.25, "power"] == power.loc[0.25, "matched_power"] == 1
    assert power.loc[0.25, "rank_ic"] == approx(0.25, rel=0.3)
    assert abs(power.loc[0, "rank_ic"]) < 0.01
    assert study.markets["annual_return"].is_unique
    assert "strength 0.25 was found in 5 of 5" in " ".join(repr(study).split())


def test_the_run_folder_holds_the_tables(study, tmp_path):
    run = read_run(study.save(tmp_path / "run", report=False))
    assert run.document["summary"] == study.summary
    assert run.tables["power"].to_numpy() == approx(study.power.to_numpy())
    assert len(run.tables["markets"]) == 50


def summary_of(placebos, planted=()):
    rows = [(0.0, p) for p in placebos] + list(planted)
    markets = pd.DataFrame(rows, columns=["strength", "p_selection"]).assign(
        p_selection_matched=0.5, p_timing=np.nan, rank_ic=0.0, start="", end="", weeks=1
    )
    return calibration.summary_of(markets, calibration.power_table(markets), "momentum")


@pytest.mark.parametrize(
    ("hits", "count", "words"),
    [
        (15, 100, "is more than"),
        (5, 100, "fits"),
        (0, 100, "is less than"),
        (1, 9, "more placebos"),
        (1, 2, "more placebos"),
        (2, 2, "is more than"),
    ],
)
def test_false_alarms_are_counted_and_judged(hits, count, words):
    summary = summary_of([0.049] * hits + [0.05] * (count - hits))
    interval = binomtest(hits, count).proportion_ci(method="wilson")
    assert summary["false_alarm_rate"] == hits / count
    assert (summary["false_alarm_low"], summary["false_alarm_high"]) == approx(tuple(interval))
    assert words in summary["headline"]
    assert summary["matched_false_alarms"] == summary["timing_placebos"] == 0


def test_a_lucky_weak_strength_is_not_called_found():
    summary = summary_of([0.5], [(0.01, 0.01), (0.02, 0.5)])
    assert summary["details"][-1].startswith("Even a planted momentum signal of strength 0.02")


def test_the_fly_gives_the_same_on_any_thread_count(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        settings = {"learning.school": False}
        found.append(ft.calibrate(MARKET, placebos=3, planted=1, strengths=0.1, settings=settings))
    assert found[0].markets.equals(found[1].markets)
    assert found[0].summary["timing_placebos"]


class Counting:
    most = 0

    def __init__(self):
        self.calls = 0

    def __call__(self, week):
        self.calls += 1
        Counting.most = max(Counting.most, self.calls)
        return week.close[-1]


def test_a_users_object_starts_afresh_on_each_copy():
    brain = Counting()
    found = ft.calibrate(MARKET, brain=brain, placebos=3, planted=0)
    assert brain.calls == 0
    assert Counting.most == approx(found.summary["weeks"], abs=1)
    brain.lock = threading.Lock()
    with pytest.raises(ft.SettingsError, match="cannot be copied"):
        ft.calibrate(MARKET, brain=brain)


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"placebos": 0}, "placebos is 0"),
        ({"planted": 2.5}, "planted is 2.5"),
        ({"strengths": "0.1,much"}, "correlations above 0"),
        ({"strengths": [5]}, "up to 0.3"),
        ({"strengths": None}, "correlations above 0"),
        ({"signal": "value"}, "momentum or reversal"),
        ({"settings": {"luck.draws": 19}}, "at least 20"),
        ({"brain": "equal"}, "cannot be tested"),
        ({"start": "2030-01-01"}, "2030-01-01"),
    ],
)
def test_bad_choices_are_refused(choice, words):
    with pytest.raises(ft.SettingsError, match=words):
        ft.calibrate(MARKET, **{"brain": "momentum"} | choice)


def test_the_command_gives_what_python_does(cli):
    long = MARKET.frame().stack().rename("close").rename_axis(["date", "ticker"])
    long.reset_index().to_parquet("prices.parquet")
    typed = "--brain reversal --signal reversal --placebos 2 --planted 1 --costs none"
    status, out, _ = cli("calibrate", "prices.parquet", *typed.split(), "--json", "--no-report")
    choices = {"brain": "reversal", "signal": "reversal", "placebos": 2, "planted": 1}
    assert status == 0
    assert json.loads(out) == ft.calibrate("prices.parquet", costs="none", **choices).summary
    for name in ("placebos", "planted", "signal"):
        defaults = {inspect.signature(f).parameters[name].default for f in (command, ft.calibrate)}
        assert len(defaults) == 1


def test_a_cost_model_is_called_on_the_users_own_thread(monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "2")
    threads = []

    def commission(market):
        threads.append(threading.current_thread())
        return 0.001

    ft.calibrate(MARKET, placebos=3, planted=0, costs={"commission": commission}, **SMALL)
    assert threads == [threading.current_thread()] * 3
