import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import flytrader as ft
from flytrader.studies.sweep import executors, local
from flytrader.studies.sweep.executors import _OnDisk

NO_LUCK = {"luck.draws": 0}
QUICK_FLY = NO_LUCK | {"learning.school": False}
GRID = {"costs.commission": [0, 0.002], "seed": [0, 1, 2]}


def wait_until(condition, deadline):
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def meeting(folder, dies=False):
    """A market brain that waits for a second process. With `dies`, a worker ends in it, once."""
    parent, folder, deadline = os.getpid(), str(folder), time.monotonic() + 90

    def long(week):
        Path(folder, f"{os.getpid()}.pid").touch()
        wait_until(lambda: len(list(Path(folder).glob("*.pid"))) > 1, deadline)
        if dies and os.getpid() != parent:
            os._exit(9)
        return "long"

    return long


@pytest.fixture
def eager_crew(monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "2")
    monkeypatch.setattr(local, "START_UP_SECONDS", 0)


def test_local_processes_give_the_same_bits(market, tmp_path, eager_crew, equals_single_runs):
    swept = ft.sweep(market, GRID, market_brain=meeting(tmp_path), settings=QUICK_FLY)
    equals_single_runs(swept, market, QUICK_FLY, market_brain="long")
    (worker,) = {int(path.stem) for path in tmp_path.glob("*.pid")} - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_local_worker_that_dies_loses_one_cell(market, tmp_path, eager_crew):
    timer = meeting(tmp_path, dies=True)
    swept = ft.sweep(market, GRID, brain="random", market_brain=timer, settings=NO_LUCK)
    assert swept.cells["error"].dropna().tolist() == ["Its worker process died with status 9."]
    assert swept.cells["final_equity"].count() == 5


def test_a_brain_that_cannot_be_sent_runs_here(market, eager_crew):
    lock = threading.Lock()

    def brain(week):
        with lock:
            time.sleep(0.0005)
            return week.close[-1]

    assert ft.sweep(market, GRID, brain=brain, settings=NO_LUCK).summary["failed"] == 0


def test_a_short_sweep_starts_no_process(market, monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "2")
    monkeypatch.setattr(local, "START_UP_SECONDS", 1000)  # compiling may count as work
    employed = []
    monkeypatch.setattr(local._Crew, "_employ", lambda crew: employed.append(crew))
    assert ft.sweep(market, GRID, brain="random", settings=NO_LUCK).summary["failed"] == 0
    assert not employed


def test_a_worker_that_grows_is_not_replaced(market, tmp_path, eager_crew, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "1")
    meet, parent, folder, kept = meeting(tmp_path), os.getpid(), str(tmp_path), []
    deadline = time.monotonic() + 90

    class Hoarder:
        """The parent's first cell lasts until workers have begun three."""

        started = False

        def __call__(self, week):
            if not self.started:
                self.started, log = True, Path(folder, "begun")
                meet(week)
                if os.getpid() == parent:
                    wait_until(lambda: log.exists() and log.stat().st_size >= 3, deadline)
                else:
                    kept.append(b"x" * (20 << 20))
                    time.sleep(1.1)  # loky looks once a second
                    with log.open("a") as file:
                        file.write("x")
            return "long"

    ft.sweep(market, seeds=5, brain="random", market_brain=Hoarder, settings=NO_LUCK)
    assert len(list(tmp_path.glob("*.pid"))) == 2


