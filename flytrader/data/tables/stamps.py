"""The time and the zone in a cell that holds more than a day."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from flytrader.core.arrays import Ints
from flytrader.core.days import readings
from flytrader.core.errors import DataError
from flytrader.data.zones import DAY, Stamps, offset_of

_TIME = re.compile(
    r"(?:t|\s)(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?([a-z]{1,4})? ?([+-][\d:]+)?$"
)
_HOURS_EAST = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "pst": -8, "pdt": -7}
_HOURS_EAST |= {"bst": 1, "cet": 1, "cest": 2, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9}
_UNIX = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:[.,]\d*)?")
_PACKED_TIME = re.compile(r"((?:19[5-9]|20\d)\d{5})(?:\d\d){1,3}")  # 202401311530
# In UTC: from here on the next day has begun somewhere, and from here on in Tokyo.
_FIRST_MIDNIGHT, _TOKYO_MIDNIGHT = 11 * 3600, 15 * 3600


def unix_seconds(text: str) -> int | None:
    """Of Unix time in seconds, or in their thousandths, millionths or billionths."""
    if not (match := _UNIX.fullmatch(text := text.strip())):
        return None
    seconds, packed = int(match[1]), _PACKED_TIME.fullmatch(text)
    return None if seconds % DAY and packed and readings(packed[1]).day_first else seconds


def _instant(text: str, day: int) -> tuple[int, int] | None:
    """Seconds since 1970 and the offset, if the text has a time and says where."""
    if not (match := _TIME.search(text.strip().lower())):
        return None
    hour, minute, second, half, name, shift = match.groups()
    if (offset := offset_of(shift or f"{_HOURS_EAST.get(name, 99):+}")) is None:
        return None
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return day * DAY + hours * 3600 + int(minute) * 60 + int(second or 0) - offset, offset


def stamps_among(spelled: Sequence[str], days: Sequence[Any]) -> tuple[Ints, Stamps]:
    """Which of these dates are stamps with a zone, and those stamps."""
    found = [
        (place, *instant)
        for place, (text, day) in enumerate(zip(spelled, days, strict=True))
        if len(text) > 12 and day is not None and (instant := _instant(text, day))
    ]
    places, seconds, offsets = np.array(found, np.int64).reshape(-1, 3).T
    return places, Stamps(seconds, offsets)


def trading_days(seconds: Ints, shown: Callable[[int], str]) -> Ints:
    """The local days of Unix times. Late in UTC's day, only the weekends can tell which it is."""
    days, time = np.divmod(seconds, DAY)
    later = days + (time >= _FIRST_MIDNIGHT)
    closed, closed_later = (
        np.count_nonzero(~np.is_busday(own.view("datetime64[D]"))) for own in (days, later)
    )
    if closed == closed_later and time.max() >= _TOKYO_MIDNIGHT:
        raise DataError(
            f"{shown(int(time.argmax()))} is a Unix time whose day depends on the exchange's zone. "
            'Write plain dates, or zone = "Asia/Tokyo" or the like in market.toml.'
        )
    return later if closed_later < closed else days
