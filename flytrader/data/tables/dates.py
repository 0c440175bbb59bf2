"""A column of dates. Day-first or month-first is settled from all of it, or refused."""

import re
from collections.abc import Callable, Iterable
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
from flytrader.data.tables.table import BLANK, UNREADABLE, Coded, Where

_NO_DAY = -(1 << 30)  # BLANK or UNREADABLE is added to it
_NOTHING = Readings()
_NUMERIC = re.compile(r"(\d{5,19})(?:[.,]\d*)?")
_SERIAL_OF_1970 = 25569
_MOST_SPELLINGS = 20 * MOST_DAYS


def is_date(text: str) -> bool:
    return readings(text) != _NOTHING


def _is_blank(text: str) -> bool:
    return is_missing(text) or text.strip().lower() in ("present", "current")  # an open end


def _counted_day(text: str) -> Readings:
    """A spreadsheet's serial number, or Unix time at midnight UTC: other hours need a zone."""
    if not (match := _NUMERIC.fullmatch(text.strip())):
        return _NOTHING
    digits, count = match[1], int(match[1])
    if len(digits) == 5 and count < 80_000:
        return Readings(count - _SERIAL_OF_1970, count - _SERIAL_OF_1970)
    if len(digits) == 8:
        return readings(digits)
    day, rest = divmod(count, 86_400 * 1000 ** max(0, (len(digits) - 8) // 3))
    return Readings(day, day) if len(digits) > 8 and not rest else _NOTHING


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


def _local_days(stamps: Any) -> Ints:
    if pa.types.is_date(stamps.type):
        return as_numpy(stamps.cast(pa.date32()), np.int32, _NO_DAY + BLANK).astype(np.int64)
    if stamps.type.tz:
        stamps = pc.local_timestamp(stamps)
    ticks = as_numpy(stamps, np.int64, 0).view(f"datetime64[{stamps.type.unit}]")
    return ticks.astype("datetime64[D]").view(np.int64)


def read_dates(cells: Cells, order: str | None, where: Where) -> Coded:
    """Cells that are no dates get the code UNREADABLE: they may be notes."""
    distinct, indices = cells.distinct()
    if pa.types.is_date(distinct.type) or pa.types.is_timestamp(distinct.type):
        days = _local_days(distinct)
    else:
        if len(distinct) > _MOST_SPELLINGS:
            raise DataError(
                f"{where(0)}: the dates take {len(distinct):,} values; the limit is "
                f"{MOST_DAYS:,} days. Give one row for each stock and day."
            )
        spelled = texts(distinct)
        numbers = _settled(spelled, order, lambda i: where(first_row(indices, i)))
        days = np.array(
            [
                _NO_DAY + (BLANK if _is_blank(text) else UNREADABLE) if day is None else day
                for day, text in zip(numbers, spelled, strict=True)
            ],
            np.int64,
        )
    real = days > _NO_DAY
    values = np.unique(days[real])
    codes = np.where(real, np.searchsorted(values, days), np.maximum(days - _NO_DAY, UNREADABLE))
    return Coded(recoded(indices, codes), values.view("datetime64[D]"))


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
