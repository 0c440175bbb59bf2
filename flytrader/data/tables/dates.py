"""A column of dates. Day-first or month-first is settled from all of it, or refused."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flytrader.core.arrays import Array, Ints
from flytrader.core.days import Readings, readings
from flytrader.core.errors import DataError
from flytrader.core.limits import MOST_DAYS
from flytrader.data.tables.cells import Cells, as_numpy, texts
from flytrader.data.tables.spelled_numbers import is_missing
from flytrader.data.tables.stamps import stamps_among, trading_days, unix_seconds
from flytrader.data.tables.table import BLANK, UNREADABLE, Coded, Where
from flytrader.data.zones import DAY, Dating, Stamps

_NO_DAY = -(1 << 30)  # BLANK or UNREADABLE is added to it
_NOTHING = Readings()
_NUMERIC = re.compile(r"(\d{5}|\d{8})(?:[.,]\d*)?")
_SERIAL_OF_1970 = 25569
_SAMPLED_STAMPS = 40  # enough to tell a zone by
_MOST_SPELLINGS = 20 * MOST_DAYS


def is_date(text: str) -> bool:
    return readings(text) != _NOTHING


def _is_blank(text: str) -> bool:
    return is_missing(text) or text.strip().lower() in ("present", "current")  # an open end


def _counted_day(text: str) -> Readings:
    """A spreadsheet's serial number, or 20240131.0."""
    if not (match := _NUMERIC.fullmatch(text.strip())):
        return _NOTHING
    digits, count = match[1], int(match[1])
    if len(digits) == 5 and count < 80_000:
        return Readings(count - _SERIAL_OF_1970, count - _SERIAL_OF_1970)
    return readings(digits)


def _settled(spelled: list[str], order: str | None, where: Callable[[int], str]) -> list[Any]:
    """Each text's day number, or None, under the one order that fits them all."""
    read = [r if (r := readings(text)) != _NOTHING else _counted_day(text) for text in spelled]
    day_first, month_first = [r[0] for r in read], [r[1] for r in read]
    differing = [i for i, r in enumerate(read) if r[0] != r[1]]
    only_day = next((i for i in differing if month_first[i] is None), None)
    only_month = next((i for i in differing if day_first[i] is None), None)
    if only_day is not None and only_month is not None:
        raise DataError(
            f"{where(only_day)}: {spelled[only_day]!r} has the day first, but "
            f"{spelled[only_month]!r} ({where(only_month)}) has the month first. "
            "Write all dates one way, such as 2024-01-31."
        )
    if differing and only_day is None and only_month is None and order is None:
        raise DataError(
            f"{where(differing[0])}: {spelled[differing[0]]!r} may have the day or the month "
            "first, and no other date settles it. Give --dates day-first or --dates month-first."
        )
    by_month = only_month is not None or (only_day is None and order == "month-first")
    days = month_first if by_month else day_first
    if order is None and (short := [i for i, r in enumerate(read) if r[2] is not None]):
        rival = [read[i].short_year_first or 0 for i in short]
        chosen = [day for day in days if day is not None]
        # In the wrong order, days pass for years, and the dates scatter over decades.
        if len(rival) >= len(chosen) > 0 and np.ptp(rival) <= np.ptp(chosen):
            raise DataError(
                f"{where(short[0])}: {spelled[short[0]]!r} may have the year first. Write years "
                "with four digits, or give --dates day-first or --dates month-first."
            )
    return days


def proven_order(columns: Iterable[Cells]) -> str | None:
    """The order that some date in these columns fits alone."""
    for cells in columns:
        for day_first, month_first, _ in map(readings, texts(cells.distinct()[0])):
            if (day_first is None) != (month_first is None):
                return "day-first" if month_first is None else "month-first"
    return None


def _seconds(times: Any) -> Ints:
    ticks = as_numpy(times, np.int64, 0).view(f"datetime64[{times.type.unit}]")
    return ticks.astype("datetime64[s]").view(np.int64)


def _typed_days(times: Any, dating: Dating | None) -> tuple[Ints, Stamps | None]:
    if pa.types.is_date(times.type):
        return as_numpy(times.cast(pa.date32()), np.int32, _NO_DAY + BLANK).astype(np.int64), None
    seconds = _seconds(times)
    if not times.type.tz or not len(seconds):
        return seconds // DAY, None
    stamps = Stamps(seconds, _seconds(pc.local_timestamp(times)) - seconds, times.type.tz)
    return dating(stamps) if dating else stamps.written_days, stamps


def _spelled_days(
    spelled: list[str], order: str | None, dating: Dating | None, where: Where
) -> tuple[Ints, Stamps | None]:
    numbers = _settled(spelled, order, where)
    days = np.array(
        [
            _NO_DAY + (BLANK if _is_blank(text) else UNREADABLE) if day is None else day
            for day, text in zip(numbers, spelled, strict=True)
        ],
        np.int64,
    )
    unread = np.flatnonzero(days == _NO_DAY + UNREADABLE).tolist()
    if unix := {at: count for at in unread if (count := unix_seconds(spelled[at]))}:
        at, seconds = list(unix), np.array(list(unix.values()))
        days[at] = (
            dating(Stamps(seconds, np.zeros_like(seconds)))
            if dating
            else trading_days(seconds, lambda i: f"{where(at[i])}: {spelled[at[i]]!r}")
        )
    step = 1 if dating else 1 + len(spelled) // _SAMPLED_STAMPS
    places, stamps = stamps_among(spelled[::step], numbers[::step])
    if dating and len(places):
        days[places] = dating(stamps)
    return days, stamps if len(places) else None


def read_dates(
    cells: Cells, order: str | None, where: Where, dating: Dating | None = None
) -> tuple[Coded, Stamps | None]:
    """The days, and some of the stamps that have a zone. Without `dating`, each keeps its day.

    Cells that are no dates get the code UNREADABLE: they may be notes.
    """
    distinct, indices = cells.distinct()
    if pa.types.is_date(distinct.type) or pa.types.is_timestamp(distinct.type):
        days, stamps = _typed_days(distinct, dating)
    else:
        if len(distinct) > _MOST_SPELLINGS:
            raise DataError(
                f"{where(0)}: the dates take {len(distinct):,} values; the limit is "
                f"{MOST_DAYS:,} days. Give one row for each stock and day."
            )
        if pa.types.is_floating(distinct.type):  # whose text would be 1.7042058e+09
            with suppress(pa.ArrowInvalid):
                distinct = distinct.cast(pa.int64())
        days, stamps = _spelled_days(
            texts(distinct), order, dating, lambda i: where(first_row(indices, i))
        )
    real = days > _NO_DAY
    values = np.unique(days[real])
    codes = np.where(real, np.searchsorted(values, days), np.maximum(days - _NO_DAY, UNREADABLE))
    return Coded(recoded(indices, codes), values.view("datetime64[D]")), stamps


def first_row(indices: list[Array], value: int) -> int:
    return int(np.argmax(np.concatenate(indices) == value))


def recoded(indices: list[Array], codes: Array) -> Array:
    """`codes[indices]` as one int32 array, in which -1 stays BLANK."""
    lookup = np.append(codes, BLANK).astype(np.int32)
    out = np.empty(sum(map(len, indices)), np.int32)
    start = 0
    for chunk in indices:
        np.take(lookup, chunk, out=out[start : start + len(chunk)], mode="wrap")
        start += len(chunk)
    return out
