"""The fixed connections from projection neurons to Kenyon cells."""

import hashlib
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from flytrader.core.arrays import Array, Ints, frozen
from flytrader.core.errors import DataError, SettingsError

MOST_CELLS = MOST_NEURONS = 65_536  # kernels list both as uint16
MOST_FAN_IN = 1_000  # beyond it, a 16-bit estimate of a drive is mostly round-off
LARGEST_VALUE = 1e15  # of a weight or a response, so that no drive overflows float32


class Wiring:
    """Cell c reads the neurons `sources[c]` through the float32 `weights[c]`.

    Both are cells by fan-in. A cell with fewer inputs is padded with zero weights. Inputs may
    come in any order; they are kept in ascending order, with the padding last.
    """

    def __init__(self, sources: ArrayLike, weights: ArrayLike, neurons: int) -> None:
        sources, weights = np.asarray(sources, np.int64), np.asarray(weights, np.float32)
        if sources.ndim != 2 or sources.shape != weights.shape:
            raise DataError("A wiring's sources and weights must both be cells by fan-in.")
        if not (1 <= len(sources) <= MOST_CELLS and 1 <= sources.shape[1] <= MOST_FAN_IN):
            raise DataError(
                f"A wiring needs 1 to {MOST_CELLS:,} cells with 1 to {MOST_FAN_IN:,} inputs each; "
                f"this one is {sources.shape[0]:,} by {sources.shape[1]:,}."
            )
        if not np.abs(weights).max() <= LARGEST_VALUE:
            raise DataError(f"A wiring's weights must be numbers within ±{LARGEST_VALUE:g}.")
        used = weights != 0
        if not 1 <= neurons <= MOST_NEURONS:
            raise DataError(f"A wiring needs 1 to {MOST_NEURONS:,} neurons, not {neurons:,}.")
        if ((sources < 0) | (sources >= neurons))[used].any():
            raise DataError(f"A wiring's sources must be neurons from 0 to {neurons - 1}.")
        order = np.argsort(np.where(used, sources, neurons), axis=1, kind="stable")
        self.neurons = int(neurons)
        self.cells = len(sources)
        self.fan_ins = frozen(used.sum(axis=1, dtype=np.int32))
        self.sources = _in_order(np.where(used, sources, 0).astype(np.int32), order)
        self.weights = _in_order(weights, order)
        content = self.sources.tobytes() + self.weights.tobytes()
        self.key = (self.neurons, self.cells, hashlib.sha256(content).digest())

    @classmethod
    def from_dense(cls, matrix: ArrayLike) -> Self:
        """The wiring of a matrix of neurons by cells, in which zero is no connection."""
        by_cell = np.asarray(matrix, np.float32).T
        if by_cell.ndim != 2 or not by_cell.size:
            raise DataError("A wiring matrix must be neurons by cells, with at least one of each.")
        fan_in = max(1, np.count_nonzero(by_cell, axis=1).max())
        sources = np.argsort(by_cell == 0, axis=1, kind="stable")[:, :fan_in]
        return cls(sources, np.take_along_axis(by_cell, sources, axis=1), by_cell.shape[1])

    def dense(self) -> Array:
        """The float32 matrix of neurons by cells."""
        matrix = np.zeros(self.neurons * self.cells, np.float32)
        places = self.sources.astype(np.int64) * self.cells + np.arange(self.cells)[:, None]
        np.add.at(matrix, places.ravel(), self.weights.ravel())
        return matrix.reshape(self.neurons, self.cells)


def _in_order(values: Array, order: Ints) -> Array:
    return frozen(np.ascontiguousarray(np.take_along_axis(values, order, axis=1)))


@lru_cache(maxsize=16)
def random_wiring(neurons: int, cells: int, fan_in: int, spread: float, seed: int) -> Wiring:
    """The published wiring: distinct random neurons for each cell, and log-normal weights."""
    if fan_in > neurons:
        raise SettingsError(
            f"A cell cannot read {fan_in} of {neurons} projection neurons: lower brain.fan_in."
        )
    generator = np.random.default_rng(seed)
    sources = _choices(generator, neurons, cells, fan_in)
    weights = generator.lognormal(0, spread, (neurons, cells))
    return Wiring(sources, weights[sources, np.arange(cells)[:, None]], neurons)


def _choices(generator: np.random.Generator, neurons: int, cells: int, fan_in: int) -> Ints:
    """The sets that a `choice` without replacement per cell gives, from the very same draws.

    NumPy samples by Floyd's algorithm and then shuffles; the shuffle's draws are only consumed.
    """
    highest = np.arange(neurons - fan_in, neurons)
    bounds = np.concatenate((highest, np.arange(fan_in - 1, 0, -1)))
    chosen = generator.integers(0, np.tile(bounds, (cells, 1)), endpoint=True)[:, :fan_in]
    for place in range(1, fan_in):
        taken = (chosen[:, :place] == chosen[:, place, None]).any(axis=1)
        chosen[taken, place] = highest[place]
    return chosen
