"""Time stamps and their zones, on the way to days."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any, NamedTuple

import numpy as np

from flytrader.core.arrays import Ints
from flytrader.core.errors import SettingsError

DAY = 86_400
# Where each currency's exchanges are; the easternmost, if they are in several zones.
HOME_ZONES = {
    "USD": "America/New_York",
    "CAD": "America/Toronto",
    "MXN": "America/Mexico_City",
    "BRL": "America/Sao_Paulo",
    "GBP": "Europe/London",
    **dict.fromkeys(("CHF", "SEK", "NOK", "DKK", "PLN"), "Europe/Berlin"),
    "EUR": "Europe/Helsinki",
    "ILS": "Asia/Jerusalem",
    "ZAR": "Africa/Johannesburg",
    "INR": "Asia/Kolkata",
    **dict.fromkeys(("VND", "THB", "IDR"), "Asia/Bangkok"),
    **dict.fromkeys(("CNY", "HKD", "TWD", "SGD"), "Asia/Shanghai"),
    "JPY": "Asia/Tokyo",
    "KRW": "Asia/Seoul",
    "AUD": "Australia/Sydney",
    "NZD": "Pacific/Auckland",
}
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)
# Within the years of `datetime`, in any zone.
_KNOWN_SECONDS = np.array(["0001-01-02", "9999-12-31"], "datetime64[s]").view(np.int64).tolist()
_MOST_COMPARED = 500


class Stamps(NamedTuple):
    """Instants, each with the offset that it was written in."""

    seconds: Ints  # since 1970, in UTC
    offsets: Ints  # seconds east of UTC
    zone: str | None = None  # if the source names it

    @property
    def written_days(self) -> Ints:
        return (self.seconds + self.offsets) // DAY

    @property
    def are_midnights(self) -> bool:
        """Such stamps are often plain dates to which a program added a zone."""
        return not ((self.seconds + self.offsets) % DAY).any()

    def shown(self, index: int) -> str:
        own = timezone(timedelta(seconds=int(self.offsets[index])))
        return str(_moment(int(self.seconds[index]), own))


Dating = Callable[[Stamps], Ints]  # gives each stamp's day, counted from 1970


def offset_of(text: str) -> int | None:
    """The seconds in +09:00, -0500 or UTC+9."""
    if not (match := _OFFSET.fullmatch(text)):
        return None
    return int(f"{match[1]}1") * (int(match[2]) * 3600 + int(match[3] or 0) * 60)


def _clock(zone: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    offset = 0 if zone == "UTC" else offset_of(zone)
    return ZoneInfo(zone) if offset is None else timezone(timedelta(seconds=offset))


def checked_zone(zone: Any) -> str | None:
    if zone is None:
        return None
    try:
        _clock(str(zone))
    except (KeyError, ValueError, OSError):
        raise SettingsError(
            f'The zone is {zone!r}, which is not known. Give one such as "Asia/Tokyo" or "+09:00".'
        ) from None
    return str(zone)


def _moment(seconds: int, clock: tzinfo) -> datetime:
    seconds = min(max(seconds, _KNOWN_SECONDS[0]), _KNOWN_SECONDS[1])
    return (datetime.fromisoformat("1970-01-01T00Z") + timedelta(seconds=seconds)).astimezone(clock)


def _offsets_in(zone: str, seconds: Ints) -> Ints:
    clock = _clock(zone)
    shifts = (_moment(second, clock).utcoffset() or timedelta() for second in seconds.tolist())
    return np.array([shift.total_seconds() for shift in shifts], np.int64)


def days_in(zone: str, stamps: Stamps) -> Ints:
    """Each stamp's day in the zone. Midnights may be plain dates, so they never move back."""
    days = (stamps.seconds + _offsets_in(zone, stamps.seconds)) // DAY
    return np.maximum(days, stamps.written_days) if stamps.are_midnights else days


def zone_of(samples: Sequence[Stamps]) -> str | None:
    """The one zone that all these stamps are written in, if there is one."""
    if not samples:
        return None
    if len(named := {stamps.zone for stamps in samples}) == 1 and None not in named:
        return named.pop()
    seconds = np.concatenate([stamps.seconds for stamps in samples])
    offsets = np.concatenate([stamps.offsets for stamps in samples])
    if not np.ptp(offsets):
        hours, minutes = divmod(abs(int(offsets[0])) // 60, 60)
        return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}" if offsets[0] else "UTC"
    some = slice(None, None, 1 + len(seconds) // _MOST_COMPARED)
    for zone in dict.fromkeys((*HOME_ZONES.values(), "America/Chicago", "America/Los_Angeles")):
        if np.array_equal(_offsets_in(zone, seconds[some]), offsets[some]):
            return zone
    return None
