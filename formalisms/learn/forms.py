"""The two normal forms of Clark's learner, and grammars in them as dense arrays.

An *atom* is a terminal with its rank. A rule either yields one atom, or has one of the form's *shapes*. Strings
have one shape, `B C`. Trees have three: `G(B, C)`, `G(B, H(x, x))` and `G(H(x, x), B)` (Clark 2021).
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Bools, Floats, Ints, starts_of, sum_by
from formalisms.weighted.partition import partition
from formalisms.weighted.table import RuleTable


@frozen
class Form:
    item: str
    """What a datum is called in messages."""
    atom: str
    ranks: tuple[int, ...]
    shapes: tuple[tuple[int, ...], ...]
    """For each shape, the rank of the left side and then those of the parts."""
    most_nonterminals: int
    """The dense arrays of a larger grammar would take too long to go through."""

    @property
    def arity(self) -> int:
        return len(self.shapes[0]) - 1


STRINGS = Form("sentence", "word", (0,), ((0, 0, 0),), 64)
TREES = Form("tree", "label", (0, 2), ((0, 2, 0, 0), (2, 2, 0, 2), (2, 2, 2, 0)), 40)


@lru_cache(64)
def _members(form: Form, ranks: bytes) -> list[Ints]:
    own = [np.flatnonzero(np.frombuffer(ranks, np.int64) == rank) for rank in range(max(form.ranks) + 1)]
    table = np.full((len(own), max(map(len, own))), sum(map(len, own)))
    for row, each in zip(table, own, strict=True):
        row[: len(each)] = each
    return list(table[np.transpose(form.shapes)])


@frozen(eq=False)
class Dense:
    """A number for every rule of a form: its weight or its count. Nonterminal 0 is the start."""

    form: Form
    ranks: Ints
    lexical: Floats
    """By atom, then nonterminal."""
    branching: Floats
    """By shape, then left side, then each part. Each nonterminal is at its position among those of its rank."""

    @classmethod
    def zeros(cls, form: Form, ranks: Ints, atoms: int) -> "Dense":
        width = int(np.bincount(ranks).max())
        return cls(
            form,
            ranks,
            np.zeros((atoms, len(ranks))),
            np.zeros((len(form.shapes), *[width] * (form.arity + 1))),
        )

    @property
    def size(self) -> int:
        return len(self.ranks)

    @property
    def positions(self) -> Ints:
        """Each nonterminal's position among those of its rank."""
        return np.asarray(np.tril(self.ranks[:, None] == self.ranks, -1).sum(axis=1))

    def _members(self, axis: int) -> Ints:
        """Return, by shape, the nonterminal at each position of an axis of `branching`, or `size` for none."""
        return _members(self.form, self.ranks.tobytes())[axis - 1]

    def rules_at(self, places: Ints) -> Ints:
        """Return a row of shape, left side and parts for each place in the flattened `branching`."""
        shape, *others = np.unravel_index(places, self.branching.shape)
        return np.column_stack(
            [shape, *(self._members(axis)[shape, at] for axis, at in enumerate(others, 1))]
        )

    def places_of(self, rules: Ints) -> Ints:
        """The inverse of `rules_at`."""
        return np.ravel_multi_index((rules[:, 0], *self.positions[rules[:, 1:]].T), self.branching.shape)

    def live(self) -> tuple[Ints, Floats]:
        """Return the branching rules that have a positive number, and those numbers."""
        places = np.flatnonzero(self.branching > 0)
        return self.rules_at(places), self.branching.ravel()[places]

    def allowed(self) -> Bools:
        """Return which places hold a rule with no start symbol on its right side."""
        ones = np.ones(self.size)
        return np.asarray(self.along(1, ones) * self.of_parts(np.append(0.0, ones[1:])) > 0)

    def of_parts(self, values: Floats) -> Floats:
        """Return, for each rule, the product of a value for each of its parts."""
        return np.asarray(math.prod(self.along(axis, values) for axis in range(2, self.branching.ndim)))

    def map(self, function: Callable[..., Floats], *others: "Dense") -> "Dense":
        """Apply a function of arrays, rule by rule, to this and other grammars of the same nonterminals."""
        return evolve(
            self,
            lexical=function(self.lexical, *(other.lexical for other in others)),
            branching=function(self.branching, *(other.branching for other in others)),
        )

    def flat(self) -> Floats:
        return np.concatenate([self.lexical.ravel(), self.branching.ravel()])

    def holding(self, flat: Floats) -> "Dense":
        """The inverse of `flat`."""
        lexical, branching = np.split(flat, [self.lexical.size])
        return evolve(
            self,
            lexical=lexical.reshape(self.lexical.shape),
            branching=branching.reshape(self.branching.shape),
        )

    def along(self, axis: int, values: Floats) -> Floats:
        """Return a value for each nonterminal, shaped to broadcast along an axis of `branching`."""
        sizes = [size if k in (0, axis) else 1 for k, size in enumerate(self.branching.shape)]
        return np.append(values, 0)[self._members(axis)].reshape(sizes)

    def totals(self) -> Floats:
        """Return the sum over each nonterminal's rules."""
        by_left = self.branching.reshape(*self.branching.shape[:2], -1).sum(axis=2)
        return np.asarray(
            self.lexical.sum(axis=0) + sum_by(self._members(1).ravel(), by_left.ravel(), self.size + 1)[:-1]
        )

    def normalised(self) -> "Dense":
        totals = self.totals()
        factors = 1 / np.where(totals > 1e-300, totals, np.inf)
        return evolve(self, lexical=self.lexical * factors, branching=self.branching * self.along(1, factors))

    def mapped(self, shares: Floats) -> "Dense":
        """Return the counts after nonterminal i gives the share [i, j] of its uses to a new nonterminal j."""
        new = Dense.zeros(self.form, self.ranks[shares.argmax(axis=0)], 0)
        padded = np.pad(shares, (0, 1))
        for shape, block in enumerate(self.branching):
            # As many small products, since BLAS would wake its threads for a large one.
            for axis in range(self.branching.ndim - 1, 0, -1):
                own = padded[np.ix_(self._members(axis)[shape], new._members(axis)[shape])]
                block = np.moveaxis(block @ own, -1, 0).copy()
            new.branching[shape] = block
        return evolve(new, lexical=self.lexical @ shares)

    def kept(self, nonterminals: Sequence[int] | Ints) -> "Dense":
        """Return the rules among these nonterminals, in this order."""
        return self.mapped(np.eye(self.size)[:, nonterminals])

    def table(self) -> RuleTable:
        """Return the rule table, in which one rule stands for all of a nonterminal's atoms."""
        where, branching = self.live()
        left = np.concatenate([np.arange(self.size), where[:, 1]])
        weights = np.concatenate([self.lexical.sum(axis=0), branching])
        order = np.argsort(left, kind="stable")
        lexical = order < self.size
        with np.errstate(divide="ignore"):
            log_weight = np.log(weights[order])
        return RuleTable(
            starts_of(np.bincount(left)),
            starts_of(np.where(lexical, 0, self.form.arity)),
            where[order[~lexical] - self.size, 2:].ravel(),
            log_weight,
            lexical,
            np.zeros(self.size, dtype=np.bool_),
            lambda _: (),
        )

    def reduced(self) -> "Dense | None":
        """Return the proper grammar of the same distribution, or None if the total weight is not finite."""
        inside = np.exp(partition(self.table()).log_inside)
        if not np.isfinite(inside).all():
            return None
        return evolve(self, branching=self.branching * self.of_parts(inside)).normalised()
