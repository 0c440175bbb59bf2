"""`Universe`: the stocks that may be picked each day, and their mean returns."""

import numpy as np

from flytrader.core.arrays import Bools, Floats, frozen
from flytrader.core.memo import Memo
from flytrader.core.pickling import Portable
from flytrader.core.pool import in_chunks
from flytrader.core.settings.general import Costs
from flytrader.costs.given import given_table, key_of, require_volume
from flytrader.costs.universe_kernels import chosen_means, mark_active
from flytrader.data.panel.panel import WINDOW, Panel
from flytrader.data.panel.rolling import rows_per_chunk, window_sum


class Universe(Portable):
    """A stock is eligible if, over the last 60 days, its median turnover reaches the filter, at
    least 50 returns are present and under 30% of them are 0. `strict_eligibility` also asks for
    today's close and, where the market gives it, membership. A day on which the stock's own
    exchange is closed counts as one on which it moved.
    """

    def __init__(self, panel: Panel, min_turnover: Floats) -> None:
        self.panel = panel
        self.memo = Memo()
        self.eligible = frozen(_eligible(panel, min_turnover))

    @property
    def market_return(self) -> Floats:
        """The mean log return of the stocks that were eligible the day before; NaN if none."""
        return self._mean_returns()[0]

    @property
    def basket_return(self) -> Floats:
        """The log return of an equal-weighted basket of the same stocks."""
        return self._mean_returns()[1]

    def _mean_returns(self) -> tuple[Floats, Floats]:
        return self.memo.keep("mean_returns", lambda: _mean_returns(self.panel, self.eligible))


def universe_of(panel: Panel, costs: Costs) -> Universe:
    """The universe under the turnover filter of `costs`, shared by all runs with that filter."""
    least = given_table(panel, costs, "min_turnover").table
    key = ("universe", key_of(costs.min_turnover))
    return panel.memo.keep(key, lambda: Universe(panel, least))


def _eligible(panel: Panel, min_turnover: Floats) -> Bools:
    returns, close = panel.returns, panel.seen_close
    (days, stocks), closed = returns.shape, panel.closed
    strict, filtered = panel.rules.strict_eligibility, min_turnover.any()
    if filtered:
        require_volume(panel, "the filter on value traded")
        turnover, enough = panel.median_turnover, panel.enough_turnover
        if closed is not None:
            shut = window_sum(closed, WINDOW, 1, np.arange(days)) > 0
            enough = enough | (shut & (turnover < np.inf))
    eligible = np.empty((days, stocks), np.bool_)

    def mark(start: int, stop: int) -> None:
        window, out = slice(max(start - WINDOW + 1, 0), stop), eligible[start:stop]
        history = returns[window]
        if closed is not None:
            history = frozen(np.where(closed[window], 1.0, history))
        mark_active(history, WINDOW, np.zeros((2, stocks), np.int64), out)
        if strict:
            out &= close[start:stop] > 0
        if filtered:
            least = min_turnover[start:stop] if len(min_turnover) > 1 else min_turnover
            liquid = enough[start:stop] & (turnover[start:stop] >= least)
            out &= liquid if least.all() else liquid | (least == 0)

    in_chunks(mark, days, max(rows_per_chunk(stocks), 4 * WINDOW))
    eligible[: WINDOW - 1] = False
    if strict and panel.market.membership is not None:
        eligible &= members_of(panel)
    return eligible


def members_of(panel: Panel) -> Bools:
    """Days by stocks: where the membership of a market that has one includes the stock."""

    def build() -> Bools:
        spells, by_stock = panel.market.membership, np.zeros(panel.close.shape[::-1], np.bool_)
        assert spells is not None
        firsts = np.searchsorted(panel.dates, spells.starts)
        stops = np.searchsorted(panel.dates, spells.ends, side="right")
        for column, first, stop in zip(spells.columns, firsts, stops, strict=True):
            by_stock[column, first:stop] = True
        return frozen(np.ascontiguousarray(by_stock.T))

    return panel.memo.keep("members", build)


def _mean_returns(panel: Panel, eligible: Bools) -> tuple[Floats, Floats]:
    returns = panel.returns[1:]
    means = np.full((len(eligible), 2), np.nan)

    def fill(start: int, stop: int) -> None:
        logs = returns[start:stop]
        chosen_means(logs, np.expm1(logs), eligible[start:stop], means[start + 1 : stop + 1])

    in_chunks(fill, len(returns), rows_per_chunk(returns.shape[1]))
    return frozen(means[:, 0].copy()), frozen(np.log1p(means[:, 1].copy()))
