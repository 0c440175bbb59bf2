"""The money that an account had in each stock, and in the short basket, at given closes."""

from collections.abc import Iterable, Iterator

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.engine.ledger.arrays import BASKET, TRADE
from flytrader.engine.ledger.fills import DUST
from flytrader.engine.record import Record
from flytrader.engine.spells import spells_of
from flytrader.reports.measures.position_kernels import value_spells


def last_holdings(record: Record) -> tuple[Array, Floats, float]:
    """The slots that the account ends with, their values, and the basket's. Ruin is ignored."""
    panel, account, slots = record.panel, record.ledger.account, record.ledger.slots
    if not record.ledger.tape.terms.keeps_positions:
        equity = account["equity"]
        return slots, slots["weight"] * equity, account["basket"] * equity
    slots = slots[slots["units"] != 0]
    rates = panel.fx_rate[account["day"], panel.currency_of[slots["stock"]]]
    return slots, slots["units"] * slots["price"] * rates, account["basket"]


def stock_values(record: Record, parts: Iterable[Ints]) -> Iterator[Floats]:
    """For each part, its ascending rows by stocks, after each day's fills. Ruin is ignored."""
    spells = spells_of(record)
    stops = spells.stops(len(record.panel.dates))
    for rows in parts:
        table = np.zeros((len(rows), record.panel.close.shape[1]))
        begins, ends = rows.searchsorted(spells.firsts), rows.searchsorted(stops)
        placed = spells.stocks, begins, ends, spells.units, spells.values
        value_spells(record.ledger.tape, placed, rows, table)
        if rows[-1] == record.ledger.account["day"]:
            slots, values, _ = last_holdings(record)
            table[-1] = 0
            table[-1, slots["stock"]] = values
        yield table


def basket_sizes(record: Record) -> Floats:
    """By panel row, the value of the basket that is sold short after that day's fills."""
    ledger, plan, sizes = record.ledger, record.plan, np.zeros(len(record.panel.dates))
    if not plan.basket.any():
        return sizes
    if ledger.tape.terms.keeps_positions:
        entries = ledger.entries
        rolls = entries[(entries["kind"] == TRADE) & (entries["stock"] == BASKET)]
        sizes = np.bincount(rolls["row"], -rolls["value"], len(sizes)).cumsum(dtype=np.float64)
        return np.where(sizes > DUST * sizes.max(), sizes, 0.0)
    sizes[plan.rows] = plan.basket * ledger.accounts.marks[0, : len(plan.rows)]
    sizes[ledger.account["day"]] = last_holdings(record)[2]
    return sizes
