"""Strings and binary trees as the learner sees them: atoms, the compounds of a few atoms, and their contexts.

A tree is stored as the string of its nodes in postorder. So a piece of either is a stretch of tokens, less the
stretch below its foot, and its context is what is left. Only a few methods tell the two kinds apart.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from formalisms.cftg.terms import HOLE, Term, children_of, term
from formalisms.core.arrays import Bits, Bools, Floats, Ints, members_of, owners_of, starts_of, sum_by
from formalisms.core.errors import OptionError
from formalisms.core.flat_trees import FlatTrees
from formalisms.core.hashing import GOLDEN, mix
from formalisms.core.symbols import Terminal, Variable
from formalisms.core.trees import Tree
from formalisms.learn.forms import STRINGS, TREES, Form

Atom = tuple[str, int]
"""A terminal and its rank."""
View = tuple[Ints, Ints, Ints | int]
"""For each place, two atoms next to it, and the side that it is on. The edge of the datum is one more atom."""


class Places(NamedTuple):
    """Occurrences of pieces, each from `begin` up to `end`, less what hangs from its foot: `low` up to `high`."""

    begin: Ints
    end: Ints
    low: Ints
    high: Ints

    def where(self, chosen: Ints | Bools) -> "Places":
        return Places(*(column[chosen] for column in self))


class _Hashes:
    """A 64-bit hash of any stretch of a sequence, in constant time."""

    def __init__(self, values: Ints) -> None:
        powers = np.cumprod(np.full(len(values), GOLDEN))
        self.sums = np.append(np.uint64(0), np.cumsum(mix(values.astype(np.uint64) + GOLDEN) * powers))
        self.inverses = np.cumprod(np.full(len(values) + 1, np.uint64(pow(int(GOLDEN), -1, 2**64))))

    def __call__(self, begin: Ints, end: Ints) -> Bits:
        return np.asarray((self.sums[end] - self.sums[begin]) * self.inverses[begin])


def _gathered(starts: Ints, items: Ints) -> tuple[Ints, Ints]:
    """Return the elements of some runs, and where each run begins among them."""
    return members_of(starts, items), starts_of(np.diff(starts)[items])


def _distinct(values: Ints, starts: Ints) -> tuple[Ints, Ints]:
    """Return the first of each kind of run, and the kind of each run."""
    keys = _Hashes(values)(starts[:-1], starts[1:])
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


@frozen(eq=False, slots=False)
class Sample:
    """Item k is `ids[starts[k] : starts[k + 1]]`, and was seen `counts[k]` times."""

    form: ClassVar[Form]
    atoms: Sequence[Atom]
    ids: Ints
    starts: Ints
    counts: Floats

    @classmethod
    def of(cls, items: Iterable[tuple[Iterable[Atom], float]]) -> Self:
        """Take each item's atoms, and its count."""
        numbers, ids, ends, counts = dict[Atom, int](), list[int](), [0], list[float]()
        for atoms, count in items:
            ids += [numbers.setdefault(atom, len(numbers)) for atom in atoms]
            ends.append(len(ids))
            counts.append(count)
        return cls(
            list(numbers), np.array(ids, dtype=np.int64), np.array(ends), np.array(counts, dtype=float)
        )

    def where(self, items: Ints) -> Self:
        tokens, starts = _gathered(self.starts, items)
        return evolve(self, ids=self.ids[tokens], starts=starts, counts=self.counts[items])

    def merged(self) -> Self:
        """Return each item once, and the atoms that occur, most frequent first. The order of the data is lost."""
        seen = sum_by(self.ids, self.counts[self.item_of], len(self.atoms))
        order = sorted(np.flatnonzero(seen).tolist(), key=lambda atom: (-seen[atom], self.atoms[atom]))
        number = np.full(len(self.atoms), -1)
        number[order] = np.arange(len(order))
        ids = number[self.ids]
        firsts, kinds = _distinct(ids, self.starts)
        counts = sum_by(kinds, self.counts, len(firsts))
        tokens, starts = _gathered(self.starts, firsts[counts > 0])
        return type(self)([self.atoms[atom] for atom in order], ids[tokens], starts, counts[counts > 0])

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def item_of(self) -> Ints:
        return owners_of(self.starts)

    @cached_property
    def ranks(self) -> Ints:
        return np.array([rank for _, rank in self.atoms], dtype=np.int64)

    @cached_property
    def numbers(self) -> dict[Atom, int]:
        return {atom: k for k, atom in enumerate(self.atoms)}

    @cached_property
    def frequencies(self) -> Floats:
        return sum_by(self.ids, self.counts[self.item_of], len(self.atoms))

    @cached_property
    def leaves(self) -> Ints:
        """The number of words of each item."""
        return np.bincount(self.item_of[self.ranks[self.ids] == 0], minlength=len(self.counts))

    @cached_property
    def alone(self) -> Floats:
        """How often each atom is a whole item."""
        single = np.diff(self.starts) == 1
        return sum_by(self.ids[self.starts[:-1][single]], self.counts[single], len(self.atoms))

    @cached_property
    def _hashes(self) -> _Hashes:
        return _Hashes(self.ids)

    def weights(self, places: Places) -> Floats:
        return self.counts[self.item_of[places.begin]]

    def is_whole(self, places: Places) -> Bools:
        """Return which places have the empty context."""
        length = np.diff(self.starts)[self.item_of[places.begin]]
        return np.asarray((places.end - places.begin == length) & (places.low == places.high))

    def context_keys(self, places: Places) -> Bits:
        """Return 64 bits that identify each place's context. The empty context has 0."""
        item, hashes = self.item_of[places.begin], self._hashes
        keys = mix(hashes(self.starts[item], places.begin)) + hashes(places.low, places.high)
        return np.asarray(mix(keys) + hashes(places.end, self.starts[item + 1]))

    def singles(self) -> Places:
        """Return the place of each token."""
        raise NotImplementedError

    def compounds(self, shape: int) -> tuple[Places, Ints]:
        """Return where atoms stand together in a shape, and the atoms, a row for each part."""
        raise NotImplementedError

    def views(self, places: Places) -> list[View]:
        """Return the nearest parts of the contexts."""
        raise NotImplementedError

    def find(self, piece: Any) -> tuple[Places, list[Atom]]:
        """Return where a piece occurs, and its atoms."""
        raise NotImplementedError

    def context(self, begin: int, end: int, low: int, high: int) -> Any:
        """Return the context of one place, for a person."""
        raise NotImplementedError

    def data(self) -> Iterator[Any]:
        """Yield each item, as a tuple of words or as a tree."""
        raise NotImplementedError

    @property
    def skeletons(self) -> Ints:
        """For each item, a number for its length, or for its tree without the labels."""
        raise NotImplementedError

    @property
    def edges(self) -> Ints:
        """For each item, the number of ways to cut one of its pieces into a rule's parts."""
        raise NotImplementedError


