"""Which days are decision days."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Dates, Ints
from flytrader.core.settings.general import NEVER, WEEKDAYS


class Periods(NamedTuple):
    """Decision rows, and the row on which each one's period ends."""

    rows: Ints
    untils: Ints

    def then(self, later: "Periods") -> "Periods":
        return Periods(*(np.concatenate(pair) for pair in zip(self, later, strict=True)))


def decision_rows(dates: Dates, every: int | str, anchor: int) -> Ints:
    """Every decision row in `dates`. A number of days counts both ways from row `anchor`.

    A weekday on which the market is closed moves to the next trading day. An exchange publishes
    its calendar ahead, so knowing a month's last trading day is no look-ahead; where the data
    stops, only weekends are taken to be closed.
    """
    if isinstance(every, int):
        return np.arange(anchor % every, len(dates), every)
    if every == NEVER:
        return np.array([anchor])
    if every == "month_end":
        following = np.append(dates[1:], np.busday_offset(dates[-1], 1, roll="backward"))
        return np.flatnonzero(following.astype("datetime64[M]") != dates.astype("datetime64[M]"))
    days = dates.astype(np.int64)
    weeks = (days + 3 - WEEKDAYS.index(every)) // 7  # day 0 was a Thursday
    before_first = (days[0] + 2 - WEEKDAYS.index(every)) // 7
    return np.flatnonzero(np.diff(weeks, prepend=before_first))


def in_bars(every: int | str, bar_days: int) -> int | str:
    """A number of trading days as a number of longer bars."""
    return max(round(every / bar_days), 1) if isinstance(every, int) else every


def periods_between(rows: Ints, first: int, last: int, whole_only: bool = False) -> Periods:
    """The periods that start on rows `first` to `last`; the final one ends on `last`.

    With `whole_only`, as in the published method, the last decision day only ends a period.
    """
    rows = rows[(rows >= first) & (rows <= last)]
    if whole_only or not len(rows):
        return Periods(rows[:-1], rows[1:])
    return Periods(rows, np.append(rows[1:], last))
