"""Finds the header among a sheet's first rows, and joins one that takes several rows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import zip_longest

from flytrader.core.errors import SettingsError, nearest
from flytrader.data.tables.cells import LEVELS, Sheet
from flytrader.data.tables.dates import is_date
from flytrader.data.tables.schema import CURRENCY_MARK, Schema, folded

_TUPLE = re.compile(r"\('([^']*)', '([^']*)'\)")  # how pandas spells a header of two levels
_TICKER_LIKE = re.compile(r"[A-Z0-9^][A-Z0-9.=&_/-]*")
_NOTED_CURRENCY = re.compile(rf"(?i:currency|prices in|通貨)(?: in)?\W*?({CURRENCY_MARK})")
_SHORT_FIELDS = {"o": "open", "h": "high", "l": "low", "c": "close"}
_SHORT_EXTRAS = {"v": "volume", "vo": "volume"}
_MOST_BAR_COLUMNS = 24
_UNITS = ("number", "float", "double", "numeric")
_KEYS = ("date", "ticker")  # every table of a run has them, each under headers of its own
NO_COLUMN = "none"
_TICKER_ROW_LABELS = ("ticker", "tickers", "symbol", "symbols")


def _key(header: str) -> str:
    return folded(header) or header


class Vocabulary:
    """The headers that a schema knows, with those that the user names ranked first."""

    def __init__(self, schema: Schema, chosen: Mapping[str, Sequence[str]]) -> None:
        names = (*schema.by_name, *schema.foreign)
        for ours in chosen if schema.mappable else ():
            if ours not in names:
                raise SettingsError(
                    f"--columns names {ours!r}, but {schema.what} have no such column. Did you "
                    f"mean {nearest(ours, names)}? Write ours first: close=Last."
                )
        self.schema = schema
        self._offered = {k: v for k, v in chosen.items() if schema.mappable and k in schema.by_name}
        self.chosen = {ours: theirs[0] for ours, theirs in self._offered.items()}
        self._headers = schema.headers
        if self.chosen:
            replaced = self.chosen.keys() - _KEYS
            self._headers = {k: v for k, v in schema.headers.items() if v[0] not in replaced}
            self._headers |= {
                _key(theirs): (ours, -1) for ours, own in self._offered.items() for theirs in own
            }

    def within(self, headers: list[str]) -> "Vocabulary":
        """With the one choice for each column that is meant for a table of these headers."""
        if not self.chosen:
            return self
        present = {_key(part) for header in headers for part in header.split(LEVELS)}
        chosen = {}
        for ours, offered in self._offered.items():
            found = [theirs for theirs in offered if _key(theirs) in present]
            mistyped = [t for t in offered if get_close_matches(_key(t), present, cutoff=0.85)]
            if found or mistyped or ours not in _KEYS:
                chosen[ours] = (found or mistyped or offered)[:1]
        words = Vocabulary(self.schema, chosen)
        words._headers = {k: v for k, v in words._headers.items() if v[1] < 0 or v[0] not in chosen}
        return words

    def choices(self, header: str) -> list[str]:
        """The columns that the user gives this header to."""
        return [ours for ours, theirs in self.chosen.items() if _key(theirs) == _key(header)]

    def meaning(self, header: str) -> tuple[str, int] | None:
        """The column that a header names, and its rank among the headers that could."""
        return self._headers.get(_key(header)) if len(header) < 200 else None

    def column(self, header: str) -> str | None:
        return meant[0] if (meant := self.meaning(header)) else None

    def knows(self, header: str) -> bool:
        """Whether the header shows what kind of table this is. DIV and RET may be tickers."""
        meant = self.meaning(header)
        return meant is not None and (meant[1] < 0 or not self.schema.by_name[meant[0]].incidental)

    def is_value(self, header: str) -> bool:
        meant = self.meaning(header)
        return meant is not None and self.schema.by_name[meant[0]].kind == "number"

    def pair(self, header: str, any_case: bool) -> tuple[str, str] | None:
        """The field's header and the ticker in one such as Close_AAPL or AAPL.Close."""
        if LEVELS not in header and self.knows(header):  # PX_LAST is not the last price of PX
            return None
        fitting = [halves for halves in _halves(header, any_case) if self.is_value(halves[0])]
        # In ("OPEN", "Close") the capitals are the ticker; in Adj_Close_X the field is the longer.
        return max(
            fitting, key=lambda h: (not h[0].isupper(), self.knows(h[0]), len(h[0])), default=None
        )


def is_ticker_like(header: str) -> bool:
    return bool(_TICKER_LIKE.fullmatch(header)) and not re.fullmatch(CURRENCY_MARK, header)


def _halves(header: str, any_case: bool) -> Iterator[tuple[str, str]]:
    if header.count(LEVELS) == 1:
        first, second = header.split(LEVELS)
        yield from ((first, second), (second, first))
    elif len(header) < 60:
        for gap in re.finditer(r"[_. ]", header):
            first, second = header[: gap.start()], header[gap.end() :]
            for field, ticker in ((first, second), (second, first)):
                ticker = ticker.removeprefix("(").removesuffix(")")
                is_count = ticker.isdecimal() and len(ticker) < 3  # pandas' second Close is Close.1
                if is_ticker_like(ticker.upper() if any_case else ticker) and not is_count:
                    yield field, ticker


