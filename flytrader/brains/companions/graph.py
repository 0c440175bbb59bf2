"""Wiring as a sparse graph: measured, random, or shuffled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flytrader.core.arrays import Array, Floats, Ints
from flytrader.core.compiled.compile import inlined, kernel
from flytrader.core.pool import chunks
from flytrader.core.progress import task

_UNITS_PER_CALL = 16_384
_SWAPS_PER_CALL = 100_000


class Graph(NamedTuple):
    """The edges into unit u come from `sources[starts[u]:starts[u + 1]]`, each at most once."""

    starts: Ints
    sources: NDArray[np.uint32]
    synapses: NDArray[np.float32]
    source_count: int

    @property
    def units(self) -> int:
        return len(self.starts) - 1

    @property
    def targets(self) -> NDArray[np.uint32]:
        """The unit that each edge leads into."""
        return np.repeat(np.arange(self.units, dtype=np.uint32), np.diff(self.starts))


def graph_of(sources: Ints, targets: Ints, synapses: Ints, shape: tuple[int, int]) -> Graph:
    """From distinct edges in the order of their targets. `shape` counts sources, then targets."""
    starts = np.searchsorted(targets, np.arange(shape[1] + 1)).astype(np.int64)
    return Graph(starts, sources.astype(np.uint32), synapses.astype(np.float32), shape[0])


def random_graph(shape: tuple[int, int], fan_in: int, random: np.random.Generator) -> Graph:
    """Each unit draws `fan_in` sources, with one synapse from each."""
    starts = np.arange(shape[1] + 1, dtype=np.int64) * fan_in
    unwired = Graph(starts, np.empty(0, np.uint32), np.ones(starts[-1], np.float32), shape[0])
    return redrawn(unwired, random)


def redrawn(graph: Graph, random: np.random.Generator) -> Graph:
    """Each unit keeps its number of inputs and their synapses, and draws new partners."""
    sources = np.empty(graph.starts[-1], np.uint32)
    uniforms = random.random(len(sources))
    for first, stop in chunks(graph.units, _UNITS_PER_CALL):
        draw_partners(graph.starts[first : stop + 1], graph.source_count, uniforms, sources)
    return graph._replace(sources=sources)


def swapped(graph: Graph, swaps_per_edge: int, random: np.random.Generator) -> Graph:
    """Each unit keeps its numbers of inputs and of outputs, while edges trade partners."""
    sources, targets = graph.sources.copy(), graph.targets
    with task("Rewiring", swaps_per_edge * len(sources)) as advance:
        for first, stop in chunks(swaps_per_edge * len(sources), _SWAPS_PER_CALL):
            pairs = random.integers(len(sources), size=(stop - first, 2))
            swap_partners(graph.starts, targets, pairs, sources)
            advance(stop - first)
    return graph._replace(sources=sources)


@inlined
def _holds(sources: Array, first: int, stop: int, source: int) -> bool:
    found = False
    for held in sources[first:stop]:
        found |= held == source
    return found


@kernel
def draw_partners(starts: Ints, choices: int, uniforms: Floats, sources: Array) -> None:
    """Give each unit distinct sources below `choices`, all sets equally likely (Floyd's method)."""
    for unit in range(len(starts) - 1):
        first, stop = starts[unit], starts[unit + 1]
        for edge in range(first, stop):
            highest = choices - (stop - edge)
            drawn = int(uniforms[edge] * (highest + 1))
            sources[edge] = highest if _holds(sources, first, edge, drawn) else drawn


@kernel
def swap_partners(starts: Ints, targets: Array, pairs: Ints, sources: Array) -> None:
    """Let each pair of edges trade sources, unless that would repeat an edge."""
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        here, there = targets[one], targets[other]
        if not (
            _holds(sources, starts[here], starts[here + 1], sources[other])
            or _holds(sources, starts[there], starts[there + 1], sources[one])
        ):
            sources[one], sources[other] = sources[other], sources[one]
