"""Reading a forest from left to right, in two passes over its nodes and with no stack."""

import numpy as np

from formalisms.core.arrays import Floats, Ids, Ints
from formalisms.core.compiler import kernel
from formalisms.sampling.forest import TOP, Forest

CLOSING = 1 << 31
"""Added to a node's number in a tour, where the node closes."""


@kernel
def measure(forest: Forest, width: Ids, own: Ids, starts: Ints) -> None:
    """Find where each sentence starts, if a node with rule r takes `own[r]` places besides its children's.

    Leaves in `work[n]` the total size of the subtrees of nodes n and later, modulo 2 ** 32.
    """
    totals, top = forest.work, forest.cursor[TOP]
    total = totals[top] = np.uint32(0)
    for node in range(top - 1, -1, -1):
        rule, first = forest.rule[node], forest.first[node]
        total = totals[node] = np.uint32(total + own[rule] + totals[first] - totals[first + width[rule]])
    for sentence in range(len(starts)):
        starts[sentence] = np.uint32(totals[0] - totals[sentence])


@kernel
def list_leaves(forest: Forest, emits: Ids, starts: Ints, leaves: Ids) -> None:
    """After measuring by `emits`, list the nodes that yield tokens. The last entry of `leaves` is scrap."""
    totals, ends, scrap = forest.work, forest.spare, np.uint32(len(leaves) - 1)
    count = len(starts) - 1
    for root in range(count):
        ends[root] = starts[root] + totals[forest.first[root]]
    for node in range(count, forest.cursor[TOP]):
        at = np.uint32(ends[forest.parent[node]] - totals[node])
        ends[node] = at + totals[forest.first[node]]
        leaves[np.uint32(scrap + emits[forest.rule[node]] * (at - scrap))] = node


@kernel
def list_tour(forest: Forest, starts: Ints, tour: Ids) -> None:
    """After measuring by two places a node, list each node where it opens and where it closes."""
    totals, ends, count = forest.work, forest.spare, len(starts) - 1
    for node in range(forest.cursor[TOP]):
        at = np.uint32(starts[node] if node < count else np.int64(ends[forest.parent[node]] - totals[node]))
        ends[node] = at + 1 + totals[forest.first[node]]
        tour[at] = node
        tour[at + np.uint32(totals[node] - totals[node + 1]) - np.uint32(1)] = node + CLOSING


@kernel
def add_up(forest: Forest, log_weight: Floats, count: int, totals: Floats) -> None:
    """Add to each node's total its rule's log weight and its children's totals."""
    for node in range(forest.cursor[TOP] - 1, -1, -1):
        totals[node] += log_weight[forest.rule[node]]
        if node >= count:
            totals[forest.parent[node]] += totals[node]
