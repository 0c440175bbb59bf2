"""Which of a sheet's columns holds what: a long table, a wide one, or fields by tickers."""

from collections import Counter
from typing import NamedTuple

from flytrader.core.errors import DataError, some
from flytrader.core.limits import require_fit
from flytrader.data.tables.cells import LEVELS, Sheet
from flytrader.data.tables.dates import counted_day, is_date
from flytrader.data.tables.headers import Vocabulary, find_header, is_ticker_like
from flytrader.data.tables.labels import require_printable, tidy
from flytrader.data.tables.numbers import is_missing, is_number
from flytrader.data.tables.schema import Schema

_MOST_EXTRA_COLUMNS = 12  # more columns named like tickers make a table wide, whatever else


class Layout(NamedTuple):
    headers: list[str]
    first: int  # the row after the header
    named: dict[str, int]  # column: its place
    spread: dict[str, dict[str, int]]  # column: {ticker: its place}
    wide: bool = False


def _named(sheet: Sheet, headers: dict[int, str], words: Vocabulary) -> dict[str, int]:
    claims: dict[str, list[tuple[int, int]]] = {}
    for place, header in headers.items():
        if meant := words.meaning(header):
            claims.setdefault(meant[0], []).append((meant[1], place))
    named = {}
    for name, rivals in claims.items():
        best = [place for rank, place in rivals if rank == min(rivals)[0]]
        exact = [place for place in best if headers[place] == words.chosen.get(name)]
        if len(exact or best) > 1:
            raise DataError(
                f"{sheet.origin} has more than one column for {name}: "
                f"{some(repr(headers[place]) for place in best)}. Remove or rename all but one."
            )
        named[name] = (exact or best)[0]
    for name, substitute in words.schema.stand_ins.items():
        if name not in named and name not in words.chosen and substitute in named:
            named[name] = named.pop(substitute)
    return named


def _lacking(schema: Schema, found: set[str]) -> list[str]:
    return [
        column.name for column in schema.columns if column.required and column.name not in found
    ]


def _date_place(sheet: Sheet, headers: list[str], first: int, words: Vocabulary) -> int | None:
    """The column named as a date, or else an unnamed or first one that holds dates."""
    ranked = [
        (meant[1], place)
        for place, header in enumerate(headers)
        if (meant := words.meaning(header)) and meant[0] == "date"
    ]
    # DATA and DAY are tickers too, so a name in capitals must also be borne out by the cells.
    if ranked and (min(ranked)[1] == 0 or not headers[min(ranked)[1]].isupper()):
        return min(ranked)[1]
    rows = sheet.sample(first)
    for place in [0, *(place for place, header in enumerate(headers) if not header)]:
        cells = [row[place] for row in rows if place < len(row) and row[place].strip()]
        if 2 * sum(map(is_date, cells)) > len(cells) and not words.is_value(headers[place]):
            return place
        if cells and not ranked and all(counted_day(c).day_first for c in cells if not place):
            if not place and not headers[place]:
                return place
    return min(ranked)[1] if ranked else None


def _paired(sheet: Sheet, headers: dict[int, str], words: Vocabulary) -> dict[str, dict[str, int]]:
    fields_of: dict[str, dict[int, str]] = {}
    for place, header in headers.items():
        if pair := words.pair(header):
            fields_of.setdefault(_ticker(sheet, pair[1]), {})[place] = pair[0]
    spread: dict[str, dict[str, int]] = {}
    for ticker, fields in fields_of.items():
        for name, place in _named(sheet, fields, words).items():
            spread.setdefault(name, {})[ticker] = place
    return spread


def _ticker(sheet: Sheet, header: str) -> str:
    ticker = tidy(header, from_text_file=not sheet.named)
    require_printable(ticker, f"{sheet.origin}, header")
    return ticker


