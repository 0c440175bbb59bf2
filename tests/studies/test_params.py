import json
import pickle
from dataclasses import replace
from functools import wraps
from pathlib import Path

import numpy as np
import pytest

import flytrader as ft
from flytrader.brains import timeline
from flytrader.cli.choices import grid_of
from flytrader.core.settings.params import typed_param
from flytrader.studies.configure import configure
from flytrader.studies.school import graduates
from tests.studies.small_study import SMALL, market, saved

QUICK = {"luck.draws": 0}
CODE = """
import numpy as np

def trend(week, lookBack=60):
    return week.close[-1] / week.close[-lookBack]

class Trend:
    def __init__(self, lookBack=60):
        self.days = lookBack

    def __call__(self, week):
        return trend(week, self.days)

class Learner(Trend):
    def learn(self, outcome):
        pass

def timer(week, *, lookBack=60):
    return np.nanmean(trend(week, lookBack)) - 1

def weights(week, lookBack=60):
    return (trend(week, lookBack) > 1) / len(week)

def portfolio(week, scores, lookBack=60):
    return weights(week, lookBack)

def change(market, lookBack=60):
    return market.frame().pct_change(lookBack, fill_method=None)

def reads(week):
    return week.input("change")
"""
ROLES = {
    "function": {"brain": "FILE:trend"},
    "class": {"brain": "FILE:Trend"},
    "market brain": {"brain": "momentum", "market_brain": "FILE:timer"},
    "weights": {"weights": "FILE:weights"},
    "portfolio": {"brain": "momentum", "portfolio": "FILE:portfolio"},
    "input": {"brain": "FILE:reads", "inputs": "FILE:change"},
}
TWENTY = QUICK | {"params.lookBack": 20}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(CODE)
    Path("twenty.py").write_text(CODE.replace("=60", "=20"))


def code(role, file="own.py"):
    return {key: value.replace("FILE", file) for key, value in ROLES[role].items()}


def small():
    return market("2022-01-01", "2023-06-30")


def final(result):
    return result.summary["final_equity"]


@pytest.mark.parametrize("role", ROLES)
def test_a_param_acts_as_if_it_were_written_in_the_code(role):
    expected = final(ft.backtest(small(), settings=QUICK, **code(role, "twenty.py")))
    assert expected != final(ft.backtest(small(), settings=QUICK, **code(role)))
    result = ft.backtest(small(), settings=TWENTY, **code(role))
    assert final(result) == final(pickle.loads(pickle.dumps(result))) == expected
    swept = ft.sweep(small(), {"params.lookBack": [40, 20]}, settings=QUICK, **code(role))
    assert swept.equity[20].iloc[-1] == expected != swept.equity[40].iloc[-1]

    earlier = ft.backtest(small(), end="2023-03-31", settings=TWENTY, **code(role))
    assert final(ft.update(earlier)) == expected
    assert final(ft.update(earlier.save("early", report=False), small(), **code(role))) == expected
    replayed = ft.replay(result.save("run", report=False), small(), **code(role))
    assert "reproduces, bit for bit" in repr(replayed)


def test_audits_calibrations_and_schools_use_them():
    seen = set()

    def brain(week, days=1):
        seen.add(days)
        return week.close[-1] / week.close[-days - 1]

    def peek(market, ahead=0):
        return market.frame().shift(-ahead)

    settings = {"params.days": 7}
    ft.calibrate(small(), placebos=1, planted=0, brain=brain, settings=settings)
    ft.school(brain=brain, settings=SMALL | settings)
    for ahead in (0, 3):
        chosen = QUICK | settings | {"params.ahead": ahead}
        audited = ft.audit(small(), cuts=1, brain=brain, inputs=[peek], settings=chosen)
        assert audited.looks_ahead == bool(ahead)
    assert seen == {7}


def test_a_checkpoint_brings_the_params_that_its_code_still_takes():
    def portfolio(week, scores, share):
        return share / len(week)

    learner, settings = {"brain": "own.py:Learner"}, TWENTY | {"params.share": 0.5}
    run = ft.backtest(small(), end="2023-03-31", portfolio=portfolio, settings=settings, **learner)
    folder = run.save("run", report=False) / "checkpoints/end"
    later = ft.backtest(small(), checkpoint=folder, settings=QUICK, **learner)
    assert later.settings.params == {"lookBack": 20}


