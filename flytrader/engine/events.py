"""The events that a listener receives, read from the ledger's journal.

A day runs: `Resumed` stocks and `Fill`s at the open, `WriteOff`s and the `Close`, and on a decision
day `Learned` and then `Rebalance`. Fills at the deciding close follow the `Rebalance`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np

from flytrader.brains.protocol import Outcome
from flytrader.core.labels import BASKET_NAME
from flytrader.data.panel.panel import Panel
from flytrader.engine.ledger.arrays import (
    BASKET,
    COST_NAMES,
    KIND_NAMES,
    RESUMED,
    TRADE,
    UNFILLED,
    WRITE_OFF,
)
from flytrader.engine.ledger.ledger import Ledger


@dataclass(frozen=True)
class Event:
    date: date


@dataclass(frozen=True)
class Fill(Event):
    ticker: str
    shares: float
    price: float  # in the stock's own currency
    value: float  # in the account's currency, as all sums are; negative for a sale
    costs: dict[str, float]


@dataclass(frozen=True)
class Unfilled(Event):
    ticker: str
    value: float
    reason: str


@dataclass(frozen=True)
class WriteOff(Event):
    ticker: str
    value: float  # received


@dataclass(frozen=True)
class Resumed(Event):
    """A written-off stock traded again."""

    ticker: str
    value: float  # received beyond the write-off; negative for a loss


@dataclass(frozen=True)
class Close(Event):
    equity: float
    cash: float


@dataclass(frozen=True)
class Learned(Event):
    outcome: Outcome


@dataclass(frozen=True)
class Rebalance(Event):
    weights: dict[str, float]  # the target portfolio, the basket included
    scores: dict[str, float]  # empty for given weights


Listener = Callable[[Event], object]


class Announcer:
    """Tells a listener what a ledger has done since it last spoke."""

    def __init__(self, listener: Listener, panel: Panel, ledger: Ledger) -> None:
        self.listener, self._panel, self._ledger = listener, panel, ledger
        self._names = (*panel.market.tickers, BASKET_NAME)
        self._told = len(ledger.entries)

    def day(self, row: int) -> date:
        day: date = self._panel.dates[row].item()
        return day

    def rebalance(self, week: int, scores: dict[str, float]) -> None:
        """Announce decision `week`, which is placed."""
        plan = self._ledger.plan
        entries = slice(plan.starts[week], plan.starts[week + 1])
        names = [self._names[stock] for stock in plan.stocks[0, entries]]
        weights = dict(zip(names, plan.weights[entries].tolist(), strict=True))
        if plan.basket[week]:
            weights[self._names[BASKET]] = -float(plan.basket[week])
        self.listener(Rebalance(self.day(plan.rows[week]), weights, scores))

    def days(self, week: int) -> None:
        """Announce the days of decision `week`, through which the ledger has advanced."""
        ledger, plan = self._ledger, self._ledger.plan
        for row in range(plan.rows[week], ledger.account["day"] + 1):
            while self._told < len(ledger.entries) and ledger.entries[self._told]["row"] <= row:
                self._announce(ledger.entries[self._told])
                self._told += 1
            equity, cash = float(ledger.journal.equity[row]), float(ledger.journal.cash[row])
            if row > plan.rows[week] and not np.isnan(equity):
                self.listener(Close(self.day(row), equity, cash))

    def _announce(self, entry: np.void) -> None:
        day, name, value = (
            self.day(entry["row"]),
            self._names[entry["stock"]],
            float(entry["value"]),
        )
        if entry["kind"] == TRADE:
            costs = {cost: float(entry[cost]) for cost in COST_NAMES}
            self.listener(
                Fill(day, name, float(entry["shares"]), float(entry["price"]), value, costs)
            )
        elif entry["kind"] == WRITE_OFF:
            self.listener(WriteOff(day, name, -value))
        elif entry["kind"] == RESUMED:
            self.listener(Resumed(day, name, -value))
        elif entry["kind"] in UNFILLED:
            self.listener(Unfilled(day, name, value, KIND_NAMES[entry["kind"]]))
