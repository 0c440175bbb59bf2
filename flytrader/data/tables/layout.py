"""Which of a sheet's columns holds what: a long table, a wide one, or fields by tickers."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from flytrader.core.errors import DataError, some
from flytrader.core.limits import require_fit
from flytrader.data.tables.cells import LEVELS, Sheet
from flytrader.data.tables.dates import is_date
from flytrader.data.tables.headers import (
    NO_COLUMN,
    Vocabulary,
    find_header,
    heads_a_list,
    is_ticker_like,
    spelled_out,
)
from flytrader.data.tables.labels import require_printable, tidy
from flytrader.data.tables.schema import Schema, folded
from flytrader.data.tables.spelled_numbers import is_missing, is_number

_MOST_EXTRA_COLUMNS = 12  # more columns named like tickers make a table wide, whatever else
_LONGEST_WORD_TICKER = 4  # LAST may be a stock; CLOSE, PX_LAST and PERMNO are not
_WEEKDAYS = frozenset({"MON", "TUE", "WED", "THU", "FRI"})


class TableLayout(NamedTuple):
    headers: list[str]
    first: int  # the row after the header
    named: dict[str, int]  # column: its place
    spread: dict[str, dict[str, int]]  # column: {ticker: its place}
    wide: bool = False
    chosen: frozenset[str] = frozenset()  # the columns that the user named


def _named(sheet: Sheet, headers: dict[int, str], words: Vocabulary) -> dict[str, int]:
    claims: dict[str, list[tuple[int, int]]] = {}
    for place, header in headers.items():
        if chosen := words.choices(header):
            for name in chosen:
                claims.setdefault(name, []).append((-1, place))
        elif (meant := words.meaning(header)) and not _is_a_rate(header, meant[0], words):
            claims.setdefault(meant[0], []).append((meant[1], place))
    named = {}
    for name, rivals in claims.items():
        best = [place for rank, place in rivals if rank == min(rivals)[0]]
        exact = [place for place in best if headers[place] == words.chosen.get(name)]
        is_evidence = words.schema.by_name[name].junk == "blank"  # either will do: Return, Return %
        if len(exact or best) > 1 and not is_evidence:
            raise DataError(
                f"{sheet.origin} has more than one column for {name}: "
                f"{some(repr(headers[place]) for place in best)}. Remove or rename all but one."
            )
        named[name] = (exact or best)[0]
    for name, substitute in words.schema.stand_ins.items():
        if name not in named and name not in words.chosen and substitute in named:
            named[name] = named.pop(substitute)
    for place in list(named.values()) if words.chosen else ():  # open=Close leaves the close
        usual, _ = words.schema.headers.get(folded(headers[place]), ("", 0))
        if usual in _lacking(words.schema, {*named, *words.chosen, "date"}):
            named[usual] = place
    return named


def _is_a_rate(header: str, name: str, words: Vocabulary) -> bool:
    """Dividend % and Turnover % are not sums of money."""
    column = words.schema.by_name[name]
    return "%" in header and column.incidental and not column.percent


def _lacking(schema: Schema, found: set[str]) -> list[str]:
    return [
        column.name for column in schema.columns if column.required and column.name not in found
    ]


def _date_place(sheet: Sheet, headers: list[str], first: int, words: Vocabulary) -> int | None:
    """The column named as a date, or else an unnamed or first one that holds dates."""
    candidates = {p: h for p, h in enumerate(headers) if words.column(h) == "date"}
    # DATA and DAY are tickers too, so capitals count only at the start or for want of a better.
    sure = {p: h for p, h in candidates.items() if p == 0 or not h.isupper() or h == "DATE"}
    if sure or "date" in words.chosen:
        return _named(sheet, sure or candidates, words).get("date")
    rows = sheet.sample(first)
    rows = [row for row in rows if any(map(is_number, row))] or rows  # without rows of labels
    for place, header in enumerate(headers):
        if (place == 0 or not header) and not words.is_value(header):
            cells = [row[place] for row in rows if place < len(row) and row[place].strip()]
            if 2 * sum(map(is_date, cells)) > len(cells):
                return place
    return _named(sheet, candidates, words).get("date")


def _paired(sheet: Sheet, headers: dict[int, str], words: Vocabulary) -> dict[str, dict[str, int]]:
    # A word in lower case is a ticker only if every header has one: prev_close has none.
    any_case = len(headers) > 1 and all(words.pair(header, True) for header in headers.values())
    fields_of: dict[str, dict[int, str]] = {}
    for place, header in headers.items():
        if pair := words.pair(header, any_case):
            fields_of.setdefault(_ticker(sheet, pair[1]), {})[place] = pair[0]
    spread: dict[str, dict[str, int]] = {}
    for ticker, fields in fields_of.items():
        if not any(map(words.knows, fields.values())):  # Return_5D
            continue
        for name, place in _named(sheet, fields, words).items():
            spread.setdefault(name, {})[ticker] = place
    return spread


def _ticker(sheet: Sheet, header: str) -> str:
    ticker = tidy(header, from_text_file=not sheet.named)
    require_printable(ticker, f"{sheet.origin}, header")
    return ticker


def _worded(sheet: Sheet, places: Iterable[int], first: int) -> set[int]:
    """Those of the columns that hold words, and no numbers, in the first rows with numbers."""
    rows = [row for row in sheet.sample(first)[:8] if any(map(is_number, row))][:3]
    cells = {p: [row[p] for row in rows if p < len(row) and not is_missing(row[p])] for p in places}
    return {place for place, own in cells.items() if own and not any(map(is_number, own))}


def _are_tickers(headers: list[str], date_header: str, has_value: bool, words: Vocabulary) -> bool:
    """Whether the headers are tickers, though LOW or LAST may be among them."""
    known = [header for header in headers if words.knows(header)]
    if not headers or not all(map(str.isupper, known)) or any(LEVELS in h for h in headers):
        return False
    if not has_value:
        return 2 * len(known) <= len(headers)
    wide = words.schema.wide or ()
    if any(len(h) > _LONGEST_WORD_TICKER and words.column(h) in wide for h in known):
        return False
    unknown = sum(is_ticker_like(header) and not words.column(header) for header in headers)
    return unknown > (_MOST_EXTRA_COLUMNS if date_header.isupper() else len(known))


def _wide(sheet: Sheet, headers: dict[int, str]) -> dict[str, int]:
    require_fit(sheet.origin, 0, len(headers))
    tickers = [_ticker(sheet, header) for header in headers.values()]
    if repeated := [ticker for ticker, count in Counter(tickers).items() if count > 1]:
        raise DataError(f"{sheet.origin} has several columns for {some(repeated)}. Keep one.")
    return dict(zip(tickers, headers, strict=True))


def _is_spelled_date(cell: str) -> bool:
    return is_date(cell) and not is_number(cell)


def _require_one_calendar(sheet: Sheet, layout: TableLayout) -> None:
    """Blocks side by side, as Bloomberg's formulas fill them, each have dates of their own."""
    date = layout.named["date"]
    rows = [row for row in sheet.sample(layout.first) if date < len(row) and is_date(row[date])]
    for row in rows[:1]:
        for place, cell in enumerate(row):
            if place != date and _is_spelled_date(cell):
                raise DataError(
                    f"{sheet.origin} has a second column of dates (column {place + 1}), so its "
                    "rows may mix days. Keep one date column, or give a file for each ticker."
                )


