"""The cells that wait, shared out so that each worker stays within a family while it can."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field

START_UP_SECONDS = 0.8  # for a new process to load the package, the work and its kernels
_LONGEST_SET_UP = 1.5  # a first cell that took longer was also compiling, or at school


@dataclass(eq=False)
class Lane:
    """One worker's cells. `set_up` is the seconds of its first in the family, `pace` of a later."""

    cells: deque[int] = field(default_factory=deque)
    family: int | None = None
    set_up: float = _LONGEST_SET_UP
    taken: int = 0
    since: float = 0.0
    pace: float = 0.0

    @property
    def seconds_left(self) -> float:
        running = time.monotonic() - self.since if self.taken > 1 else 0.0
        return len(self.cells) * max(self.pace, running)


class Backlog:
    def __init__(self, families: list[list[int]]) -> None:
        self._waiting = deque(enumerate(families))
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
            if lane.cells and lane.family is not None:
                self._waiting.append((lane.family, list(lane.cells)))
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
        """The lane's next cell; else a new family; else half of another lane."""
        with self._lock:
            now = time.monotonic()
            if lane.taken == 1:
                lane.set_up = min(now - lane.since, _LONGEST_SET_UP)
            elif lane.taken:
                lane.pace = now - lane.since
            if not lane.cells:
                self._refill(lane)
            if not lane.cells:
                lane.taken = 0
                return None
            lane.taken, lane.since = lane.taken + 1, now
            return lane.cells.popleft()

    def _refill(self, lane: Lane) -> None:
        """A lane of another family is split only if that repays making its inputs and codes."""
        if self._waiting:
            self._claimed += 1
            family, cells = self._waiting.popleft()
        else:
            other = max(
                self._lanes, key=lambda each: (each.family == lane.family) * len(each.cells)
            )
            if other.family != lane.family or not other.cells:
                other = max(self._lanes, key=lambda each: each.seconds_left - each.set_up)
                if other.seconds_left <= other.set_up:
                    return
            assert other.family is not None
            family = other.family
            cells = [other.cells.pop() for _ in range((len(other.cells) + 1) // 2)][::-1]
        if family != lane.family:
            lane.family, lane.taken, lane.pace, lane.set_up = family, 0, 0.0, _LONGEST_SET_UP
        lane.cells.extend(cells)
