"""Reads price files into tables of days by stocks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from flytrader.core.arrays import Array, Bools, Dates, Floats, Ints
from flytrader.core.errors import DataError, some
from flytrader.core.limits import require_fit, require_rows
from flytrader.core.pool import ahead, chunks, in_chunks
from flytrader.core.progress import task
from flytrader.data.loading.currencies import currency_code
from flytrader.data.loading.duplicates import distinct_rows
from flytrader.data.loading.price_columns import EXTRAS, PRICES
from flytrader.data.loading.vendor.source import has_adjusted_close_only, meanings
from flytrader.data.loading.weekdays import shifted_dates
from flytrader.data.parts import Finding
from flytrader.data.tables import ReadOptions, Schema, Table, read_table
from flytrader.data.tables.labels import require_printable, tidy
from flytrader.data.tables.schema import folded
from flytrader.data.tables.sources import table_stem
from flytrader.data.tables.table import Coded, stacked
from flytrader.data.zones import Dating

_CHUNK_ROWS = 1 << 17


class Prices(NamedTuple):
    dates: Dates
    tickers: tuple[str, ...]
    fields: dict[str, Floats]
    currency_of: dict[str, str]  # for tickers whose rows state one
    findings: list[Finding]


def _on_one_scale(table: Table) -> Table:
    """Without raw opens, highs and lows if the only close is adjusted: fills would mix scales."""
    meant = meanings(table) if has_adjusted_close_only(table) else {}
    if not (raw := [name for name in ("open", "high", "low") if name in meant and name in table]):
        return table
    detail = (
        f"The close of {table.origin} is adjusted and its {some(raw)} may not be, so those were "
        "left out. Give both close and adj_close to use them."
    )
    return replace(
        table,
        numbers={name: pieces for name, pieces in table.numbers.items() if name not in raw},
        findings=(*table.findings, Finding("mixed_adjustment", detail)),
    )


def price_table(
    source: Any, options: ReadOptions, dating: Dating | None, schema: Schema = PRICES
) -> Table:
    """A table without tickers is one stock's, which is named after the file."""
    table = _on_one_scale(read_table(source, schema, **options._asdict(), dating=dating))
    if "ticker" in table:
        codes = table.coded["ticker"].codes
        if codes.min(initial=0) < 0:
            raise DataError(f"{table.where(int(codes.argmin()))} has no ticker. Fill it in.")
        return table
    name = tidy(table_stem(source) or source.stem) if isinstance(source, Path) else ""
    require_printable(name, table.origin)
    own = Coded(np.zeros(table.size, np.int32), np.array([name or "STOCK"], object))
    return replace(table, coded={**table.coded, "ticker": own})


def folder_table(
    folder: Path, files: list[Path], options: ReadOptions, dating: Dating | None
) -> Table:
    """The files of a folder as one table. Those without rows are reported."""
    schema = replace(PRICES, may_be_empty=True)
    tables, empty, rows = [], [], 0
    require_fit(str(folder), 0, len(files))
    with task("Reading prices", len(files)) as advance:
        for path in files:
            table = price_table(path, options, dating, schema) if path.stat().st_size else None
            if table is None or not table.size:
                empty.append(path.name)
            elif table.wide:
                raise DataError(
                    f"{path} has no column for close; its headers are {some(table.headers)}. Give "
                    "--columns close=NAME, or move it out of this folder of one file per ticker."
                    + "".join(
                        f" {f.detail}" for f in table.findings if f.kind == "guessed_encoding"
                    )
                )
            else:
                tables.append(table)
                require_rows(str(folder), rows := rows + table.size)
            advance(1)
    if not tables:
        raise DataError(f"No file in {folder} has any rows of prices.")
    if any("adj_close" in table for table in tables):  # the other files count as adjusted
        tables = [
            replace(t, numbers={"adj_close": t.numbers["close"], **t.numbers}) for t in tables
        ]
    whole = stacked(str(folder), tables)
    skipped = [Finding("empty_file", f"Files without prices: {some(empty)}.")] if empty else []
    return replace(whole, findings=(*whole.findings, *skipped))


