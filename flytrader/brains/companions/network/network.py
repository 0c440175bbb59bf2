"""Dense tanh networks, of classical or microstate units, and how one is fitted."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from flytrader.brains.companions.network.kernels import Adam, Batch, Layers, forward, train
from flytrader.brains.companions.network.settings import NetworkSettings
from flytrader.core.arrays import Floats
from flytrader.core.pool import chunks

_ROWS_PER_PASS = 128
_ROWS_PER_CALL = 4096  # keeps each kernel call short enough for Ctrl-C


class Examples(NamedTuple):
    inputs: Floats
    targets: Floats


class Scaling(NamedTuple):
    """Z-scores, column by column. What is missing, or never varied, becomes 0."""

    centres: Floats
    gains: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        known = np.isfinite(values)
        counts = np.maximum(known.sum(axis=0), 1)
        centres = np.where(known, values, 0).sum(axis=0) / counts
        spreads = np.sqrt((np.where(known, values - centres, 0) ** 2).sum(axis=0) / counts)
        varied = spreads > 1e-9 * np.abs(centres)  # by more than round-off
        return cls(centres, np.divide(1, spreads, out=np.zeros_like(spreads), where=varied))

    def __call__(self, values: Floats) -> Floats:
        return np.where(np.isfinite(values), values - self.centres, 0) * self.gains


def new_layers(widths: Sequence[int], random: np.random.Generator) -> Layers:
    """Classical layers with Glorot-uniform weights and zero biases."""
    weights = []
    for inputs, units in pairwise(widths):
        limit = np.sqrt(6 / (inputs + units))
        drawn = random.uniform(-limit, limit, (units, inputs))
        weights.append(np.column_stack((drawn, np.zeros(units))).ravel())
    return Layers(np.array(widths, np.int64), np.concatenate(weights), False, 1.0, False)


def new_forecaster(
    inputs: int, microstate: bool, settings: NetworkSettings, random: np.random.Generator
) -> Layers:
    """Two hidden layers and one output. Both kinds of unit start from the same weights."""
    layers = new_layers((inputs, settings.first_layer, settings.second_layer, 1), random)
    if not microstate:
        return layers
    return layers._replace(
        microstate=True, temperature=settings.temperature, centred=settings.centred
    )


def new_batch(layers: Layers, rows: int) -> Batch:
    values, terms, sums, errors = np.zeros((4, len(layers.widths), layers.widths.max() + 1, rows))
    factors, gradient = np.zeros((2, len(layers.weights)))
    return Batch(values, terms, sums, errors, np.zeros(rows), factors, gradient)


def new_adam(layers: Layers, rate: float, settings: NetworkSettings) -> Adam:
    means, squares = np.zeros((2, len(layers.weights)))
    decays = settings.gradient_decay, settings.square_decay
    return Adam(means, squares, np.ones(2), rate, *decays, settings.epsilon)


def outputs(layers: Layers, inputs: Floats) -> Floats:
    """Rows by outputs, from rows by inputs."""
    batch, width = new_batch(layers, _ROWS_PER_PASS), layers.widths[-1]
    found = np.empty((len(inputs), width))
    for start, stop in chunks(len(inputs), _ROWS_PER_PASS):
        batch.values[0, : inputs.shape[1], : stop - start] = inputs[start:stop].T
        forward(layers, batch, stop - start)
        found[start:stop] = batch.values[-1, :width, : stop - start].T
    return found


def fitted(
    initial: Layers,
    training: Examples,
    validation: Examples,
    settings: NetworkSettings,
    random: np.random.Generator,
) -> Layers:
    """The network after the epoch with the least validation error; without any, the last."""
    layers, best = initial._replace(weights=initial.weights.copy()), initial
    batch = new_batch(layers, settings.batch)
    adam = new_adam(layers, settings.learning_rate, settings)
    least, best_epoch = np.inf, -1
    for epoch in range(settings.epochs):
        order = random.permutation(len(training.targets))
        for start, stop in chunks(len(order), _ROWS_PER_CALL // settings.batch * settings.batch):
            train(layers, batch, adam, *training, order[start:stop])
        if not np.isfinite(layers.weights).all():
            break
        error = np.sum((outputs(layers, validation.inputs)[:, 0] - validation.targets) ** 2)
        if error < least or not len(validation.targets):
            least, best_epoch = error, epoch
            best = layers._replace(weights=layers.weights.copy())
        elif epoch - best_epoch >= settings.patience:
            break
    return best