UNGUARDED = """
import os, signal, time
import flytrader as ft

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
print("script", flush=True)
parent = os.getpid()

def slow(week):
    if os.getpid() != parent:
        print("printed", flush=True)
        os.write(1, b"written\\n")
        os.write(2, b"worker %d\\n" % os.getpid())
    time.sleep(0.1)
    return week.close[-1]

ft.sweep(ft.simulated_market(stocks=30, start="2022-01-01"), seeds=50, brain=slow, fresh=True)
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("how", ["ctrl-c", "terminate", "kill"])
def test_a_stopped_script_without_a_guard_leaves_nothing_behind(tmp_path, how):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"FLYTRADER_THREADS": "2", "TMPDIR": str(temporary)}
    (working := tmp_path / "working").mkdir()
    (working / "signal.py").write_text("print('a file of the user, not the library')")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": working}
    with subprocess.Popen([sys.executable, script], env=environment, **pipes) as process:
        try:
            worker = next(int(line[7:]) for line in process.stderr if line.startswith("worker "))
            assert any(temporary.iterdir())
            if how == "kill":
                process.kill()
            else:
                for pid in (worker, process.pid):  # a terminal signals both
                    os.kill(pid, signal.SIGINT if how == "ctrl-c" else signal.SIGTERM)
            printed, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (printed, errors.count("Traceback")) == ("script\n", how == "ctrl-c")
    assert "leaked" not in errors
    wait_until(lambda: is_gone(worker), time.monotonic() + 5)
    assert not any(temporary.iterdir())


def test_threads(market, equals_single_runs):
    with ThreadPoolExecutor(3) as pool:
        swept = ft.sweep(market, GRID, executor=pool, settings=QUICK_FLY)
    equals_single_runs(swept, market, QUICK_FLY)


def test_spawned_processes_get_lambdas_and_no_market_with_their_tasks(market, equals_single_runs):
    sizes = []

    class Measuring(ProcessPoolExecutor):
        def submit(self, *task):
            sizes.append(len(pickle.dumps(task)))
            return super().submit(*task)

    arguments = {"brain": lambda week: week.close[-1] / week.close[-20], "settings": NO_LUCK}
    with Measuring(2, multiprocessing.get_context("spawn")) as pool:
        swept = ft.sweep(market, GRID, executor=pool, **arguments)
    equals_single_runs(swept, market, **arguments)
    assert max(sizes) < 1000


@pytest.mark.parametrize("started", [False, True])
def test_forked_processes_equal_single_runs(market, equals_single_runs, started):
    arguments = {"brain": "momentum", "settings": {"luck.draws": 0}}
    ft.backtest(market, **arguments)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        if started:
            pool.submit(int).result(60)
        watchdog = threading.Timer(120, lambda: [each.kill() for each in pool._processes.values()])
        watchdog.start()
        swept = ft.sweep(market, GRID, executor=pool, **arguments)
        watchdog.cancel()
    equals_single_runs(swept, market, **arguments)


def test_a_worker_on_another_machine_is_sent_the_market_and_the_code(market, tmp_path):
    (own := tmp_path / "own.py").write_text("def brain(week):\n    return week.close[-1]\n")
    arguments = {"brain": f"{own}:brain", "settings": NO_LUCK}
    expected = ft.sweep(market, GRID, **arguments).cells

    class Elsewhere(Executor):
        """Stands in for a machine that shares neither memory nor files."""

        def submit(self, function, token, parcel, numbers):
            own.unlink(missing_ok=True)
            if isinstance(parcel, _OnDisk):
                Path(parcel.path).unlink(missing_ok=True)
            future = Future()
            try:
                future.set_result(function(f"far {token}", parcel, numbers))
            except executors._NotSharedError as error:
                future.set_exception(error)
            return future

    assert ft.sweep(market, GRID, executor=Elsewhere(), **arguments).cells.equals(expected)


def test_a_scheduler_that_does_not_answer(market, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ft.SettingsError, match="No Dask scheduler answers"):
            ft.sweep(market, GRID, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


def test_a_dask_cluster_with_a_worker_killed_midway(market, tmp_path, equals_single_runs):
    distributed = pytest.importorskip("distributed")
    folder = str(tmp_path)

    class Fatal:
        """The fourth cell to start kills its worker."""

        started = False

        def __call__(self, week):
            if not self.started:
                self.started = True
                with Path(folder, "started").open("ab", buffering=0) as log:
                    log.write(b"x")
                    if log.tell() == 4:
                        Path(folder, "killed").write_text(str(os.getpid()))
                        os.kill(os.getpid(), signal.SIGKILL)
            return "long"

    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=folder,
    ) as cluster:
        address, workers = cluster.scheduler_address, cluster.workers.values()
        assert address.startswith("tcp://127.0.0.1:")
        pids = [worker.pid for worker in workers]
        swept = ft.sweep(market, GRID, scheduler=address, market_brain=Fatal, settings=QUICK_FLY)
        assert int((tmp_path / "killed").read_text()) in pids
        with distributed.Client(address) as client:
            for executor in (client, client.get_executor()):
                again = ft.sweep(
                    market, GRID, executor=executor, market_brain="long", settings=QUICK_FLY
                )
                assert again.cells.equals(swept.cells)
    equals_single_runs(swept, market, QUICK_FLY, market_brain="long")