def _holds_tickers(sheet: Sheet, place: int, first: int) -> bool:
    cells = [row[place].strip() for row in sheet.sample(first)[:5] if place < len(row)]
    is_ticker = [is_ticker_like(c) and not is_number(c) and not is_date(c) for c in cells]
    return bool(cells) and all(is_ticker) and _WEEKDAYS.isdisjoint(cells)


def _unlabelled(sheet: Sheet, headers: list[str], first: int, words: Vocabulary) -> list[str]:
    """The headers without pandas' placeholders, and with names for what `stack` leaves unnamed."""
    headers = ["" if header.startswith("Unnamed: ") else header for header in headers]
    if not words.schema.wide:
        return headers
    key, value = words.schema.wide
    meant = [words.column(header) for header in headers]
    if "date" in meant and "index" in headers[: meant.index("date")]:
        headers[headers.index("index")] = ""
    if key not in meant and (value in meant or "0" in headers):
        levels = headers if sheet.named else headers[:2]  # Parquet stores the index last
        for place in (place for place, header in enumerate(levels) if not header):
            if key not in meant and _holds_tickers(sheet, place, first):
                headers[place] = meant[place] = key
    if key in meant and value not in meant and len(headers) <= 4:
        headers = [value if header == "0" else header for header in headers]
    return headers


