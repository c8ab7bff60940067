"""An order in which to pass values along a graph with cycles, so that few sweeps are needed."""

import numpy as np

from formalisms.core.arrays import Ints
from formalisms.weighted import graph


def sweeping_order(size: int, tails: Ints, heads: Ints) -> tuple[Ints, Ints]:
    """Return the vertices in order, and for each place the number of its strongly connected component.

    Arcs lead on to later components. Within one, only those that close a cycle in a depth-first search lead back.
    """
    tails, heads = np.divmod(np.unique(tails * size + heads), size)
    finished = graph.finishing_order(size, tails[::-1], heads[::-1])
    labels, order = graph.components(size, tails, heads)[0], np.array(finished[::-1])
    order = order[np.argsort(-labels[order], kind="stable")]
    return order, labels.max() - labels[order]
