"""FlyHash as a stock brain."""

from typing import Any

import numpy as np

from flytrader.brains.companions.flyhash.charts import charts_at
from flytrader.brains.companions.flyhash.hashing import Hasher, hash_graph
from flytrader.brains.companions.flyhash.kernels import count_cells, read_out
from flytrader.brains.companions.states import WiredBrain, fingerprint, generator
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Array, Bools, Floats, State, frozen
from flytrader.core.limits import KEPT_BYTES
from flytrader.core.pool import ahead
from flytrader.core.progress import tracked

Coded = tuple[Array, Bools]  # each stock's active cells, and whether it has a chart


class FlyHash(WiredBrain):
    """Ranks stocks by how much their charts' codes resemble those that beat the market.

    A chart is accepted if its excess return was positive, and else rejected. The readout is the
    accepted charts' mean code, less `flyhash.rejected_weight` times that of the rejected. Until
    it has seen both, the readout is random. A stock with too few closes gets the week's median.
    """

    section = "flyhash"

    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        self._settings = own = settings.flyhash
        graph, _, note = hash_graph(settings)
        self.notes = (note,)
        self.history = max(self.history, own.days)
        self.hasher = Hasher(graph, own)
        self._key = ("chart codes", self.hasher.wiring.key, self.hasher.active, own.days)
        self._untrained = generator(settings.seed, "readout").normal(size=self.hasher.cells)
        self._sums = np.zeros((2, self.hasher.cells))  # of the accepted codes, then the rejected
        self._counts = np.zeros(2)
        self._ahead: list[Coded] = []

    def _carried(self) -> dict[str, Any]:
        return super()._carried() | {"_ahead": []}

    def prepare(self, timeline: Timeline) -> None:
        self._ahead = self._kept(timeline)

    @property
    def readout(self) -> Floats:
        if not self._counts.all():
            return self._untrained
        accepted, rejected = self._sums / self._counts[:, None]
        return np.asarray(accepted - self._settings.rejected_weight * rejected)

    def __call__(self, week: Week) -> Floats:
        cells, usable = self._coded(week)
        scores = np.empty(len(cells))
        read_out(cells, self.readout, scores)
        if not usable.all():
            scores[~usable] = np.median(scores[usable]) if usable.any() else 0
        return scores

    def learn(self, outcome: Outcome) -> None:
        cells, usable = self._coded(outcome.week)
        self._sums *= 1 - self._settings.forgetting
        self._counts *= 1 - self._settings.forgetting
        for label, members in enumerate((outcome.excess > 0, outcome.excess <= 0)):
            rows = np.flatnonzero(members & usable)
            count_cells(cells, rows, self._sums[label])
            self._counts[label] += len(rows)

    def release(self, timeline: Timeline) -> None:
        timeline.memo.forget((*self._key, self._settings.min_coverage))

    def _arrays(self) -> State:
        return {"wiring": fingerprint(self._key), "sums": self._sums, "counts": self._counts}

    def _kept(self, timeline: Timeline) -> list[Coded]:
        """Every week's codes, or none if they are too many to keep."""

        def encode_all() -> list[Coded]:
            coded = ahead(self._encode, (Week(timeline, n) for n in range(len(timeline))))
            return list(tracked("Hashing charts", coded, len(timeline)))

        if 2 * self.hasher.active * len(timeline.columns) > KEPT_BYTES:
            return []
        return timeline.memo.keep((*self._key, self._settings.min_coverage), encode_all)

    def _coded(self, week: Week) -> Coded:
        return self._ahead[week.number] if self._ahead else self._encode(week)

    def _encode(self, week: Week) -> Coded:
        closes = week.close[-self._settings.days :]
        ends = np.full(len(week), len(closes) - 1), np.arange(len(week))
        charts, usable = charts_at(frozen(closes), *ends, self._settings, self.hasher.neurons)
        return self.hasher(charts), usable
