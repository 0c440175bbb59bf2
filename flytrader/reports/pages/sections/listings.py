"""What a run held on any day, and all that it traded."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from flytrader.core.arrays import Array, Floats
from flytrader.core.labels import BASKET_NAME
from flytrader.core.text import counted, printable
from flytrader.reports.book_file import packed_book
from flytrader.reports.packing import packed
from flytrader.reports.pages.parts import dates_of
from flytrader.reports.render import units
from flytrader.reports.render.blocks import Cell, Listing, Row, Table
from flytrader.reports.render.units import Unit, number
from flytrader.reports.run_folder import BOOK, Run

if TYPE_CHECKING:
    import pandas as pd

MOST_TRADES = 50_000
PAGE_ROWS = 20  # as in listings.js
_SIDES = ("buy", "sell", "write-off")
_WEIGHT = Unit(lambda share: f"{share:z,.2%}")
_MILLIONTHS = 1e6
_MOST_DIGITS = 12


def _money(run: Run) -> Unit:
    return units.money_unit(run.document["summary"]["currency"])


def _sign(run: Run) -> str:
    return _money(run)(1).removesuffix("1")


def _largest_rows(table: pd.DataFrame, **columns: Unit) -> list[Row]:
    """By the first of the columns, which also has a bar."""
    sizes = table[next(iter(columns))].to_numpy()
    order, largest = (
        np.argsort(-np.abs(sizes), kind="stable")[:PAGE_ROWS],
        np.abs(sizes).max(initial=0) or 1,
    )
    return [
        (
            row["ticker"],
            *(unit(row[name]) for name, unit in columns.items()),
            Cell(bar=(0, abs(size) / largest), tone="bad" if size < 0 else "main"),
        )
        for row, size in zip(table.iloc[order].to_dict("records"), sizes[order], strict=True)
    ]


def _first_rows(count: int) -> str:
    return f" Rows 1 to {PAGE_ROWS}." * (count > PAGE_ROWS)


def _targets(run: Run) -> Listing | None:
    targets = run.tables["targets"]
    if targets.empty:
        return None
    dates = np.union1d(dates_of(targets), dates_of(run.tables["weeks"]))
    stocks, tickers = targets["ticker"].factorize(sort=True)
    weights = np.zeros((len(dates), len(tickers)))
    weights[dates.searchsorted(dates_of(targets)), stocks] = targets["weight"]
    latest = targets[(dates_of(targets) == dates[-1]) & (targets["weight"] != 0)]
    status = f"As decided on {dates[-1]}: {counted(len(latest), 'target')}."
    return Listing(
        "Targets on any day",
        "What the latest decision aimed at, which fills may have missed. This run was saved "
        "without daily holdings; run it again or update it to see that.",
        ("Ticker", "Weight", ""),
        _largest_rows(latest, weight=_WEIGHT),
        status=status + _first_rows(len(latest)),
        source="targets",
        content=packed_book(dates, [*tickers], [_MILLIONTHS * weights]),
    )


def book_tables(run: Run) -> list[Table | None]:
    """A run that was stored without its book has its last holdings, and its targets."""
    holdings, days, money = run.tables["holdings"], run.tables["days"], _money(run)
    head, rows = (
        ("Ticker", "Value", "Weight", ""),
        _largest_rows(holdings, value=money, weight=_WEIGHT),
    )
    caption = "Valued at the last prices; a negative value is a short."
    if (run.tables["trades"]["ticker"] == BASKET_NAME).any():
        caption += (
            f" {BASKET_NAME} is a future on all eligible stocks: selling it brings no cash, so its "
            "value is no part of equity."
        )
    if BOOK not in run.files:
        caption += f" The {len(rows)} largest of {len(holdings):,}; holdings.csv has all." * (
            len(holdings) > len(rows)
        )
        ending = Table(
            "Holdings at the end", caption if rows else "Nothing was held at the end.", head, rows
        )
        return [ending, _targets(run)]
    dates, last = dates_of(days), days.iloc[-1]
    if (priced := run.document["market"]["first_day"]) > str(dates[0]):
        caption += f" Prices begin on {priced}; until then, values are those of the last trade."
    cash = last["equity"] - holdings["value"][holdings["ticker"] != BASKET_NAME].sum()
    status = (
        f"At the close of {dates[-1]}: {counted(len(holdings), 'holding')} and "
        f"{money(cash)} in cash; equity {money(last['equity'])}."
    )
    return [
        Listing(
            "The book on any day",
            f"What it held on the day that is chosen above. {caption}",
            head,
            rows,
            status=status + _first_rows(len(holdings)),
            source="book",
            content=run.files[BOOK],
            sign=_sign(run),
        )
    ]


def _decimals(values: Floats, fewest: Array | int) -> dict[str, Array]:
    """Whole numbers, and their decimals: enough for four digits below 1, and -1 if unknown."""
    known = np.isfinite(values)
    sizes = np.where(known, np.abs(values), 0)
    small = (sizes > 0) & (sizes < 1)
    digits = np.where(small, 3 - np.floor(np.log10(np.where(small, sizes, 1))), fewest)
    digits = np.minimum(digits, _MOST_DIGITS).astype(np.int64)
    return {"scaled": np.rint(sizes * 10.0**digits), "digits": np.where(known, digits, -1)}


def _whole(values: Floats) -> Array:
    """Integers pack smaller, but only those that a float holds exactly can be read back."""
    rounded = np.rint(values)
    return rounded.astype(np.int64) if (np.abs(rounded) < 2**52).all() else rounded


def trades_listing(run: Run) -> Table:
    """Of every stage. Write-offs are among them, since they too end a holding."""
    entries, money = run.tables["trades"], _money(run)
    traded, written_off = (
        (entries["kind"] == kind).to_numpy(bool) for kind in ("trade", "write_off")
    )
    if not len(listed := np.flatnonzero(traded | written_off)):
        return Table("Trades", "No trade was made.", (), ())
    status = counted(int(traded.sum()), "trade")
    status += f" and {counted(int(written_off.sum()), 'write-off')}" * bool(written_off.any())
    if len(listed) > MOST_TRADES:
        sizes = np.abs(entries["value"].to_numpy()[listed])
        listed = np.sort(listed[np.argpartition(-sizes, MOST_TRADES)[:MOST_TRADES]])
        least = money(np.abs(entries["value"].to_numpy()[listed]).min())
        status = f"The {MOST_TRADES:,} largest of {status}, from {least} up; trades.csv has all"

    def column(name: str) -> Floats:
        return np.asarray(entries[name].to_numpy(np.float64)[listed])

    stocks, tickers = entries["ticker"].take(listed).factorize()
    costs = [
        name for name in ("spread", "impact", "commission", "tax", "basket_fee") if name in entries
    ]
    shares = np.where(column("price") > 0, column("shares"), np.nan)  # the basket has neither
    figures = {
        "shares": _decimals(shares, 2 * (np.abs(shares - np.rint(shares)) > 1e-6)),
        "prices": _decimals(np.where(np.isnan(shares), np.nan, column("price")), 2),
    }
    content: dict[str, Any] = {
        "status": f"{status}.",
        "tickers": [*map(printable, tickers)],
        "side_names": _SIDES,
        "stocks": stocks,
        "dates": dates_of(entries)[listed],
        "sides": np.where(written_off[listed], 2, column("value") <= 0),
        "values": _whole(np.abs(column("value"))),
        "costs": _whole(np.sum([*map(column, costs)], axis=0)),
    } | {name: parts | {"scaled": _whole(parts["scaled"])} for name, parts in figures.items()}

    def row(at: int) -> Row:
        quoted = ((parts["scaled"][at], int(parts["digits"][at])) for parts in figures.values())
        return (
            tickers[stocks[at]],
            str(content["dates"][at]),
            _SIDES[content["sides"][at]],
            *(
                "" if digits < 0 else number(scaled / 10**digits, digits)
                for scaled, digits in quoted
            ),
            *(money(float(content[name][at])) for name in ("values", "costs")),
        )

    stages = ", of every stage" * ("stage" in entries)
    return Listing(
        "Trades",
        f"Newest first{stages}. Prices are as quoted, in each stock's own currency.",
        ("Ticker", "Date", "Side", "Shares", "Price", "Value", "Costs"),
        [*map(row, range(len(listed))[::-1][:PAGE_ROWS])],
        text_columns=3,
        status=content["status"] + _first_rows(len(listed)),
        content=packed(content),
        sign=_sign(run),
    )
