from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from formalisms.weighted import graph


@pytest.mark.parametrize("small", [0, 1000])
@given(arcs=st.lists(st.tuples(*[st.integers(0, 11)] * 2)), sources=st.lists(st.integers(0, 11), max_size=2))
def test_small_and_large_graphs_agree_with_networkx(small, arcs, sources):
    oracle = nx.empty_graph(size := 12, nx.DiGraph)
    oracle.add_edges_from(arcs)
    tails, heads = np.array(arcs, dtype=np.int64).reshape(-1, 2).T
    with patch.object(graph, "_SMALL", small):
        labels, cyclic = graph.components(size, tails, heads)
        met = graph.reached(size, tails, heads, np.array(sources, dtype=np.int64))
    found = [np.flatnonzero(labels == label).tolist() for label in range(len(cyclic))]
    assert sorted(found) == sorted(map(sorted, nx.strongly_connected_components(oracle)))
    assert cyclic.tolist() == [any(oracle.has_edge(a, part[0]) for a in part) for part in found]
    assert (labels[tails] >= labels[heads]).all()
    assert set(np.flatnonzero(met)) == set(sources).union(*(nx.descendants(oracle, s) for s in sources))
