"""Where each dollar of a run's change in equity came from, by stock and by step of time."""

from functools import cached_property

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.engine.ledger.arrays import (
    AFTER_FILL,
    BASKET,
    BEFORE_FILL,
    BOOKED,
    COST_NAMES,
    HEDGE,
    INTEREST,
    TRADE,
)
from flytrader.engine.ledger.ledger import plan_between
from flytrader.engine.record import Record
from flytrader.reports.measures.performance import valuations
from flytrader.reports.measures.position_kernels import local_returns
from flytrader.reports.measures.positions import basket_sizes, stock_values

HALF_A_CENT = 0.005


def added_up(places: Ints, amounts: Floats, count: int) -> Floats:
    return np.bincount(places, amounts, count).astype(np.float64)  # an empty one gives integers


class Gains:
    """Gains before costs, worked out from positions, prices and the journal, not from equity.

    Step k runs from the close of row `firsts[k]` to that of `lasts[k]`, and takes the account from
    `equity[k]` to `equity[k + 1]`. `held` is steps by stocks: the value with which each begins.
    """

    held: Floats
    of_stocks: Floats  # by step, as are the next two
    basket: Floats
    basket_held: Floats
    by_stock: Floats
    _step_of: Ints  # by entry

    def __init__(self, record: Record, weeks: slice, rows: Ints, equity: Floats) -> None:
        self.record, self.equity, self.firsts, self.lasts = record, equity, rows[:-1], rows[1:]
        self._start, self._stop, _ = weeks.indices(record.periods)
        entries = record.ledger.entries
        first = entries["week"].searchsorted(self._start) if self._start else 0
        stop = entries["week"].searchsorted(self._stop) if self._stop < record.periods else None
        self.entries: Array = entries[first:stop]

    @property
    def currency(self) -> Floats:
        """The part of `of_stocks` that exchange rates gave."""
        raise NotImplementedError

    def stakes(self, steps: slice) -> Floats:
        """Steps by stocks: the sums that earn each stock's return in its own currency."""
        return self.held[steps]

    def bought(self, steps: slice) -> Floats:
        """Steps by stocks: the value bought during each, less that sold."""
        return np.zeros_like(self.held[steps])

    def _by_step(self, amounts: Floats) -> Floats:
        return added_up(self._step_of, amounts, len(self.lasts))

    def _received(self, kind: int) -> Floats:
        return self._by_step(np.where(self.entries["kind"] == kind, -self.entries["value"], 0.0))

    @cached_property
    def interest(self) -> Floats:
        return self._received(INTEREST)

    @cached_property
    def hedge(self) -> Floats:
        return self._received(HEDGE)

    @cached_property
    def costs(self) -> Floats:
        return self._by_step(np.add.reduce([self.entries[name] for name in COST_NAMES]))

    @cached_property
    def _rate_moves(self) -> Floats:
        """Steps by currencies."""
        rates = self.record.panel.fx_rate
        return np.nan_to_num(rates[self.lasts] / rates[self.firsts] - 1)

    @cached_property
    def _net(self) -> Floats:
        return self.of_stocks + self.basket + self.interest + self.hedge - self.costs

    @cached_property
    def forgiven(self) -> Floats:
        """How far below zero ruin would have taken the account, which stops at zero."""
        forgiven = np.zeros(len(self.lasts))
        if self.equity[-1] == 0:
            forgiven[-1] = max(-self.equity[-2] - self._net[-1], 0.0)
        return forgiven

    @property
    def restated(self) -> Floats:
        """For a stored past: what it booked, less what the prices now say that it earned."""
        return np.diff(self.equity) - self._net - self.forgiven