def _refusal(sheet: Sheet, headers: list[str], lacking: list[str], schema: Schema) -> DataError:
    found = some((repr(header.replace(LEVELS, " ")[:40]) for header in headers if header), 12)
    if "date" in lacking and any(sum(map(_is_spelled_date, row)) > 1 for row in sheet.head[:1]):
        return DataError(
            f"{sheet.origin} has its dates across the top. Transpose it: one row for each date."
        )
    option = ",".join(f"{name}=NAME" for name in lacking)
    return DataError(
        f"{sheet.origin} has no column for {' or '.join(lacking)}; its headers are "
        f"{found or 'missing'}. A table of {schema.what} needs a header with "
        f"{', '.join(_lacking(schema, set()))}"
        + (f". Rename yours, or give --columns {option}." if schema.mappable and found else ".")
    )


def _spread(
    sheet: Sheet, words: Vocabulary, others: dict[int, str], table: TableLayout
) -> TableLayout | None:
    """The layout, if the `others` besides the date are tickers, or fields of tickers."""
    if not words.schema.wide or not table.named:
        return None
    key, value = words.schema.wide
    others = {p: h for p, h in others.items() if h.isupper() or words.column(h) != "date"}
    meant = set(filter(None, map(words.column, others.values())))
    has_value = bool(meant & {value, words.schema.stand_ins.get(value)})
    if not has_value or any(LEVELS in header for header in others.values()):
        spread = _paired(sheet, others, words)
        if value in spread:
            return table._replace(spread=spread)
    date_header = table.headers[table.named["date"]]
    if words.chosen.keys() & {key, value}:
        return None
    if not _are_tickers(list(others.values()), date_header, has_value, words):
        return None
    # Words beside plain tickers are remarks; beside other headers they are a long table's keys.
    worded = _worded(sheet, others, table.first)
    if worded and any(is_ticker_like(h) == (place in worded) for place, h in others.items()):
        return None
    tickers = _wide(sheet, {p: header for p, header in others.items() if p not in worded})
    return table._replace(spread={value: tickers}, wide=True) if tickers else None


def find_layout(sheet: Sheet, words: Vocabulary) -> TableLayout:
    schema = words.schema
    headers, first = find_header(sheet, words)
    if schema.headerless and not sheet.named and not heads_a_list(sheet, headers, first, words):
        width = max(map(len, sheet.head), default=0)
        names = [column.name for column in schema.columns][:width]
        headers, first = names + [""] * (width - len(names)), 0
    words = words.within(headers)
    headers = spelled_out(_unlabelled(sheet, headers, first, words), words)
    needs_date = "date" in _lacking(schema, set())
    date = _date_place(sheet, headers, first, words) if needs_date else None
    dated = {} if date is None else {"date": date}
    others = {place: header for place, header in enumerate(headers) if header and place != date}
    if layout := _spread(sheet, words, others, TableLayout(headers, first, dated, {})):
        _require_one_calendar(sheet, layout)
        return layout._replace(chosen=frozenset(words.chosen))

    named = _named(sheet, others, words) | dated
    for ours, theirs in words.chosen.items():
        if ours not in named and theirs.lower() != NO_COLUMN:
            raise DataError(
                f"--columns gives {ours}={theirs}, but {sheet.origin} has no such column. "
                f"Its headers are {some(map(repr, others.values()), 12)}."
            )
    if lacking := _lacking(schema, set(named)):
        raise _refusal(sheet, headers, lacking, schema)
    if schema.rest:
        taken = set(named.values())
        taken |= _worded(sheet, others, first) if schema.rest == "number" else set()
        for place, header in others.items():
            name = tidy(header, False, not sheet.named)
            if place not in taken and named.setdefault(name, place) != place:
                raise DataError(f"{sheet.origin} has two columns for {name!r}. Rename one.")
    return TableLayout(headers, first, named, {}, chosen=frozenset(words.chosen))
