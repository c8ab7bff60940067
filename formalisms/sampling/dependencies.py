"""The dependency tree of a derivation.

A node's head word is that of its head item or, if that yields nothing, of the first written item that does.
Each other item's head word depends on it, by the item's label.
"""

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import kernel
from formalisms.rig.backbone import Backbone
from formalisms.rig.rules import HEAD
from formalisms.sampling.blocks import Block
from formalisms.sampling.forest import TOP, Forest

_ROOT, _UNLABELLED = "root", "dep"
_NO_WORD = 2**63 - 1


class Dependencies:
    def __init__(self, backbone: Backbone) -> None:
        rules, numbers = backbone.grammar.rules, {_ROOT: 0, _UNLABELLED: 1}
        sources, items = backbone.sources[backbone.table.edge_rule], backbone.edge_item
        heads = np.array([rule.head for rule in rules] + [0, 0])
        self._rank = np.append(np.where((items == heads[sources]) | (items < 0), 0, items + 1), 0)
        self._relation = np.ones(len(items) + 1, dtype=np.uint32)
        labelled = np.array([bool(rule.labels) for rule in rules] + [False, False])
        for edge in np.flatnonzero(labelled[sources] & (items >= 0)).tolist():
            if (label := rules[sources[edge]].labels[items[edge]]) not in (None, HEAD):
                self._relation[edge] = numbers.setdefault(label, len(numbers))
        self.relations = list(numbers)

    def of(self, block: Block) -> tuple[Ints, Ids]:
        """Return each token's head, by its place in the block or -1, and its place in `relations`."""
        heads, relations = (
            np.empty(len(block.tokens) + 1, dtype=np.int64),
            np.empty(len(block.tokens) + 1, np.uint32),
        )
        words = np.full(block.nodes, _NO_WORD)
        _attach(block.forest, self._rank, self._relation, block.leaves, block.count, words, heads, relations)
        return heads[:-1], relations[:-1]


@kernel
def _attach(
    forest: Forest,
    rank: Ints,
    relation: Ids,
    leaves: Ids,
    count: int,
    words: Ints,
    heads: Ints,
    relations: Ids,
) -> None:
    """`words` gets each node's head word in its low half, under the rank of the item that it came from."""
    for k in range(len(leaves)):
        words[leaves[k]] = k
        heads[k], relations[k] = -1, 0
    low, top = (1 << 32) - 1, forest.cursor[TOP]
    for node in range(top - 1, count - 1, -1):
        offer = (
            words[node] if words[node] == _NO_WORD else (rank[forest.edge[node]] << 32) | (words[node] & low)
        )
        words[forest.parent[node]] = min(words[forest.parent[node]], offer)
    for node in range(count, top):
        word, head = words[node] & low, words[forest.parent[node]] & low
        # The last entries take what would otherwise need a branch.
        place = min(word | -np.int64(word == head) & low, len(leaves))
        heads[place], relations[place] = head, relation[forest.edge[node]]
