"""Puts an account that exists at a broker into a new ledger."""

from typing import NamedTuple

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.engine.ledger.arrays import SLOT
from flytrader.engine.record import Record


class RealAccount(NamedTuple):
    """Each stock has had a price. Money is in the account's currency."""

    stocks: Ints
    shares: Floats  # negative for a short
    entry_prices: Floats  # on the scale of the panel's closes
    entry_rows: Ints
    cash: float  # negative for a loan
    basket: float


def take_up(record: Record, real: RealAccount, row: int) -> None:
    """The record's ledger, which has done nothing yet, stands at the close of `row`."""
    panel, ledger, stocks = record.panel, record.ledger, real.stocks
    slots, priced = np.zeros(len(stocks), SLOT), panel.last_priced(row, stocks)
    slots["stock"], slots["traded_day"] = stocks, row
    slots["price"] = panel.close[priced, stocks]
    slots["units"] = real.shares * panel.share_price(row, stocks) / slots["price"]
    slots["shares"] = real.shares * ledger.tape.terms.whole_shares
    slots["entry_price"], slots["entry_day"] = real.entry_prices, real.entry_rows
    ledger.accounts.slots[0, : len(slots)] = slots

    local, currencies = slots["units"] * slots["price"], panel.currency_of[stocks]
    values = local * ledger.tape.fx_rate[row, currencies]
    account = ledger.account
    account["count"], account["day"], account["stalest"] = len(slots), row, row
    account["cash"], account["owed"] = max(real.cash, 0.0), max(-real.cash, 0.0)
    account["short_value"], account["basket"] = -values[values < 0].sum(), real.basket
    account["levered"] = real.cash < 0
    account["equity"] = real.cash + values.sum()
    account["known_equity"] = real.cash + local @ ledger.tape.known_fx_rate[row, currencies]
