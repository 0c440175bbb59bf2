"""Days as people spell them. A time or a zone after the day is dropped: the local day stays."""

import re
import unicodedata
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flytrader.core.errors import SettingsError

TRADING_DAYS_PER_YEAR = 252
ONE_DAY = np.timedelta64(1, "D")  # NumPy 2.5 deprecates a bare 1 beside a date
PLAUSIBLE_DAYS = np.array(["1700-01-01", "2300-01-01"], "datetime64[D]")

_EPOCH = date(1970, 1, 1).toordinal()
_FIRST_SHORT_YEAR = 45  # 57 is 1957: market data is about the past
_MONTH_NAMES = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo maj",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_TIME = re.compile(
    r"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|t\d{6})"
    r"(?: ?[ap]m)?(?: ?[a-z]{1,4})?(?: ?[+-]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = re.compile(
    r"^(?:mo|tu|we|th|fr|sa|su|di|mi|do|so|lun|mardi|mer|jeu|ven)[a-z]*\.?,? +| ?\(\w+\)$"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?")
_PACKED = re.compile(r"((?:18|19|2\d|99)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[^\W\d_]{3,})"
_YEAR, _GAP = r"(?P<year>\d{4}|\d\d)", r"[-/., ]"
_NAMED = (
    re.compile(f"{_DAY}{_GAP}*{_MONTH}{_GAP}*{_YEAR}"),
    re.compile(f"{_MONTH}{_GAP}*{_DAY}{_GAP}+{_YEAR}"),
    re.compile(rf"(?P<year>\d{{4}}){_GAP}*{_MONTH}{_GAP}*{_DAY}"),
)


class Readings(NamedTuple):
    """Days since 1970 under each order, or None where the text is no date in that order.

    The first two are equal if the spelling leaves no doubt.
    """

    day_first: int | None = None
    month_first: int | None = None
    short_year_first: int | None = None  # 24/01/31


def _number(year: str, month: str | int, day: str) -> int | None:
    century = 0 if len(year) > 2 else 1900 if int(year) >= _FIRST_SHORT_YEAR else 2000
    try:
        return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return None


def _month(name: str) -> int:
    """The month whose name begins so, or 0."""
    fitting = [
        month
        for month, names in enumerate(_MONTH_NAMES, 1)
        if any(known.startswith(name) for known in names.split())
    ]
    return fitting[0] if len(fitting) == 1 else 0


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> Readings:
    """Every day that the text may mean."""
    if len(text) > 80:
        return Readings()
    match = _YEAR_FIRST.fullmatch(text)
    if not match:
        text = unicodedata.normalize("NFKC", text).strip().lower()
        text = _WEEKDAY.sub("", _TIME.sub("", text))
        match = _YEAR_FIRST.fullmatch(text) or _PACKED.fullmatch(text)
    if match:
        day = _number(*match.groups())
        return Readings(day, day)
    if match := _YEAR_LAST.fullmatch(text):
        first, second, last = match.groups()
        rival = _number(first, second, last) if len(first) == len(last) == 2 else None
        return Readings(_number(last, second, first), _number(last, first, second), rival)
    for pattern in _NAMED:
        if match := pattern.fullmatch(text):
            day = _number(match["year"], _month(match["month"]), match["day"])
            return Readings(day, day)
    return Readings()


def parse_day(value: str | date | np.datetime64) -> np.datetime64:
    """One day, for an option such as --start. A spelling with two meanings is refused."""
    if isinstance(value, np.datetime64):
        value = str(value.astype("datetime64[D]"))
    days = sorted({day for day in readings(str(value)) if day is not None})
    if len(days) == 1:
        return np.datetime64(days[0], "D")
    meanings = " or ".join(str(np.datetime64(day, "D")) for day in days)
    problem = f"may mean {meanings}" if days else "is not a date"
    raise SettingsError(f"{str(value)!r} {problem}. Write year-month-day, such as 2024-01-31.")
