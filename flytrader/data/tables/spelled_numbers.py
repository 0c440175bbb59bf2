"""One number as people spell it: with signs, separators, currency marks, K, M or %."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from flytrader.data.tables.schema import CURRENCY_MARK

_MISSING = re.compile(
    r"|[-–—ー.]+|n/?a|n\.a\.?|nan|nat|null|none|nil|<na>|\\n|#[a-z/0 ]+[!?]?|#n/a .*"
    r"|[\d.:/]+ (?:dividend|stock splits?)",  # events that Yahoo's pages list among the bars
    re.IGNORECASE,
)
_NUMBER = re.compile(
    rf"(?P<minus>[-+▲]?) ?(?P<before>{CURRENCY_MARK})? ?(?P<late_minus>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?:[eE](?P<power>[-+]?\d{1,3}))?"
    rf" ?(?:(?P<after>{CURRENCY_MARK}|p)|(?P<scale>[%kKMB万億]))?",
    re.ASCII,
)
_POWERS = {"%": -2, "k": 3, "K": 3, "万": 4, "M": 6, "億": 8, "B": 9, None: 0}
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")
_PLAIN_PUNCTUATION = str.maketrans("−–’", "--'")


class Reading(NamedTuple):
    """A cell's value under each decimal mark; None where it is no number under that one."""

    point: float | None = None
    comma: float | None = None
    sign: str | None = None
    percent: bool = False


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text.strip()) is not None


@lru_cache(maxsize=1 << 16)
def reading(text: str) -> Reading:
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION).strip().strip('"')
    if is_missing(text):
        return Reading(math.nan, math.nan)
    if text[0] == "(" and text[-1] == ")":  # an accountant's minus
        text = "-" + text[1:-1]
    elif text[-1] == "-":
        text = "-" + text[:-1]
    match = _NUMBER.fullmatch(text.removeprefix("'")) if len(text) < 400 else None
    if match is None or (match["minus"] and match["late_minus"]):
        return Reading()
    minus = "-" if match["minus"] in ("-", "▲") or match["late_minus"] else ""
    power = int(match["power"] or 0) + _POWERS[match["scale"]]
    digits = match["digits"]
    bare = digits.replace(" ", "").replace("'", "")
    point = comma = None
    if _WITH_POINT.fullmatch(digits):
        point = float(f"{minus}{bare.replace(',', '')}e{power}")
    if _WITH_COMMA.fullmatch(digits):
        comma = float(f"{minus}{bare.replace('.', '').replace(',', '.')}e{power}")
    return Reading(point, comma, match["before"] or match["after"], match["scale"] == "%")


def is_number(text: str) -> bool:
    return not is_missing(text) and reading(text)[:2] != (None, None)
