"""Foresight: how well a run's weights line up with the returns that came next.

Nobody predicts next week well, so a high figure means that the weights knew the future.
"""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, aligned_zeros
from flytrader.core.pool import in_chunks
from flytrader.engine.record import Record
from flytrader.engine.records import Plan
from flytrader.reports.return_kernels import foresight_scores

HORIZONS = (1, 5)
FEWEST_DECISIONS = 26
HONEST_LIMIT = 0.15
STANDARD_ERRORS = 3
_VECTOR = 64  # padded to whole vectors, the counting loop has no slow tail


class Foresight(NamedTuple):
    """The mean over decisions of Σ weight · centred rank of the following return.

    It is a share of the most that those weights could score: 1 is perfect, and 0 is chance.
    """

    days: int
    mean: float
    standard_error: float
    decisions: int

    @property
    def suspect(self) -> bool:
        beyond = self.mean - STANDARD_ERRORS * self.standard_error > HONEST_LIMIT
        return self.decisions >= FEWEST_DECISIONS and beyond


def foresight_of(record: Record) -> list[Foresight]:
    """One figure for each horizon. Given weights are all known before the ledger has run."""
    plan = record.ledger.plan if record.books is None else record.plan
    close = record.panel.close[: plan.untils[-1] + 1]
    return record.plan_memo.keep(
        ("foresight", len(plan.rows), len(close)), lambda: _measure(plan, close)
    )


def _measure(plan: Plan, close: Floats) -> list[Foresight]:
    decision = np.repeat(np.arange(len(plan.rows)), np.diff(plan.starts))
    level = (np.diff(plan.weights) == 0) | (np.diff(decision) > 0)
    by_weight = np.arange(len(decision)) if level.all() else np.lexsort((plan.weights, decision))
    scores = np.empty((len(plan.rows), len(HORIZONS)))
    horizons = np.array(HORIZONS)

    def some(first: int, stop: int) -> None:
        scratch = aligned_zeros((-(-close.shape[1] // _VECTOR) * _VECTOR,), np.float32)
        scratch[close.shape[1] :] = np.nan
        foresight_scores(close, plan, by_weight, horizons, first, scratch, scores[first:stop])

    in_chunks(some, len(plan.rows), max(400_000 // close.shape[1], 1))
    found = []
    for days, column in zip(HORIZONS, scores.T, strict=True):
        known = column[~np.isnan(column)]
        mean = known.mean() if len(known) else np.nan
        error = known.std(ddof=1) / np.sqrt(len(known)) if len(known) > 1 else np.nan
        found.append(Foresight(days, float(mean), float(error), len(known)))
    return found
