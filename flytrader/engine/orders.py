"""The orders that an account still has open, sized at its last prices."""

from typing import Any

import numpy as np

from flytrader.core.arrays import Array, Floats, Ints, frozen
from flytrader.data.panel.price_kernels import EVERY_CLOSE
from flytrader.engine.ledger.arrays import TRADE
from flytrader.engine.ledger.ledger import Ledger, empty_plan
from flytrader.engine.record import Record

_NEVER = 2**62


def open_orders(record: Record) -> Array:
    """Journal entries of what would trade tomorrow if no price moved and no size were capped.

    The ledger itself works them out, so drift, whole lots, costs and cash all count.
    """
    ledger, panel = record.ledger, record.panel
    tape, account, slots = ledger.tape, ledger.account, ledger.slots
    if not tape.terms.keeps_positions or account["ruined"]:
        return ledger.entries[:0]
    day, stocks = int(account["day"]), slots["stock"]
    priced = ~np.isnan(panel.close[day::-1, stocks])
    latest = day - priced.argmax(axis=0)

    def twice(row: Array) -> Array:
        return frozen(np.stack((row, row)))

    def last_prices(table: Floats, rows: Ints) -> Floats:
        row = np.full(table.shape[1], np.nan)
        row[stocks] = table[rows, stocks]
        return twice(row)

    tables: dict[str, Any] = {
        name: table[min(day, len(table) - 1) :][:1]
        for name, table in tape.charges._asdict().items()
        if isinstance(table, np.ndarray)
    }
    still = tape._replace(
        close=last_prices(tape.close, latest),
        fill_kinds=EVERY_CLOSE,
        market_rows=frozen(np.arange(2)),
        raw_close=last_prices(tape.raw_close, tape.market_rows[latest]),
        fx_rate=twice(tape.fx_rate[day]),
        known_fx_rate=twice(tape.fx_rate[day]),
        calendar_day=twice(tape.calendar_day[day]),
        cash_rate=frozen(np.zeros(2)),
        basket=np.zeros_like(tape.basket[:2]),
        charges=tape.charges._replace(**tables, participation=np.inf),
        terms=tape.terms._replace(write_off_days=_NEVER),
    )
    plan = empty_plan(1, 0)
    plan.untils[0] = 1
    tomorrow = Ledger(still, plan, ledger.capital)
    tomorrow.accounts.totals[:] = ledger.accounts.totals
    tomorrow.accounts.slots[0, : len(slots)] = slots
    tomorrow.account["placed"], tomorrow.account["day"] = 1, 0
    tomorrow.account["claim_count"] = 0
    tomorrow.slots["traded_day"] = 0
    tomorrow.follow()
    return tomorrow.entries_of(TRADE)
