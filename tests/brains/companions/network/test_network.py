from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp

from flytrader.brains.companions.network.bars import BAR_DAYS, bar_inputs
from flytrader.brains.companions.network.kernels import backward, forward
from flytrader.brains.companions.network.network import (
    Examples,
    Scaling,
    fitted,
    new_batch,
    new_forecaster,
    outputs,
)
from flytrader.brains.companions.network.settings import NetworkSettings

KINDS = [
    (False, {}),
    (True, {}),
    (True, {"temperature": 0.3}),
    (True, {"temperature": 2, "centred": True}),
]


def network(microstate, **settings):
    return new_forecaster(11, microstate, NetworkSettings(**settings), np.random.default_rng(0))


def examples(count, seed=1):
    inputs = np.random.default_rng(seed).normal(size=(count, 11))
    return Examples(inputs, np.tanh(inputs[:, 0] + inputs[:, 1]))


def by_the_formula(layers, weights, x):
    for layer, (inputs, units) in enumerate(pairwise(layers.widths)):
        own, weights = np.split(weights, [units * (inputs + 1)])
        own = own.reshape(units, inputs + 1)
        z = x @ own[:, :-1].T + own[:, -1]
        if layers.microstate and layer < 2:
            states = own + np.pad(x, ((0, 0), (0, 1)))[:, None]
            z = logsumexp(states / layers.temperature, axis=2) - layers.centred * np.log(inputs + 1)
            z *= layers.temperature
        x = np.tanh(z) if layer < 2 else z
    return x[:, 0]


def numerical_gradient(layers, weights, data):
    def loss(weights):
        return np.mean((by_the_formula(layers, weights, data.inputs) - data.targets) ** 2)

    steps = 1e-5 * np.eye(len(weights))
    return np.array([loss(weights + step) - loss(weights - step) for step in steps]) / 2e-5


@pytest.mark.parametrize("microstate", [False, True])
def test_both_networks_have_337_parameters(microstate):
    assert len(network(microstate).weights) == 337


@pytest.mark.parametrize(("microstate", "settings"), KINDS)
def test_outputs_follow_the_formula_even_for_huge_inputs(microstate, settings):
    layers, inputs = network(microstate, **settings), examples(300).inputs
    inputs[:3] *= 1000
    expected = by_the_formula(layers, layers.weights, inputs)
    np.testing.assert_allclose(outputs(layers, inputs)[:, 0], expected, atol=1e-13)


@pytest.mark.parametrize(("microstate", "settings"), KINDS)
def test_the_gradient_matches_finite_differences(microstate, settings):
    layers, data = network(microstate, **settings), examples(7)
    # Lower weights leave the microstate units unsaturated, so that no derivative is negligible.
    layers.weights[:] += np.random.default_rng(2).normal(-1.0 * microstate, 0.3, 337)
    batch = new_batch(layers, 32)
    batch.values[0, :11, :7] = data.inputs.T
    forward(layers, batch, 7)
    batch.errors[-1, 0, :7] = 2 * (batch.values[-1, 0, :7] - data.targets) / 7
    backward(layers, batch, 7)
    expected = numerical_gradient(layers, layers.weights, data)
    assert np.median(np.abs(expected)) > 1e-4
    np.testing.assert_allclose(batch.gradient, expected, rtol=1e-5, atol=1e-8)


def test_an_epoch_is_adam_over_shuffled_batches():
    layers, data = network(False), examples(40)
    weights, mean, square = layers.weights.copy(), 0, 0
    for step, rows in enumerate(np.split(np.random.default_rng(5).permutation(40), [32]), 1):
        slope = numerical_gradient(layers, weights, Examples(data.inputs[rows], data.targets[rows]))
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        weights -= 0.001 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    found = fitted(layers, data, data, NetworkSettings(epochs=1), np.random.default_rng(5))
    np.testing.assert_allclose(found.weights, weights, atol=1e-8)


def test_the_best_validation_epoch_is_kept():
    def fit(validation, **settings):
        own, random = NetworkSettings(learning_rate=0.01, **settings), np.random.default_rng(3)
        return fitted(network(False), examples(64), validation, own, random).weights

    first = fit(examples(0), epochs=1)
    inputs = examples(50, seed=2).inputs
    agrees_with_first = Examples(inputs, by_the_formula(network(False), first, inputs))
    assert np.array_equal(fit(agrees_with_first), first)
    assert not np.array_equal(fit(examples(50, seed=2)), first)


@pytest.mark.parametrize(("microstate", "settings"), [(False, {}), (True, {"centred": True})])
def test_a_network_learns_a_rising_function(microstate, settings):
    own = NetworkSettings(learning_rate=0.02, **settings)
    layers = network(microstate, **settings)
    layers = fitted(layers, examples(2000), examples(200, 2), own, np.random.default_rng(0))
    unseen = examples(500, 3)
    assert np.corrcoef(outputs(layers, unseen.inputs)[:, 0], unseen.targets)[0, 1] > 0.8


def test_scaling_gives_zero_for_the_missing_and_the_constant():
    values = np.array([[1, 0.1, np.nan], [3, 0.1, np.nan], [np.inf, 0.1, np.nan]])
    assert Scaling.of(values)(values).tolist() == [[-1, 0, 0], [1, 0, 0], [0, 0, 0]]


def test_the_eleven_inputs_match_pandas():
    random = np.random.default_rng(0)
    given = pd.Series(50 * np.exp(random.normal(0, 0.02, 80).cumsum()))
    given[[70, 71]] = np.nan
    close = given.ffill()
    bars = {
        name: close * random.uniform(0.9, 1.1, 80) for name in ("open", "high", "low", "volume")
    }
    logs, moves = np.log(close), close.diff()
    strength = moves.clip(lower=0).rolling(14).mean() / -moves.clip(upper=0).rolling(14).mean()
    expected = [
        *(logs.diff(days) for days in (1, 5, 21)),
        np.log(bars["volume"]).diff(),
        np.log(bars["high"] / bars["low"]),
        np.log(close / bars["open"]),
        logs.diff().rolling(21).std(),
        np.log(close.rolling(5).mean() / close.rolling(20).mean()),
        (100 - 100 / (1 + strength) - 50) / 50,
        np.log(close / close.rolling(20).mean()),
        logs.diff(10),
    ]
    others = {name: sliding_window_view(v, BAR_DAYS).T[-2:] for name, v in bars.items()}
    found = bar_inputs(sliding_window_view(given, BAR_DAYS).T, others)
    np.testing.assert_allclose(found, np.column_stack(expected)[21:], atol=1e-12)
