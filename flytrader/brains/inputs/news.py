"""The four news measures: volume against its norm, tone, and the bullish and bearish shares."""

from collections.abc import Callable

import numpy as np

from flytrader.core.arrays import Dates, Floats, Ints
from flytrader.data.market import News
from flytrader.data.rolling import Derived, window_mean, window_sum

_DAYS = 5


@np.errstate(all="ignore")
def news_measures(feed: News, dates: Dates, mind_gaps: bool) -> Floats:
    """The measures as of the calendar day before each date, as (4, dates, subjects + 1).

    The extra subject is one that the feed never mentions. Before the feed begins all is missing.
    With `mind_gaps`, days after its end and days on which it is silent about every subject are
    missing too, so five in a row leave no measure. Without, silence counts as zero, and past the
    end the values of its last day but one stand.
    """
    length, subjects = feed.total.shape
    if not length or not len(dates):
        return np.full((4, len(dates), subjects + 1), np.nan)
    days = (dates - feed.dates[0]).astype(np.int64)
    rows = (days if mind_gaps else np.minimum(days, length - 1)) - 1
    shape = (max(length, int(rows.max()) + 1), subjects + 1)

    def live(start: int, stop: int) -> Floats:
        """A column of 1 for days that count, and NaN for the others."""
        heard = np.full((stop - start, 1), np.nan if mind_gaps else 1.0)
        if mind_gaps:
            active = (feed.monitored[start:stop] > 0) | (feed.total[start:stop] > 0)
            heard[np.flatnonzero(active.any(axis=1))] = 1.0
        return heard

    def table(known: Callable[[slice], Floats], absent: float = 0.0) -> Derived:
        def part(start: int, stop: int) -> Floats:
            values = np.full((stop - start, subjects + 1), absent)
            given = known(slice(start, stop))
            values[: len(given), :subjects] = given
            return values * live(start, stop) if mind_gaps else values

        return Derived(shape, part)

    def per_million(span: slice) -> Floats:
        rate = feed.total[span] / feed.monitored[span] * 1e6
        return np.where(np.isfinite(rate), rate, 0.0)

    def volume(days: Ints) -> Floats:
        sums = window_sum(table(per_million), _DAYS, 1, days)
        if mind_gaps:  # a window that lacks days stands for a whole one
            sums *= _DAYS / window_sum(Derived((shape[0], 1), live), _DAYS, 1, days)
        return sums

    usual = window_mean(Derived(shape, lambda *span: volume(np.arange(*span))), 60, 20, rows)
    total, bullish, bearish = (
        window_sum(table(counts.__getitem__), _DAYS, 1, rows)
        for counts in (feed.total, feed.bullish, feed.bearish)
    )
    tone = window_mean(table(feed.tone.__getitem__, np.nan), _DAYS, 1, rows)
    surge = np.log((volume(rows) + 1) / (usual + 1))
    return np.stack((surge, tone, bullish / (1 + total), bearish / (1 + total)))
