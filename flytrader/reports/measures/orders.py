"""The orders of a run's last decision, as a table."""

import numpy as np
import pandas as pd

from flytrader.core.arrays import Array
from flytrader.engine.events import BASKET_NAME
from flytrader.engine.ledger.arrays import TRADE
from flytrader.engine.orders import open_orders
from flytrader.engine.record import Record
from flytrader.reports.text_columns import text_column


def _by_stock(record: Record, entries: Array, status: str) -> pd.DataFrame:
    """One order a stock, at the mean price of its parts; sales first."""
    stocks, which = np.unique(entries["stock"], return_inverse=True)
    shares, local, value = (
        np.bincount(which, parts, len(stocks)).astype(np.float64)
        for parts in (entries["shares"], entries["shares"] * entries["price"], entries["value"])
    )
    shares[shares == 0] = np.nan  # the basket has none
    market = record.panel.market
    table = pd.DataFrame(
        {
            "ticker": text_column([*market.tickers, BASKET_NAME]).take(stocks),
            "side": np.where(value > 0, "buy", "sell"),
            "shares": np.abs(shares).round(8),
            "price": (local / shares).round(8),
            "currency": text_column([*market.currencies, record.panel.money.account]).take(stocks),
            "value": np.abs(value),
            "decided": record.panel.dates[record.plan.rows[-1]].astype("datetime64[s]"),
            "status": status,
        }
    )
    return table.sort_values("side", ascending=False, kind="stable")


def orders_table(record: Record) -> pd.DataFrame:
    """What is still `open`, at the last prices; then what the run has `filled`, at its own.

    Prices are as quoted, and values in the account's currency. None is negative.
    """
    entries = record.ledger.entries
    filled = entries[(entries["kind"] == TRADE) & (entries["week"] == record.decisions - 1)]
    parts = (_by_stock(record, open_orders(record), "open"), _by_stock(record, filled, "filled"))
    return pd.concat(parts, ignore_index=True)
