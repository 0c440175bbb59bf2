"""What followed each decision, whatever the brain chose. Brains receive it a period later."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.pool import in_chunks
from flytrader.engine.feedback.outcome_kernels import market_outcomes, stock_outcomes

KEPT_ROWS = 1 << 21  # stock-weeks


class Aftermath(NamedTuple):
    """Log returns over a period, the same in volatility units, and the factor between them."""

    returns: Floats
    excess: Floats
    per_unit: Floats  # NaN where volatility is missing or zero


def _empty(count: int) -> Aftermath:
    return Aftermath(np.empty(count), np.empty(count), np.empty(count))


def aftermath_of(timeline: Timeline, untils: Ints) -> tuple[Aftermath, Aftermath]:
    """One aftermath by stock-week, relative to the market; and the market's own, by week."""
    key = ("aftermath", untils.tobytes())
    return timeline.memo.keep(key, lambda: _aftermath(timeline, untils, 0, len(timeline)))


class Stretches:
    """`aftermath_of`, for one week after another. A large timeline's is never held whole."""

    def __init__(self, timeline: Timeline, untils: Ints) -> None:
        self._timeline, self._untils = timeline, untils
        self._first = self._stop = 0
        self.weeks = KEPT_ROWS // 8 // timeline.panel.close.shape[1] + 1  # in a stretch
        if len(timeline.columns) <= KEPT_ROWS:
            self._stop, self._held = len(timeline), aftermath_of(timeline, untils)

    def around(self, week: int) -> tuple[Aftermath, slice, Aftermath, int]:
        """The stocks' aftermath and the week's place in it, and likewise the market's."""
        timeline = self._timeline
        if not self._first <= week < self._stop:
            self._first, self._stop = week, min(week + self.weeks, len(timeline))
            self._held = _aftermath(timeline, self._untils, week, self._stop)
        stocks, market = self._held
        return stocks, timeline.span(week, self._first), market, week - self._first


def _aftermath(
    timeline: Timeline, untils: Ints, first: int, stop: int
) -> tuple[Aftermath, Aftermath]:
    universe, rows, returns = timeline.universe, timeline.rows[first:stop], timeline.panel.returns
    starts = frozen(timeline.starts[first : stop + 1] - timeline.starts[first])
    columns = timeline.columns[timeline.starts[first] :]
    market, stocks = _empty(len(rows)), _empty(starts[-1])
    ends = frozen(untils[first:stop].copy())
    market_outcomes(universe.market_return, universe.basket_return, rows, ends, *market)
    volatility = timeline.panel.volatility(rows)

    def some_weeks(begin: int, end: int) -> None:
        weeks = slice(begin, end)
        periods = (rows[weeks], ends[weeks], starts[begin : end + 1], columns)
        stock_outcomes(returns, volatility[weeks], market.returns[weeks], periods, *stocks)

    in_chunks(some_weeks, len(rows), 256)
    for array in (*market, *stocks):
        frozen(array)
    return stocks, market