def _cells(table: Table) -> Ints:
    """Each row's place in the flattened table of days by stocks."""
    days, stocks = table.coded["date"], table.coded["ticker"]
    cells = np.empty(table.size, np.int64)

    def fill(start: int, stop: int) -> None:
        np.multiply(days.codes[start:stop], len(stocks.values), out=cells[start:stop])
        cells[start:stop] += stocks.codes[start:stop]

    in_chunks(fill, table.size, _CHUNK_ROWS)
    return cells


def _field_names(table: Table) -> list[str]:
    return [name for name in table.numbers if name not in EXTRAS]


def _spare_rows(table: Table, cells: Ints, findings: list[Finding]) -> Ints:
    """Rows whose day and stock another row gives too, with the same values or as the only ones."""
    rows = np.flatnonzero(np.bincount(cells)[cells] > 1)
    values = [table[name][rows] for name in _field_names(table)]
    filled = ~np.all(np.isnan(values), axis=0)
    kept = distinct_rows(
        table, rows[filled], cells[rows[filled]], (v[filled] for v in values), findings
    )
    return np.setdiff1d(rows, kept, assume_unique=True)


def _spread_out(table: Table, name: str, cells: Ints, count: int) -> Floats:
    flat = np.full(count + 1, np.nan)  # the last cell takes the rows that are dropped
    start = 0
    for piece in table.numbers[name]():
        flat[cells[start : start + len(piece)]] = piece
        start += len(piece)
    return flat[:count]


def _own_currencies(table: Table) -> dict[str, str]:
    if "currency" not in table:
        return {}
    (codes, spelled), stocks = table.coded["currency"], table.coded["ticker"]
    named = [currency_code(text, f"{table.origin}, currency column") for text in spelled]
    seen = np.zeros((len(stocks.values), len(spelled) + 1), bool)
    seen[stocks.codes, codes] = True
    own: dict[str, str] = {}
    for column, code in np.argwhere(seen[:, :-1]).tolist():
        ticker = stocks.values[column]
        if own.setdefault(ticker, named[code]) != named[code]:
            raise DataError(
                f"{table.origin} gives {ticker} in both {own[ticker]} and {named[code]}. "
                "Convert its prices to one currency."
            )
    return own


def _valued(fields: dict[str, Floats]) -> Bools:
    """Which cells have a value of any kind."""
    valued: Bools = fields["close"] == fields["close"]
    for start, stop in chunks(len(valued), 256):
        if not valued[start:stop].all():
            for values in fields.values():
                valued[start:stop] |= values[start:stop] == values[start:stop]
    return valued


def _misspelled(tickers: Array, valued: Bools) -> Iterator[tuple[str, str]]:
    """Pairs such as aapl and AAPL that never share a day, and so are one stock."""
    first: dict[str, int] = {}
    for column, ticker in enumerate(tickers):
        other = first.setdefault(ticker.casefold().rstrip("."), column)
        if other != column and not (valued[:, other] & valued[:, column]).any():
            yield tickers[other], ticker


def _looks_like_bars(close: Floats) -> bool:
    """Whether two of a few columns closely enclose two others every day, as high and low do."""
    rows = close[~np.isnan(close).any(axis=1)][:500]
    if not 4 <= close.shape[1] <= 10 or len(rows) < 3:
        return False
    for four in combinations(range(close.shape[1]), 4):
        bars = rows[:, four]
        top, bottom = bars.max(axis=1, keepdims=True), bars.min(axis=1, keepdims=True)
        steady = (bars == top).all(axis=0).any() and (bars == bottom).all(axis=0).any()
        if steady and (bottom < top).any() and np.median(top - 1.1 * bottom) < 0:
            return True
    return False


