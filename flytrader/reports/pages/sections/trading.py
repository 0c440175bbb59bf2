"""What a run held and traded, and what it could not."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from flytrader.reports.measures.orders import quoted_sizes
from flytrader.reports.pages.parts import cut_note, dates_of
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Cell, Table
from flytrader.reports.render.units import COUNT, DOLLARS

MOST_ROWS = 10
MOST_ORDERS = 60
_REASONS = {
    "no_price": "No price or no volume",
    "size_cap": "Too large for the stock's turnover",
    "cash": "Not enough cash",
    "lot": "Less than one lot",
}


def _largest(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table["value"].abs().nlargest(MOST_ROWS).index]


def holdings_table(holdings: pd.DataFrame) -> Table:
    shown = _largest(holdings)
    largest = shown["value"].abs().max() or 1
    rows = [
        (
            held["ticker"],
            DOLLARS(held["value"]),
            units.SHARE(held["weight"]),
            Cell(
                bar=(0, abs(held["value"]) / largest), tone="bad" if held["value"] < 0 else "main"
            ),
        )
        for held in shown.to_dict("records")
    ]
    caption = "Valued at the last prices; a negative value is a short."
    caption += f" {cut_note(len(rows), holdings, 'holdings', 'largest')}"
    return Table(
        "Holdings at the end",
        caption if rows else "Nothing was held at the end.",
        ("Ticker", "Value", "Weight", ""),
        rows,
    )


def trades_table(entries: pd.DataFrame) -> Table:
    trades = entries[entries["kind"] == "trade"]
    shown = trades.tail(MOST_ROWS).iloc[::-1]
    costs = shown.loc[:, "spread":"basket_fee"].sum(axis=1)
    rows = [
        (str(day), ticker, "buy" if value > 0 else "sell", DOLLARS(abs(value)), DOLLARS(cost))
        for day, ticker, value, cost in zip(
            dates_of(shown), shown["ticker"], shown["value"], costs, strict=True
        )
    ]
    caption = f"Newest first. {cut_note(len(rows), trades, 'trades', 'latest')}"
    head = ("Date", "Ticker", "Side", "Value", "Costs")
    return Table("Trades", caption if rows else "No trade was made.", head, rows, text_columns=3)


def unfilled_tables(unfilled: pd.DataFrame) -> list[Table]:
    if unfilled.empty:
        return [Table("Unfilled orders", "No order was given up.", (), ())]
    by_reason = unfilled["value"].abs().groupby(unfilled["reason"]).agg(["size", "sum"])
    reasons = [
        (_REASONS[reason], COUNT(orders), DOLLARS(value))
        for reason, orders, value in by_reason.sort_values("sum", ascending=False).itertuples()
    ]
    shown = _largest(unfilled).head(MOST_ROWS // 2)
    largest = [
        (str(day), ticker, _REASONS[reason], DOLLARS(value))
        for day, ticker, reason, value in zip(
            dates_of(shown), shown["ticker"], shown["reason"], shown["value"], strict=True
        )
    ]
    return [
        Table(
            "Why orders went unfilled",
            "What was left of each order when it was given up.",
            ("Reason", "Orders", "Value left"),
            reasons,
        ),
        Table(
            "Largest unfilled orders",
            f"Sales are negative. {cut_note(len(shown), unfilled, 'unfilled', 'largest')}",
            ("Date", "Ticker", "Reason", "Value left"),
            largest,
            text_columns=3,
        ),
    ]


def orders_table(orders: pd.DataFrame, coming: Mapping[str, Any]) -> Table:
    rows = [
        (
            *(order[name] for name in ("ticker", "side", "status", "currency")),
            *quoted_sizes(order["shares"], order["price"]),
            DOLLARS(order["value"]),
        )
        for order in orders.head(MOST_ORDERS).to_dict("records")
    ]
    caption = "Open orders are still to be placed, and are shown at the last prices."
    caption += f" {cut_note(len(rows), orders, 'orders', 'first')}"
    return Table(
        f"Orders decided on {coming['decided']} (side: {coming['direction']})",
        caption if rows else "There are no orders.",
        ("Ticker", "Side", "Status", "Currency", "Shares", "Price", "In USD"),
        rows,
        text_columns=4,
        wide=True,
    )
