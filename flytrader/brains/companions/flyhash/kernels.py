"""Kernels of charts and of the prototype readout."""

import math
from typing import NamedTuple

from flytrader.core.arrays import Array, Bools, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel


class Stretch(NamedTuple):
    """Point p of a stretched chart lies `shares[p]` of the way from day `days[p]` to the next."""

    days: Ints
    shares: Floats
    least: int  # the fewest closes that make a chart
    scratch: Floats  # one chart


@inlined
def _read_chart(close: Floats, last_row: int, column: int, chart: Floats) -> int:
    """The closes, over the latest one; a missing close is the one before. Returns their number."""
    first_row, count, held = last_row + 1 - len(chart), 0, 1.0
    for day in range(len(chart)):
        value = close[first_row + day, column] if first_row + day >= 0 else math.nan
        if value > 0:
            for earlier in range(0 if count else day):
                chart[earlier] = value
            held, count = value, count + 1
        chart[day] = held
    for day in range(len(chart)):
        chart[day] /= held
    return count


@kernel
def fill_charts(
    close: Floats, rows: Ints, columns: Ints, stretch: Stretch, points: Array, usable: Bools
) -> None:
    """Standardise and stretch the chart that ends at each pair of row and column."""
    chart = stretch.scratch
    for at in range(len(rows)):
        usable[at] = _read_chart(close, rows[at], columns[at], chart) >= stretch.least
        mean = squares = 0.0
        for value in chart:
            mean += value
        mean /= len(chart)
        for value in chart:
            squares += (value - mean) * (value - mean)
        usable[at] &= squares < math.inf
        gain = math.sqrt(len(chart) / squares) if squares > 0 else 0.0
        for point in range(len(stretch.days)):
            left, right = chart[stretch.days[point]], chart[stretch.days[point] + 1]
            value = left + stretch.shares[point] * (right - left)
            points[at, point] = (value - mean) * gain if usable[at] else 0.0


@kernel
def read_out(cells: Array, readout: Floats, scores: Floats) -> None:
    for row in range(len(cells)):
        total = 0.0
        for place in range(cells.shape[1]):
            total += readout[cells[row, place]]
        scores[row] = total


@kernel
def count_cells(cells: Array, rows: Ints, counts: Floats) -> None:
    for row in rows:
        for place in range(cells.shape[1]):
            counts[cells[row, place]] += 1


class ChartCodes(NamedTuple):
    """Each chart's `values` at its `cells`, of `size` in all; zero at the others."""

    cells: Array  # uint16
    values: Array  # float32
    size: int


@kernel
def score_held_out(
    codes: ChartCodes, rejected: Ints, starts: Ints, weight: float, sums: Floats, scores: Floats
) -> None:
    """Score each group of charts by the readout of all the other groups.

    Group g is `starts[g]:starts[g + 1]`. `sums` is zeros: (all, one group) by label by cell.
    """
    everyone, own, width = sums[0], sums[1], codes.cells.shape[1]
    all_rejected = 0
    for row in range(len(rejected)):
        all_rejected += rejected[row]
        for place in range(width):
            everyone[rejected[row], codes.cells[row, place]] += codes.values[row, place]
    for group in range(len(starts) - 1):
        others_rejected = all_rejected
        others = len(rejected) - (starts[group + 1] - starts[group])
        for row in range(starts[group], starts[group + 1]):
            others_rejected -= rejected[row]
            for place in range(width):
                own[rejected[row], codes.cells[row, place]] += codes.values[row, place]
        for row in range(starts[group], starts[group + 1]):
            like = unlike = 0.0
            for place in range(width):
                cell, value = codes.cells[row, place], codes.values[row, place]
                like += value * (everyone[0, cell] - own[0, cell])
                unlike += value * (everyone[1, cell] - own[1, cell])
            score = like / (others - others_rejected) - weight * unlike / others_rejected
            scores[row] = score if 0 < others_rejected < others else math.nan
        for row in range(starts[group], starts[group + 1]):
            for place in range(width):
                own[rejected[row], codes.cells[row, place]] = 0.0
