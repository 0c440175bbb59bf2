"""Lets a ledger fall behind its decisions, since many weeks at once cost half as much each."""

import threading
import weakref
from typing import Any, Protocol

from flytrader.core.forks import LockOwner
from flytrader.engine.ledger.ledger import Ledger


class Reader(Protocol):
    def copy_from(self, ledger: Ledger) -> None: ...


class Bookkeeper(LockOwner):
    """Raise `due` for each decision that is placed, and `catch_up` before reading the ledger."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.due = self._done = 0  # decisions
        self.is_watched = False  # somebody has asked about the account, and is likely to again
        self._waiting: list[tuple[int, weakref.ref[Reader]]] = []
        super().__init__()

    def make_locks(self) -> None:
        self._lock = threading.Lock()  # a brain may ask from threads of its own

    def __reduce__(self) -> tuple[Any, ...]:
        return Bookkeeper, (self.ledger,)

    def show(self, reader: Reader) -> None:
        """Have it copy the account as it is after the decisions now due, unless it dies first."""
        if self._done == self.due:
            reader.copy_from(self.ledger)
        else:
            self._waiting.append((self.due, weakref.ref(reader)))

    def catch_up(self) -> None:
        with self._lock:
            while self._waiting:
                waiting, self._waiting = self._waiting, []
                for due, alive in waiting:
                    if (reader := alive()) is not None:
                        self._follow(due)
                        reader.copy_from(self.ledger)
            self._follow(self.due)

    def _follow(self, stop: int) -> None:
        if stop > self._done:
            self.ledger.follow(stop)
            self._done = stop
