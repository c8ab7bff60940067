"""One set of derivations, read in many word orders.

A token's place is the sum, over the nodes above it, of the tokens that each puts before it. A node's share
depends only on the switches of its own rule. So with switches in *groups* that no rule spans, a token's shift
under any setting is the sum of its shifts under each group's part: six switches take 6 passes, not 64.
"""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from formalisms.core.arrays import Ids, Ints, members_of, starts_of
from formalisms.core.compiler import kernel
from formalisms.rig.backbone import HIDDEN, Backbone
from formalisms.sampling.blocks import Block
from formalisms.sampling.forest import TOP, Forest
from formalisms.sampling.sampler import layout

Shifts = NDArray[np.int32]


@frozen(eq=False)
class Parallel:
    """Sentences with every free switch off, and how far each token moves under each of some settings."""

    tokens: Ids
    starts: Ints
    shifts: Shifts
    """A row for each of the `Orders.parts`."""
    depths: Ints
    """The nonterminals on the longest path of each derivation."""

    @staticmethod
    def joined(parts: Sequence["Parallel"]) -> "Parallel":
        return Parallel(
            np.concatenate([part.tokens for part in parts]),
            starts_of(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.shifts for part in parts], axis=1),
            np.concatenate([part.depths for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.depths)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def take(self, sentences: Ints) -> "Parallel":
        kept = members_of(self.starts, sentences)
        starts = starts_of(self.lengths[sentences])
        return Parallel(self.tokens[kept], starts, self.shifts.take(kept, axis=1), self.depths[sentences])

    def arranged(self, rows: Ints) -> tuple[Ids, Ids]:
        """Return the tokens under the sum of some rows, and the place in its sentence that each came from."""
        tokens, origins = np.empty_like(self.tokens), np.empty_like(self.tokens)
        _arrange(self.tokens, self.starts, self.shifts, rows, tokens, origins)
        return tokens, origins


class Orders:
    """The settings of some `free` switches, which are off in the backbone's grammar and which no `if` tests."""

    def __init__(self, backbone: Backbone, free: Sequence[str]) -> None:
        self.groups: list[frozenset[str]] = []
        for rule in backbone.grammar.rules if free else ():
            if group := frozenset(flip.switch for flip in rule.flips).intersection(free):
                met = [other for other in self.groups if other & group]
                self.groups = [*(other for other in self.groups if other not in met), group.union(*met)]
        settings = (
            frozenset(on)
            for group in self.groups
            for size in range(len(group))
            for on in combinations(sorted(group), size + 1)
        )
        self.parts = {part: row for row, part in enumerate(settings)}
        self._places = [np.append(layout(backbone, backbone.grammar.on | on)[0], 0) for on in self.parts]
        self._counted = np.append(backbone.origin != HIDDEN, [False, False]).astype(np.uint32)

    def rows(self, on: Collection[str]) -> Ints:
        """Return the rows of shifts that add up to a setting."""
        parts = (group.intersection(on) for group in self.groups)
        return np.array([self.parts[part] for part in parts if part], dtype=np.int64)

    def read(self, block: Block) -> Parallel:
        forest, depths = block.forest, np.zeros(block.count, dtype=np.int64)
        _heights(forest, self._counted, np.zeros(block.nodes, dtype=np.uint32), depths)
        shifts = np.empty((len(self.parts), len(block.tokens)), dtype=np.int32)
        if self.parts:
            sizes, before = np.zeros(block.nodes, dtype=np.int64), np.empty(block.nodes + 1, dtype=np.int64)
            _measure(forest, block.leaves, block.count, sizes)
            for places, row in zip(self._places, shifts, strict=True):
                _shift(forest, places, sizes, block.leaves, block.starts, before, row)
        return Parallel(block.tokens, block.starts, shifts, depths)


@kernel
def _heights(forest: Forest, counted: Ids, heights: Ids, depths: Ints) -> None:
    for node in range(forest.cursor[TOP] - 1, len(depths) - 1, -1):
        parent = forest.parent[node]
        heights[parent] = max(heights[parent], heights[node] + counted[forest.rule[node]])
    for root in range(len(depths)):
        depths[root] = heights[root]


@kernel
def _measure(forest: Forest, leaves: Ids, count: int, sizes: Ints) -> None:
    """Count the tokens under each node."""
    for k in range(len(leaves)):
        sizes[leaves[k]] = 1
    for node in range(len(sizes) - 1, count - 1, -1):
        sizes[forest.parent[node]] += sizes[node]


@kernel
def _shift(
    forest: Forest, places: Ints, sizes: Ints, leaves: Ids, starts: Ints, before: Ints, shifts: Shifts
) -> None:
    """Find how far each token moves if each edge takes the given place among its node's children."""
    count, begins = len(starts) - 1, forest.work
    for node in range(count, len(sizes)):
        before[forest.first[forest.parent[node]] + places[forest.edge[node]] + 1] = sizes[node]
    before[count] = 0
    for slot in range(count, len(sizes)):
        before[slot + 1] += before[slot]
    for root in range(count):
        begins[root] = starts[root]
    for node in range(count, len(sizes)):
        parent = forest.parent[node]
        first = forest.first[parent]
        begins[node] = begins[parent] + before[first + places[forest.edge[node]]] - before[first]
    for k in range(len(leaves)):
        shifts[k] = begins[leaves[k]] - k


@kernel
def _arrange(tokens: Ids, starts: Ints, shifts: Shifts, rows: Ints, moved: Ids, origins: Ids) -> None:
    for sentence in range(len(starts) - 1):
        for k in range(starts[sentence], starts[sentence + 1]):
            place = k
            for j in range(len(rows)):
                place += shifts[rows[j], k]
            moved[place], origins[place] = tokens[k], k - starts[sentence]
