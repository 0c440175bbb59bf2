"""An update's coming week as text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from flytrader.reports.measures.orders import quoted_sizes
from flytrader.reports.pages.verdict import dollars
from flytrader.reports.render.text import hanging, page, table

MOST_SHOWN = 60
_DIRECTIONS = {"long": "long", "short": "short", "both": "long and short"}


def _listed(title: str, orders: pd.DataFrame) -> list[str]:
    if orders.empty:
        return []
    rows: list[tuple[str, ...]] = [("Ticker", "Side", "Shares", "Price", "", "In USD")]
    for order in orders.head(MOST_SHOWN).to_dict("records"):
        shares, price = quoted_sizes(order["shares"], order["price"])
        sizes = shares, price, price and order["currency"]
        rows.append((order["ticker"], order["side"], *sizes, dollars(order["value"])))
    rest = len(orders) - MOST_SHOWN
    return [title, *table(rows, 2), *([f"  and {rest:,} more in orders.csv"] if rest > 0 else [])]


def _timing(coming: Mapping[str, Any]) -> list[str]:
    sentences = []
    if coming["last_day"] == coming["updated_from"]:
        sentences.append(f"The run already reached {coming['last_day']}: no day was added.")
    if coming["decided"] != coming["last_day"]:
        sentences.append(f"The last day, {coming['last_day']}, is not a decision day.")
    if coming["next_decision"] is None:
        sentences.append("The next decision needs newer weights or scores.")
    else:
        sentences.append(f"The next decision falls on {coming['next_decision']}, holidays aside.")
    return [hanging("", " ".join(sentences))]


def update_text(result: str, coming: Mapping[str, Any], orders: pd.DataFrame) -> str:
    if coming["ruined"]:
        return page([result], ["Equity has reached zero, so there are no orders."])
    still_open = orders["status"] == "open"
    when = "open" if coming["fills_at"] == "next_open" else "close"
    return page(
        [result],
        [
            f"Coming week: {_DIRECTIONS[coming['direction']]}, as decided on {coming['decided']}",
            *_timing(coming),
        ],
        _listed(f"Orders to place for the next {when}, at the last prices", orders[still_open])
        or ["No order is open."],
        _listed("Orders of that decision which the run has already filled", orders[~still_open]),
    )