class Strings(Sample):
    form = STRINGS

    def words(self, begin: int, end: int) -> tuple[str, ...]:
        return tuple(self.atoms[atom][0] for atom in self.ids[begin:end].tolist())

    def data(self) -> Iterator[tuple[str, ...]]:
        words = self.words(0, len(self.ids))
        return (words[begin:end] for begin, end in pairwise(self.starts.tolist()))

    def _stretches(self, length: int) -> Places:
        begin = np.flatnonzero(np.arange(len(self.ids)) + length <= self.starts[self.item_of + 1])
        return Places(begin, begin + length, begin, begin)

    def singles(self) -> Places:
        return self._stretches(1)

    def compounds(self, shape: int) -> tuple[Places, Ints]:
        places = self._stretches(2)
        return places, self.ids[np.stack([places.begin, places.begin + 1])]

    def views(self, places: Places) -> list[View]:
        before, after = np.roll(self.ids, 1), np.roll(self.ids, -1)
        before[self.starts[:-1]] = after[self.starts[1:] - 1] = len(self.atoms)
        return [(before[places.begin], after[places.end - 1], 0)]

    def find(self, piece: str | Sequence[str]) -> tuple[Places, list[Atom]]:
        atoms = [(word, 0) for word in (piece.split() if isinstance(piece, str) else piece)]
        if not atoms:
            raise OptionError("a substring needs at least one word")
        places = self._stretches(len(atoms))
        for k, atom in enumerate(atoms):
            places = places.where(self.ids[places.begin + k] == self.numbers.get(atom, -1))
        return places, atoms

    def context(self, begin: int, end: int, low: int, high: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        item = self.item_of[begin]
        return self.words(self.starts[item], begin), self.words(end, self.starts[item + 1])

    @property
    def skeletons(self) -> Ints:
        return self.leaves

    @cached_property
    def edges(self) -> Ints:
        return (self.leaves**3 - self.leaves) // 6


class Trees(Sample):
    form = TREES

    @cached_property
    def first(self) -> Ints:
        """Where each node's subtree begins."""
        return FlatTrees(self.ids, self.ranks[self.ids], self.starts, []).firsts

    def data(self) -> Iterator[Tree[str] | str]:
        stack = list[Tree[str] | str]()
        for text, rank in map(self.atoms.__getitem__, self.ids.tolist()):
            stack[len(stack) - rank :] = [Tree(text, tuple(stack[-rank:])) if rank else text]
        return iter(stack)

    def binarised(self) -> "Trees":
        """Return binary trees with the same leaves.

        A node with one child is dropped. The children after the first of a wider node `X` go under a node `@X`.
        """
        own = [(text, min(rank, 2)) for text, rank in self.atoms]
        rest = [
            (f"@{text}", 2) if rank > 2 else atom for (text, rank), atom in zip(self.atoms, own, strict=True)
        ]
        numbers = {atom: k for k, atom in enumerate(dict.fromkeys(a for a in own + rest if a[1] != 1))}
        last, others = (
            np.array([numbers.get(atom, 0) for atom in each], dtype=np.int64) for each in (own, rest)
        )
        sizes = np.abs(self.ranks - 1)[self.ids]
        ids, ends = np.repeat(others[self.ids], sizes), starts_of(sizes)
        ids[ends[1:][sizes > 0] - 1] = last[self.ids[sizes > 0]]
        return Trees(list(numbers), ids, ends[self.starts], self.counts)

    def _children(self, nodes: Ints) -> tuple[Ints, Ints]:
        return self.first[nodes - 1] - 1, nodes - 1

    def _places(self, top: Ints, foot: Ints) -> Places:
        """A foot that is a leaf has nothing below it."""
        return Places(self.first[top], top + 1, self.first[foot], foot)

    def singles(self) -> Places:
        nodes = np.arange(len(self.ids))
        return self._places(nodes, nodes)

    def compounds(self, shape: int) -> tuple[Places, Ints]:
        rank = self.ranks[self.ids]
        nodes = np.stack([top := np.flatnonzero(rank), *self._children(top)])
        nodes = nodes[:, (TREES.shapes[shape][1:] == rank[nodes].T).all(axis=1)]
        return self._places(nodes[0], nodes[2 if shape == 1 else 1]), self.ids[nodes]

    def views(self, places: Places) -> list[View]:
        parent, sibling, left, right = np.full((4, len(self.ids)), len(self.atoms))
        side, nodes = np.zeros_like(self.ids), np.flatnonzero(self.ranks[self.ids])
        first, second = self._children(nodes)
        parent[first] = parent[second] = self.ids[nodes]
        left[nodes] = sibling[second] = self.ids[first]
        right[nodes] = sibling[first] = self.ids[second]
        side[second], top = 1, places.end - 1
        return [(parent[top], sibling[top], side[top]), (left[places.high], right[places.high], 0)]

    def find(self, piece: Term) -> tuple[Places, list[Atom]]:
        top = np.arange(len(self.ids))
        fits, atoms, feet = np.ones(len(top), dtype=np.bool_), list[Atom](), list[Ints]()
        pending = [(piece, top)]
        while pending:
            pattern, nodes = pending.pop()
            below = children_of(pattern)
            if not isinstance(pattern.label, Terminal) or len(below) not in (0, 2):
                raise OptionError(
                    "a stub is a binary tree, in which one node may have two variables below it"
                )
            atoms.append((pattern.label.text, len(below)))
            fits &= self.ids[nodes] == self.numbers.get(atoms[-1], -1)
            if below and not feet and all(isinstance(child.label, Variable) for child in below):
                feet.append(nodes)
            else:
                pending += zip(below, self._children(np.where(fits, nodes, 0)), strict=False)
        return self._places(top, feet[0] if feet else self.first).where(fits), atoms

    def context(self, begin: int, end: int, low: int, high: int) -> Term:
        item, stack = self.item_of[begin], list[Term]()
        for node in (
            *range(self.starts[item], begin),
            *range(low, high),
            *range(end - 1, self.starts[item + 1]),
        ):
            text, rank = self.atoms[self.ids[node]]
            label, rank = (HOLE, 2 * (low < high)) if node == end - 1 else (Terminal(text), rank)
            stack[len(stack) - rank :] = [term(label, *stack[len(stack) - rank :])]
        return stack[0]

    @cached_property
    def skeletons(self) -> Ints:
        return _distinct(self.ranks[self.ids], self.starts)[1]

    @cached_property
    def inner(self) -> Ints:
        """How many nodes of each node's subtree are not leaves."""
        return (np.arange(len(self.ids)) - self.first) // 2

    @cached_property
    def cells(self) -> Ints:
        """For each tree, the number of its subtrees and stubs."""
        return np.add.reduceat(self.inner + 1, self.starts[:-1])

    @cached_property
    def edges(self) -> Ints:
        below = starts_of(self.inner)
        return np.add.reduceat(below[1:] - below[self.first], self.starts[:-1])