def spelled_out(headers: list[str], words: Vocabulary) -> list[str]:
    """O, H, L and C in full, where a narrow table has all four. Alone, each is a ticker."""
    short = [header.lower() for header in headers]
    may_be_wide = len(headers) > _MOST_BAR_COLUMNS and {"adjc", "adjfactor"}.isdisjoint(short)
    if "close" not in words.schema.by_name or may_be_wide:
        return headers
    if not _SHORT_FIELDS.keys() <= set(short):
        return headers
    full = _SHORT_FIELDS | _SHORT_EXTRAS
    return [h if words.knows(h) else full.get(s, h) for h, s in zip(headers, short, strict=True)]


def _untupled(header: str) -> str:
    match = _TUPLE.fullmatch(header)
    return LEVELS.join(filter(None, match.groups())) if match else header


def _holds_date(row: list[str]) -> bool:
    # Eight digits may as well be a security's code, except at the start of a row.
    return any(is_date(cell) and not (i and cell.isdecimal()) for i, cell in enumerate(row[:12]))


def _filled(row: list[str]) -> list[str]:
    """A row whose merged cells each repeat their text. The first cell is the row's label."""
    filled = list(row)
    for place in range(2, len(row)):
        filled[place] = row[place] or filled[place - 1]
    return filled


def _ticker_row(rows: Mapping[int, list[str]], at: int, words: Vocabulary) -> int | None:
    """The row beside the header that says whose each column is, as in yfinance's files."""
    fields = [i for i, cell in enumerate(rows[at]) if i and words.is_value(cell)]
    beside = [row for row in (at + 1, at - 1) if row in rows and len(rows[row]) > 1]
    if not fields or any(folded(cell) in _TICKER_ROW_LABELS for cell in rows[at][1:]):
        return None
    for row in beside:
        spans = row > at or len(rows[row]) == len(rows[at])
        if folded(rows[row][0]) in _TICKER_ROW_LABELS and spans and rows[row][1]:
            return row
    if beside and max(Counter(rows[at][i] for i in fields).values()) > 1:
        # Bloomberg's sheets name each field twice, under the row of securities.
        near = [row for row in (*beside, at - 2) if any(rows.get(row, [])[1:])]
        own = (row for row in near if not all(map(words.is_value, filter(None, rows[row][1:]))))
        return next(own, beside[0])
    if at + 1 not in beside or (rows[at + 1][0] and not words.knows(rows[at + 1][0])):
        return None
    below = rows[at + 1][1:]
    under_merged = any(cell and not name for name, cell in zip_longest(rows[at][1:], below))
    one = set(below) - {""}
    is_one_ticker = len(one) == 1 and one.isdisjoint(_UNITS) and is_ticker_like(one.pop().upper())
    return at + 1 if under_merged or (is_one_ticker and len(fields) > 1) else None


def find_header(sheet: Sheet, words: Vocabulary) -> tuple[list[str], int]:
    """The columns' headers, and the row after them. No headers if every row is data."""
    if sheet.named:
        return [_untupled(name.strip()) for name in sheet.head[0]], 1
    rows = {
        at: [cell.strip() for cell in row]
        for at, row in enumerate(sheet.head)
        if not _holds_date(row)
    }
    if not rows:
        return [], 0
    fewest = min(2, sum(column.required for column in words.schema.columns))

    def merit(at: int) -> tuple[bool, float, int]:
        filled = sum(map(bool, rows[at]))
        known = list(filter(words.knows, rows[at]))
        capitals = {cell for cell in known if cell.isupper()}  # may be tickers, so count less
        weight = sum(cell not in capitals for cell in known) + 0.75 * len(capitals)
        return filled >= fewest, weight, filled

    at = max(rows, key=merit)
    tickers = _ticker_row(rows, at, words) if words.schema.wide else None
    if tickers is None:
        return [_untupled(name) for name in rows[at]], at + 1
    upper, lower = sorted((at, tickers))
    levels = list(zip_longest(_filled(rows[upper]), rows[lower], fillvalue=""))
    names = [LEVELS.join(pair) if all(pair) else pair[at == lower] for pair in levels]
    label = rows.get(lower + 1, [])
    has_label_row = bool(label) and not any(label[1:])
    if folded(rows[at][0]) == "price" or folded(rows[tickers][0]) in _TICKER_ROW_LABELS:
        names[0] = ""  # it names the rows of the header, not the column
    return names, lower + 1 + has_label_row


def heads_a_list(sheet: Sheet, headers: list[str], first: int, words: Vocabulary) -> bool:
    """Whether a list that needs no header has one. SID and RIC are headers, but tickers too."""
    entries = [row[0].strip() if row else "" for row in sheet.head]
    above, below = entries[: max(first - 1, 0)], entries[first:]
    in_lower_case = any(map(str.islower, below))

    def may_be_entry(header: str) -> bool:
        return len(header) <= 4 and (header.isupper() or (header.islower() and in_lower_case))

    is_named = any(words.knows(header) and not may_be_entry(header) for header in headers)
    return is_named and not any(is_ticker_like(entry) and not is_date(entry) for entry in above)


def noted_currencies(sheet: Sheet, first: int) -> set[str]:
    """Currencies that a title or a row of units names, as in "Currency in JPY"."""
    notes = [] if sheet.named else sheet.head[: max(0, first - 1)]
    named = [match[1] for row in notes if (match := _NOTED_CURRENCY.search(" ".join(row[:4])))]
    labelled = [
        row for row in sheet.head[first : first + 3] if row and folded(row[0]) == "currency"
    ]
    named += [cell.strip() for row in labelled for cell in row[1:] if cell.strip()]
    units = [cell.strip("()[] ") for row in sheet.head[first : first + 1] for cell in row[:12]]
    is_data = any(map(is_date, units))
    return {*named, *(u for u in units if not is_data and re.fullmatch(CURRENCY_MARK, u))}
