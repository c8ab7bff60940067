import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from formalisms.weighted import graph


@pytest.mark.parametrize("size", [12, 300])
@given(arcs=st.lists(st.tuples(*[st.integers(0, 11)] * 2)), sources=st.lists(st.integers(0, 11), max_size=2))
def test_small_and_large_graphs_agree_with_networkx(size, arcs, sources):
    oracle = nx.empty_graph(size, nx.DiGraph)
    oracle.add_edges_from(arcs)
    tails, heads = np.array(arcs, dtype=np.int64).reshape(-1, 2).T
    labels, cyclic = graph.components(size, tails, heads)
    found = [np.flatnonzero(labels == label).tolist() for label in range(len(cyclic))]
    assert sorted(found) == sorted(map(sorted, nx.strongly_connected_components(oracle)))
    assert cyclic.tolist() == [any(oracle.has_edge(a, part[0]) for a in part) for part in found]
    assert (labels[tails] >= labels[heads]).all()
    met = graph.reached(size, tails, heads, np.array(sources, dtype=np.int64))
    assert set(np.flatnonzero(met)) == set(sources).union(*(nx.descendants(oracle, s) for s in sources))
