"""Asks a service one thing at a time, at a polite pace, and again after a failure."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

from flytrader.core.errors import DataError
from flytrader.core.progress import tracked
from flytrader.data.fetch import clock

T = TypeVar("T")

SLOWEST_GAP = 10.0


class Outage(DataError):
    """The service gave no usable answer. That says nothing about what was asked for."""

    waits: tuple[int, ...] = (1, 4, 15)  # seconds before each further try


class RateLimit(Outage):
    """The service asks for fewer requests."""

    waits = (10, 30, 60, 120, 300)


class Pacer:
    """Keeps `gap` seconds between requests, and widens the gap whenever it is rate-limited.

    Requests run on one daemon thread, because Ctrl-C cannot interrupt a hung libcurl call.
    """

    def __init__(self, service: str, gap: float) -> None:
        self._service = service
        self._gap = self._least_gap = gap
        self._last: datetime | None = None
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()

    def __enter__(self) -> Self:
        Thread(target=self._serve, name=self._service, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._jobs.put(None)

    def once(self, request: Callable[[], T], patience: float | None = None) -> T:
        """One try. Raises TimeoutError after `patience` seconds."""
        if self._last is not None:
            waited = max((clock.now() - self._last).total_seconds(), 0.0)
            clock.sleep(max(self._gap - waited, 0.0))
        answer: Future[T] = Future()
        self._jobs.put((request, answer))
        try:
            return answer.result(patience)
        finally:
            self._last = clock.now()

    def ask(self, request: Callable[[], T]) -> T:
        """Try until `request` raises no `Outage`, or the waits of that outage are used up."""
        failures = 0
        while True:
            try:
                answer = self.once(request)
            except Outage as outage:
                if failures >= len(outage.waits):
                    raise
                if isinstance(outage, RateLimit):
                    self._gap = min(2 * self._gap, SLOWEST_GAP)
                self._back_off(outage.waits[failures])
                failures += 1
            else:
                self._gap = max(0.9 * self._gap, self._least_gap)
                return answer

    def _back_off(self, seconds: int) -> None:
        for _ in tracked(f"Waiting {seconds} s for {self._service}", range(seconds)):
            clock.sleep(1)

    def _serve(self) -> None:
        while job := self._jobs.get():
            request, answer = job
            try:
                answer.set_result(request())
            except BaseException as error:
                answer.set_exception(error)
