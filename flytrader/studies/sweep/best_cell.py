"""Is the best cell more than the luckiest, and would it stay ahead?"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.text import plain
from flytrader.reports.measures.overfitting import (
    FEWEST_PERIODS,
    overfitting_probability,
    resampling_counts,
    superior_p,
)
from flytrader.reports.measures.statistics import FEWEST_BLOCKS
from flytrader.studies.sweep.cells import CellResult
from flytrader.studies.sweep.grid import why_not_chosen
from flytrader.studies.sweep.plan import SweepPlan

DRAWS = 1000


def best_cell_tests(plan: SweepPlan, outcomes: Sequence[CellResult]) -> dict[str, float | None]:
    """Each test on the lead over the average picker, and on the excess over the benchmark.

    The p-values take every cell. Overfitting is a matter of choice, so it takes only those on the
    central cell's terms: the cheapest costs would always win.
    """
    finished = [outcome for outcome in outcomes if not outcome.error]
    own_weeks = [(outcome.blocks.astype(np.int64) + 3) // 7 for outcome in finished]
    weeks = np.unique(np.concatenate(own_weeks))
    places = [weeks.searchsorted(own) for own in own_weeks]
    lead = _by_week([outcome.lead for outcome in finished], places, len(weeks))
    excess = _by_week([outcome.excess for outcome in finished], places, len(weeks))

    terms = [at for at, key in enumerate(plan.labels) if why_not_chosen(key)]
    points = np.array(plan.points, np.int64)[:, terms]
    alike = (points == points[plan.centre]).all(axis=1)
    rivals = np.flatnonzero(alike[[outcome.number for outcome in finished]])
    shared = slice(
        max((places[cell][0] for cell in rivals), default=0),
        max((places[cell][-1] + 1 for cell in rivals), default=0),
    )

    def pbo(gains: Floats) -> float:
        gains = gains[shared, rivals]
        return overfitting_probability(gains) if len(gains) >= FEWEST_PERIODS else np.nan

    counts = cache(lambda: resampling_counts(len(weeks), DRAWS, plan.work.settings[0].seed))

    def p(gains: Floats) -> float:
        tested = np.count_nonzero(gains, axis=0) >= FEWEST_BLOCKS
        enough = len(weeks) >= FEWEST_PERIODS and tested.any()
        return superior_p(gains[:, tested], counts()) if enough else np.nan

    p_matched = np.nan  # a test of only some of the pickers would count too few tries
    if all(len(outcome.matched) == len(outcome.lead) for outcome in finished):
        p_matched = p(_by_week([outcome.matched for outcome in finished], places, len(weeks)))

    pbo_excess = pbo(excess)
    found: dict[str, float | None] = plain(
        {
            "pbo": pbo(lead) if lead.any() else pbo_excess,
            "pbo_excess": pbo_excess,
            "p_best": p(lead),
            "p_best_matched": p_matched,
            "p_best_excess": p(excess),
        }
    )
    return found


def _by_week(gains: list[Floats], places: list[Ints], weeks: int) -> Floats:
    """Weeks by cells, since schedules differ. A cell gains nothing outside its own run."""
    table = np.zeros((len(gains), weeks))
    for row, own, at in zip(table, gains, places, strict=True):
        if len(own):
            row[:] = np.bincount(at, own, weeks)
    return table.T
