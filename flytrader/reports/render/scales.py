"""Where values fall along an axis, and which of them are labelled."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from flytrader.core.arrays import Floats
from flytrader.reports.render.blocks import Axis

_MOST_DATES = 12
_MOST_NAMES = 12
_WIDEST_RATIO = 1e300
# NumPy's unit, how many of them, and how a tick is written.
_DATE_STEPS = (
    *(("D", days, "%d %b") for days in (1, 2, 7)),
    *(("M", months, "%b %Y") for months in (1, 3, 6)),
    *(("Y", years, "%Y") for years in (1, 2, 5, 10, 50, 1000)),
)


def as_numbers(values: Any) -> Floats:
    """Dates become days since 1970, and None becomes NaN."""
    array = np.atleast_1d(values)
    return (array.astype("datetime64[D]") if array.dtype.kind == "M" else array).astype(np.float64)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: dict[float, str]
    log: bool = False

    def share(self, values: Any) -> Floats:
        """0 at the low end and 1 at the high."""
        numbers, ends = as_numbers(values), np.array([self.low, self.high])
        if self.log:
            numbers, ends = np.log(np.maximum(numbers, self.low)), np.log(ends)
        shares: Floats = (numbers - ends[0]) / (ends[1] - ends[0])
        return shares


def _round_numbers(low: float, high: float, most: int, whole: bool) -> list[float]:
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(next(m * power for m in (1, 2, 5, 10) if m * power >= rough), whole)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _round_multiples(low: float, high: float, most: int) -> list[float]:
    powers = range(math.floor(math.log10(low)), min(math.ceil(math.log10(high)), 308) + 1)
    for leads in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
        ticks = [
            t for power in powers for lead in leads if low <= (t := lead * 10.0**power) <= high
        ]
        if len(ticks) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most) or 1]


def _date_ticks(low: float, high: float) -> dict[float, str]:
    first, last = np.array([math.ceil(low), math.floor(high)], "datetime64[D]")
    for unit, step, pattern in _DATE_STEPS:
        kind = f"datetime64[{unit}]"
        starts = np.append(np.arange(first.astype(kind), last.astype(kind)), last.astype(kind))
        days = starts[starts.astype(np.int64) % step == 0].astype("datetime64[D]")
        ticks = days[days >= first]
        if len(ticks) <= _MOST_DATES:
            return {as_numbers(day)[0]: day.item().strftime(pattern) for day in ticks}
    return {}


def scale_of(
    axis: Axis,
    values: Iterable[Any],
    most_ticks: int,
    margin: float,
    *,
    dates: bool = False,
    grounded: bool = False,
) -> Scale:
    """A scale that holds all of `values`, with `margin` of its length to spare at each end."""
    if axis.names:
        named = list(enumerate(axis.names))[:: math.ceil(len(axis.names) / _MOST_NAMES)]
        return Scale(-0.5, len(axis.names) - 0.5, {float(place): name for place, name in named})
    numbers = np.concatenate([as_numbers(some) for some in (*values, axis.includes)])
    numbers = numbers[np.isfinite(numbers)]
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 1.0)
    if axis.log and 0 < 2 * low < high < _WIDEST_RATIO * low:
        spare = min((high / low) ** margin, 2)
        low, high = low / spare, high * spare
        ticks = _round_multiples(low, high, most_ticks + 1)
        return Scale(low, high, {tick: axis.unit.tick(tick) for tick in ticks}, log=True)
    if math.isclose(low, high, rel_tol=1e-9, abs_tol=1e-12):
        spare = 1.0 if dates else abs(high) / 10 if abs(high) > 1e-9 else 0.01
        low, high = low - spare, high + spare
    spare = margin * (high - low)
    # Bars stand on the axis, but dots at zero need room.
    low, high = 0.0 if grounded and low == 0 else low - spare, high + spare
    if dates:
        return Scale(low, high, _date_ticks(low, high))
    whole = high - low > 1 and bool((numbers == numbers.round()).all())
    ticks = _round_numbers(low, high, most_ticks, whole)
    return Scale(low, high, {tick: axis.unit.tick(tick) for tick in ticks})
