"""How volatile a set of weights has lately been."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.brains.timeline import Timeline
from flytrader.core.arrays import Floats, Ints
from flytrader.core.days import TRADING_DAYS_PER_YEAR
from flytrader.data.panel.panel import WINDOW


def is_hedged(settings: Settings, *, ranks: bool) -> bool:
    """Only an account that `ranks` stocks has sides. Weights are traded as they are."""
    return ranks and settings.book.sides == "both" and settings.rules.neutral_currency


class RecentReturns:
    """Simple daily returns over the 60 days up to one decision. A missing one is 0."""

    def __init__(self, timeline: Timeline, week: int, settings: Settings) -> None:
        self._panel, self._eligible = timeline.panel, timeline.eligible(week)
        stop = int(timeline.rows[week]) + 1
        self._days = slice(max(stop - WINDOW, 1), stop)
        self._hedged = is_hedged(settings, ranks=True)

    def _local(self, stocks: Ints) -> Floats:
        logs: Floats = np.nan_to_num(self._panel.returns[self._days].take(stocks, axis=1))
        return logs

    def of(self, stocks: Ints) -> Floats:
        """Days by stocks, as the account would earn them: in its currency, unless hedged."""
        logs, panel = self._local(stocks), self._panel
        if not self._hedged:
            rates = np.log(panel.known_fx_rate[self._days.start - 1 : self._days.stop])
            logs += np.nan_to_num(np.diff(rates, axis=0))[:, panel.currency_of[stocks]]
        return np.expm1(logs)

    def basket(self) -> Floats:
        """By day. A future bears no currency."""
        means: Floats = np.expm1(self._local(self._eligible)).mean(axis=1)
        return means


def yearly_volatility(returns: Floats, weights: Floats) -> float:
    """Of constant weights in the columns of daily `returns`."""
    daily = (returns * weights).sum(axis=1)  # a BLAS product's bits depend on its threads
    return float(daily.std(ddof=1) * np.sqrt(TRADING_DAYS_PER_YEAR))


def basket_at_target(recent: RecentReturns, settings: Settings) -> float:
    """The share of equity at which the short basket alone has `book.target_volatility`."""
    target, most = settings.book.target_volatility or 0.0, settings.ledger.max_leverage
    volatility = yearly_volatility(recent.basket()[:, np.newaxis], np.ones(1))
    return target / volatility if volatility * most > target else most