def test_each_strategy_of_a_sweep_takes_its_own_params_from_a_checkpoint():
    shares = set()

    def portfolio(week, scores, share=1.0):
        shares.add(share)
        return share / len(week)

    learner, settings = {"brain": "own.py:Learner"}, TWENTY | {"params.share": 0.5}
    run = ft.backtest(small(), end="2023-03-31", portfolio=portfolio, settings=settings, **learner)
    folder = run.save("run", report=False) / "checkpoints/end"
    shares.clear()
    grid = {"portfolio": ["book", portfolio]}
    ft.sweep(small(), grid=grid, checkpoint=folder, settings=QUICK, **learner)
    assert shares == {0.5}


@pytest.mark.parametrize(
    "line", ["params.x = none", "[params]\nx = None", "params.x = [[None, 5], [1]]"]
)
def test_none_in_a_settings_file_does_not_become_text(line):
    Path("a.toml").write_text(line)
    with pytest.raises(ft.SettingsError, match=r"cannot hold none\. Give params\.x with --set"):
        configure(config="a.toml")


def test_a_grid_does_not_cut_a_mix_in_two():
    for mix in ("A=0.6,B=0.4", "A=60%,B=40 %", "A=0.95,B=5e-2"):
        with pytest.raises(ft.SettingsError, match="one mix or several"):
            grid_of([f"weights={mix}"])
    assert grid_of(["weights=A=1;A=0.6,B=0.4"]) == {"weights": ["A=1", "A=0.6,B=0.4"]}
    assert grid_of(["weights=a.csv,b.csv,A=1"]) == {"weights": ["a.csv", "b.csv", "A=1"]}
    assert grid_of(["weights='A=0.6,B=0.4','A=1'"]) == {"weights": ["A=0.6,B=0.4", "A=1"]}
    assert grid_of(["weights=n=1/w.csv,n=2/w.csv"]) == {"weights": ["n=1/w.csv", "n=2/w.csv"]}


def test_a_grid_keeps_the_commas_of_lists_and_quoted_text():
    grid = grid_of(["params.x=[[1,2],[3,4]],[5,6],7", "params.y='a,b', \"c\",it's"])
    assert grid == {"params.x": [[[1, 2], [3, 4]], [5, 6], 7], "params.y": ["a,b", "c", "it's"]}
    grid = grid_of(["""params.x='[',["a]","b"],[[1,none],[3]],['a,b','c'],'90s,'00s"""])
    assert grid["params.x"] == ["[", ["a]", "b"], [[1, None], [3]], ["a,b", "c"], "'90s", "'00s"]
    with pytest.raises(ft.SettingsError, match="leaves a bracket open"):
        grid_of(["params.x=[1,2"])


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("'a;b',c", ["a;b", "c"]),
        ("'a;b'", ["a;b"]),
        ("""'a;b';"c;d";e,f""", ["a;b", "c;d", "e,f"]),
        ("['a;b',1];[2,3]", [["a;b", 1], [2, 3]]),
        ("it's;'90s", ["it's", "'90s"]),
    ],
)
def test_a_grid_keeps_the_semicolons_of_quoted_text(typed, values):
    assert grid_of([f"params.x={typed}"]) == {"params.x": values}


def test_an_update_keeps_them_and_needs_code_that_takes_them():
    run = ft.backtest(small(), end="2023-03-31", settings=TWENTY, **code("function"))
    with pytest.raises(ft.SettingsError, match=r"params\.lookBack cannot change"):
        ft.update(run, settings={"params.lookBack": 30})
    for earlier in (run, run.save("run", report=False)):
        with pytest.raises(ft.SettingsError, match=r"takes params\.lookBack"):
            ft.update(earlier, small(), brain=lambda week: week.close[-1])