class _OfPositions(Gains):
    """A stock's gain is the change in its value, less what was paid into it."""

    def __init__(self, record: Record, weeks: slice, rows: Ints, equity: Floats) -> None:
        super().__init__(record, weeks, rows, equity)
        self._step_of = self._steps_on(self.entries["row"])
        (values,), entries = stock_values(record, [rows]), record.ledger.entries
        inside = (rows[0] < entries["row"]) & (entries["row"] <= rows[-1])
        inside &= (entries["stock"] != BASKET) & np.isin(entries["kind"], BOOKED)
        steps, stocks = self._steps_on(entries["row"][inside]), entries["stock"][inside]
        paid, traded = entries["value"][inside], entries["kind"][inside] == TRADE
        self.held, self._trades = values[:-1], (steps[traded], stocks[traded], paid[traded])
        self.of_stocks = np.diff(values.sum(axis=1)) - added_up(steps, paid, len(self.lasts))
        self.by_stock = values[-1] - values[0] - added_up(stocks, paid, values.shape[1])
        sizes = basket_sizes(record)
        self.basket_held, self.basket = sizes[self.firsts], np.diff(self._settled(sizes)[rows])

    def _steps_on(self, rows: Ints) -> Ints:
        return np.minimum(self.lasts.searchsorted(rows), len(self.lasts) - 1)

    def _settled(self, sizes: Floats) -> Floats:
        """By panel row, the basket's settlements so far."""
        tape, overnight = self.record.ledger.tape, np.append(0.0, sizes[:-1])
        rolled = np.isin(np.arange(len(sizes)), self.record.plan.rows + tape.terms.fill_lag)
        rises = (sizes if tape.terms.fill_lag else overnight) * tape.basket[:, AFTER_FILL]
        settled: Floats = -(rises + rolled * overnight * tape.basket[:, BEFORE_FILL]).cumsum()
        return settled

    @property
    def currency(self) -> Floats:
        currency_of, gains = self.record.panel.currency_of, np.zeros(len(self.lasts))
        for currency, moves in enumerate(self._rate_moves.T):
            gains += moves * self.held.sum(axis=1, where=currency_of == currency)
        return gains

    def stakes(self, steps: slice) -> Floats:
        return self.held[steps] * (1 + self._rate_moves[steps][:, self.record.panel.currency_of])

    def bought(self, steps: slice) -> Floats:
        when, stocks, paid = self._trades
        part = slice(*when.searchsorted((steps.start, steps.stop)))
        table = super().bought(steps)
        np.add.at(table, (when[part] - steps.start, stocks[part]), paid[part])
        return table


class _OfWeights(Gains):
    """A step is a week. Each weight earns what `advance_weights` says, on that week's equity."""

    def __init__(self, record: Record, weeks: slice, rows: Ints, equity: Floats) -> None:
        super().__init__(record, weeks, rows, equity)
        plan, tape = plan_between(record.ledger.plan, self._start, self._stop), record.ledger.tape
        self.firsts, count, stocks = plan.rows, len(plan.rows), plan.stocks[0]
        self._step_of = np.minimum(self.entries["week"] - self._start, count - 1)
        steps, local = np.repeat(np.arange(count), np.diff(plan.starts)), np.empty(len(stocks))
        local_returns(tape.returns, plan.rows[steps], plan.untils[steps], stocks, local)
        values = plan.weights * equity[steps]
        exposed = values * (local + ((values > 0) & (not tape.terms.hedged)))
        from_rates = exposed * self._rate_moves[steps, tape.currency_of[stocks]]
        self.held = np.zeros((count, tape.close.shape[1]))
        self.held[steps, stocks] = values
        self._currency = added_up(steps, from_rates, count)
        self.of_stocks = added_up(steps, values * local, count) + self._currency
        self.by_stock = added_up(stocks, values * local + from_rates, tape.close.shape[1])
        self.basket_held = plan.basket * equity[:-1]
        self.basket = -self.basket_held * tape.basket[plan.untils, AFTER_FILL]

    @property
    def currency(self) -> Floats:
        return self._currency


def gains_of(record: Record, weeks: slice, each_day: bool = True) -> Gains:
    """Without `each_day`, in as few steps as give the totals."""
    rows, equity = valuations(record, weeks)
    if not record.ledger.tape.terms.keeps_positions:
        return _OfWeights(record, weeks, rows, equity)
    kept = slice(None) if each_day or equity[-1] == 0 else [0, -1]
    return _OfPositions(record, weeks, rows[kept], equity[kept])