def prices_of(table: Table, keep_empty: bool = False) -> Prices:
    """Days, stocks and fields without a single value are left out, unless `keep_empty`."""
    dates, tickers = table.coded["date"].values, table.coded["ticker"].values
    shape = (len(dates), len(tickers))
    names = _field_names(table)
    require_fit(table.origin, *shape, 8 * len(names) + (not keep_empty))
    findings, count = list(table.findings), shape[0] * shape[1]
    cells = _cells(table)
    given = np.zeros(count, bool)
    given[cells] = True
    if np.count_nonzero(given) < table.size:
        cells[_spare_rows(table, cells, findings)] = count
    spread = ahead(lambda name: _spread_out(table, name, cells, count), names)
    fields = {name: flat.reshape(shape) for name, flat in zip(names, spread, strict=True)}
    pa.default_memory_pool().release_unused()
    currency_of = _own_currencies(table)
    prices = Prices(dates, tuple(tickers), fields, currency_of, findings)
    return prices if keep_empty else _reviewed(prices, table, given.reshape(shape))


def _reviewed(prices: Prices, table: Table, given: Bools) -> Prices:
    """Refuse what was probably misread, and leave out what is empty."""
    dates, _, fields, currency_of, findings = prices
    tickers = table.coded["ticker"].values
    for name in [name for name, values in fields.items() if _is_empty(values)]:
        if name == "close":
            raise DataError(f"{table.origin} has no prices: every close is empty.")
        del fields[name]
        findings.append(Finding("empty_column", f"The {name} column is empty and was left out."))
    valued = _valued(fields)
    for one, other in _misspelled(tickers, valued):
        raise DataError(f"{table.origin} has both {one!r} and {other!r}. Spell the ticker one way.")
    worded = table.wide and not all(t == t.upper() and t.isascii() for t in tickers)
    if worded and _looks_like_bars(fields["close"]):
        raise DataError(
            f"{table.origin} seems to hold one stock's bars under unknown headers: "
            f"{some(tickers, 10)}. Name them, as in --columns close=NAME,open=NAME. If they "
            "are tickers, write them in capitals."
        )
    if worded:
        detail = f"Each column was read as one stock's closes: {some(tickers)}."
        findings.append(Finding("wide_table", detail))
    if "delisting_return" in table:  # its row often has no price
        ended = ~np.isnan(table["delisting_return"])
        valued[table.coded["date"].codes[ended], table.coded["ticker"].codes[ended]] = True
    days, stocks = (np.asarray(valued.any(axis=axis)) for axis in (1, 0))
    empty = ~days[:, None] if table.melted else given & ~valued
    if empty.any():
        busiest = dates[empty.sum(axis=1).argmax()]
        detail = f"Dropped {np.count_nonzero(empty):,} row(s) without any price, most on {busiest}."
        findings.append(Finding("empty_rows", detail, date=str(busiest)))
    if not stocks.all():
        findings.append(Finding("empty_ticker", f"No prices at all for {some(tickers[~stocks])}."))
    for axis, kept in enumerate((days, stocks)):
        for name in fields if not kept.all() else ():
            fields[name] = np.take(fields[name], np.flatnonzero(kept), axis=axis)
    findings += (*_unread(table), *shifted_dates(dates[days]))
    return Prices(dates[days], tuple(tickers[stocks]), fields, currency_of, findings)


def _unread(table: Table) -> Iterator[Finding]:
    """Columns that went unread, though a run may need them."""
    lacking = [name for name in ("open", "high", "low", "volume") if name not in table]
    if table.unused and lacking and not table.wide:
        yield Finding(
            "unread_columns",
            f"No column was found for {', '.join(lacking)}, and {some(table.unused)} went unread. "
            f"If one of them is it, give --columns {lacking[-1]}=NAME.",
        )
    if any(folded(header) == "permno" for header in table.unused):
        yield Finding(
            "reused_tickers",
            "CRSP's tickers change and are reused. To follow each stock through that, give "
            "--columns ticker=PERMNO.",
        )


def _is_empty(values: Floats) -> bool:
    return all(np.isnan(values[start:stop]).all() for start, stop in chunks(len(values), 64))
