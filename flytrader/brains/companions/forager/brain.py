"""Forager as a stock brain."""

import numpy as np

from flytrader.brains.companions.forager.circuit import Circuit
from flytrader.brains.companions.forager.settings import ForagerSettings
from flytrader.brains.companions.graph import Graph, graph_of, random_graph, swapped
from flytrader.brains.companions.states import WiredBrain, fingerprint, generator, wiring_generator
from flytrader.brains.protocol import Outcome, Week
from flytrader.brains.settings import Settings
from flytrader.core.arrays import Floats, State


def _wiring(settings: Settings, random: np.random.Generator) -> tuple[Graph, str]:
    """The graph, and a note on where it came from."""
    own = settings.forager
    if own.connectome is None:
        graph = random_graph((own.units, own.units), own.fan_in, random)
        synapses = random.geometric(1 / own.mean_synapses, len(graph.sources))
        return graph._replace(synapses=synapses.astype(np.float32)), (
            f"Forager runs on seeded random wiring of {own.units:,} units, not on a connectome. "
            "Set forager.connectome to use one."
        )
    from flytrader.brains.companions.connectome import read_whole_brain

    edges = read_whole_brain(own.connectome, own.min_synapses, own.best_connected)
    graph = graph_of(edges.pre, edges.post, edges.synapses, edges.shape)
    size = f"{edges.name}: {graph.units:,} neurons and {len(graph.sources):,} edges"
    if settings.brain.wiring_seed is None:
        return graph, f"Forager runs on the wiring of {size}."
    note = f"Forager runs on a degree-preserving shuffle of {size}."
    return swapped(graph, own.swaps, generator(settings.brain.wiring_seed, "swaps")), note


def choice_probabilities(goodness: Floats, settings: ForagerSettings) -> Floats:
    """A softmax of the goodness, mixed with a uniform choice."""
    odds = np.exp((goodness - goodness.max()) / settings.temperature)
    greedy: Floats = (1 - settings.exploration) * odds / odds.sum()
    return greedy + settings.exploration / len(goodness)


class Forager(WiredBrain):
    """Ranks stocks by goodness, and replays the best and the worst stock of each outcome.

    The reward is the mean excess return of its book, so it learns nothing while it holds none.
    """

    section = "forager"

    def __init__(self, settings: Settings, input_names: tuple[str, ...]) -> None:
        self._settings, self._seed = settings.forager, settings.seed
        graph, note = _wiring(settings, wiring_generator(settings, "forager"))
        self.notes = (note,)
        # A rewired twin keeps the input matrix, so that it differs in its wiring alone.
        random = generator(settings.seed, "input matrix")
        self.circuit = Circuit(graph, len(input_names), self._settings, random)
        self._wiring = fingerprint(*graph, self.circuit.projection.weights)
        self._baseline = np.zeros(1)

    def __call__(self, week: Week) -> Floats:
        goodness = self.circuit.goodness(week.inputs)
        if not (self._settings.sample and len(week)):
            return goodness
        # Sorting by this draws the stocks one after another, without replacement.
        noise = generator(self._seed, "choice", week.date.toordinal()).gumbel(size=len(week))
        return np.log(choice_probabilities(goodness, self._settings)) + noise

    def learn(self, outcome: Outcome) -> None:
        excess = outcome.excess
        known = np.flatnonzero(np.isfinite(excess))
        held = known[outcome.position[known] != 0]
        if not len(held):
            return
        advantage = float(np.mean(outcome.position[held] * excess[held]) - self._baseline[0])
        self._baseline += self._settings.baseline_rate * advantage
        best, worst = outcome.week.inputs[known[[excess[known].argmax(), excess[known].argmin()]]]
        signed = self._settings.signed_advantage
        self.circuit.replay(best, worst, advantage if signed else abs(advantage))

    def feelings(self) -> dict[str, float]:
        return {"reward_baseline": float(self._baseline[0])}

    def _arrays(self) -> State:
        return {
            "wiring": self._wiring,
            "weights": self.circuit.edges.weights,
            "biases": self.circuit.biases,
            "baseline": self._baseline,
        }
