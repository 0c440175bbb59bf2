"""Results that are computed on demand and kept with the object that they describe."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from flytrader.core.forks import LockOwner

T = TypeVar("T")


class Identity:
    """Stands in a key for a thing without a hash. It keeps the thing, and so its id, alive."""

    def __init__(self, thing: object) -> None:
        self.thing = thing

    def __hash__(self) -> int:
        return id(self.thing)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.thing is self.thing


class Memo(LockOwner):
    """Builds each value once, even when threads ask together. Keeps the `most` last used."""

    def __init__(self, most: int = 64) -> None:
        self._most = most
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()
        super().__init__()

    def make_locks(self) -> None:
        self._guard = threading.Lock()
        for key, (_, box) in list(self._entries.items()):
            self._entries[key] = threading.Lock(), box

    def __reduce__(self) -> tuple[type["Memo"], tuple[int]]:
        return Memo, (self._most,)  # a copy sent to another process starts empty

    def keep(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._guard:
            if key not in self._entries:
                self._entries[key] = (threading.Lock(), [])
                if len(self._entries) > self._most:
                    self._release(self._entries.popitem(last=False)[1][1])
            self._entries.move_to_end(key)
            lock, box = self._entries[key]
        with lock:
            if not box:
                box.append(build())
        return cast(T, box[0])

    def forget(self, key: Hashable) -> None:
        with self._guard:
            entry = self._entries.pop(key, None)
        if entry is not None:
            self._release(entry[1])

    def clear(self) -> None:
        """Forget everything, and so must each kept value that has a memo of its own."""
        with self._guard:
            entries = [*self._entries.values()]
            self._entries.clear()
        for _, box in entries:
            self._release(box)

    def __del__(self) -> None:
        # Kept values refer back to their owners, and the garbage collector would leave hundreds
        # of megabytes in such cycles for long.
        for _, box in self._entries.values():
            self._release(box)

    @staticmethod
    def _release(box: list[Any]) -> None:
        if box and (inner := getattr(box[0], "memo", None)) is not None:
            inner.clear()
