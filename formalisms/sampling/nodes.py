"""The written nonterminals of a block's derivations, as columns."""

import numpy as np

from formalisms.core.arrays import Ints, members_of, starts_of
from formalisms.sampling.blocks import Block
from formalisms.sampling.ordering import CLOSING
from formalisms.sampling.voicing import SILENT

TOP = -1
"""The parent of a sentence's start symbol."""


class Nodes:
    """Nodes in postorder, sentence after sentence. Places count the tokens of the whole block."""

    def __init__(self, block: Block) -> None:
        forest, (tour, tour_starts) = block.forest, block.tour()
        visited, opening, hidden = tour % CLOSING, tour < CLOSING, block.hidden()
        closed = ~opening & ~hidden[visited]
        kept, opens = visited[closed], np.empty(block.nodes, dtype=np.int64)
        opens[visited[opening]] = np.flatnonzero(opening)
        self._opens, self._closes, self._events = opens[kept], np.flatnonzero(closed), len(tour)

        owner = np.full(block.nodes, TOP)
        owner[kept] = np.arange(len(kept))
        # What is hidden has no node under it, except for the roots.
        inner = block.count + np.flatnonzero(hidden[block.count :])
        owner[inner] = owner[forest.parent[inner]]

        self.first, self.tokens, self.token_starts = block.first, block.tokens, block.starts
        self.vocabulary = block.vocabulary
        self.starts = starts_of(closed)[tour_starts]
        """Where each sentence starts among the nodes."""
        self.rule, self.values = forest.rule[kept].astype(np.int64), forest.values[kept]
        self.parent = owner[forest.parent[kept]]
        spoken = starts_of(opening & (block.node_tokens()[visited] != SILENT))
        self.begin, self.end = spoken[self._opens], spoken[self._closes]
        self.own_token = np.full(len(kept), len(block.tokens))
        """The place of the first token that a node says itself, or else the number of tokens."""
        np.minimum.at(self.own_token, owner[block.leaves], np.arange(len(block.tokens)))

        self._children = np.argsort(self.parent, kind="stable")
        self._child_starts = starts_of(np.bincount(self.parent + 1, minlength=len(kept) + 1))
        self.rank = np.empty(len(kept), dtype=np.int64)
        """A node's place among its parent's nodes."""
        self.rank[self._children] = np.arange(len(kept)) - self._child_starts[self.parent[self._children] + 1]
        self.rank[self.parent == TOP] = 0

    def __len__(self) -> int:
        return len(self.rule)

    def path_sums(self, numbers: Ints) -> Ints:
        """Return, for each node, the sum of its own number and those of the nodes above it."""
        steps = np.zeros(self._events, dtype=np.int64)
        steps[self._opens], steps[self._closes] = numbers, -numbers
        return np.cumsum(steps)[self._opens]

    def common_ancestors(self, firsts: Ints, seconds: Ints) -> Ints:
        """Return the lowest node that holds both, for pairs of nodes that share a sentence."""
        found, apart = firsts.copy(), np.arange(len(firsts))
        while len(apart):
            own, other = found[apart], seconds[apart]
            apart = apart[(own < other) | (self._opens[own] > self._opens[other])]
            found[apart] = self.parent[found[apart]]
        return found

    def gaps(self, nodes: Ints) -> tuple[Ints, Ints, Ints]:
        """Return where the runs of own tokens begin and end, around each node's subtrees; and each node's first."""
        children = self._children[members_of(self._child_starts, nodes + 1)]
        starts = starts_of(np.diff(self._child_starts)[nodes + 1])
        lows = np.insert(self.end[children], starts[:-1], self.begin[nodes])
        highs = np.insert(self.begin[children], starts[1:], self.end[nodes])
        return lows, highs, starts + np.arange(len(starts))
