"""`read_table`: from a source and a schema to typed columns."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from flytrader.core.arrays import Floats, Ints
from flytrader.core.days import PLAUSIBLE_DAYS
from flytrader.core.errors import DataError, some
from flytrader.core.limits import require_fit
from flytrader.core.pool import ahead
from flytrader.data.parts import Finding
from flytrader.data.tables.cells import Cells, Sheet
from flytrader.data.tables.dates import proven_order, read_dates
from flytrader.data.tables.headers import Vocabulary, noted_currencies
from flytrader.data.tables.labels import read_flags, read_labels
from flytrader.data.tables.layout import TableLayout, find_layout
from flytrader.data.tables.notes import Sifter
from flytrader.data.tables.numbers import NumberColumn, Numbers, read_numbers
from flytrader.data.tables.schema import CURRENCY_MARK, Column, ReadOptions, Schema
from flytrader.data.tables.sources import path_of, sheets_of
from flytrader.data.tables.table import BLANK, UNREADABLE, Coded, Pieces, Table, coded_texts
from flytrader.data.zones import Dating, Stamps

_HEADER_SIGN = re.compile(rf"[(\[（]({CURRENCY_MARK})[)\]）]")
_REMEDY = "save it in UTF-8 or give its --encoding, such as cp1252, gbk or cp949."


def read_table(
    source: Any,
    schema: Schema,
    *,
    columns: Mapping[str, Any] | str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    dating: Dating | None = None,
) -> Table:
    """Read a path or a DataFrame. Of a workbook, the first sheet that fits the schema is read.

    Titles, notes, totals and empty rows are dropped. Anything else that cannot be read, or can be
    read in two ways, raises a DataError that names its line. `dating` gives the days of time
    stamps that have a zone.
    """
    options = ReadOptions.checked(columns, dates, decimal, encoding)
    words = Vocabulary(schema, options.columns)
    try:
        return _first_table(source, words, options, dating)
    except UnicodeError:
        if not path_of(source):
            raise DataError("The DataFrame has characters that cannot be read.") from None
        raise DataError(
            f"{source} is not a table, or has characters that cannot be read"
            f"{f' as {encoding}' if encoding else ''}. If it is text, {_REMEDY}"
        ) from None


def _first_table(
    source: Any, words: Vocabulary, options: ReadOptions, dating: Dating | None
) -> Table:
    schema, refusals = words.schema, []
    for sheet in sheets_of(source, schema, words.knows, options.encoding):
        try:
            layout = find_layout(sheet, words)
            if sheet.encoding and not options.encoding:
                _require_a_sound_header(sheet, layout, words)
        except DataError as refusal:
            refusals.append(_doubting(sheet, refusal))
            continue
        try:
            return _Body(sheet, layout, schema, options, dating).table()
        except DataError as refusal:
            raise _doubting(sheet, refusal) from None
        except MemoryError:  # Arrow's own is an ArrowException too
            raise
        except pa.ArrowException as error:
            raise DataError(
                f"{sheet.origin} has a column that is not plain dates, text or numbers ({error})."
            ) from None
    raise refusals[0] if refusals else DataError(f"{source} has no visible sheet.")


def _require_a_sound_header(sheet: Sheet, layout: TableLayout, words: Vocabulary) -> None:
    """Garbled words for open, high and close would pass for the tickers of a wide table."""
    if layout.wide and not any(h.isascii() or words.knows(h) for h in layout.headers):
        raise DataError(f"No header of {sheet.origin} is known: {some(layout.headers)}.")


def _doubting(sheet: Sheet, refusal: DataError) -> DataError:
    doubt = f"The file was read as {sheet.encoding}; if its text is garbled, {_REMEDY}"
    return DataError(f"{refusal} {doubt}") if sheet.encoding else refusal


def _other_column(name: str, schema: Schema) -> Column:
    if schema.rest == "number":
        return Column(name, "number", required=False)
    return Column(name, "text", required=False, junk="blank")


class _Body:
    """The rows under a header, on their way to a `Table`."""

    def __init__(
        self,
        sheet: Sheet,
        layout: TableLayout,
        schema: Schema,
        options: ReadOptions,
        dating: Dating | None,
    ) -> None:
        self.sheet, self.layout, self.schema, self.options = sheet, layout, schema, options
        self.dating = dating
        self.stamps: list[Stamps] = []
        self.columns = {
            name: schema.by_name.get(name) or _other_column(name, schema)
            for name in (*layout.named, *layout.spread)
        }
        for name in layout.chosen & self.columns.keys():
            self.columns[name] = self.columns[name]._replace(incidental=False)
        spread = [place for places in layout.spread.values() for place in places.values()]
        self.number_places = spread + [
            place for name, place in layout.named.items() if self.columns[name].kind == "number"
        ]
        wanted = sorted({*layout.named.values(), *spread})
        self.trust_point = sheet.decimal_point and options.decimal != "comma"
        worded = {p for name, p in layout.named.items() if self.columns[name].kind != "number"}
        plain = set(self.number_places if self.trust_point else ()) - worded
        self.cells = sheet.read(layout.first, len(layout.headers), wanted, plain)
        for name, place in layout.named.items():
            column, cells = self.columns[name], self.cells[place]
            if column.kind == "text" and column.junk == "blank" and not cells.has_text():
                self.cells[place] = Cells.of(pa.nulls(len(cells.whole()), pa.string()))
        self.date_places = [p for n, p in layout.named.items() if self.columns[n].kind == "date"]
        dated = [self.cells[place] for place in self.date_places]
        self.order = (proven_order(dated) if len(dated) > 1 else None) or options.dates
        self.rows: Ints | None = None  # the sheet's row for each of ours, once some are dropped
        self.findings: list[Finding] = []
        if sheet.later_sheets:
            detail = (
                f"Only {sheet.origin} was read, not {some(sheet.later_sheets)}. If each sheet is "
                "one stock, save each as a file of its own, all in one folder."
            )
            self.findings.append(Finding("unread_sheets", detail))

    def _locator(self, places: list[int | None], size: int = 0) -> "_Locator":
        return _Locator(self.sheet, self.layout, self.rows, places, size)

    def _coded(self, name: str) -> Coded:
        place, kind = self.layout.named[name], self.columns[name].kind
        where = self._locator([None])
        if kind == "date":
            days, stamps = read_dates(self.cells[place], self.order, where, self.dating)
            self.stamps += [stamps] if stamps else []
            return days
        return read_labels(self.cells[place], kind == "ticker", not self.sheet.named, where)

    def table(self) -> Table:
        names = [n for n in self.layout.named if self.columns[n].kind not in ("number", "flag")]
        run = ahead if self.sheet.is_large else map
        coded = dict(zip(names, run(self._coded, names), strict=True))
        coded = self._without_notes(coded)
        for name, column in coded.items():
            self._require_readable(name, column)
        size = len(next(iter(coded.values())).codes) if coded else self._count()
        if not size and not self.schema.may_be_empty:
            raise DataError(f"{self.sheet.origin} has no rows of {self.schema.what}.")

        tickers = list(dict.fromkeys(t for places in self.layout.spread.values() for t in places))
        if tickers and self.schema.wide:
            require_fit(self.sheet.origin, size, len(tickers))
            coded = {n: Coded(np.tile(c.codes, len(tickers)), c.values) for n, c in coded.items()}
            codes, values = coded_texts(tickers)
            coded[self.schema.wide[0]] = Coded(np.repeat(codes, size), values)
        if self.sheet.encoding and not self.options.encoding and "ticker" in coded:
            self._doubt([ticker for ticker in coded["ticker"].values if not ticker.isascii()])
        numbers, signs, percents = self._numbers(size, tickers)
        headers = self.layout.headers
        used = tuple(headers[place] for place in self.cells)
        aside = {headers[p] for n, p in self.layout.named.items() if self.columns[n].incidental}
        signs |= {sign for header in {*used} - aside for sign in _HEADER_SIGN.findall(header)}
        unused = tuple(h for place, h in enumerate(headers) if h and place not in self.cells)
        if unused and (self.layout.wide or self.schema.rest):
            detail = f"{some(unused)} in {self.sheet.origin} held words and went unread."
            self.findings.append(Finding("unread_columns", detail))
        return Table(
            self.sheet.origin,
            size * max(len(tickers), 1),
            coded,
            numbers,
            self._locator([None] * max(len(tickers), 1), size),
            tuple(self.findings),
            signs | noted_currencies(self.sheet, self.layout.first),
            used,
            unused,
            self.layout.wide,
            bool(tickers),
            self.layout.chosen,
            tuple(self.stamps),
            percents,
        )

    def _doubt(self, tickers: list[str]) -> None:
        if tickers:
            detail = (
                f"{self.sheet.origin} was read as {self.sheet.encoding}, which gives "
                f"{some(tickers, 3)}. If that is garbled, {_REMEDY}"
            )
            self.findings.append(Finding("guessed_encoding", detail))

    def _count(self) -> int:
        return sum(map(len, next(iter(self.cells.values())).chunks()))

    def _without_notes(self, coded: dict[str, Coded]) -> dict[str, Coded]:
        keys = [c.name for c in self.schema.columns if c.required and c.name in coded]
        if not keys:
            return coded
        sifter = Sifter(self.cells, self.number_places, self.date_places, self._locator([None]))
        place = self.layout.named[keys[0]]
        header = self.layout.headers[place] if self.layout.first else None
        keep = sifter.data_rows(coded[keys[0]], place, header, self.sheet.short_rows)
        self.findings += sifter.findings
        if keep is None:
            return coded
        self.rows = np.flatnonzero(keep)
        self.cells = {place: cells.kept(keep) for place, cells in self.cells.items()}
        return {name: column.kept(keep) for name, column in coded.items()}

    def _require_readable(self, name: str, coded: Coded) -> None:
        column, place = self.columns[name], self.layout.named[name]
        needed = column.required and not column.blanks
        where = self._locator([None])
        lowest = coded.codes.min(initial=0)
        if lowest == BLANK and needed:
            raise DataError(f"{where(int(coded.codes.argmin()))} has no {name}. Fill it in.")
        row = int(coded.codes.argmin()) if lowest == UNREADABLE else None
        if row is None and column.kind == "date" and not column.blanks:
            odd = np.flatnonzero(np.searchsorted(PLAUSIBLE_DAYS, coded.values) != 1)
            row = int(np.argmax(coded.codes == odd[0])) if len(odd) else None
        if row is not None:
            raise DataError(
                f"{where(row)}: {self.cells[place].text_at(row)[:40]!r} is not a date that can be "
                "read. Write it as year-month-day, such as 2024-01-31."
            )

    def _is_headed_percent(self, name: str) -> bool:
        column = self.schema.by_name.get(name)
        header = self.layout.headers[self.layout.named[name]]
        return column is not None and column.percent and "%" in header

    def _numbers(self, size: int, tickers: list[str]) -> Numbers:
        absent = Cells.of(pa.nulls(size if tickers else 0, pa.float64()))
        places: dict[str, list[int | None]] = {
            name: [place]
            for name, place in self.layout.named.items()
            if self.columns[name].kind == "number"
        }
        places |= {n: [own.get(t) for t in tickers] for n, own in self.layout.spread.items()}
        columns = {
            name: NumberColumn(
                [absent if place is None else self.cells[place] for place in own],
                self._locator(own, size),
                self.columns[name],
            )
            for name, own in places.items()
        }
        pieces, signs, percents = read_numbers(columns, self.options.decimal, self.trust_point)
        for name, place in self.layout.named.items():
            if self.columns[name].kind == "flag":
                pieces[name] = [read_flags(self.cells[place], self._locator([place]))].copy
            elif name in columns and name not in percents and self._is_headed_percent(name):
                pieces[name] = partial(_hundredths, pieces[name])
        return Numbers(pieces, signs, percents)


def _hundredths(pieces: Pieces) -> Iterator[Floats]:
    return (piece / 100 for piece in pieces())


class _Locator:
    """Names a row of columns that lie end to end, without keeping the sheet's cells alive."""

    def __init__(
        self,
        sheet: Sheet,
        layout: TableLayout,
        rows: Ints | None,
        places: list[int | None],
        size: int,
    ) -> None:
        self._line, self._layout = sheet.locator(), layout
        self._rows, self._places, self._size = rows, places, size

    def __call__(self, row: int) -> str:
        part, row = divmod(row, self._size) if self._size else (0, row)
        line = self._line(
            self._layout.first + (row if self._rows is None else int(self._rows[row]))
        )
        place = self._places[part]
        if place is None:
            return line
        return f"{line}, column {' '.join(self._layout.headers[place].split())}"
