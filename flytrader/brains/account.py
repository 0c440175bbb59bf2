"""The account as a week shows it."""

from typing import NamedTuple

import numpy as np

from flytrader.brains.history import Shortfalls
from flytrader.core.arrays import Floats, Ints


class Positions(NamedTuple):
    """What is held at a decision's close, by ascending column."""

    stocks: Ints
    weights: Floats
    entry_prices: Floats
    days_held: Ints
    equity: Floats  # one number


class Account:
    """One that holds nothing, for a week outside any run. The engine has the real kind."""

    __slots__ = ("shortfalls",)

    def __init__(self) -> None:
        self.shortfalls: Shortfalls = {}

    def positions(self) -> Positions:
        none = np.empty(0, np.int64)
        return Positions(none, np.empty(0), np.empty(0), none, np.ones(1))

    def trade_costs(self, stocks: Ints) -> Floats:
        return np.zeros(len(stocks))

    def taxes(self, stocks: Ints) -> Floats:
        return np.zeros(len(stocks))
