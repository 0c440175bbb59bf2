"""Results that are computed on demand and kept with the object that they describe."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Memo:
    """Builds each value once, even when threads ask together. Keeps the `most` last used."""

    def __init__(self, most: int = 64) -> None:
        self._most = most
        self._guard = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def __reduce__(self) -> tuple[type["Memo"], tuple[int]]:
        return Memo, (self._most,)  # a copy sent to another process starts empty

    def keep(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._guard:
            if key not in self._entries:
                self._entries[key] = (threading.Lock(), [])
                if len(self._entries) > self._most:
                    self._entries.popitem(last=False)
            self._entries.move_to_end(key)
            lock, box = self._entries[key]
        with lock:
            if not box:
                box.append(build())
        return cast(T, box[0])

    def clear(self) -> None:
        """Forget everything. Kept values refer back to their owner, so this frees them at once."""
        with self._guard:
            self._entries.clear()
