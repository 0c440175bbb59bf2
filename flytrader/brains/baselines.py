"""Simple brains to measure an idea against. None of them learns."""

import numpy as np

from flytrader.brains.protocol import Brain, Week, timeline_behind
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats
from flytrader.core.days import TRADING_DAYS_PER_YEAR

MONTH, WEEK = 21, 5


class Baseline(Brain):
    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        self.seed = settings.seed


def _growth(week: Week, since: int, until: int) -> Floats:
    close = week.close
    if len(close) <= since:
        return np.full(len(week), np.nan)
    return close[-1 - until] / close[-1 - since]


class Momentum(Baseline):
    """The return over twelve months, less the latest one."""

    def __call__(self, week: Week) -> Floats:
        return _growth(week, TRADING_DAYS_PER_YEAR, MONTH)


class Reversal(Baseline):
    """Last week's losers."""

    def __call__(self, week: Week) -> Floats:
        return -_growth(week, WEEK, 0)


class LowVolatility(Baseline):
    """The calmest stocks of the last 60 days."""

    def __call__(self, week: Week) -> Floats:
        return -timeline_behind(week).volatility(week.number)


class Equal(Baseline):
    """Every eligible stock, in equal weights."""

    holds_all = True

    def __call__(self, week: Week) -> Floats:
        return np.zeros(len(week))


class Random(Baseline):
    """A fresh draw at each decision, from the seed and the date."""

    seeded = True

    def __call__(self, week: Week) -> Floats:
        return np.random.default_rng([self.seed, week.date.toordinal()]).random(len(week))


class AlwaysLong(Baseline):
    """The market brain that never shorts."""

    history = 0

    def __call__(self, week: Week) -> float:
        return 1.0
