import numpy as np
import pytest
from scipy.sparse import csr_array

from flytrader.brains.companions.forager.brain import choice_probabilities
from flytrader.brains.companions.forager.circuit import Circuit
from flytrader.brains.companions.forager.settings import ForagerSettings
from flytrader.brains.companions.graph import graph_of, random_graph


def circuit_of(units, **settings):
    random = np.random.default_rng(0)
    graph = random_graph((units, units), 9, random)
    kept = random.random(len(graph.sources)) < 0.3  # some units are left without any input
    synapses = random.integers(1, 9, kept.sum())
    graph = graph_of(graph.sources[kept], graph.targets[kept], synapses, (units, units))
    return Circuit(graph, 5, ForagerSettings(**settings), random)


def matrix(circuit):
    starts, sources, weights = circuit.edges
    return csr_array((weights.astype(float), sources, starts), shape=(circuit.units,) * 2)


def settled(circuit, x, steps=3):
    drive = circuit.projection.weights.reshape(-1, 5) @ x.T + circuit.biases[:, None]
    states = [np.zeros_like(drive)]
    for _ in range(steps):
        states.append(np.tanh(drive + matrix(circuit) @ states[-1]))
    return states[-2:]


def test_initial_weights_share_the_cap_by_synapses():
    graph = graph_of(np.array([0, 2, 1]), np.array([0, 0, 2]), np.array([1, 3, 7]), (3, 3))
    circuit = Circuit(graph, 5, ForagerSettings(), np.random.default_rng(0))
    np.testing.assert_allclose(circuit.edges.weights, [0.2125, 0.6375, 0.85])


@pytest.mark.parametrize(
    ("units", "candidates", "steps"), [(50, 1, 3), (50, 600, 2), (9000, 70, 4)]
)
def test_goodness_matches_scipy_on_any_number_of_threads(units, candidates, steps, monkeypatch):
    circuit, random = circuit_of(units, steps=steps), np.random.default_rng(1)
    circuit.biases[:] = random.normal(0, 0.3, units)
    x = random.normal(size=(candidates, 5))
    found = []
    for threads in "13":
        monkeypatch.setenv("FLYTRADER_THREADS", threads)
        found.append(circuit.goodness(x))
    assert np.array_equal(*found)
    np.testing.assert_allclose(found[0], (settled(circuit, x, steps)[1] ** 2).mean(0), rtol=2e-6)


def test_without_biases_an_input_and_its_opposite_score_the_same():
    circuit, x = circuit_of(50), np.random.default_rng(1).normal(size=(9, 5))
    assert np.array_equal(circuit.goodness(x), circuit.goodness(-x))


@pytest.mark.parametrize("learn_biases", [False, True])
def test_a_replay_descends_each_units_own_loss_then_caps_it(learn_biases):
    circuit = circuit_of(40, learning_rate=0.5, learn_biases=learn_biases)
    x = np.random.default_rng(1).normal(size=(2, 5))
    before, activity = settled(circuit, x)

    def loss(shift):
        squares = np.tanh(np.arctanh(activity) + shift) ** 2
        return np.log1p(np.exp(-np.array([1, -1]) * (squares - 0.18)))

    changes = -0.5 * 0.7 * (loss(1e-6) - loss(-1e-6)) / 2e-6
    weights = matrix(circuit).toarray()
    weights += (weights != 0) * (changes @ before.T)
    incoming = np.abs(weights).sum(axis=1, keepdims=True)
    assert (incoming > 0.86).any()
    assert ((incoming > 0) & (incoming < 0.84)).any()
    circuit.replay(*x, 0.7)
    capped = weights * 0.85 / np.maximum(incoming, 0.85)
    np.testing.assert_allclose(matrix(circuit).toarray(), capped, atol=1e-6)
    np.testing.assert_allclose(circuit.biases, learn_biases * changes.sum(axis=1), atol=1e-6)


def test_choice_probabilities_by_hand():
    found = choice_probabilities(np.array([0.2, 0.2 + 0.06 * np.log(3)]), ForagerSettings())
    np.testing.assert_allclose(found, [0.85 / 4 + 0.075, 0.85 * 3 / 4 + 0.075])
