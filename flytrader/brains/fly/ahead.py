"""A timeline's codes. They do not depend on learning, so they are made ahead, on the pool."""

import threading
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from flytrader.brains.fly.codes import Codes, Encoder
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Ints
from flytrader.core.forks import LockOwner
from flytrader.core.limits import KEPT_BYTES
from flytrader.core.pool import ahead, thread_count

STREAMED_BYTES = 8 << 20  # for each thread
_CHUNK_ROWS = 4096

Located = tuple[Codes, int, int]  # codes, a week's first row in them, and its number of rows


def _cuts(starts: Ints, rows: int) -> list[int]:
    """Weeks that cut a run of weeks into pieces of about `rows` rows; the first and last too."""
    inner = np.flatnonzero(np.diff((starts[:-1] - starts[0]) // rows)) + 1
    return [0, *inner.tolist(), len(starts) - 1]


class StockCodes(LockOwner):
    """All the stock-weeks' codes if they fit in `KEPT_BYTES`, and else one stretch at a time.

    It lives in the timeline's memo, and so takes the timeline as an argument: a reference back
    would keep both alive until the garbage collector ran.
    """

    def __init__(self, encoder: Encoder, timeline: Timeline) -> None:
        self._encoder = encoder
        self._starts: list[int] = timeline.starts.tolist()
        self._stretches = [0, len(timeline)]
        if self._starts[-1] * encoder.row_bytes > KEPT_BYTES:
            rows = thread_count() * STREAMED_BYTES // encoder.row_bytes
            self._stretches = _cuts(timeline.starts, max(1, rows))
        self._held = (0, 0, encoder.empty(0))  # weeks first to stop - 1, and their codes
        super().__init__()

    def make_locks(self) -> None:
        self._lock = threading.Lock()

    def hold(self, timeline: Timeline, week: int) -> tuple[int, int, Codes]:
        """Encode the stretch that `week` lies in, unless it is held already."""
        with self._lock:
            if not self._held[0] <= week < self._held[1]:
                after = bisect_right(self._stretches, week)
                first, stop = self._stretches[after - 1 : after + 1]
                self._held = 0, 0, self._encoder.empty(0)  # so that its memory serves the next
                self._held = first, stop, self._encode(timeline, first, stop)
            return self._held

    def locate(self, timeline: Timeline, week: int, read_on: bool) -> Located:
        """One week's codes. If they are not held, `read_on` encodes its whole stretch."""
        first, stop, codes = self._held
        if not first <= week < stop:
            del codes
            if read_on:
                first, stop, codes = self.hold(timeline, week)
            else:
                first, codes = week, self._encoder(timeline.inputs(week, week + 1))
        starts = self._starts
        return codes, starts[week] - starts[first], starts[week + 1] - starts[week]

    def _encode(self, timeline: Timeline, first: int, stop: int) -> Codes:
        starts = timeline.starts[first : stop + 1] - timeline.starts[first]
        rows = int(starts[-1])
        codes = self._encoder.empty(rows)
        timeline.inputs(first, first)  # what the chunks share is made before they start

        def encode_chunk(weeks: tuple[int, int]) -> None:
            inputs = timeline.inputs(first + weeks[0], first + weeks[1])
            self._encoder.fill(inputs, codes, int(starts[weeks[0]]))

        for _ in ahead(encode_chunk, pairwise(_cuts(starts, _CHUNK_ROWS))):
            pass
        return codes


class MarketCodes:
    """The codes of a timeline's market inputs: one row a week."""

    def __init__(self, encoder: Encoder, timeline: Timeline) -> None:
        self._codes = encoder(timeline.market_inputs)

    def locate(self, timeline: Timeline, week: int, read_on: bool) -> Located:
        return self._codes, week, 1