def _is_wide(sheet: Sheet, headers: dict[int, str], first: int, words: Vocabulary) -> bool:
    """Whether the headers are tickers, though LOW or OPEN may be among them."""
    known = [header for header in headers.values() if words.knows(header)]
    if not headers or 2 * len(known) > len(headers) or not all(map(str.isupper, known)):
        return False
    if any(LEVELS in header for header in headers.values()):
        return False
    rows = [row for row in sheet.sample(first)[:8] if any(map(is_number, row))][:3]
    return not rows or not any(
        all(
            place < len(row) and not (is_number(row[place]) or is_missing(row[place]))
            for row in rows
        )
        for place in headers
    )


def _wide(sheet: Sheet, headers: dict[int, str]) -> dict[str, int]:
    require_fit(sheet.origin, 0, len(headers))
    tickers = [_ticker(sheet, header) for header in headers.values()]
    if repeated := [ticker for ticker, count in Counter(tickers).items() if count > 1]:
        raise DataError(f"{sheet.origin} has several columns for {some(repeated)}. Keep one.")
    return dict(zip(tickers, headers, strict=True))


def _refusal(sheet: Sheet, headers: list[str], lacking: list[str], schema: Schema) -> DataError:
    found = some((repr(header.replace(LEVELS, " ")[:40]) for header in headers if header), 12)
    option = ",".join(f"{name}=NAME" for name in lacking)
    return DataError(
        f"{sheet.origin} has no column for {' or '.join(lacking)}; its headers are "
        f"{found or 'missing'}. A table of {schema.what} needs a header with "
        f"{', '.join(_lacking(schema, set()))}"
        + (f". Rename yours, or give --columns {option}." if schema.mappable else ".")
    )


def find_layout(sheet: Sheet, words: Vocabulary) -> Layout:
    schema = words.schema
    headers, first = find_header(sheet, words)
    if schema.headerless and not sheet.named and not any(map(words.knows, headers)):
        width = max(map(len, sheet.head), default=0)
        names = [column.name for column in schema.columns][:width]
        headers, first = names + [""] * (width - len(names)), 0
    others = {p: h for p, h in enumerate(headers) if h and not h.startswith("Unnamed: ")}
    dated: dict[str, int] = {}
    if "date" in schema.by_name and headers:
        finds = schema.by_name["date"].required and "date" not in words.chosen
        if finds and (place := _date_place(sheet, headers, first, words)) is not None:
            dated = {"date": place}
            if others.pop(place, None) in others.values() and not headers[place].isupper():
                _named(sheet, dict(enumerate(headers)), words)  # refuses the second date column

    if schema.wide and (dated or "date" in words.chosen):
        if not dated:
            dated = {k: v for k, v in _named(sheet, others, words).items() if k == "date"}
            others = {
                place: header for place, header in others.items() if place != dated.get("date")
            }
        key, value = schema.wide
        plain = {meant[0] for header in others.values() if (meant := words.meaning(header))}
        has_value = bool(plain & {value, schema.stand_ins.get(value)})
        if dated and not has_value and value in (spread := _paired(sheet, others, words)):
            return Layout(headers, first, dated, spread)
        crowded = sum(map(is_ticker_like, others.values())) > _MOST_EXTRA_COLUMNS + len(plain)
        mapped = set(words.chosen) & {key, value}
        if dated and not mapped and (crowded or not has_value):
            if _is_wide(sheet, others, first, words):
                return Layout(headers, first, dated, {value: _wide(sheet, others)}, wide=True)

    named = _named(sheet, others, words) | dated
    for ours, theirs in words.chosen.items():
        if ours not in named:
            raise DataError(
                f"--columns gives {ours}={theirs}, but {sheet.origin} has no such column. "
                f"Its headers are {some(map(repr, others.values()), 12)}."
            )
    if lacking := _lacking(schema, set(named)):
        raise _refusal(sheet, headers, lacking, schema)
    if schema.rest:
        taken = set(named.values())
        for place, header in others.items():
            name = tidy(header, False, not sheet.named)
            if place not in taken and named.setdefault(name, place) != place:
                raise DataError(f"{sheet.origin} has two columns for {name!r}. Rename one.")
    return Layout(headers, first, named, {})
