import multiprocessing
import threading
from contextlib import contextmanager

import pandas as pd
import pytest
from numba.core.compiler_lock import global_compiler_lock

import flytrader as ft
from flytrader.core.compiled.compile import only_version
from flytrader.core.memo import Memo
from flytrader.core.progress import task, watched_by
from flytrader.studies.study import Study
from tests.studies.small_study import SMALL, market, saved

pytestmark = [
    pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded"),
]


def forked(work, seconds=20):
    """What `work` returns in a forked pool, which inherits it."""
    forked.work = work
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(_do_work).get(seconds)


def _do_work():
    return forked.work()


@contextmanager
def another_thread_inside(enter):
    """`enter` is handed a function that waits until the block ends."""
    inside, leave = threading.Event(), threading.Event()
    thread = threading.Thread(target=enter, args=(lambda: (inside.set(), leave.wait(60)),))
    thread.start()
    try:
        assert inside.wait(20)
        yield
    finally:
        leave.set()
        thread.join()


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_forked_pool_after_a_backtest_gives_the_same_bits(monkeypatch, tmp_path, suffix):
    monkeypatch.setenv("FLYTRADER_THREADS", "2")
    folder = saved(market(), tmp_path / "market")
    if suffix == "csv":
        pd.read_parquet(folder / "prices.parquet").to_csv(folder / "prices.csv", index=False)
        (folder / "prices.parquet").unlink()

    def run():
        return ft.backtest(folder, start="2024-01-01", settings=SMALL)

    here = run()
    there = forked(run, 120)
    assert there.summary == here.summary
    assert there.run.files == here.run.files


def test_a_child_builds_what_another_thread_was_building():
    memo = Memo()
    memo.keep("ready", lambda: 1)
    with another_thread_inside(lambda wait: memo.keep("slow", wait)):
        assert forked(lambda: [memo.keep(key, lambda: 2) for key in ("ready", "slow")]) == [1, 2]


def test_a_child_does_not_wait_for_a_cached_property_of_another_thread():
    class Slow(Study):
        def __init__(self, wait):
            self.wait = wait

        @property
        def document(self):
            self.wait()
            return {}

        market, settings = None, ft.Settings()

        def _contents(self):
            return {}, {}

    with another_thread_inside(lambda wait: Slow(wait).run):
        assert forked(lambda: Slow(int).run.files) == {}


def test_a_fork_waits_for_the_compiler():
    def compile_briefly(wait):
        with global_compiler_lock:
            threading.Thread(target=wait).start()
            threading.Event().wait(0.5)

    with another_thread_inside(compile_briefly):
        assert forked(lambda: only_version(len)) is len


def test_a_child_shows_no_progress():
    def work():
        with task("Working"):
            return True

    with watched_by(lambda label, total: 1 / 0):
        assert forked(work)
