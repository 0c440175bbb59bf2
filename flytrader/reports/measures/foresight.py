"""Foresight: how well a run's weights line up with the returns that came next.

Nobody predicts returns well, so a high figure means that the weights knew the future.
"""

import math

import numpy as np

from flytrader.core.arrays import Floats, Ints, aligned_zeros
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.core.pool import in_chunks
from flytrader.engine.ledger.arrays import Plan
from flytrader.engine.record import Record
from flytrader.reports.measures.foresight_limits import HONEST_LIMITS, Foresight
from flytrader.reports.measures.return_kernels import foresight_scores
from flytrader.reports.measures.statistics import whole_windows

_LOOKS_PER_HORIZON = 3  # windows that overlap more than this add time, and little else
_VECTOR = 64  # padded to whole vectors, the counting loop has no slow tail


def foresight_of(record: Record) -> list[Foresight]:
    """One figure for each horizon. Given weights are all known before the ledger has run."""
    plan = record.ledger.plan if record.timeline is None else record.plan
    close = record.panel.close[: plan.untils[-1] + 1]
    return record.plan_memo.keep(
        ("foresight", len(plan.rows), len(close)),
        lambda: _measure(plan, close, record.panel.bar_days),
    )


def _measure(plan: Plan, close: Floats, bar_days: int) -> list[Foresight]:
    decision = np.repeat(np.arange(len(plan.rows)), np.diff(plan.starts))
    level = (np.diff(plan.weights) == 0) | (np.diff(decision) > 0)
    by_weight = np.arange(len(decision)) if level.all() else np.lexsort((plan.weights, decision))
    horizons = np.rint(np.array(list(HONEST_LIMITS)) / bar_days).astype(np.int64)  # in bars
    looks = (horizons // _LOOKS_PER_HORIZON).clip(1)
    stretches = (plan.rows - plan.rows[0])[:, np.newaxis] // looks
    first_of_stretch = np.diff(stretches, axis=0, prepend=-1) > 0
    days_ahead, scores = first_of_stretch * horizons, np.empty((*stretches.shape, 2))

    def some(first: int, stop: int) -> None:
        scratch = aligned_zeros((-(-close.shape[1] // _VECTOR) * _VECTOR,), np.float32)
        scratch[close.shape[1] :] = np.nan
        foresight_scores(close, plan, by_weight, days_ahead, first, scratch, scores[first:stop])

    in_chunks(some, len(plan.rows), max(400_000 // close.shape[1], 1))
    found = []
    for column, days in enumerate(HONEST_LIMITS):
        known = np.flatnonzero(~np.isnan(scores[:, column, 0]))
        own, by_chance = scores[known, column].T
        stretch = stretches[:, column]
        covered = stretch.searchsorted(stretch[known], "right") - known
        found.append(judged(days, own, by_chance, plan.rows[known] * bar_days, int(covered.sum())))
    return found


def judged(days: int, scores: Floats, by_chance: Floats, rows: Ints, decisions: int) -> Foresight:
    """`by_chance` is the variance of each score among random books.

    Windows that overlap count as the whole ones that they cover. They are too much alike to show
    their own spread, so it is then at least that of random books. The limit leaves room for an
    honest Sharpe ratio of 1, which among a few assets wins most years.
    """
    if len(scores) < 2:
        mean = float(scores[0]) if len(scores) else np.nan
        return Foresight(days, mean, np.nan, decisions, HONEST_LIMITS[days])
    windows, chance = whole_windows(rows, days), by_chance.mean()
    variance = max(scores.var(ddof=1), chance if windows < len(scores) else 0)
    limit = max(HONEST_LIMITS[days], round(math.sqrt(chance * days / TRADING_DAYS_PER_YEAR), 2))
    return Foresight(days, float(scores.mean()), math.sqrt(variance / windows), decisions, limit)
