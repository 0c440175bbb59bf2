"""Long gaps in a stock's closes, across which one close does not follow another."""

import numpy as np

from flytrader.core.arrays import Dates, Ints

LONGEST_GAP = 10  # missing closes in a row that a holiday or a short halt can explain


def day_numbers(dates: Dates) -> Ints:
    """Each row's place among trading days, counting those of a long hole in the dates themselves.

    In a file of one asset, a gap leaves no empty rows.
    """
    steps = np.busday_count(dates[:-1], dates[1:])
    return np.append(0, np.where(steps > LONGEST_GAP + 1, steps, 1).cumsum())


def stretches(rows: Ints, days: Ints, max_gap: int) -> list[Ints]:
    """The rows that have a close, split wherever over `max_gap` of the `day_numbers` lack one."""
    return np.split(rows, 1 + np.flatnonzero(np.diff(days[rows]) > max_gap + 1))
