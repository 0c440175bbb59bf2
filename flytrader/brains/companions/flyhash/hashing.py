"""The hash: a chart drives the projection neurons, and the most driven Kenyon cells stay on."""

import numpy as np

from flytrader.brains.companions.flyhash.settings import FlyhashSettings
from flytrader.brains.companions.graph import Graph, graph_of, random_graph, redrawn
from flytrader.brains.companions.states import generator, wiring_generator
from flytrader.brains.settings import Settings
from flytrader.brains.sparse.encoder import active_cells
from flytrader.brains.sparse.wiring import Wiring
from flytrader.core.arrays import Array


def hash_graph(settings: Settings) -> tuple[Graph, str, str]:
    """The edges to the Kenyon cells; whether they are random, measured or shuffled; and a note."""
    own, random = settings.flyhash, wiring_generator(settings, "flyhash")
    if own.connectome is None:
        note = (
            f"FlyHash runs on seeded random wiring of {own.neurons:,} by {own.cells:,} cells, not "
            "on a connectome. Set flyhash.connectome to use one."
        )
        return random_graph((own.neurons, own.cells), own.fan_in, random), "random", note
    from flytrader.brains.companions.connectome import read_mushroom_body

    edges = read_mushroom_body(own.connectome, own.side, own.min_synapses)
    graph = graph_of(edges.pre, edges.post, edges.synapses, edges.shape)
    size = (
        f"{edges.name}: {graph.source_count:,} projection neurons, {graph.units:,} Kenyon cells "
        f"and {len(graph.sources):,} edges"
    )
    if settings.brain.wiring_seed is None:
        return graph, "measured", f"FlyHash runs on the wiring of {size}."
    return redrawn(graph, random), "shuffled", f"FlyHash runs on a shuffle of {size}."


class Hasher:
    """Point p of a chart drives projection neuron p, unless `flyhash.order_seed` deals them out."""

    def __init__(self, graph: Graph, settings: FlyhashSettings) -> None:
        self.neurons, self.cells = graph.source_count, graph.units
        self.active = max(1, round(settings.sparsity * self.cells))
        point_of = np.arange(self.neurons)
        if settings.order_seed is not None:
            point_of = generator(settings.order_seed, "order").permutation(self.neurons)
        fan_ins = np.diff(graph.starts)
        used = np.arange(fan_ins.max()) < fan_ins[:, None]
        sources, weights = np.zeros(used.shape, np.int64), np.zeros(used.shape)
        sources[used] = point_of[graph.sources]
        weights[used] = graph.synapses if settings.synapse_counts else 1
        self.wiring = Wiring(sources, weights, self.neurons)

    def __call__(self, charts: Array) -> Array:
        """The active cells of each chart of `neurons` points."""
        return active_cells(self.wiring, charts, self.active)
