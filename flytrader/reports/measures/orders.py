"""The orders of a run's last decision, as a table."""

import numpy as np
import pandas as pd

from flytrader.core.arrays import Array
from flytrader.core.labels import BASKET_NAME
from flytrader.engine.ledger.arrays import COST_NAMES, TRADE
from flytrader.engine.orders import open_orders
from flytrader.engine.record import Record
from flytrader.reports.measures.tables import holdings_table
from flytrader.reports.text_columns import text_column


def _by_stock(record: Record, entries: Array, status: str) -> pd.DataFrame:
    """One order a stock, at the mean price of its parts; sales first."""
    stocks, which = np.unique(entries["stock"], return_inverse=True)
    shares, local, value = (
        np.bincount(which, parts, len(stocks)).astype(np.float64)
        for parts in (entries["shares"], entries["shares"] * entries["price"], entries["value"])
    )
    cost = np.bincount(which, sum(entries[name] for name in COST_NAMES), len(stocks))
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
            "cost": cost.astype(np.float64),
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


def positions_table(record: Record, orders: pd.DataFrame) -> pd.DataFrame:
    """Each stock that is held or wanted, before and after the open `orders`, largest first."""
    panel, plan, equity = record.panel, record.plan, record.ledger.account["equity"]
    held = holdings_table(record).dropna(subset="shares").set_index("ticker")
    traded = orders.dropna(subset="shares").set_index("ticker")
    signs = np.where(traded["side"] == "buy", 1, -1)
    table = pd.DataFrame(
        {
            "shares_now": held["shares"].round(8),
            "shares_after": traded["shares"] * signs,
            "weight_now": held["weight"],
            "weight_after": traded["value"] * signs / equity,
            "target": pd.Series(plan.weights, [panel.market.tickers[s] for s in plan.stocks[0]]),
        }
    ).fillna(0.0)
    for name, digits in (("shares", 6), ("weight", 12)):
        table[f"{name}_after"] = (table[f"{name}_after"] + table[f"{name}_now"]).round(digits) + 0.0
    table = table.sort_values("weight_after", key=lambda weight: -weight.abs(), kind="stable")
    return table.rename_axis("ticker").reset_index()
