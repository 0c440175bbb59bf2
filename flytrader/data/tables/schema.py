"""What a table should hold, and the user's options for reading it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from flytrader.core.errors import SettingsError

CURRENCY_MARK = (
    r"(?:US|[A-Z]{1,2})?\$|[€£¥₩₫₹₽₺₪円元]|zł|[kK]r\.?|GBp|ZAc|"
    "USD|EUR|JPY|GBP|GBX|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|HKD|CNY|KRW|INR|VND|SGD|TWD|BRL|ZAR"
)
# Only units that leave the figures as they are: "Volume (000s)" must not pass for volume.
_UNIT = re.compile(rf"[(\[](?:{CURRENCY_MARK}|shares|株|%)[)\]]", re.IGNORECASE)
_NUMBERING = re.compile(r"^\d\. (?=[a-z])")  # Alpha Vantage's "4. close"


@lru_cache(maxsize=1 << 16)
def folded(name: str) -> str:
    """A column's name without case, accents, punctuation, numbering or unit."""
    bare = _UNIT.sub("", _NUMBERING.sub("", unicodedata.normalize("NFKD", name)))
    return "".join(filter(str.isalnum, bare)).casefold()


class Column(NamedTuple):
    """One column. Of several headers that fit, its name wins, then the earliest alias.

    A number may always be blank (NaN); so may any cell of a column that is not required.
    A flag is read as 1, 0 or NaN. A ticker is text in which full-width letters are narrowed.
    """

    name: str
    kind: Literal["date", "ticker", "text", "number", "flag"]
    required: bool = True
    aliases: tuple[str, ...] = ()
    blanks: bool = False  # the column must be there, but its cells may be empty
    percent: bool = True  # 5% is 0.05; otherwise it is refused
    score: bool = False  # true, false and -inf are numbers too
    ratio: bool = False  # so are 2:1 and 1-for-10
    # What a cell that cannot be read means. "strict" refuses even a spreadsheet's #REF!.
    junk: Literal["refused", "strict", "blank"] = "refused"
    # Its header says nothing about the layout, and a column of words under it is another thing.
    incidental: bool = False


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


DATE = Column(
    "date",
    "date",
    aliases=words(
        "trade_date trading_date trading_day datetime timestamp day as_of as_of_date price_date "
        "rebalance_date ex_date effective_date datadate dlycaldt traddt date1 dtyyyymmdd dates dt "
        "日付 年月日 取引日 日時 日期 交易日期 날짜 일자 "
        "datum dato data fecha päivämäärä ngày time"
    ),
)
TICKER = Column(
    "ticker",
    "ticker",
    aliases=words(
        "symbol ticker_symbol tickers symbols tic code stock_code securities_code local_code "
        "ts_code sec_code security_code secid order_book_id wind_code s_info_windcode stkcd "
        "銘柄コード 証券コード コード ティッカー 代码 股票代码 证券代码 종목코드 ric permno "
        "tckrsymb instrument asset stock security sid isin 銘柄 name 銘柄名"
    ),
)


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of table. The first required one tells data rows from notes."""

    what: str  # for messages: "prices"
    columns: tuple[Column, ...]
    wide: tuple[str, str] | None = None  # what the headers and the cells of a wide table are
    rest: Literal["number", "text"] | None = None  # also read all other columns, by their headers
    headerless: bool = False  # without a known header, the columns come in this order
    may_be_empty: bool = False
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # required column: its substitute
    mappable: bool = False  # --columns applies
    foreign: tuple[str, ...] = ()  # names in --columns that are meant for a run's other tables

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def headers(self) -> dict[str, tuple[str, int]]:
        """For each folded header that is known, its column and its rank among that column's."""
        known = {
            folded(alias): (column.name, rank)
            for column in self.columns
            for rank, alias in enumerate(column.aliases, 1)
        }
        return known | {folded(column.name): (column.name, 0) for column in self.columns}


class ReadOptions(NamedTuple):
    """All but `columns` settle only what a file leaves open, since one run reads several."""

    columns: Mapping[str, Sequence[str]]  # ours: the headers that it may have, in any of them
    dates: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    @staticmethod
    def checked(
        columns: Any = None, dates: Any = None, decimal: Any = None, encoding: Any = None
    ) -> "ReadOptions":
        return ReadOptions(
            _column_map(columns),
            _choice("dates", dates, ("day-first", "month-first")),
            _choice("decimal", decimal, ("point", "comma")),
            _encoding(encoding),
        )


def _encoding(name: Any) -> str | None:
    if name is None:
        return None
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        raise SettingsError(
            f"--encoding is {name!r}, which is no known encoding of text. "
            "Give one such as gbk, cp949, big5 or cp1251."
        ) from None
    return str(name)


def _choice(option: str, value: Any, choices: tuple[str, str]) -> str | None:
    if value is None:
        return None
    for choice in choices:
        if folded(str(value)) == folded(choice):
            return choice
    raise SettingsError(f"--{option} is {value!r}; give {' or '.join(choices)}.")


def _column_map(columns: Any) -> dict[str, list[str]]:
    if columns is None:
        return {}
    if isinstance(columns, Mapping):
        pairs = [
            [str(ours), str(theirs)]
            for ours, given in columns.items()
            for theirs in (given if isinstance(given, list | tuple) else [given])
        ]
    else:
        pairs = [pair.split("=", 1) for pair in str(columns).split(",") if pair.strip()]
    if any(len(pair) != 2 or not all(map(str.strip, pair)) for pair in pairs):
        raise SettingsError(f"--columns is {columns!r}; give pairs such as close=Last,date=Day.")
    named: dict[str, list[str]] = {}
    for ours, theirs in pairs:
        named.setdefault(ours.strip().lower().replace(" ", "_"), []).append(theirs.strip())
    return named
