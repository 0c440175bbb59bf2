"""Runs cells on this machine's cores.

The calling thread starts at once. Once enough work is left to repay their start-up, worker
processes join it: a brain's weekly Python holds the GIL, so threads alone would not scale.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from flytrader.core.errors import FlytraderError
from flytrader.core.limits import KEPT_BYTES
from flytrader.core.memo import Memo
from flytrader.core.pool import ahead, thread_count
from flytrader.studies.sweep.backlog import START_UP_SECONDS, Backlog, Lane
from flytrader.studies.sweep.cells import CellResult, Work
from flytrader.studies.sweep.parcel import packed
from flytrader.studies.sweep.worker import run_cell

_TABLES_PER_RUN = 15  # of days by stocks: a market's own, and those worked out from them
# Luck tests fill the cores by themselves; with few cells, a late worker only holds up the end.
_TESTED_CELLS_PER_PROCESS = 4
_GLANCE = 0.05  # seconds between a waiting thread's looks at the backlog
_WORKER = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "  # Ctrl-C is ours to handle
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from flytrader.studies.sweep.worker import serve; serve()"
)

Finish = Callable[[CellResult], None]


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

    They are plain subprocesses: multiprocessing would run the user's script again in each.
    """

    def __init__(self, work: Work, backlog: Backlog, finish: Finish, threads: int) -> None:
        self._backlog, self._finish, self._threads = backlog, finish, threads
        self._parcel = partial(Memo().keep, "parcel", lambda: packed(work))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._busy: list[threading.Thread] = []
        self._closed = threading.Event()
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
        for process in self._processes:
            process.kill()
        self.wait()

    def _manage(self, place: int) -> None:
        while not self._closed.wait(_GLANCE):
            if self._backlog.seconds_left > place * START_UP_SECONDS:
                # If a worker cannot be had, the calling thread does its share.
                with suppress(FlytraderError, OSError, EOFError, pickle.UnpicklingError):
                    self._employ()
                return

    def _employ(self) -> None:
        parcel = self._parcel()
        with self._lock:
            if self._closed.is_set():
                return
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"FLYTRADER_THREADS": str(max(self._threads, 2))},
            )
            self._processes.append(process)
        with process:
            _send(process, sys.path)
            _ask(process, parcel)
            with self._lock:
                self._busy.append(threading.current_thread())
            lane = self._backlog.lane()
            try:
                self._feed(process, lane)
            finally:
                self._backlog.give_back(lane)
                process.kill()

    def _feed(self, process: "subprocess.Popen[bytes]", lane: Lane) -> None:
        while not self._closed.is_set():
            if (number := self._backlog.take(lane)) is None:
                self._closed.wait(_GLANCE)
                continue
            try:
                outcome = _ask(process, (number, self.fills_the_cores))
            except (OSError, EOFError, pickle.UnpicklingError):
                process.kill()
                why = f"Its worker process died with status {process.wait()}."
                self._finish(CellResult.failed(number, why))
                return
            self._finish(outcome)


def _send(process: "subprocess.Popen[bytes]", message: object) -> None:
    assert process.stdin is not None
    pickle.dump(message, process.stdin)
    process.stdin.flush()


def _ask(process: "subprocess.Popen[bytes]", message: object) -> Any:
    assert process.stdout is not None
    _send(process, message)
    return pickle.load(process.stdout)
