"""A recurrent network with one unit per neuron and one weight per connection.

    h⁰ = 0,  hᵏ⁺¹ = tanh(Bx + b + W·hᵏ),  goodness = mean(h²)
    Lᵢ = log(1 + exp(−y·(hᵢ² − θ)))

Each weight descends its own unit's loss, for y = +1 and −1; no gradient passes between units.
"""

from functools import partial

import numpy as np

from flytrader.brains.companions.forager.kernels import (
    LANES,
    Layer,
    Singles,
    adapt,
    add_squares,
    first_step,
    next_step,
)
from flytrader.brains.companions.forager.settings import ForagerSettings
from flytrader.brains.companions.graph import Graph
from flytrader.core.arrays import Floats, aligned_zeros
from flytrader.core.pool import chunks, in_chunks

_UNITS_PER_CALL = 4096
_CANDIDATES_PER_TASK = 4 * LANES
_PHASES = np.array([1.0, -1.0])


def _lanes(*shape: int) -> Singles:
    return aligned_zeros((*shape, LANES), np.float32)


class Circuit:
    def __init__(
        self, graph: Graph, inputs: int, settings: ForagerSettings, random: np.random.Generator
    ) -> None:
        self._settings, self.units = settings, graph.units
        targets = graph.targets
        shares = graph.synapses / np.bincount(targets, graph.synapses)[targets]
        weights = (settings.max_incoming * shares).astype(np.float32)
        self.edges = Layer(graph.starts, graph.sources, weights)
        self.projection = Layer(
            np.arange(self.units + 1, dtype=np.int64) * inputs,
            np.tile(np.arange(inputs, dtype=np.uint32), self.units),
            random.normal(0, settings.input_gain / inputs**0.5, self.units * inputs).astype("f4"),
        )
        self.biases = np.zeros(self.units, np.float32)

    def goodness(self, candidates: Floats) -> Floats:
        """The mean squared activity that each row of inputs settles to."""
        totals = np.zeros(len(candidates) + LANES)

        def score(first: int, stop: int) -> None:
            space = _lanes(3, self.units)
            for start, end in chunks(stop - first, LANES):
                _, activity = self._settle(candidates[first + start : first + end], space)
                add_squares(activity, totals[first + start :])

        # A large graph shares out its units instead, so that threads need only one work space.
        large = self.units > _UNITS_PER_CALL
        in_chunks(score, len(candidates), len(candidates) if large else _CANDIDATES_PER_TASK)
        return totals[: len(candidates)] / self.units

    def replay(self, best: Floats, worst: Floats, advantage: float) -> None:
        """Raise the goodness of one row of inputs and lower that of another."""
        own = self._settings
        settled = self._settle(np.stack((best, worst)), _lanes(3, self.units))
        before, activity = (values[:, :2].astype(np.float64) for values in settled)
        squares = activity * activity
        slopes = _PHASES / (1 + np.exp(_PHASES * (squares - own.threshold)))
        changes = own.learning_rate * advantage * slopes * 2 * activity * (1 - squares)
        step = partial(adapt, self.edges, changes, before, own.max_incoming)
        in_chunks(step, self.units, _UNITS_PER_CALL)
        if own.learn_biases:
            self.biases += changes.sum(axis=1)

    def _settle(self, candidates: Floats, space: Singles) -> tuple[Singles, Singles]:
        """The activity of the last two steps, for up to `LANES` candidates."""
        inputs = _lanes(candidates.shape[1])
        inputs[:, : len(candidates)] = candidates.T
        drive, before, after = space
        step = partial(first_step, self.projection, self.biases, inputs, drive, after)
        in_chunks(step, self.units, _UNITS_PER_CALL)
        for _ in range(self._settings.steps - 1):
            before, after = after, before
            step = partial(next_step, self.edges, drive, before, after)
            in_chunks(step, self.units, _UNITS_PER_CALL)
        return before, after
