"""Many trees as arrays, for counting without making an object of each node."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Bools, Ints, members_of, owners_of, ranges, starts_of
from formalisms.core.numbering import Numbering
from formalisms.core.trees import Tree

LEAF = -1


def stable_order(values: Ints) -> Ints:
    """The values are not negative. Small ones are sorted by radix, in linear time."""
    return np.argsort(values.astype(np.min_scalar_type(values.max(initial=0))), kind="stable")


@frozen(eq=False)
class FlatTrees:
    """The nodes of some trees in postorder. An id is a position in `vocabulary`."""

    ids: Ints
    children: Ints
    """How many each node has, or `LEAF` for a token."""
    starts: Ints
    vocabulary: list[str] = field(repr=False)

    @staticmethod
    def of(trees: Iterable[Tree[str] | str]) -> "FlatTrees":
        number, nodes, starts = Numbering(), list[tuple[str, int]](), [0]
        for tree in trees:
            pending, backwards = [tree], []
            while pending:
                if isinstance(node := pending.pop(), str):
                    backwards.append((node, LEAF))
                else:
                    backwards.append((node.label, len(node.children)))
                    pending += node.children
            nodes += reversed(backwards)
            starts.append(len(nodes))
        children = np.array([size for _, size in nodes], dtype=np.int64)
        return FlatTrees(number(text for text, _ in nodes), children, np.array(starts), number.texts)

    @staticmethod
    def nested(ids: Ints, is_leaf: Bools, depths: Ints, vocabulary: list[str]) -> "FlatTrees":
        """Take the nodes in postorder, with their depths."""
        order = stable_order(depths)
        # Siblings are then side by side, and the last of them comes just before their parent.
        up = np.flatnonzero(np.diff(depths, append=0)[order] < 0)
        children, roots = np.where(is_leaf, LEAF, 0), np.flatnonzero(depths == 0)
        children[order[up] + 1] = np.diff(up, prepend=len(roots) - 1)
        return FlatTrees(ids, children, np.append(0, roots + 1), vocabulary)

    @staticmethod
    def toured(
        closing: Bools, kinds: Ints, texts: list[str], made: Ints, starts: Ints, shown: Bools
    ) -> "FlatTrees":
        """Take a tour, which comes to each node as it opens and as it closes.

        A node of some kind then makes a run of `made`: its tokens, and last its label if it is shown.
        """
        depths = np.cumsum(np.where(closing, -1, 1) * shown[kinds])[closing]
        kinds = kinds[closing]
        places, sizes = members_of(starts, kinds), np.diff(starts)[kinds]
        is_leaf = np.ones(len(made), dtype=np.bool_)
        is_leaf[starts[1:][shown] - 1] = False
        depths = np.repeat(depths + shown[kinds], sizes) - ~is_leaf[places]
        return FlatTrees.nested(made[places], is_leaf[places], depths, texts)

    @staticmethod
    def joined(parts: Sequence["FlatTrees"]) -> "FlatTrees":
        """Parts may share one vocabulary, or each have its own."""
        number, none = Numbering(), np.zeros(0, dtype=np.int64)
        return FlatTrees(
            np.concatenate([none, *(part.ids for part in renumbered(parts, number))]),
            np.concatenate([none, *(part.children for part in parts)]),
            starts_of(np.concatenate([none, *(np.diff(part.starts) for part in parts)])),
            number.texts,
        )

    def __iter__(self) -> Iterator[Tree[str] | str]:
        stack = list[Tree[str] | str]()
        for text, size in zip(
            map(self.vocabulary.__getitem__, self.ids.tolist()), self.children.tolist(), strict=True
        ):
            if size > 0:
                stack[-size:] = [Tree(text, tuple(stack[-size:]))]
            else:
                stack.append(text if size else Tree(text))
        return iter(stack)

    def rooted(self, label: str) -> "FlatTrees":
        """Return the trees with each lone leaf under a node of this label."""
        ends = self.starts[1:][self.children[self.starts[1:] - 1] == LEAF]
        if not len(ends):
            return self
        vocabulary = self.vocabulary if label in self.vocabulary else [*self.vocabulary, label]
        ids, children = np.insert(self.ids, ends, vocabulary.index(label)), np.insert(self.children, ends, 1)
        return FlatTrees(ids, children, self.starts + np.searchsorted(ends, self.starts, "right"), vocabulary)

    def child(self, nodes: Ints, number: int | Ints) -> Ints:
        """Return a child of each node, from 0. Child -1 is the node just before the whole subtree, or else -1."""
        places = starts_of(np.maximum(self.children, 0))[nodes] + number
        return np.where(np.less(number, 0), self.firsts[nodes] - 1, np.append(self.below, -1)[places])

    @cached_property
    def firsts(self) -> Ints:
        """Where each node's subtree begins."""
        places = np.cumsum(1 - np.maximum(self.children, 0))
        order = stable_order(places - np.repeat(np.cumsum(np.diff(self.starts) > 0), np.diff(self.starts)))
        # A node takes the place on the stack of its first child, which took that of its own, and so on to a leaf.
        bottom, firsts = self.children[order] <= 0, np.empty(len(order), dtype=np.int64)
        firsts[order] = order[bottom][np.cumsum(bottom) - 1]
        return firsts

    @cached_property
    def below(self) -> Ints:
        """The children of each node in turn."""
        size, nodes = len(self.ids), np.flatnonzero(self.children > 0)
        depths = np.cumsum(np.bincount(self.firsts[nodes], minlength=size) - (self.children > 0))
        order = stable_order(depths)
        # In this order the roots come first, and then the children of each node in turn.
        sizes, firsts = np.maximum(self.children, 0), np.empty(size, dtype=np.int64)
        firsts[order] = starts_of(sizes[order])[:-1] + size - sizes.sum()
        return order[ranges(firsts, sizes)]

    def rearranged(self, places: Ints) -> Ints:
        """Return the nodes in their new postorder, after each of `below` moves to a place among its siblings."""
        starts, below = starts_of(np.maximum(self.children, 0)), self.below
        sizes, moved = below + 1 - self.firsts[below], starts[owners_of(starts)] + places
        placed = np.zeros_like(sizes)
        placed[moved] = sizes
        shifts, size = starts_of(placed)[moved] - starts_of(sizes)[:-1], len(self.ids)
        steps = np.bincount(self.firsts[below], shifts, size) - np.bincount(below + 1, shifts, size)
        order = np.empty(size, dtype=np.int64)
        order[np.arange(size) + np.cumsum(steps).astype(np.int64)] = np.arange(size)
        return order


def renumbered(blocks: Iterable[FlatTrees], number: Numbering) -> Iterator[FlatTrees]:
    """Yield the blocks with the ids of one numbering. They may share a growing vocabulary, or each have its own."""
    vocabulary, known = None, number(())
    for trees in blocks:
        known, vocabulary = known[: len(known) * (trees.vocabulary is vocabulary)], trees.vocabulary
        known = np.append(known, number(vocabulary[len(known) :]))
        yield FlatTrees(known[trees.ids], trees.children, trees.starts, number.texts)
