"""Forager's settling and its local rule, in float32.

Activity is units by `LANES` candidates, so that an edge costs one product of whole vectors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flytrader.brains.elementary import tanh32
from flytrader.brains.forager.row_sums import LANES, add_rows
from flytrader.core.arrays import Floats, Ints
from flytrader.core.compile import kernel

Singles = NDArray[np.float32]


class Layer(NamedTuple):
    """A sparse matrix: unit u's row is `starts[u]:starts[u + 1]` of `sources` and `weights`."""

    starts: Ints
    sources: NDArray[np.uint32]
    weights: Singles


@kernel
def first_step(
    projection: Layer,
    biases: Singles,
    inputs: Singles,
    drive: Singles,
    after: Singles,
    first: int,
    stop: int,
) -> None:
    """drive = Bx + b and after = tanh(drive), for units `first` to `stop - 1`."""
    for unit in range(first, stop):
        total, activity = drive[unit], after[unit]
        for lane in range(LANES):
            total[lane] = biases[unit]
        begin, end = projection.starts[unit], projection.starts[unit + 1]
        add_rows(total, inputs, projection.sources[begin:], projection.weights[begin:end], total)
        for lane in range(LANES):
            activity[lane] = tanh32(total[lane])


@kernel
def next_step(
    edges: Layer, drive: Singles, before: Singles, after: Singles, first: int, stop: int
) -> None:
    """after = tanh(drive + W·before), for units `first` to `stop - 1`."""
    for unit in range(first, stop):
        begin, end, activity = edges.starts[unit], edges.starts[unit + 1], after[unit]
        add_rows(drive[unit], before, edges.sources[begin:], edges.weights[begin:end], activity)
        for lane in range(LANES):
            activity[lane] = tanh32(activity[lane])


@kernel
def add_squares(activity: Singles, totals: Floats) -> None:
    for unit in range(len(activity)):
        for lane in range(LANES):
            value = np.float64(activity[unit, lane])
            totals[lane] += value * value


@kernel
def adapt(edges: Layer, changes: Floats, before: Floats, cap: float, first: int, stop: int) -> None:
    """wᵢⱼ += Σ changesᵢ·beforeⱼ over both phases; then cap each unit's absolute incoming weight."""
    for unit in range(first, stop):
        incoming = 0.0
        for edge in range(edges.starts[unit], edges.starts[unit + 1]):
            source = edges.sources[edge]
            edges.weights[edge] += (
                changes[unit, 0] * before[source, 0] + changes[unit, 1] * before[source, 1]
            )
            incoming += abs(edges.weights[edge])
        if incoming > cap:
            for edge in range(edges.starts[unit], edges.starts[unit + 1]):
                edges.weights[edge] *= cap / incoming
