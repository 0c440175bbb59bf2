"""The cells that wait, shared out so that each worker stays within a family while it can."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

START_UP_SECONDS = 1.5  # for a new process to load its kernels and work out its inputs


@dataclass(eq=False)
class Lane:
    """One worker's cells. `pace` is the seconds of its last one, the first of a family aside."""

    cells: deque[int] = field(default_factory=deque)
    taken: int = 0
    since: float = 0.0
    pace: float = 0.0

    @property
    def seconds_left(self) -> float:
        running = time.monotonic() - self.since if self.taken > 1 else 0.0
        return len(self.cells) * max(self.pace, running)


class Backlog:
    def __init__(self, families: list[list[int]]) -> None:
        self._waiting = deque(families)
        self._lanes: list[Lane] = []
        self._claimed = 0
        self._began = time.monotonic()
        self._lock = threading.Lock()

    def lane(self) -> Lane:
        with self._lock:
            self._lanes.append(lane := Lane())
        return lane

    def give_back(self, lane: Lane) -> None:
        with self._lock:
            if lane.cells:
                self._waiting.append(list(lane.cells))
            self._lanes.remove(lane)

    def __bool__(self) -> bool:
        with self._lock:
            return bool(self._waiting) or any(lane.cells for lane in self._lanes)

    @property
    def seconds_left(self) -> float:
        """An estimate of the work that nobody has begun."""
        with self._lock:
            each = (time.monotonic() - self._began) / max(self._claimed, 1)
            return len(self._waiting) * each + sum(lane.seconds_left for lane in self._lanes)

    def take(self, lane: Lane) -> int | None:
        """The lane's next cell; else a new family; else half of the fullest lane.

        A lane is split only if it has enough work to repay making its codes again.
        """
        with self._lock:
            now = time.monotonic()
            if lane.taken > 1:
                lane.pace = now - lane.since
            if not lane.cells:
                lane.taken, lane.pace = 0, 0.0
                lane.cells.extend(self._more())
            if not lane.cells:
                return None
            lane.taken, lane.since = lane.taken + 1, now
            return lane.cells.popleft()

    def _more(self) -> list[int]:
        if self._waiting:
            self._claimed += 1
            return self._waiting.popleft()
        fullest = max(self._lanes, key=lambda lane: lane.seconds_left)
        if fullest.seconds_left < START_UP_SECONDS:
            return []
        return [fullest.cells.pop() for _ in range((len(fullest.cells) + 1) // 2)][::-1]
