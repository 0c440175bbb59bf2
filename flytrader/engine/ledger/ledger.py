"""Owns the arrays that `follow` works on."""

import numpy as np

from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.costs.charges import Charges
from flytrader.data.panel.panel import Panel
from flytrader.data.panel.price_kernels import EVERY_CLOSE
from flytrader.engine.ledger.arrays import (
    ACCOUNT,
    ENTRY,
    SLOT,
    Accounts,
    Journal,
    Plan,
    Tape,
    Terms,
)
from flytrader.engine.ledger.follow import follow

_UNUSED = frozen(np.zeros((1, 1)))


def tape_of(panel: Panel, settings: Settings, charges: Charges, default_drift: float) -> Tape:
    """The tape for a run. Its basket earns nothing until `Trader` fills it in."""
    positions, fills_at = settings.rules.positions_ledger, settings.fills_at
    drift = settings.book.drift
    return Tape(
        close=panel.close,
        fill_kinds=panel.fill_kinds(fills_at) if positions else EVERY_CLOSE,
        market_rows=panel.market_rows,
        raw_open=panel.market.close if panel.market.open is None else panel.market.open,
        raw_close=panel.market.close,
        returns=_UNUSED if positions else panel.returns,
        currency_of=panel.currency_of,
        usd_rate=panel.usd_rate,
        known_usd_rate=panel.known_usd_rate,
        calendar_day=frozen(panel.dates.astype(np.int64)),
        basket=np.zeros((len(panel.dates), 3)),
        charges=charges,
        terms=Terms(
            keeps_positions=positions,
            fill_lag=int(fills_at != "close"),
            lagged_rates=not np.array_equal(panel.usd_rate, panel.known_usd_rate),
            drift=default_drift if drift is None else drift,
            lot=settings.ledger.lot,
            write_off_days=settings.ledger.write_off_days,
            delisting_return=settings.ledger.delisting_return,
        ),
    )


def empty_plan(decisions: int, entries: int) -> Plan:
    return Plan(
        rows=np.zeros(decisions, np.int64),
        untils=np.zeros(decisions, np.int64),
        starts=np.zeros(decisions + 1, np.int64),
        stocks=np.zeros((1, entries), np.int64),
        weights=np.zeros(entries),
        basket=np.zeros(decisions),
        leaver_weight=np.full(decisions, np.nan),
    )


def plan_between(plan: Plan, first: int, stop: int) -> Plan:
    """Decisions `first` to `stop - 1`, as a plan of their own."""
    starts: Ints = plan.starts[first : stop + 1]
    entries = slice(starts[0], starts[-1])
    return Plan(
        rows=plan.rows[first:stop],
        untils=plan.untils[first:stop],
        starts=starts - starts[0],
        stocks=np.ascontiguousarray(plan.stocks[:, entries]),
        weights=plan.weights[entries],
        basket=plan.basket[first:stop],
        leaver_weight=plan.leaver_weight[first:stop],
    )


class Ledger:
    """Accounts that start from cash and follow a plan: one for each row of `plan.stocks`."""

    def __init__(self, tape: Tape, plan: Plan, capital: float, recorded: bool = True) -> None:
        self.tape, self.plan, self.capital = tape, plan, capital
        count, (days, stocks) = len(plan.stocks), tape.close.shape
        totals = np.zeros(count, ACCOUNT)
        totals["cash"] = totals["equity"] = totals["known_equity"] = capital
        self.accounts = Accounts(
            totals=totals,
            slots=np.empty((count, stocks), SLOT),
            marks=np.full((count, len(plan.rows) + 1), capital),
            slot_of=np.full(stocks, -1),
            queue=np.empty(stocks, np.int64),
        )
        self.account: np.void = totals[0]
        self.journal = Journal(
            entries=np.zeros(
                min(len(plan.weights) * 3 // 2, 2**16) + 512 if recorded else 0, ENTRY
            ),
            used=np.zeros(1, np.int64),
            equity=np.full(days if recorded else 0, np.nan),
            cash=np.full(days if recorded else 0, np.nan),
        )

    def follow(self, stop: int | None = None) -> None:
        """Advance through the decisions before `stop`; by default, through all."""
        stop = len(self.plan.rows) if stop is None else stop
        while not follow(self.tape, self.plan, self.accounts, self.journal, stop):
            entries = np.zeros(2 * len(self.journal.entries), ENTRY)
            entries[: self.journal.used[0]] = self.entries
            self.journal = self.journal._replace(entries=entries)

    @property
    def entries(self) -> Array:
        return self.journal.entries[: self.journal.used[0]]

    @property
    def slots(self) -> Array:
        return self.accounts.slots[0, : self.account["count"]]

    def net_returns(self, decisions: int | None = None) -> Floats:
        """Accounts by weeks, after costs. The weeks after a ruin return 0.

        A decision on the last day has no week, so what it paid counts in the week before.
        """
        decisions = len(self.plan.rows) if decisions is None else decisions
        marks = self.accounts.marks[:, : decisions + 1]
        if decisions and self.plan.rows[decisions - 1] == self.plan.untils[decisions - 1]:
            marks = np.delete(marks, -2, axis=1)
        before = marks[:, :-1]
        return np.divide(marks[:, 1:], before, out=np.ones_like(before), where=before > 0) - 1
