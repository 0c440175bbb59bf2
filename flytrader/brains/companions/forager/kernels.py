"""Forager's settling and its local rule, in float32.

Activity is units by `LANES` candidates, so that an edge costs one product of whole vectors.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flytrader.core.arrays import Floats, Ints
from flytrader.core.compiled.bits import prefetch
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.compiled.elementary import tanh32
from flytrader.core.compiled.vectors import add, full, load, multiply, store

Singles = NDArray[np.float32]
LANES = 64
_EDGES_AHEAD = 16  # a large graph's activity lies outside the caches, so it is asked for early


class Layer(NamedTuple):
    """A sparse matrix: unit u's row is `starts[u]:starts[u + 1]` of `sources` and `weights`."""

    starts: Ints
    sources: NDArray[np.uint32]
    weights: Singles


@inlined
def _with_row(total: Any, layer: Layer, unit: int, values: Singles) -> Any:
    """A vector plus one unit's weighted sum of `values`."""
    last = len(layer.sources) - 1
    for edge in range(np.uint64(layer.starts[unit]), np.uint64(layer.starts[unit + 1])):
        later = min(int(np.int64(edge)) + _EDGES_AHEAD, last)
        coming = layer.sources[np.uint64(later)]
        for line in range(0, LANES, 16):
            prefetch(values, coming * LANES + line)
        source = load(values, layer.sources[edge] * LANES, LANES)
        total = add(total, multiply(source, layer.weights[edge]))
    return total


@inlined
def _activate(total: Any, activity: Singles) -> None:
    store(activity, 0, total)
    for lane in range(LANES):
        activity[lane] = tanh32(activity[lane])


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
        total = _with_row(full(biases[unit], LANES), projection, unit, inputs)
        store(drive, unit * LANES, total)
        _activate(total, after[unit])


@kernel
def next_step(
    edges: Layer, drive: Singles, before: Singles, after: Singles, first: int, stop: int
) -> None:
    """after = tanh(drive + W·before), for units `first` to `stop - 1`."""
    for unit in range(first, stop):
        _activate(_with_row(load(drive, unit * LANES, LANES), edges, unit, before), after[unit])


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