def test_school_and_inputs_are_shared_by_cells_that_differ_in_a_param(monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "1")
    ft.backtest(small(), settings=SMALL)
    made, stock_inputs = [], timeline.stock_inputs
    monkeypatch.setattr(graduates, "attend", lambda *_: pytest.fail("school ran again"))
    monkeypatch.setattr(timeline, "stock_inputs", lambda *a: made.append(1) or stock_inputs(*a))
    grid = {"params.lookBack": [20, 40, 60]}
    swept = ft.sweep(replace(small()), grid, market_brain="own.py:timer", settings=SMALL)
    assert (swept.cells["final_equity"].nunique(), len(made)) == (3, 1)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *(("20", 20), ("-3", -3), ("20.0", 20.0), ("1e3", 1000.0), ("0,5", 0.5), ("5%", 0.05)),
        *(("True", True), ("false", False), ("none", None), ("EMA", "EMA"), ("'20'", "20")),
        *(("007", "007"), ("2024-01-02", "2024-01-02"), ("[5, 2.5]", [5, 2.5]), ("0", 0)),
        ("[a, True]", ["a", True]),
    ],
)
def test_typed_text(text, value):
    assert repr(typed_param(text)) == repr(value)


def test_every_way_of_setting_gives_the_same(cli):
    wanted = {"Fast": 5, "fast": 0.5, "code": "20", "on": False, "spans": (1, 2)}
    Path("a.toml").write_text('[params]\nFast=5\nfast=0.5\ncode="20"\non=false\nspans=[1,2]')
    Path("b.toml").write_text("[Params]\nFast: 5\nfast: 0,5\ncode: '20'\non: False\nspans: [1,2]")
    Path("any.py").write_text("def f(week, **params):\n    return week.close[-1]")
    typed = ("Fast=5", "fast=50%", "code='20'", "on=False", "spans=[1,2]")
    sets = [word for each in typed for word in ("--set", f"PARAMS.{each}")]
    folder = saved(small(), Path("m"))
    assert cli("backtest", folder, "--brain", "any.py:f", *sets, "--out", "o")[0] == 0
    for settings in (
        configure({"params": wanted | {"Fast": np.int64(5)}}),
        configure(config="a.toml"),
        configure(config="b.toml"),
        configure(json.loads(Path("o/run.json").read_text())["settings"]),
    ):
        assert repr(settings.params) == repr(dict(sorted(wanted.items())))


class Made:
    def __init__(self, days=5):
        self.days = days

    def __call__(self, week):
        return week.close[-self.days]


@pytest.mark.parametrize(
    ("brain", "settings", "words"),
    [
        ("own.py:trend", {"params.lookback": 5}, r"Did you mean params\.lookBack"),
        ("own.py:trend", {"params.week": 5}, r"takes params\.week"),
        ("momentum", {"params.days": 5}, "this run has none"),
        ("own.py:reads", {"params.days": 5}, "Add the keyword days"),
        (Made(), {"params.days": 5}, "give its class"),
        (Made, {"params.days": len}, "could not store"),
        (Made, {"params.days": np.inf}, "finite"),
        (Made, {"params.a.b": 1}, "no Python keyword"),
        (Made, {"params": 1}, r"params\.NAME"),
    ],
)
def test_refusals(brain, settings, words):
    with pytest.raises(ft.SettingsError, match=words):
        ft.backtest(small(), brain=brain, settings=settings)
    with pytest.raises(ft.SettingsError, match=words):
        ft.sweep(small(), {key: [value] for key, value in settings.items()}, brain=brain)


def needs(week, days):
    return week.close[-1] / week.close[-days]


class Needs:
    def __init__(self, days):
        self.days = days


@pytest.mark.parametrize(
    "code",
    [{"brain": needs}, {"brain": Needs}, {"weights": needs}, {"inputs": {"own": needs}}],
)
def test_a_keyword_without_a_value_points_to_its_param(code):
    with pytest.raises(ft.BrainError, match=r"--set params\.days="):
        ft.backtest(market(), settings=QUICK, **code)


def test_a_decorator_may_give_the_first_argument():
    def scaled(scale, week):
        return scale * week.close[-1]

    brain = wraps(scaled)(lambda week: scaled(2.0, week))
    assert ft.backtest(market(), brain=brain, settings=QUICK).summary["weeks"] > 0


def test_a_decorator_may_give_the_keyword():
    given = wraps(needs)(lambda week: needs(week, 5))
    own = ft.backtest(market(), brain=given, settings=QUICK)
    by_param = ft.backtest(market(), brain=needs, settings=QUICK | {"params.days": 5})
    assert own.days.equals(by_param.days)
