"""The orders that a run could not fill, and those that it would place next."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flytrader.reports.pages.parts import cut_note, dates_of
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Table
from flytrader.reports.render.units import COUNT, Unit, number
from flytrader.reports.run_folder import Rows

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 10
MOST_ORDERS = 60
_REASONS = {
    "no_price": "No price or no volume",
    "size_cap": "Too large for the stock's value traded",
    "cash": "Not enough cash",
    "lot": "Less than one lot",
}


def _largest(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table["value"].abs().nlargest(MOST_ROWS).index]


def unfilled_tables(unfilled: pd.DataFrame, money: Unit) -> list[Table]:
    if unfilled.empty:
        return [Table("Unfilled orders", "No order was given up.", (), ())]
    by_reason = unfilled["value"].abs().groupby(unfilled["reason"]).agg(["size", "sum"])
    reasons = [
        (_REASONS[reason], COUNT(orders), money(value))
        for reason, orders, value in by_reason.sort_values("sum", ascending=False).itertuples()
    ]
    shown = _largest(unfilled).head(MOST_ROWS // 2)
    largest = [
        (str(day), ticker, _REASONS[reason], money(value))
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


def _quoted(value: float) -> str:
    """A small one keeps four digits."""
    return number(value) if abs(value) >= 1 else f"{value:.4g}"


def shares_text(shares: float) -> str:
    return number(shares, 0) if shares % 1 == 0 else _quoted(shares)


def basket_in_words(value: str, stocks: str) -> str:
    return (
        f"The short basket is a bet of {value} that {stocks} eligible stocks fall, each with an "
        "equal part. No broker lists it. The nearest is to sell index futures, or to short an "
        "index fund, for that sum; it will not track the basket exactly, and can lose more than "
        "the sum."
    )


def orders_table(
    title: str, caption: str, orders: Rows, currency: str, most: int = MOST_ORDERS
) -> Table:
    rows, money = [], units.money_unit(currency)
    for order in orders[:most]:
        shares = price = ""  # the basket has neither
        if order["shares"] is not None:
            shares, price = shares_text(order["shares"]), _quoted(order["price"])
        sizes = shares, price, price and order["currency"], money(order["value"])
        rows.append((order["ticker"], order["side"], *sizes, money(order.get("cost"))))
    caption += f" {cut_note(len(rows), orders, 'orders', 'first')}"
    return Table(
        title, caption, ("Ticker", "Side", "Shares", "Price", "", f"In {currency}", "Cost"), rows, 2
    )


def _cost_in_all(said: str, orders: Rows, currency: str) -> list[str]:
    """Older runs stored no cost with their orders."""
    if None in (costs := [order.get("cost") for order in orders]):
        return []
    return [f"{said} {units.money(sum(filter(None, costs)), currency)} in all to trade."]


def orders_tables(
    orders: Rows, coming: Mapping[str, Any], currency: str, held: bool
) -> list[Table]:
    """An update's open orders, and any that the run has filled. A `held` run decides once."""
    if coming["ruined"]:
        return [Table("Coming week", "Equity has reached zero, so there are no orders.", (), ())]
    still_open, filled = (
        [order for order in orders if order["status"] == status] for status in ("open", "filled")
    )
    when = "open" if coming["fills_at"] == "next_open" else "close"
    said = [f"Orders to place for the next {when}, at the last prices."]
    said += _cost_in_all("They should cost", still_open, currency)
    if not still_open:
        said = ["No order is open."]
    if coming["last_day"] == coming["updated_from"]:
        said.append(f"The run already reached {coming['last_day']}: no day was added.")
    if coming["decided"] != coming["last_day"]:
        said.append(f"The last day, {coming['last_day']}, is not a decision day.")
    if held:
        said.append("It was bought once, and is held.")
    elif coming["next_decision"] is None:
        said.append("The next decision needs newer weights or scores.")
    else:
        said.append(f"The next decision falls on {coming['next_decision']}, holidays aside.")
    side = "long and short" if coming["direction"] == "both" else coming["direction"]
    title = f"Coming week: {side}, as decided on {coming['decided']}"
    paid = "".join(_cost_in_all("They cost", filled, currency))
    done = orders_table(
        "Orders of that decision which the run has already filled", paid, filled, currency
    )
    return [orders_table(title, " ".join(said), still_open, currency), *[done] * bool(filled)]
