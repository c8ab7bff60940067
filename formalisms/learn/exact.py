"""The consistent estimator of Clark and Fijalkow (2020), and of Clark (2021) for trees, from whole contexts.

With n(c, u) the count of the datum that piece u makes in context c, and a the anchor of A, the weight of a rule
from A to the parts of u is E(a) min n(c, u) / n(c, a), divided by the parts' expectations if it branches. The
minimum is over the contexts where a is seen more than √N times.
"""

import math
from functools import cached_property

import numpy as np
from attrs import evolve
from scipy import sparse

from formalisms.core.arrays import Bits, Floats, Ints, owners_of
from formalisms.core.errors import WrigError
from formalisms.learn.forms import Dense
from formalisms.learn.samples import Places, Sample


def _least_ratios(counts: sparse.csc_array, contexts: Ints, own: Floats) -> Floats:
    """Return, for each row, the least ratio of its counts in some contexts to an anchor's own."""
    block = counts[:, contexts].tocsr()
    least, full = np.full(block.shape[0], np.inf), np.diff(block.indptr) == len(contexts)
    np.minimum.at(least, owners_of(block.indptr), block.data / own[block.indices])
    return np.where(full, least, 0.0)


class Exemplars:
    """A sample's anchors, and the weight with which each one can stand for an atom or a compound."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.threshold = sample, math.sqrt(sample.total)
        places, size = sample.singles(), len(sample.atoms)
        # An atom in a context is a whole datum, so it is frequent there just when that datum is frequent.
        frequent = sample.weights(places) > self.threshold
        self._keys: Bits = np.union1d(sample.context_keys(places.where(frequent)), np.zeros(1, np.uint64))
        self._atoms = self._table(places, sample.ids, size)
        by_atom = self._atoms.tocsr()
        self._contexts: dict[int | None, tuple[Ints, Floats]] = {None: (np.zeros(1, np.int64), np.ones(1))}
        for atom in np.unique(sample.ids[frequent]).tolist():
            span = slice(by_atom.indptr[atom], by_atom.indptr[atom + 1])
            often = by_atom.data[span] > self.threshold
            own = by_atom.data[span][often] / sample.frequencies[atom]
            self._contexts[atom] = by_atom.indices[span][often].astype(np.int64), own
        self.anchors = self._find_anchors()
        """For each nonterminal, its anchor. The start may have none, and then has only the empty context."""
        self.ranks = np.array([0 if atom is None else sample.ranks[atom] for atom in self.anchors])

    def _table(self, places: Places, rows: Ints, size: int) -> sparse.csc_array:
        """Count some pieces in the frequent contexts."""
        keys = self.sample.context_keys(places)
        column = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        known = self._keys[column] == keys
        entries = self.sample.weights(places)[known], (rows[known], column[known])
        return sparse.csc_array(entries, shape=(size, len(self._keys)))

    def _expected(self, counts: sparse.csc_array, anchor: int | None) -> Floats:
        """Return E(u) exp(-rho(anchor -> u)) for each piece u."""
        return _least_ratios(counts, *self._contexts[anchor]) / self.sample.total

    def _find_anchors(self) -> list[int | None]:
        sample, candidates = self.sample, [atom for atom in self._contexts if atom is not None]
        if not candidates:
            raise WrigError(
                f"no {sample.form.atom} is frequent enough for an anchor: the exact method needs a "
                f"{sample.form.item} that is seen over {self.threshold:,.0f} times in {sample.total:,.0f}, and the "
                f"most frequent is seen {sample.counts.max():,.0f} times"
            )
        rows = self._atoms[candidates].tocsc()
        within = np.array([self._expected(rows, atom) > 0 for atom in candidates])
        left, anchors = ~np.any(within & ~within.T, axis=0), []
        for k in np.argsort(-sample.frequencies[candidates], kind="stable").tolist():
            if left[k]:
                anchors.append(candidates[k])
                left &= ~(within[k] & within[:, k])
        if len(anchors) >= sample.form.most_nonterminals:
            raise WrigError(
                f"the exact method finds {len(anchors)} anchors here, and the limit is "
                f"{sample.form.most_nonterminals - 1}; use the practical method"
            )
        start = max(anchors, key=lambda atom: sample.alone[atom])
        if sample.alone[start] <= self.threshold:
            return [None, *anchors]
        return [start, *(atom for atom in anchors if atom != start)]

    @cached_property
    def lexical(self) -> Floats:
        """By atom, then nonterminal."""
        return np.column_stack([self._expected(self._atoms, anchor) for anchor in self.anchors])

    @cached_property
    def _compounds(self) -> list[sparse.csc_array]:
        """For each shape, the contexts of the compounds of anchors."""
        sample, size, tables = self.sample, len(self.anchors), []
        number = np.full(len(sample.atoms), -1)
        for k, anchor in enumerate(self.anchors):
            if anchor is not None:
                number[anchor] = k
        for shape in range(len(sample.form.shapes)):
            places, parts = sample.compounds(shape)
            anchored = np.flatnonzero((number[parts] >= 0).all(axis=0))
            rows = np.ravel_multi_index(tuple(number[parts[:, anchored]]), (size,) * len(parts))
            tables.append(self._table(places.where(anchored), rows, size ** len(parts)))
        return tables

    @cached_property
    def _means(self) -> Floats:
        """Each anchor's expected count."""
        return np.array(
            [1.0 if a is None else self.sample.frequencies[a] / self.sample.total for a in self.anchors]
        )

    def _weights(self, counts: sparse.csc_array, parts: Ints) -> Floats:
        """Return, by left side, the weights of the rules for some compounds, given a row for each part."""
        expected = np.array([self._expected(counts, anchor) for anchor in self.anchors])
        return np.asarray(expected / self._means[parts].prod(axis=0))

    def compound_weights(self, shape: int, parts: tuple[int, ...]) -> Floats:
        """Return the weight with which each nonterminal has these parts."""
        row = int(np.ravel_multi_index(parts, (len(self.anchors),) * len(parts)))
        return self._weights(self._compounds[shape][[row]], np.array(parts)[:, None])[:, 0]

    def bottom_up_weights(self) -> Dense:
        form, size = self.sample.form, len(self.anchors)
        parts = np.indices((size,) * form.arity).reshape(form.arity, -1)
        found = Dense.zeros(form, self.ranks, 0)
        for shape, counts in enumerate(self._compounds):
            seen = np.unique(counts.indices)
            weights = self._weights(counts[seen], parts[:, seen])
            left, side = np.nonzero(weights)
            rules = np.column_stack([np.full(len(left), shape), left, parts[:, seen[side]].T])
            found.branching.flat[found.places_of(rules)] = weights[left, side]
        return evolve(found, lexical=self.lexical)
