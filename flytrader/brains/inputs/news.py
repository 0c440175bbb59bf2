"""The four news measures: volume against its norm, tone, and the bullish and bearish shares."""

import numpy as np

from flytrader.core.arrays import Dates, Floats
from flytrader.data.panel.rolling import window_mean, window_sum
from flytrader.data.parts import News

_DAYS, _USUAL_DAYS = 5, 60


@np.errstate(all="ignore")
def news_measures(feed: News, dates: Dates, mind_gaps: bool) -> list[Floats]:
    """The measures as of the calendar day before each date, each as (dates, subjects).

    Before the feed begins all is missing. With `mind_gaps`, days after its end and days on which
    it is silent about every subject are missing too, so five in a row leave no measure. Without,
    silence counts as zero, and past the end the values of its last day but one stand.
    """
    length, subjects = feed.total.shape
    missing = [np.full((len(dates), subjects), np.nan)] * 4
    if not length:
        return missing
    days = (dates - feed.dates[0]).astype(np.int64)
    rows = (days if mind_gaps else np.minimum(days, length - 1)) - 1
    # Round-off in a window depends on its row number, so the part read begins on a whole window.
    start = max(int(rows.min()) // _USUAL_DAYS - 2, 0) * _USUAL_DAYS
    stop = int(rows.max()) + 1
    if min(stop, length) <= start:
        return missing
    rows -= start
    total, bullish, bearish, monitored, tone = (
        table[start:stop]
        for table in (feed.total, feed.bullish, feed.bearish, feed.monitored, feed.tone)
    )
    rate = np.divide(total, monitored, order="C")
    rate *= 1e6
    rate[~np.isfinite(rate)] = 0.0
    every_day = np.arange(stop - start)
    if mind_gaps:
        live = np.full((stop - start, 1), np.nan)
        live[np.flatnonzero(((monitored > 0) | (total > 0)).any(axis=1))] = 1.0
        rate, total, bullish, bearish, tone = (
            _on_live_days(table, live) for table in (rate, total, bullish, bearish, tone)
        )
    volume = window_sum(rate, _DAYS, 1, every_day)
    if mind_gaps:  # a window that lacks days stands for a whole one
        volume *= _DAYS / window_sum(live, _DAYS, 1, every_day)
    usual = window_mean(volume, _USUAL_DAYS, 20, rows)
    articles = 1 + window_sum(total, _DAYS, 1, rows)
    return [
        np.log((volume[rows.clip(0)] + 1) / (usual + 1)),
        window_mean(tone, _DAYS, 1, rows),
        window_sum(bullish, _DAYS, 1, rows) / articles,
        window_sum(bearish, _DAYS, 1, rows) / articles,
    ]


def _on_live_days(table: Floats, live: Floats) -> Floats:
    masked = np.full((len(live), table.shape[1]), np.nan)
    np.multiply(table, live[: len(table)], out=masked[: len(table)])
    return masked
