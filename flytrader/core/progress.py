"""Progress of slow work. It is silent until an interface, such as the terminal, watches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from operator import length_hint
from typing import TypeVar

from flytrader.core.forks import in_forked_children

T = TypeVar("T")
Advance = Callable[[int], None]
Watcher = Callable[[str, int | None], AbstractContextManager[Advance]]

_watchers: list[Watcher] = []


def _silent(label: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


in_forked_children(lambda: _watchers.append(_silent))  # the display's thread stayed in the parent


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce work of `total` steps. Call the value with the number of steps just done."""
    return (_watchers[-1] if _watchers else _silent)(label, total)


def tracked(label: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
    """The items, as a `task` of one step each. Give `total` if they have no length."""
    with task(label, length_hint(items) if total is None else total) as advance:
        for item in items:
            yield item
            advance(1)
