"""Runs cells on this machine's cores.

The calling thread starts at once. Once enough work is left to repay their start-up, worker
processes join it: a brain's weekly Python holds the GIL, so threads alone would not scale.
"""

import os
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from functools import cache, partial
from itertools import chain
from pathlib import Path

from flytrader.core.limits import KEPT_BYTES
from flytrader.core.pool import ahead, thread_count
from flytrader.studies.sweep.backlog import START_UP_SECONDS, Backlog, Lane
from flytrader.studies.sweep.cells import CellResult, Work
from flytrader.studies.sweep.executors import Finish, on_disk, run_cell, run_task
from flytrader.studies.sweep.parcel import packed
from flytrader.studies.sweep.worker import settle, sheltered_start

_TABLES_PER_RUN = 15  # of days by stocks: a market's own, and those worked out from them
# Luck tests fill the cores by themselves; with few cells, a late worker only holds up the end.
_TESTED_CELLS_PER_PROCESS = 4
_GLANCE = 0.05  # seconds between a waiting thread's looks at the backlog

_Submit = Callable[..., Future[list[CellResult]]]


def run_locally(work: Work, numbers: list[int], finish: Finish) -> None:
    families = work.families(numbers)
    if all(_compiled_throughout(work, number) for number in numbers):
        # Each thread finishes its own cell, since one more would compete with them for the GIL.
        list(ahead(lambda number: finish(work.run(number)), chain(*families)))
        return
    backlog = Backlog(families)
    tested = all(work.settings[number].luck.draws for number in numbers)
    useful = len(numbers) // (_TESTED_CELLS_PER_PROCESS if tested else 1)
    processes = max(min(thread_count(), useful, _fitting_in_memory(work)), 1)
    threads_each = thread_count() // processes
    crew, lane = _Crew(work, backlog, finish, threads_each), backlog.lane()
    try:
        crew.start(processes - 1)
        while backlog:
            if (number := backlog.take(lane)) is None:
                time.sleep(_GLANCE)
                continue
            finish(run_cell(work, number, crew.fills_the_cores))
        crew.wait()
    finally:
        crew.dismiss()


def _compiled_throughout(work: Work, number: int) -> bool:
    """Given weights without luck tests take milliseconds, mostly without the GIL."""
    strategy = work.subjects[work.cells[number].subject].strategy
    return strategy.weights is not None and not work.settings[number].luck.draws


def _fitting_in_memory(work: Work) -> int:
    """How many processes fit in half of the machine's memory."""
    if not hasattr(os, "sysconf"):
        return thread_count()
    largest = max(subject.market.close.nbytes for subject in work.subjects)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return memory // 2 // (KEPT_BYTES + _TABLES_PER_RUN * largest)


class _Crew:
    """Worker processes, each served by a thread.

    Each is a loky pool of its own: a pool cannot send a family to one worker, and the death of
    any worker fails all of its tasks.
    """

    def __init__(self, work: Work, backlog: Backlog, finish: Finish, threads: int) -> None:
        self._backlog, self._finish, self._threads = backlog, finish, threads
        self._owned = owned = ExitStack()
        self._parcel = cache(lambda: on_disk(packed(work), owned))
        self._busy: list[threading.Thread] = []
        self._closed, self._dismissed = threading.Event(), False
        self._lock = threading.Lock()

    def start(self, workers: int) -> None:
        for place in range(1, workers + 1):
            threading.Thread(target=self._manage, args=(place,), daemon=True).start()

    @property
    def fills_the_cores(self) -> bool:
        """Until a worker is ready, and for the last cell, there are cores to spare."""
        at_work = any(thread.is_alive() for thread in self._busy)
        return self._threads == 1 and at_work and bool(self._backlog)

    def wait(self) -> None:
        """Let the workers finish the cells that they are running."""
        with self._lock:
            self._closed.set()
        for thread in self._busy:
            thread.join()

    def dismiss(self) -> None:
        with self._lock:
            self._closed.set()
            self._dismissed = True
            self._owned.close()
        self.wait()

    def _manage(self, place: int) -> None:
        while self._backlog.seconds_left <= place * START_UP_SECONDS:
            if self._closed.wait(_GLANCE):
                return
        try:
            run = self._employ()
        except Exception:
            return  # the calling thread does the share of a worker that cannot be had
        with self._lock:
            self._busy.append(threading.current_thread())
        lane = self._backlog.lane()
        try:
            self._feed(run, lane)
        finally:
            self._backlog.give_back(lane)

    def _employ(self) -> _Submit:
        from loky import ProcessPoolExecutor

        env = {
            "FLYTRADER_THREADS": str(max(self._threads, 2)),
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # it would take a family's codes for a leak
        }
        with self._lock:
            if self._closed.is_set():
                raise CancelledError
            parcel = self._parcel()
            home = os.getpid(), str(Path(parcel.path).parent)
            with sheltered_start():
                pool = ProcessPoolExecutor(1, initializer=settle, initargs=home, env=env)
                self._owned.callback(pool.shutdown, kill_workers=True)
                run = partial(pool.submit, run_task, parcel.path, parcel)
                loading = run([])
        loading.result()  # no cell waits for a worker that is still loading
        return run

    def _feed(self, run: _Submit, lane: Lane) -> None:
        while not self._closed.is_set():
            if (number := self._backlog.take(lane)) is None:
                self._closed.wait(_GLANCE)
                continue
            try:
                (outcome,) = run([number], self.fills_the_cores).result()
            except BaseException as error:
                if not self._dismissed:
                    self._finish(CellResult.failed(number, _cause(error)))
                return
            self._finish(outcome)


def _cause(error: BaseException) -> BaseException | str:
    """loky gives a dead worker's status only within a long message, and not on Windows."""
    status = re.search(r"exit codes of the workers are \{\w+\((-?\d+)", str(error))
    return f"Its worker process died with status {status[1]}." if status else error
