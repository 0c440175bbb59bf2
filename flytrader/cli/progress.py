"""Shows the progress of slow work on standard error. Quick work shows nothing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from flytrader.core.progress import Advance, watched_by
from flytrader.core.text import printable

_PATIENCE = 0.4  # seconds of work before anything is shown
_LOG_INTERVAL = 10.0  # seconds between lines about one task, where there is no terminal


@dataclass(eq=False)
class _Task:
    label: str
    total: int | None
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    def advance(self, steps: int) -> None:
        self.done += steps


class _Display:
    """A thread that draws the oldest slow task, and the newest one if that is another."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._drawing = threading.Lock()
        self._bars: Any = None
        self._logged: dict[str, float] = {}
        self.stopped = threading.Event()

    @contextmanager
    def watch(self, label: str, total: int | None) -> Iterator[Advance]:
        self._tasks.append(task := _Task(printable(label), total))
        try:
            yield task.advance
        finally:
            with self._drawing:
                self._tasks.remove(task)
                if self._bars is not None and not self._tasks:
                    self._bars.stop()  # before the command prints its result
                    self._bars = None

    def run(self) -> None:
        while not self.stopped.wait(0.15):
            with self._drawing:
                slow = [task for task in self._tasks if time.monotonic() - task.began > _PATIENCE]
                if shown := list(dict.fromkeys(slow[:1] + slow[-1:])):
                    (self._draw if sys.stderr.isatty() else self._log)(shown)

    def _log(self, tasks: list[_Task]) -> None:
        for task in tasks:
            if time.monotonic() > self._logged.get(task.label, -_LOG_INTERVAL) + _LOG_INTERVAL:
                self._logged[task.label] = time.monotonic()
                count = f" {task.done:,}/{task.total:,}" if task.total else ""
                print(f"{task.label}...{count}", file=sys.stderr, flush=True)

    def _draw(self, tasks: list[_Task]) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        if self._bars is None:
            columns = (TextColumn("{task.description}", markup=False), BarColumn())
            self._bars = Progress(
                *columns,
                TaskProgressColumn(),
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bars.start()
        for bar in self._bars.task_ids:
            self._bars.remove_task(bar)
        for task in tasks:
            self._bars.add_task(task.label, total=task.total, completed=task.done)


@contextmanager
def showing_progress() -> Iterator[None]:
    display = _Display()
    threading.Thread(target=display.run, daemon=True).start()
    try:
        with watched_by(display.watch):
            yield
    finally:
        display.stopped.set()
