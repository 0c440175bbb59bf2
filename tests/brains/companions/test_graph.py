from collections import Counter

import numpy as np
from scipy.stats import chisquare

from flytrader.brains.companions.graph import graph_of, random_graph, redrawn, swapped


def edges(graph):
    return set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))


def uneven_graph():
    random = np.random.default_rng(1)
    targets, sources = np.nonzero(random.random((60, 60)) < np.outer(*random.random((2, 60))) / 2)
    return graph_of(sources, targets, random.integers(1, 9, len(sources)), (60, 60))


def test_every_set_of_partners_is_equally_likely():
    graph = random_graph((5, 20_000), 3, np.random.default_rng(0))
    seen = Counter(frozenset(row) for row in graph.sources.reshape(-1, 3).tolist())
    assert len(seen) == 10
    assert {len(partners) for partners in seen} == {3}
    assert chisquare(list(seen.values())).pvalue > 0.01


def test_redrawing_keeps_each_units_inputs_and_synapses():
    graph = uneven_graph()
    twin = redrawn(graph, np.random.default_rng(0))
    assert len(edges(twin)) == len(graph.sources)
    assert np.array_equal(twin.targets, graph.targets)
    assert np.array_equal(twin.synapses, graph.synapses)
    assert len(edges(twin) & edges(graph)) < len(graph.sources) / 3


def test_swapping_keeps_both_degrees_and_repeats_no_edge():
    graph = uneven_graph()
    twin = swapped(graph, 5, np.random.default_rng(0))
    assert len(edges(twin)) == len(graph.sources)
    assert np.array_equal(twin.targets, graph.targets)
    assert np.array_equal(np.bincount(twin.sources), np.bincount(graph.sources))
    assert len(edges(twin) & edges(graph)) < len(graph.sources) / 3
