"""How much of what a run ordered it could not fill."""

import numpy as np

from flytrader.core.arrays import Array, Ints
from flytrader.engine.ledger.arrays import TRADE, UNFILLED
from flytrader.engine.record import Record

PAST_CAPACITY = 0.1  # a `held_back_share` beyond this is no longer the strategy's book


def _order_numbers(entries: Array, decisions: int) -> Ints:
    """One for each stock, side and decision. The same order at the next decision has the next."""
    numbers: Ints = (2 * entries["stock"] + (entries["value"] > 0)) * (decisions + 1)
    numbers += entries["week"]
    return numbers


def unfilled_share(record: Record) -> float:
    """The share of the value ordered that was never filled.

    An order that the next decision repeats counts once, with what was left of it in the end.
    """
    given_up = record.ledger.entries_of(*UNFILLED)
    if not len(given_up):
        return 0.0
    trades = record.ledger.entries_of(TRADE)
    stuck, filled = (_order_numbers(each, record.decisions) for each in (given_up, trades))
    last = ~np.isin(stuck + 1, stuck)
    order = np.argsort(filled)
    totals = np.append(0, np.abs(trades["value"][order]).cumsum())
    before, after = (totals[filled[order].searchsorted(stuck[last] + step)] for step in (1, 2))
    left = np.maximum(np.abs(given_up["value"][last]) - (after - before), 0).sum()
    return float(left / (left + totals[-1])) if left else 0.0


def held_back_share(record: Record) -> float:
    """The mean share of equity, over the days, in orders that the size cap left open."""
    ledger = record.ledger
    sessions = ledger.account["day"] - ledger.plan.rows[0] + 1 - ledger.tape.terms.fill_lag
    return float(ledger.account["held_back"] / max(sessions, 1))
