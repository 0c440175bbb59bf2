"""The second process of a first backtest: when it starts, how it ends, and what it is good for."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from flytrader.studies.run import first_run
from flytrader.studies.run.first_run import compiling_ahead

VERSIONS = """
import json, sys
import flytrader as ft
from flytrader.studies.run.rehearsal import rehearse
{}
kernels = [each for name, module in list(sys.modules.items()) if name.startswith("flytrader.")
           for each in vars(module).values() if type(each).__name__ == "_Kernel"]
print(json.dumps({{k.__name__: list(map(str, k.signatures)) for k in kernels if k.signatures}}))
"""
WAITING = """
import sys
from flytrader.studies.run.first_run import compiling_ahead
try:
    with compiling_ahead(given_weights=False):
        print(flush=True)
        sys.stdin.read()
except KeyboardInterrupt:
    pass
"""


@pytest.fixture
def cold(tmp_path, monkeypatch):
    """An empty cache and two cores. Returns the processes that are started."""
    monkeypatch.setenv("FLYTRADER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FLYTRADER_THREADS", "2")
    monkeypatch.setattr(first_run, "_begun", set())
    started, start = [], first_run._start
    monkeypatch.setattr(
        first_run, "_start", lambda kind: started.append(start(kind)) or started[-1]
    )
    return started


def test_it_runs_once_for_each_kind_of_backtest_and_ends_with_it(cold):
    for given_weights, count in ((False, 1), (False, 1), (True, 2)):
        first_run._begun.clear()  # as in a new process
        with compiling_ahead(given_weights):
            assert len(cold) == count
        assert all(process.returncode is not None for process in cold)


def test_a_backtest_that_fails_leaves_the_help_for_the_next(cold):
    for _ in range(2):
        with pytest.raises(ValueError, match="mistyped"), compiling_ahead(True):
            raise ValueError("mistyped")
    assert [process.returncode is not None for process in cold] == [True, True]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda patch, _: patch.setenv("FLYTRADER_THREADS", "1"),
        lambda patch, file: patch.setenv("FLYTRADER_CACHE", str(file / "cache")),
        lambda patch, _: patch.setattr("multiprocessing.parent_process", object),
        lambda patch, file: patch.setattr(sys, "executable", str(file)),
        lambda patch, file: patch.setattr(sys, "executable", str(file / "python")),
        lambda patch, _: patch.setattr(sys, "frozen", True, raising=False),
    ],
    ids=["one thread", "no cache", "a worker", "embedded", "no such program", "frozen"],
)
def test_the_backtest_goes_on_alone(cold, monkeypatch, tmp_path, spoil):
    (tmp_path / "file").touch()
    spoil(monkeypatch, tmp_path / "file")
    with compiling_ahead(False):
        assert cold == []


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_it_ends_silently_with_a_script_that_has_no_main_guard(cold, tmp_path, stop):
    (script := tmp_path / "script.py").write_text(WAITING)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, script], **pipes) as parent:
        parent.stdout.readline()
        (child,) = psutil.Process(parent.pid).children()
        os.kill(parent.pid, getattr(signal, stop))
        assert parent.stderr.read() == b""
    while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
        psutil.wait_procs([child], timeout=0.1)
    assert not list((tmp_path / "cache").rglob("flytrader.engine.ledger.*"))  # it did not get far


def test_it_runs_no_file_of_the_users_that_is_named_like_a_library(cold, monkeypatch, tmp_path):
    for name in ("sitecustomize", "signal", "numpy"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    monkeypatch.setattr(sys, "path", ["", str(tmp_path), *sys.path])
    with compiling_ahead(True):
        cold[0].stdin.close()  # it looks at this once its imports are done
        assert cold[0].wait() == 0
    assert not (tmp_path / "ran").exists()


def versions_after(code):
    command = [sys.executable, "-c", VERSIONS.format(code)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


@pytest.mark.parametrize(
    ("kind", "real", "costly"),
    [
        (
            "brain",
            "ft.school(settings={'school.rounds': 1}); ft.backtest(settings={'luck.seeds': 0})",
            {"choose", "write_lesson", "_follow_weights", "_follow_units", "compare"},
        ),
        (
            "weights",
            "close = ft.simulated_market().frame('close')\n"
            "ft.backtest(weights=close.notna().iloc[300::5] / close.shape[1])",
            {"_follow_units", "compare"},
        ),
    ],
    ids=["brain", "weights"],
)
def test_the_rehearsal_compiles_the_very_versions_that_a_real_backtest_needs(kind, real, costly):
    rehearsed, needed = versions_after(f"rehearse({kind!r})"), versions_after(real)
    shared = rehearsed.keys() & needed.keys()
    assert costly <= shared
    assert [name for name in shared if not set(rehearsed[name]) <= set(needed[name])] == []
