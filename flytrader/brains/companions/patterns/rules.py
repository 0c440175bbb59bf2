"""The 17 patterns. Each rule is written for one way up, and is also tried upside down.

A rule takes log closes `y`, which `sign` turns over, and the days of the latest pivots, of which
the first is a high. Sizes are shares of the pattern's height.
"""

from typing import NamedTuple

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel

NONE = -1
DOUBLE, TRIPLE, SHOULDERS, ASCENDING, WEDGE, FLAG, PENNANT, SYMMETRICAL, RECTANGLE, CUP = range(10)


class Shape(NamedTuple):
    name: str
    upside_down: str  # its name when turned over; empty if that is no pattern
    side: int  # 1 is bullish, and turning over reverses it
    lines: tuple[bool, bool]  # whether its highs, and its lows, make a trend line


SHAPES = (
    Shape("double top", "double bottom", -1, (True, False)),
    Shape("triple top", "triple bottom", -1, (True, True)),
    Shape("head and shoulders", "inverse head and shoulders", -1, (False, True)),
    Shape("ascending triangle", "descending triangle", 1, (True, True)),
    Shape("rising wedge", "falling wedge", -1, (True, True)),
    Shape("bull flag", "bear flag", 1, (True, True)),
    Shape("bull pennant", "bear pennant", 1, (True, True)),
    Shape("symmetrical triangle", "symmetrical triangle", 1, (True, True)),
    Shape("rectangle", "rectangle", 1, (True, True)),
    Shape("cup and handle", "", 1, (True, False)),
)
PATTERNS = tuple(dict.fromkeys(name for shape in SHAPES for name in shape[:2] if name))
FEWEST_PIVOTS, MOST_PIVOTS = 3, 6

_POLE_DAYS = 15
_POLE_HEIGHTS = 2.0
_LONGEST_FLAG = 30
_RETRACED = 2 / 3  # of its pole, a flag gives back less
_NARROWED = 0.75  # of their first width, lines that converge keep less
_LEVEL_SHARE = 0.25  # a level top falls by less than this share of a triangle's narrowing
_WEDGE_SHARE = 0.4  # and rises by less than this
_SYMMETRICAL_SHARE = 0.9  # a symmetrical triangle's top falls by less
_LOPSIDED = 4  # the longest leg over the shortest
_HANDLE = 0.55  # of its cup's depth, a handle dips less
_ROUND = 0.63  # a cup's mean depth over its middle third's: 0.6 for a V, and 0.69 for a parabola
_FLOORED = 0.7  # its middle third's mean depth over its greatest


@kernel
def trend_line(y: Floats, pivots: Ints, which: int) -> tuple[float, float, float]:
    """Least squares through every other pivot from number `which`.

    Returns its levels on the first and last pivot's days, and the largest miss.
    """
    days = pivots[which::2]
    mean_day = mean = covariance = variance = miss = 0.0
    for day in days:
        mean_day += day / len(days)
        mean += y[day] / len(days)
    for day in days:
        covariance += (day - mean_day) * (y[day] - mean)
        variance += (day - mean_day) ** 2
    slope = covariance / variance if len(days) > 1 else 0.0
    for day in days:
        miss = max(miss, abs(mean + slope * (day - mean_day) - y[day]))
    return mean + slope * (pivots[0] - mean_day), mean + slope * (pivots[-1] - mean_day), miss


@kernel
def _extent(y: Floats, sign: int, start: int, stop: int) -> tuple[float, float]:
    """The lowest and highest close from `start` to `stop`, both included."""
    low = high = sign * y[stop]
    for day in range(max(start, 0), stop):
        low, high = min(low, sign * y[day]), max(high, sign * y[day])
    return low, high


@inlined
def _is_even(pivots: Ints) -> bool:
    shortest = longest = pivots[1] - pivots[0]
    for number in range(2, len(pivots)):
        leg = pivots[number] - pivots[number - 1]
        shortest, longest = min(shortest, leg), max(longest, leg)
    return bool(longest <= _LOPSIDED * shortest)


