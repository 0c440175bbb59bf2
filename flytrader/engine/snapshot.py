"""The account at one decision, for the code that looks at it."""

from typing import Any, Self

import numpy as np

from flytrader.brains.account import Account, Positions
from flytrader.brains.history import Shortfalls
from flytrader.core.arrays import Floats, Ints
from flytrader.costs.charges import write_side_costs
from flytrader.engine.bookkeeper import Bookkeeper
from flytrader.engine.ledger.arrays import ACCOUNT, SLOT, Tape
from flytrader.engine.ledger.ledger import Ledger


class Snapshot(Account):
    """A copy of a few bytes, since most brains never ask. A week may be kept for long."""

    __slots__ = ("__weakref__", "_copied", "_keeper", "_orders", "_positions", "_row")

    def __init__(
        self,
        keeper: Bookkeeper,
        row: int,
        orders: int,
        shortfalls: Shortfalls,
        positions: Positions | None = None,
    ) -> None:
        self._keeper, self._row, self._orders = keeper, row, orders
        self.shortfalls, self._positions = shortfalls, positions
        keeper.show(self)

    def copy_from(self, ledger: Ledger) -> None:
        self._copied = ledger.copied()

    @property
    def _tape(self) -> Tape:
        return self._keeper.ledger.tape

    def __deepcopy__(self, copies: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        stocks = np.arange(self._tape.close.shape[1])
        return _Settled, (self.positions(), self.trade_costs(stocks), self.taxes(stocks))

    def positions(self) -> Positions:
        if self._positions is None:
            self._keeper.is_watched = True
            if not hasattr(self, "_copied"):
                self._keeper.catch_up()
            totals, slots = map(np.frombuffer, self._copied, (ACCOUNT, SLOT))
            self._positions = _positions(self._tape, self._row, totals, slots)
        return self._positions

    def trade_costs(self, stocks: Ints) -> Floats:
        order, costs = float(self.positions().equity[0]) / self._orders, np.empty(len(stocks))
        write_side_costs(self._tape.charges, self._row, np.array(stocks), order, costs)
        return costs

    def taxes(self, stocks: Ints) -> Floats:
        charges, shape = self._tape.charges, self._tape.close.shape
        buy, sell = (np.broadcast_to(own, shape) for own in (charges.buy_tax, charges.sell_tax))
        both: Floats = (buy[self._row] + sell[self._row])[stocks]
        return both


class _Settled(Account):
    """A snapshot in another process, which has no tape."""

    __slots__ = ("_costs", "_positions", "_taxes")

    def __init__(self, positions: Positions, costs: Floats, taxes: Floats) -> None:
        super().__init__()
        self._positions, self._costs, self._taxes = positions, costs, taxes

    def positions(self) -> Positions:
        return self._positions

    def trade_costs(self, stocks: Ints) -> Floats:
        costs: Floats = self._costs[stocks]
        return costs

    def taxes(self, stocks: Ints) -> Floats:
        taxes: Floats = self._taxes[stocks]
        return taxes


def _positions(tape: Tape, row: int, totals: Any, slots: Any) -> Positions:
    """At the exchange rates that a decision may know."""
    keeps_positions = tape.terms.keeps_positions
    held = np.flatnonzero(slots["units" if keeps_positions else "weight"])
    held = held[slots["stock"][held].argsort()]
    stocks, entered = slots["stock"][held], slots["entry_day"][held]
    if keeps_positions:
        rates = tape.known_fx_rate[row, tape.currency_of[stocks]]
        values = slots["units"][held] * slots["price"][held] * rates
        # A hedge has settled in cash at the day's own rate, which may not be known yet.
        worth = totals["cash"] - totals["owed"] + values.sum()
        weights = values / (totals["known_equity"] if tape.terms.hedged else worth)
        prices = slots["entry_price"][held]
    else:
        weights, prices = slots["weight"][held], tape.close[entered, stocks]
    return Positions(stocks, weights, prices, row - entered, totals["known_equity"].copy())
