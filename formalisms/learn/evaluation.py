"""Scoring a learned grammar against the true one (Clark and Fijalkow 2020).

In normal form, a derivation is a list of rule numbers in postorder. A *bracket* is the set of the datum's atoms
that a node yields, so one definition serves the spans of a string and the stubs of a tree.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from formalisms.core.arrays import Bits, Bools, Floats, Ints, members_of, owners_of, starts_of
from formalisms.core.flat_trees import LEAF, FlatTrees
from formalisms.core.hashing import GOLDEN, mix
from formalisms.learn.forms import STRINGS
from formalisms.learn.rules import Branch, Listed

SMOOTHING = 1e-4
"""The share of a learned nonterminal's probability that is spread over all rules, for the trees' divergence."""


class Derivations(NamedTuple):
    """One for each datum: its nonterminals' names over its tokens, or no nodes at all."""

    trees: FlatTrees
    rules: Ints
    """For each node that is not a token."""

    @staticmethod
    def joined(parts: Sequence["Derivations"]) -> "Derivations":
        rules = np.concatenate([np.zeros(0, dtype=np.int64), *(part.rules for part in parts)])
        return Derivations(FlatTrees.joined([part.trees for part in parts]), rules)


def _hashes(numbers: Ints) -> Bits:
    return np.asarray(mix(numbers.astype(np.uint64) + GOLDEN))


def _sums(positions: Ints) -> Bits:
    return np.append(np.uint64(0), np.cumsum(_hashes(positions)))


class Brackets(NamedTuple):
    """Sets of atoms, each as the sum of the hashes of their positions among all the data."""

    keys: Bits
    items: Ints
    given: Bools
    """For each datum, whether it has a bracketing."""


class Bracketing:
    """Derivations in a grammar's normal form, of data whose atoms begin at given positions."""

    def __init__(self, grammar: Listed, derivations: Derivations, origins: Ints | None = None) -> None:
        self.grammar, self.rules, trees = grammar, derivations.rules, derivations.trees
        self.starts = starts_of(trees.children != LEAF)[trees.starts]
        kinds = [(r.shape, 0) if isinstance(r, Branch) else (-1, r[1]) for r in grammar.rights]
        self._shapes, self._ranks = np.array(kinds)[self.rules].T
        self._is_atom, self.items = self._shapes < 0, owners_of(self.starts)
        nodes = FlatTrees(self.rules, grammar.form.arity * ~self._is_atom, self.starts, [])
        self.parts = np.full((len(self.rules), grammar.form.arity), -1)
        self.parts[~self._is_atom] = nodes.below.reshape(-1, grammar.form.arity)
        before = starts_of(self._is_atom)
        self.origins = before[self.starts] if origins is None else origins
        self._given = np.diff(self.starts) > 0
        self._roots = self.starts[1:][self._given] - 1
        if grammar.form is STRINGS:
            self._positions = (before[:-1] + (self.origins - before[self.starts])[self.items])[self._is_atom]
        else:
            self._positions = self._places()[self._is_atom]
        sums = _sums(self._positions)
        self._keys = sums[before[1:]] - sums[before[nodes.firsts]]

    def _places(self) -> Ints:
        """Return each atom's position. A stub's atoms stand before and after what hangs from its foot."""
        levels = [self._roots[~self._is_atom[self._roots]]]
        while len(below := self.parts[levels[-1]].ravel()):
            levels.append(below[~self._is_atom[below]])
        before, after = 1 * (self._ranks == 0), 1 * (self._ranks > 0)
        for nodes in reversed(levels):
            parts, shape = self.parts[nodes].T, self._shapes[nodes]
            after[nodes] = (shape > 0) * after[parts].sum(axis=0) + (shape == 2) * before[parts[2]]
            before[nodes] = (before[parts] + after[parts]).sum(axis=0) - after[nodes]
        early, late = np.zeros((2, len(self.rules)), dtype=np.int64)
        early[self._roots] = self.origins[:-1][self._given]
        for nodes in levels:
            (top, left, right), shape = self.parts[nodes].T, self._shapes[nodes]
            early[top], early[left] = early[nodes], early[nodes] + before[top]
            late[left] = late[right] = late[nodes]
            early[right] = np.where(shape == 2, late[left] + after[left], early[left] + before[left])
            late[top] = np.where(shape == 1, late[right] + after[right], early[right] + before[right])
        return np.where(self._ranks > 0, late, early)

    def _but_roots(self, keys: Bits, kept: Bools) -> Brackets:
        kept[self._roots] = False
        return Brackets(keys[kept], self.items[kept], self._given)

    def labelled(self, number: dict[int, int]) -> Brackets:
        """Return all but the whole data's, with each label under another number, or under none."""
        labels = np.array([number.get(left, -1) for left in self.grammar.lefts])[self.rules]
        return self._but_roots(self._keys + _hashes(-2 - labels), np.ones(len(labels), dtype=np.bool_))

    def unforced(self) -> Brackets:
        """Return all but the brackets of one atom, and of a whole datum."""
        return self._but_roots(self._keys, ~self._is_atom)

    def baselines(self, random: np.random.Generator) -> dict[str, Brackets]:
        """Return bracketings of the data that need no grammar."""
        origins, items = self.origins, owners_of(self.origins)
        atoms = np.arange(origins[-1])
        sums = _sums(atoms)

        def spans(begin: Ints, end: Ints) -> Brackets:
            kept = (end - begin > 1) & (end - begin < np.diff(origins)[items[begin]])
            return Brackets((sums[end] - sums[begin])[kept], items[begin[kept]], self._given)

        if self.grammar.form is not STRINGS:
            ranks = self._ranks[self._is_atom][np.argsort(self._positions)]
            return {"subtrees": spans(FlatTrees(atoms, ranks, origins, []).firsts, atoms + 1)}
        levels = [np.stack([origins[:-1], origins[1:]])]
        while (wide := levels[-1][:, levels[-1][1] - levels[-1][0] > 2]).size:
            cuts = random.integers(wide[0] + 1, wide[1])
            levels.append(np.concatenate([[wide[0], cuts], [cuts, wide[1]]], axis=1))
        return {
            "left_branching": spans(origins[items], atoms + 1),
            "right_branching": spans(atoms, origins[items + 1]),
            "random": spans(*np.concatenate(levels, axis=1)),
        }


