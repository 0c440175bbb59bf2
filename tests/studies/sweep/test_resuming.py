import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

import flytrader as ft
from flytrader.data.loading.save import save_market
from flytrader.studies.school import graduates
from flytrader.studies.sweep.cells import Work
from flytrader.studies.sweep.identity import identity_of
from flytrader.studies.sweep.plan import plan_of
from tests.studies.small_study import SMALL

NO_LUCK = {"luck.draws": 0}
SIZES = {"book.size": [2, 3, 4, 5]}


@pytest.fixture
def ran(monkeypatch):
    """The cells that were run. The third is stopped as by Ctrl-C."""
    numbers, run = [], Work.run

    def counted(work, number):
        numbers.append(number)
        if len(numbers) == 3:
            raise KeyboardInterrupt
        return run(work, number)

    monkeypatch.setenv("FLYTRADER_THREADS", "1")
    monkeypatch.setattr(Work, "run", counted)
    return numbers


@pytest.mark.parametrize(
    ("torn", "fresh", "again"), [(0, False, [2, 3]), (9, False, [1, 2, 3]), (0, True, [0, 1, 2, 3])]
)
def test_a_stopped_sweep_goes_on(market, ran, journals, equals_single_runs, torn, fresh, again):
    with pytest.raises(KeyboardInterrupt):
        ft.sweep(market, SIZES, brain="momentum", settings=NO_LUCK)
    (journal,) = journals.iterdir()
    os.truncate(journal, journal.stat().st_size - torn)
    swept = ft.sweep(market, SIZES, brain="momentum", settings=NO_LUCK, fresh=fresh)
    assert ran[3:] == again
    assert not journal.exists()
    equals_single_runs(swept, market, NO_LUCK, brain="momentum")


def test_an_unwritable_cache_stops_nothing(market, journals, monkeypatch):
    journals.parent.write_text("a file where the folder would be")
    monkeypatch.setattr(graduates, "cache_folder", lambda: journals.parent)
    for fresh in (False, True):
        assert ft.sweep(market, SIZES, settings=SMALL, fresh=fresh).summary["failed"] == 0


def identity(market, brain=None, weights=None, settings=None):
    request = {"market": market, "brain": brain, "weights": weights, "settings": settings}
    return identity_of(plan_of(request, SIZES, None).work)


def defined(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return names["brain"]


SOURCES = [
    "brain = lambda week: week.close[-{}]",
    "DAYS = {}\ndef past(week): return week.close[-DAYS]\ndef brain(week): return past(week)",
    "brain = (lambda days: lambda week: week.close[-days])({})",
    "class brain:\n def __call__(self, week): return week.close[-{}]",
    "import dataclasses\n@dataclasses.dataclass\nclass B:\n days: int\n"
    " def __call__(self, week): return week.close[-self.days]\nbrain = B({})",
    "import functools, numpy\nbrain = functools.partial(lambda x, week: x, numpy.ones(3) * {})",
    "import functools\n@functools.cache\ndef n(): return {}\nbrain = lambda week: week.close[-n()]",
]


@pytest.mark.parametrize("source", SOURCES)
def test_identity_follows_the_users_code(market, source):
    first, same, other = (identity(market, defined(source.format(days))) for days in (5, 5, 6))
    assert first == same != other


def test_identity_follows_data_targets_settings_and_files(market, weights, tmp_path):
    (tmp_path / "own.py").write_text("def brain(week):\n    import sweep_days\n")
    own = f"{tmp_path}/own.py:brain"
    found = [
        identity(market),
        identity(replace(market, close=market.close * 2)),
        identity(market, settings={"book.keep": 2}),
        identity(market, settings={"costs.commission": lambda market: 0.001}),
        identity(market, settings={"costs.commission": lambda market: 0.002}),
        identity(market, weights=weights),
        identity(market, weights=weights / 2),
    ]
    for days in (5, 6):
        (tmp_path / "sweep_days.py").write_text(f"DAYS = {days}")
        found.append(identity(market, own))
    assert len(set(found)) == len(found)
    assert identity(market, own) == found[-1]
    assert identity(replace(market), weights=weights.copy()) == found[5]


SCRIPT = """
import os, signal, sys
import flytrader as ft
from flytrader.studies.sweep import journal
from pathlib import Path

journal.cache_folder = lambda: Path("cache")

class Cheap:
    def __init__(self):
        self.started = False

    def __call__(self, week):
        if not self.started:
            self.started = True
            with open("started", "a") as log:
                log.write("x")
            if os.path.getsize("started") == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        return -week.close[-1]

ft.sweep("m", {"book.size": [2, 3, 4, 5]}, brain=Cheap, settings={"luck.draws": 0},
         out="out", report=False)
"""


def test_finished_cells_survive_a_kill(market, tmp_path):
    (tmp_path / "m").mkdir()
    save_market(market, tmp_path / "m")
    environment = os.environ | {"FLYTRADER_THREADS": "1"}
    statuses = [
        subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment).returncode
        for _ in range(2)
    ]
    assert statuses == [-signal.SIGKILL, 0]
    assert (tmp_path / "started").read_text() == "x" * 5
    assert len((tmp_path / "out" / "cells.csv").read_text().splitlines()) == 5
