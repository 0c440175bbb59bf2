"""Which of several runs were apart by more than luck, over the days that they share."""

from itertools import combinations

import numpy as np

from flytrader.core.arrays import Dates, Floats
from flytrader.reports.measures.metrics import ROUND_OFF
from flytrader.reports.measures.statistics import holm, newey_west


def weekly_growth(dates: Dates, equity: Floats) -> Floats:
    """Calendar weeks by runs: log returns, which add up to what each run compounded to."""
    weeks = (dates.astype(np.int64) + 3) // 7
    ends = np.union1d(np.flatnonzero(np.diff(weeks)), [0, len(dates) - 1])
    growth: Floats = np.diff(np.log(equity[ends]), axis=0)
    return growth


def pair_p_values(growth: Floats) -> Floats:
    """Runs by runs: p for "the two grow alike", from their differences week by week.

    What both owe to the same market cancels in the difference. Each test is Newey and West's, and
    is two-sided, since the results chose the leader. Holm's correction covers all pairs of runs
    that are not the same run twice; such a pair has p = 1.
    """
    table, found = np.ones((growth.shape[1],) * 2), {}
    for one, other in combinations(range(len(table)), 2):
        gaps = growth[:, one] - growth[:, other]
        if np.abs(gaps).max() > ROUND_OFF:
            p = newey_west(gaps, small_sample=True)[1]
            found[one, other] = 2 * min(p, 1 - p)
    for (one, other), p in zip(found, holm([*found.values()]), strict=True):
        table[one, other] = table[other, one] = p
    return table
