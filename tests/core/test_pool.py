import threading

import pytest

from flytrader.core.memo import Memo
from flytrader.core.pool import ahead, alongside, in_chunks, usable_threads


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", "2")


def test_a_value_is_built_although_the_whole_pool_waits_for_it():
    """As when one of the user's threads runs a sweep, and another a backtest on its market."""
    memo, all_there, found = Memo(), threading.Barrier(3, timeout=30), []
    built = threading.Event()

    def cell(_):
        all_there.wait()
        return built.wait(30) and memo.keep("table", list)

    def build():
        sweep.start()
        all_there.wait()
        return in_chunks(lambda start, stop: (start, usable_threads()), 500, 1)

    sweep = threading.Thread(target=lambda: found.extend(ahead(cell, range(2))))
    table = memo.keep("table", build)
    built.set()
    sweep.join()
    assert table == [(start, 1) for start in range(500)]
    assert found == [table, table]


def test_a_timeout_of_the_work_itself_is_raised():
    def late(_):
        raise TimeoutError("its own")

    with pytest.raises(TimeoutError, match="its own"):
        list(ahead(late, range(3)))


def test_two_jobs_run_at_once_and_both_may_use_the_pool():
    both, threads = threading.Barrier(2, timeout=30), []

    def job():
        both.wait()
        threads.append(usable_threads())

    alongside(job, job)
    assert threads == [2, 2]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_an_error_in_the_background_is_raised(threads, monkeypatch):
    monkeypatch.setenv("FLYTRADER_THREADS", threads)
    with pytest.raises(ZeroDivisionError):
        alongside(lambda: 1 // 0, list)
