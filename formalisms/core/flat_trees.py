"""Many trees as arrays, for counting without making an object of each node."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Ints, starts_of
from formalisms.core.numbering import Numbering
from formalisms.core.trees import Tree

LEAF = -1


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
    def joined(parts: Sequence["FlatTrees"]) -> "FlatTrees":
        """Parts may share one vocabulary, or each have its own."""
        number, none = Numbering(), np.zeros(0, dtype=np.int64)
        vocabularies = {id(part.vocabulary): part.vocabulary for part in parts}
        renamed = {key: number(own) for key, own in vocabularies.items()}
        return FlatTrees(
            np.concatenate([none, *(renamed[id(part.vocabulary)][part.ids] for part in parts)]),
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
        vocabulary = self.vocabulary if label in self.vocabulary else [*self.vocabulary, label]
        ids, children = np.insert(self.ids, ends, vocabulary.index(label)), np.insert(self.children, ends, 1)
        return FlatTrees(ids, children, self.starts + np.searchsorted(ends, self.starts, "right"), vocabulary)

    @cached_property
    def _stack(self) -> tuple[Ints, Ints]:
        """Where on a stack each node lands as the trees are built; and, sorted, each such place with its node."""
        places = np.cumsum(1 - np.maximum(self.children, 0))
        return places, np.sort(places * len(places) + np.arange(len(places)))

    def child(self, nodes: Ints, number: int | Ints) -> Ints:
        """Return a child of each node, from 0. Child -1 is the node just before the whole subtree, or else -1."""
        places, keys = self._stack
        found = np.searchsorted(keys, (places[nodes] + number) * len(places) + nodes)
        return np.where(found > 0, keys[found - 1] % max(len(places), 1), -1)
