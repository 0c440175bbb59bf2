"""A small chart encoder, trained without labels to match two views of the same chart."""

import numpy as np

from flytrader.brains.companions.flyhash.settings import FlyhashSettings
from flytrader.brains.companions.network.kernels import Layers, backward, descend, forward
from flytrader.brains.companions.network.network import new_adam, new_batch, new_layers, outputs
from flytrader.brains.companions.states import generator, wiring_generator
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Array, Floats
from flytrader.core.progress import tracked

_TINY = 1e-12  # added to a length, so that a flat chart divides by no zero


def _averaged(charts: Array, edges: Floats) -> Floats:
    """Each chart's standardised means between `edges`, which run from 0 to 1 over its days."""
    places = edges * charts.shape[1]
    days = np.minimum(places.astype(np.int64), charts.shape[1] - 1)
    rows = np.arange(len(charts))[:, None]
    areas = charts.cumsum(axis=1, dtype=np.float64)[rows, days]
    means = np.diff(areas - (days + 1 - places) * charts[rows, days]) / np.diff(places)
    means -= means.mean(axis=1, keepdims=True)
    return np.asarray(means / (means.std(axis=1, keepdims=True) + _TINY))


def views(charts: Array, settings: FlyhashSettings, random: np.random.Generator) -> Floats:
    """Each chart cropped, bent in time and rescaled, at random."""
    cut, before, bend, height = random.random((4, len(charts), 1))
    even = np.linspace(0, 1, settings.encoder_points + 1)
    bent = even + settings.warp * (2 * bend - 1) * np.sin(np.pi * even) / np.pi
    cut = settings.crop * cut
    scale = np.exp(settings.rescale * (2 * height - 1))
    return np.asarray(scale * _averaged(charts, cut * before + (1 - cut) * bent))


def contrastive_slopes(codes: Floats, temperature: float) -> Floats:
    """The gradient of the InfoNCE loss by `codes`: outputs by views, second views after the first.

    Each view has to pick its partner from all the others, by their cosines over the temperature.
    """
    count = codes.shape[1]
    lengths = np.sqrt((codes * codes).sum(axis=0)) + _TINY
    units = codes / lengths
    # einsum, unlike a matrix product, adds in the same order on any number of threads.
    odds = np.exp(np.einsum("ki,kj->ij", units, units) / temperature)
    np.fill_diagonal(odds, 0)
    pulls = odds / odds.sum(axis=1, keepdims=True) - np.roll(np.eye(count), count // 2, axis=1)
    slopes = np.einsum("ki,ij->kj", units, pulls + pulls.T) / (count * temperature)
    return np.asarray((slopes - units * (slopes * units).sum(axis=0)) / lengths)


def train_encoder(charts: Array, settings: Settings) -> Layers:
    own, random = settings.flyhash, generator(settings.seed, "views")
    widths = own.encoder_points, own.encoder_hidden, own.encoder_outputs
    layers = new_layers(widths, wiring_generator(settings, "encoder"))
    size = min(own.encoder_batch, len(charts))
    batch, adam = new_batch(layers, 2 * size), new_adam(layers, own.encoder_rate, settings.network)
    for _ in tracked("Training the encoder", range(own.encoder_steps)):
        twice = charts[np.tile(random.choice(len(charts), size, replace=False), 2)]
        batch.values[0, : widths[0]] = views(twice, own, random).T
        forward(layers, batch, 2 * size)
        codes = batch.values[-1, : widths[-1]]
        batch.errors[-1, : widths[-1]] = contrastive_slopes(codes, own.encoder_temperature)
        backward(layers, batch, 2 * size)
        descend(layers.weights, batch.gradient, adam)
    return layers


def encoded(layers: Layers, charts: Array) -> Floats:
    """Each whole chart's code, of length 1."""
    codes = outputs(layers, _averaged(charts, np.linspace(0, 1, layers.widths[0] + 1)[None]))
    return np.asarray(codes / (np.linalg.norm(codes, axis=1, keepdims=True) + _TINY))