@inlined
def _top(y: Floats, sign: int, pivots: Ints, tolerance: float) -> int:
    """Two or three peaks that end a rise."""
    first, last = pivots[0], pivots[-1]
    left, right = sign * y[first], sign * y[last]
    low, high = _extent(y, sign, first, last)
    level = tolerance * (high - low)
    if abs(left - right) > level or abs(y[pivots[1]] - y[pivots[-2]]) > level:
        return NONE
    origin, earlier = _extent(y, sign, 2 * first - last, first)
    if origin > low - level or earlier > left + level:
        return NONE
    if len(pivots) == 3:
        return DOUBLE
    head = sign * y[pivots[2]]
    if head - max(left, right) > level:
        return SHOULDERS if min(left, right) - low > 1.5 * level else NONE
    return TRIPLE if high - min(left, head, right) <= level else NONE


@inlined
def _cup(y: Floats, sign: int, pivots: Ints, tolerance: float) -> int:
    """Level rims round a bowl, then a shorter dip in its upper half."""
    left, bottom, right, handle = y[pivots[0]], y[pivots[1]], y[pivots[2]], y[pivots[3]]
    depth, days = max(left, right) - bottom, pivots[2] - pivots[0]
    if sign < 0 or abs(left - right) > tolerance * depth or right - handle > _HANDLE * depth:
        return NONE
    if not _is_even(pivots[:3]) or 2 * (pivots[3] - pivots[2]) > days:
        return NONE
    rim, third = (left + right) / 2, days // 3
    whole = rim - y[pivots[0] : pivots[2]].mean()
    middle = rim - y[pivots[0] + third : pivots[2] - third + 1].mean()
    return CUP if whole >= _ROUND * middle and middle >= _FLOORED * (rim - bottom) else NONE


@inlined
def _between_lines(y: Floats, sign: int, pivots: Ints, tolerance: float) -> int:
    """Four to six pivots on two trend lines."""
    top, top_end, top_miss = trend_line(y, pivots, 0)
    bottom, bottom_end, bottom_miss = trend_line(y, pivots, 1)
    height, end_height = sign * (top - bottom), sign * (top_end - bottom_end)
    if (
        height <= 0
        or end_height < -tolerance * height
        or max(top_miss, bottom_miss) > 0.6 * tolerance * height
    ):
        return NONE
    top_rise, bottom_rise = sign * (top_end - top) / height, sign * (bottom_end - bottom) / height
    converge = end_height < _NARROWED * height
    first, days = pivots[0], pivots[-1] - pivots[0]
    origin, earlier = _extent(y, sign, first - (_POLE_DAYS if len(pivots) == 4 else days), first)
    climbed = (sign * top - origin) / height
    from_below = climbed > 1 + tolerance and earlier < sign * top + tolerance * height
    if len(pivots) == 4:
        if days > _LONGEST_FLAG or climbed < _POLE_HEIGHTS or earlier > sign * y[first]:
            return NONE
        if converge:
            return PENNANT if top_rise < 0 < bottom_rise else NONE
        retraced = sign * (top - y[pivots[-1]]) / height
        parallel = _NARROWED * end_height < height
        return (
            FLAG if parallel and top_rise < tolerance and retraced < _RETRACED * climbed else NONE
        )
    if len(pivots) == 6:
        is_level = max(abs(top_rise), abs(bottom_rise)) <= tolerance
        return RECTANGLE if is_level and from_below else NONE
    if not converge:
        return NONE
    from_above = -top_rise / (bottom_rise - top_rise)  # the top's share of the narrowing
    if from_above < -_WEDGE_SHARE:
        return WEDGE
    if from_above <= _LEVEL_SHARE:
        return ASCENDING
    return SYMMETRICAL if from_above < _SYMMETRICAL_SHARE and from_below else NONE


@kernel
def shape_of(y: Floats, sign: int, pivots: Ints, tolerance: float) -> int:
    """The shape that exactly these pivots make, or NONE."""
    count = len(pivots)
    shape = _cup(y, sign, pivots, tolerance) if count == 4 else NONE
    if shape == NONE and _is_even(pivots):
        if count > 3:
            shape = _between_lines(y, sign, pivots, tolerance)
        if shape == NONE and count % 2:
            shape = _top(y, sign, pivots, tolerance)
    return shape
