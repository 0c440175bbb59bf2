"""The one thread pool. Work is cut into fixed chunks, so no result depends on the thread count."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

import numpy as np

from flytrader.core.errors import SettingsError
from flytrader.core.forks import in_forked_children

T = TypeVar("T")
R = TypeVar("R")

_this_thread = threading.local()
_PATIENCE = 0.1  # seconds that a caller waits for the pool to begin its next item

# Once glibc has freed one large block, it keeps smaller ones for reuse instead of handing them
# back to the system (mallopt(3), M_MMAP_THRESHOLD). Page faults otherwise double a short run.
np.empty(31 << 20, np.uint8)


def thread_count() -> int:
    """`FLYTRADER_THREADS`, or else the cores that this process may use."""
    if chosen := os.environ.get("FLYTRADER_THREADS"):
        if not chosen.isdecimal() or int(chosen) < 1:
            raise SettingsError(f"FLYTRADER_THREADS is {chosen!r}; give a whole number from 1.")
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def work_alone() -> None:
    """Make the calling thread do its own chunks: for workers that already fill the cores."""
    _this_thread.alone = True


@contextmanager
def working_alone() -> Iterator[None]:
    """`work_alone`, for the length of a block."""
    before, _this_thread.alone = getattr(_this_thread, "alone", False), True
    try:
        yield
    finally:
        _this_thread.alone = before


def usable_threads() -> int:
    return 1 if getattr(_this_thread, "alone", False) else thread_count()


@cache
def _executor(threads: int, alone: bool = True) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "flytrader", initializer=work_alone if alone else None)


in_forked_children(_executor.cache_clear)  # its threads stayed in the parent


def ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `work(item)` in order while the pool works far enough ahead to stay busy.

    Inside the pool the work runs in place. So it does while another caller's work fills the pool,
    since that may be waiting for a lock which this caller holds.
    """
    if (threads := usable_threads()) == 1:
        yield from map(work, items)
        return
    waiting: deque[tuple[T, Future[R]]] = deque()
    stalled = False

    def oldest() -> R:
        nonlocal stalled
        item, future = waiting.popleft()
        with suppress(TimeoutError):
            future.exception(0 if stalled else _PATIENCE)
        if not (stalled := future.cancel()):
            return future.result()
        with working_alone():
            return work(item)

    try:
        for item in items:
            waiting.append((item, _executor(threads).submit(work, item)))
            if len(waiting) > 4 * threads:
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        for _, future in waiting:
            future.cancel()


def alongside(background: Callable[[], object], foreground: Callable[[], object]) -> None:
    """Do two independent jobs at once. Both may use the pool; the foreground one starts sooner."""
    if (threads := usable_threads()) == 1:
        foreground()
        background()
        return
    future = _executor(threads, False).submit(background)
    foreground()
    if future.cancel():  # no thread was free
        background()
    else:
        future.result()


def chunks(count: int, size: int) -> list[tuple[int, int]]:
    """(start, stop) pairs that cover range(count)."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


def in_chunks(work: Callable[[int, int], R], count: int, size: int) -> list[R]:
    """Run `work(start, stop)` over range(count) on the pool; the results are in order.

    Read any memoised value that the chunks need before the call, not inside them.
    """
    if count <= size:
        return [work(0, count)] if count else []
    return list(ahead(lambda span: work(*span), chunks(count, size)))