def matching(true: int, learned: int, firsts: Ints, seconds: Ints) -> dict[int, int]:
    """Match so many true nonterminals with so many learned ones, so that most pairs agree. The starts are 0."""
    together = np.bincount(firsts * learned + seconds, minlength=true * learned).reshape(true, learned)
    rows, columns = linear_sum_assignment(together[1:, 1:], maximize=True)
    return {0: 0, **dict(zip((rows + 1).tolist(), (columns + 1).tolist(), strict=True))}


def _renumbered(ids: Ints, first: Ints) -> tuple[Ints, Ints]:
    """Return the distinct ids, with `first` at their head, and the place of each id among them."""
    distinct = np.concatenate([first, np.setdiff1d(ids, first)])
    order = np.argsort(distinct)
    return distinct, order[np.searchsorted(distinct, ids, sorter=order)]


def exact_matches(gold: FlatTrees, guesses: FlatTrees, matched: bool) -> tuple[float, float, dict[str, str]]:
    """Return the labelled and unlabelled exact match of any derivations, and the true name for each guessed one.

    With `matched`, names are matched on the derivations that have the right shape. Else they must be the same.
    """
    both, count = FlatTrees.joined([gold, guesses]), len(gold.starts) - 1
    alike = np.flatnonzero(np.diff(gold.starts) == np.diff(guesses.starts))
    true, guessed = members_of(both.starts, alike), members_of(both.starts, alike + count)
    items, is_leaf = owners_of(gold.starts)[true], both.children[true] == LEAF
    differs = (both.children[true] != both.children[guessed]) | (
        is_leaf & (both.ids[true] != both.ids[guessed])
    )
    kept = ~is_leaf & ~np.isin(items, items[differs])
    items, true, guessed = items[kept], both.ids[true[kept]], both.ids[guessed[kept]]
    labels = {name: name for name in np.unique(guessed).tolist()}
    if matched and len(items):
        root = np.searchsorted(items, items[0], "right") - 1
        (names, firsts), (others, seconds) = (_renumbered(ids, ids[[root]]) for ids in (true, guessed))
        labels = {
            int(others[b]): int(names[a])
            for a, b in matching(len(names), len(others), firsts, seconds).items()
        }
    renamed = np.full(len(both.vocabulary), -1)
    renamed[list(labels)] = list(labels.values())
    shaped, wrong = len(np.unique(items)), len(np.unique(items[renamed[guessed] != true]))
    return (
        (shaped - wrong) / count,
        shaped / count,
        {both.vocabulary[b]: both.vocabulary[a] for b, a in labels.items()},
    )


class Agreement(NamedTuple):
    exact_match: float
    brackets: float
    """The share of all the true brackets that are found. Forced ones do not count."""


def agreement(truth: Brackets, guess: Brackets) -> Agreement:
    hits = truth.items[np.intersect1d(truth.keys, guess.keys, True, return_indices=True)[1]]
    wanted, offered, found = (
        np.bincount(each, minlength=len(guess.given)) for each in (truth.items, guess.items, hits)
    )
    exact = float((guess.given & (found == wanted) & (found == offered)).mean())
    return Agreement(exact, len(hits) / len(truth.keys) if len(truth.keys) else exact)


def tree_divergence(target: Listed, uses: Floats, learned: Listed, match: dict[int, int]) -> float:
    """Return the KL divergence between the labelled derivations, given each true rule's expected count."""

    def probabilities(grammar: Listed, number: dict[int, int]) -> tuple[list[object], dict[object, float]]:
        keys: list[object] = [
            (
                number.get(left, -1 - left),
                right.shape,
                *(number.get(k := grammar.numbers[p], -1 - k) for p in right.parts),
            )
            if isinstance(right, Branch)
            else (number.get(left, -1 - left), right)
            for left, right in zip(grammar.lefts, grammar.rights, strict=True)
        ]
        totals = dict.fromkeys(keys, 0.0)
        for key, weight in zip(keys, grammar.weights.tolist(), strict=True):
            totals[key] += weight
        return keys, totals

    keys, true = probabilities(target, match)
    _, guessed = probabilities(learned, {k: k for k in range(len(learned.numbers))})
    atoms = len({right for right in target.rights if not isinstance(right, Branch)})
    even = 1 / (atoms + len(target.form.shapes) * len(target.numbers) ** target.form.arity)
    logs = [
        math.log(
            true[key] / ((1 - SMOOTHING) * guessed.get(key, 0) + SMOOTHING * even if left in match else even)
        )
        for key, left in zip(keys, target.lefts, strict=True)
    ]
    return float(uses @ logs)
