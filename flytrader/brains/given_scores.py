"""A brain that reads its scores from a table of predictions."""

import numpy as np

from flytrader.brains.protocol import GRADED, TRUE_FALSE, Brain, Week
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats
from flytrader.data.loading.targets import Targets


class GivenScores(Brain):
    """Ranks by the latest date's scores. A stock without one on that date is not held."""

    history = 0

    def __init__(self, scores: Targets) -> None:
        self._scores = scores
        self.scale = TRUE_FALSE if scores.are_true_or_false else GRADED

    def prepare(self, timeline: Timeline) -> None:
        self._timeline = timeline
        days = timeline.panel.dates[timeline.rows]
        self._latest = np.searchsorted(self._scores.dates, days, side="right") - 1

    def __call__(self, week: Week) -> Floats:
        given, latest = self._scores, self._latest[week.number]
        scores = np.full(self._timeline.panel.close.shape[1], np.nan)
        if latest >= 0:
            entries = slice(given.starts[latest], given.starts[latest + 1])
            scores[given.columns[entries]] = given.values[entries]
        return scores[self._timeline.eligible(week.number)]
