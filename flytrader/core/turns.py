"""Working ahead for a caller that has much to do itself, most of it in Python."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from flytrader.core.pool import usable_threads, work_alone, working_alone

T = TypeVar("T")
R = TypeVar("R")


def taking_turns(work: Callable[[T], R], items: Iterable[T], depth: int) -> Iterator[R]:
    """`pool.ahead`, with the caller as one of the threads: it works whenever it would wait.

    With one thread more than there are cores, each would often stop while it held the GIL.
    """
    if (threads := usable_threads()) == 1:
        yield from map(work, items)
        return
    helpers = ThreadPoolExecutor(threads - 1, "flytrader", initializer=work_alone)
    waiting: deque[tuple[T, Future[R]]] = deque()
    try:
        for item in items:
            waiting.append((item, helpers.submit(work, item)))
            if len(waiting) > depth:
                yield _oldest_result(work, waiting)
        while waiting:
            yield _oldest_result(work, waiting)
    finally:
        helpers.shutdown(wait=False, cancel_futures=True)


def _oldest_result(work: Callable[[T], R], waiting: deque[tuple[T, Future[R]]]) -> R:
    """Until it is there, do the items that no thread has started."""
    for place, (item, future) in enumerate(list(waiting)):
        if waiting[0][1].done():
            break
        if future.cancel():
            waiting[place] = item, _done_here(work, item)
    return waiting.popleft()[1].result()


def _done_here(work: Callable[[T], R], item: T) -> Future[R]:
    done: Future[R] = Future()
    try:
        with working_alone():
            done.set_result(work(item))
    except Exception as error:  # it is raised in its turn
        done.set_exception(error)
    return done
