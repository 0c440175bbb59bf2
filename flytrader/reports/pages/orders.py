"""The page of a real account's next orders."""

from collections.abc import Mapping
from typing import Any

from flytrader.core.text import counted
from flytrader.reports.pages.parts import title_of
from flytrader.reports.pages.sections.trading import basket_in_words, orders_table, shares_text
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Figures, Page, Section, Table, Tile
from flytrader.reports.render.units import SHARE, Unit
from flytrader.reports.run_folder import Rows, Run

_NOTABLE_CASH = 0.1  # of the account
_TILES = {
    "equity": "Holdings and cash",
    "sold": "To sell",
    "bought": "To buy",
    "cost": "Expected cost",
    "cash_after": "Cash afterwards",
}


def _answer(summary: Mapping[str, Any], orders: Rows, positions: Rows, money: Unit) -> list[str]:
    if summary["holds_on"]:
        return ["There is no order: schedule.every=never buys once, and you have bought."]
    if not orders:
        why = "the account is as near to its target as the strategy and whole lots allow"
        if summary["first_purchase"]:
            why = "the strategy wants no stock today, or the cash buys no whole lot of one"
        return [f"There is no order: {why}."]
    parts = [
        f"{side} {counted(count, 'stock')} for {money(summary[key])}"
        for side, key in (("sell", "sold"), ("buy", "bought"))
        if (count := sum(order["side"] == side and bool(order["shares"]) for order in orders))
    ]
    parts += ["trade the short basket"] * any(order["shares"] is None for order in orders)
    when = "open" if summary["fills_at"] == "next_open" else "close"
    return [
        f"At the next {when}, {', then '.join(parts)}. Trading should cost "
        f"{money(summary['cost'])} and leave {money(summary['cash_after'])} in cash."
    ]


def _notes(summary: Mapping[str, Any], positions: Rows, money: Unit) -> list[str]:
    notes = ["No holdings were counted, so this is a first purchase."] * summary["first_purchase"]
    if summary["lot"] == 1:
        notes.append("Orders are in whole shares. For lots of 100, add --set ledger.lot=100.")
    missed = [row["ticker"] for row in positions if row["target"] and not row["shares_after"]]
    if missed and not summary["holds_on"]:
        notes.append(
            f"The strategy wants {', '.join(missed)}, but the money for each buys no whole lot, or "
            "it has no price."
        )
    if any(row["shares_after"] < 0 for row in positions):
        notes.append("Selling more than you hold is a short sale, which your broker must allow.")
    wanted, notable = summary["target_cash"], _NOTABLE_CASH * summary["equity"]
    if wanted > notable and all(row["target"] >= 0 for row in positions):
        notes.append(f"The strategy's weights leave {money(wanted)} in cash.")
    if summary["cash_after"] - wanted > notable and not summary["holds_on"]:
        notes.append(
            f"{money(summary['cash_after'] - wanted)} is not invested: orders are rounded down to "
            "whole lots, and a holding near its target may be left alone."
        )
    return notes


def _positions_table(positions: Rows) -> Table:
    rows = [
        (
            row["ticker"],
            *(shares_text(row[key]) for key in ("shares_now", "shares_after")),
            *(SHARE(row[key]) for key in ("weight_now", "weight_after", "target")),
        )
        for row in positions
    ]
    head = ("Ticker", "Shares now", "After", "Weight now", "After", "Target")
    caption = "A weight is a stock's part of the account; the target is what the strategy wants."
    return Table("The account, now and after the orders", caption, head, rows, wide=True)


def orders_page(run: Run) -> Page:
    document, summary = run.document, run.document["summary"]
    money = units.money_unit(currency := summary["currency"])
    orders, positions = run.rows("orders"), run.rows("positions")
    caption = "Sales first. Prices are the last ones: if they have risen, buy a little less."
    table = orders_table("To place", caption, orders, currency, len(orders)) if orders else None
    answer = _answer(summary, orders, positions, money)
    if summary["basket"] and not summary["holds_on"]:
        answer.append(basket_in_words(money(summary["basket"]), f"{summary['basket_stocks']:,}"))
        setting = "book.short=cash" if summary["direction"] == "short" else "book.sides=long"
        answer[-1] += f" To do without it, use a strategy with --set {setting}."
    elif any(order["shares"] is None for order in orders):
        answer.append("To buy (basket) is to close the future or fund that stands for it.")
    figures = Figures(document).within("summary")
    return Page(
        kind="Orders",
        title=title_of(document),
        facts=[
            f"decided on the prices of {summary['decided']}",
            f"for an account of {money(summary['equity'])} with {money(summary['cash'])} in cash",
        ],
        answer=answer,
        notes={"Before you place them": [*_notes(summary, positions, money), *document["limits"]]},
        tiles=[Tile(label, figures.cell(key, money)) for key, label in _TILES.items()],
        alarms=summary["alarms"],
        tables=[table],
        sections=[
            Section("Orders", [table]),
            Section("Account", [_positions_table(positions) if positions else None]),
        ],
    )
