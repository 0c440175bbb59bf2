"""Kernels for statistics over moving windows.

Rows are cut into blocks as long as the window, so a window is the tail of one block and the
head of the next. Each part is summed from its own values alone: nothing is ever subtracted, no
value outlives its window, and no result depends on the rows that are asked for.
"""

import numpy as np

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compile import inlined, kernel

SUM, MEAN, SD, MINIMUM = range(4)

# The running state of a part. For a deviation, values are measured from the part's first one,
# which avoids cancellation and makes a constant window exactly 0.
COUNT, TOTAL, SQUARES, ORIGIN = range(4)


@inlined
def _add(values: Floats, part: Floats, statistic: int) -> None:
    count, total = part[COUNT], part[TOTAL]
    if statistic == MINIMUM:
        for j in range(len(values)):
            value, lowest, seen = values[j], total[j], count[j]
            present = abs(value) < np.inf
            total[j] = value if present & ((seen == 0) | (value < lowest)) else lowest
            count[j] = seen + (1.0 if present else 0.0)
        return
    if statistic != SD:
        for j in range(len(values)):
            present = abs(values[j]) < np.inf
            total[j] += values[j] if present else 0.0
            count[j] += 1.0 if present else 0.0
        return
    squares, origins = part[SQUARES], part[ORIGIN]
    for j in range(len(values)):
        value, origin, seen = values[j], origins[j], count[j]
        present = abs(value) < np.inf
        origin = value if present & (seen == 0) else origin
        offset = value - origin if present else 0.0
        origins[j] = origin
        total[j] += offset
        squares[j] += offset * offset
        count[j] = seen + (1.0 if present else 0.0)


@inlined
def _join(tail: Floats, head: Floats, statistic: int, least: int, out: Floats) -> None:
    if statistic == MINIMUM:
        for j in range(len(out)):
            earlier, later = tail[COUNT, j], head[COUNT, j]
            one, other = tail[TOTAL, j], head[TOTAL, j]
            result = one if (later == 0) | ((earlier > 0) & (one < other)) else other
            out[j] = result if earlier + later >= least else np.nan
        return
    if statistic != SD:
        for j in range(len(out)):
            count = tail[COUNT, j] + head[COUNT, j]
            total = tail[TOTAL, j] + head[TOTAL, j]
            result = total / count if statistic == MEAN else total
            out[j] = result if count >= least else np.nan
        return
    for j in range(len(out)):
        earlier, later, apart = tail[COUNT, j], head[COUNT, j], tail[ORIGIN, j] - head[ORIGIN, j]
        count = earlier + later
        shift = apart if earlier * later > 0 else 0.0
        shifted = tail[TOTAL, j] + earlier * shift
        total = shifted + head[TOTAL, j]
        squares = tail[SQUARES, j] + shift * (tail[TOTAL, j] + shifted) + head[SQUARES, j]
        variance = (count * squares - total * total) / (count * (count - 1))
        result = np.sqrt(0.0 if variance < 0 else variance)
        out[j] = result if count >= least else np.nan


@inlined
def _clear(part: Floats) -> None:
    for field in range(part.shape[0]):
        for j in range(part.shape[1]):
            part[field, j] = 0.0


@kernel
def window_statistic(
    values: Floats, window: int, least: int, statistic: int, rows: Ints, parts: Floats, out: Floats
) -> None:
    """Fill `out` for strictly ascending `rows`.

    `parts` is scratch space: one more than the most rows in a block, by the fields of the
    running state, by the number of columns to work on at a time.
    """
    running, stocks = parts[-1], values.shape[1]
    first = 0
    while first < len(rows):
        edge = rows[first] // window * window
        stop = first
        while stop < len(rows) and rows[stop] < edge + window:
            stop += 1
        for left in range(0, stocks, parts.shape[2]):
            right = min(left + parts.shape[2], stocks)
            _clear(running)
            reached = edge
            for i in range(stop - 1, first - 1, -1):
                while reached > max(rows[i] - window + 1, 0):
                    reached -= 1
                    _add(values[reached][left:right], running, statistic)
                for field in range(parts.shape[1]):
                    for j in range(right - left):
                        parts[i - first, field, j] = running[field, j]
            _clear(running)
            reached = edge
            for i in range(first, stop):
                while reached <= rows[i]:
                    _add(values[reached][left:right], running, statistic)
                    reached += 1
                _join(parts[i - first], running, statistic, least, out[i][left:right])
        first = stop


@kernel
def fill_from_above(table: Floats, default: float) -> None:
    for j in range(table.shape[1]):
        if np.isnan(table[0, j]):
            table[0, j] = default
    for t in range(1, len(table)):
        row, above = table[t], table[t - 1]
        for j in range(len(row)):
            value, last = row[j], above[j]
            row[j] = last if np.isnan(value) else value
