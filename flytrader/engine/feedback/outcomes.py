"""What followed each decision, whatever the brain chose. Brains receive it a period later."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints, frozen
from flytrader.core.pool import in_chunks
from flytrader.engine.feedback.outcome_kernels import market_outcomes, stock_outcomes


class Aftermath(NamedTuple):
    """Log returns over a period, the same in volatility units, and the factor between them."""

    returns: Floats
    excess: Floats
    per_unit: Floats  # NaN where volatility is missing or zero


def _empty(count: int) -> Aftermath:
    return Aftermath(np.empty(count), np.empty(count), np.empty(count))


def aftermath_of(timeline: Timeline, untils: Ints) -> tuple[Aftermath, Aftermath]:
    """One aftermath by stock-week, relative to the market; and the market's own, by week."""

    def build() -> tuple[Aftermath, Aftermath]:
        universe, rows, returns = timeline.universe, timeline.rows, timeline.panel.returns
        market, stocks = _empty(len(rows)), _empty(len(timeline.columns))
        ends = frozen(untils.copy())
        market_outcomes(universe.market_return, universe.basket_return, rows, ends, *market)
        volatility = timeline.panel.volatility(rows)

        def some_weeks(first: int, stop: int) -> None:
            weeks, starts = slice(first, stop), timeline.starts[first : stop + 1]
            periods = (rows[weeks], ends[weeks], starts, timeline.columns)
            stock_outcomes(returns, volatility[weeks], market.returns[weeks], periods, *stocks)

        in_chunks(some_weeks, len(rows), 256)
        for array in (*market, *stocks):
            frozen(array)
        return stocks, market

    return timeline.memo.keep(("aftermath", untils.tobytes()), build)
