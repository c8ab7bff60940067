"""The two normal forms of Clark's learner, and grammars in them as dense arrays.

An *atom* is a terminal with its rank. A rule either yields one atom, or has one of the form's *shapes*. Strings
have one shape, `B C`. Trees have three: `G(B, C)`, `G(B, H(x, x))` and `G(H(x, x), B)` (Clark 2021).
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Bools, Floats, Ints, starts_of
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

    def allowed(self, ranks: Ints) -> Bools:
        """Return which branching rules are well formed, and have no start symbol on their right side."""
        inner = np.arange(len(ranks)) > 0
        found = []
        for left, *parts in self.shapes:
            fits = ranks == left
            for rank in parts:
                fits = np.multiply.outer(fits, inner & (ranks == rank))
            found.append(fits)
        return np.array(found)


STRINGS = Form("sentence", "word", (0,), ((0, 0, 0),), 64)
TREES = Form("tree", "label", (0, 2), ((0, 2, 0, 0), (2, 2, 0, 2), (2, 2, 2, 0)), 24)


@frozen(eq=False)
class Dense:
    """A number for every rule of a form: its weight or its count. Nonterminal 0 is the start."""

    form: Form
    ranks: Ints
    lexical: Floats
    """By atom, then nonterminal."""
    branching: Floats
    """By shape, then left side, then each part."""

    @property
    def size(self) -> int:
        return len(self.ranks)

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
        return values.reshape([-1 if k == axis else 1 for k in range(self.branching.ndim)])

    def totals(self) -> Floats:
        """Return the sum over each nonterminal's rules."""
        by_left = self.branching.reshape(len(self.branching), self.size, -1).sum(axis=(0, 2))
        return np.asarray(self.lexical.sum(axis=0) + by_left)

    def normalised(self) -> "Dense":
        totals = self.totals()
        totals[totals == 0] = 1
        return evolve(self, lexical=self.lexical / totals, branching=self.branching / self.along(1, totals))

    def mapped(self, shares: Floats) -> "Dense":
        """Return the counts after nonterminal i gives the share [i, j] of its uses to a new nonterminal j."""
        branching = self.branching
        for _ in range(self.form.arity + 1):
            branching = np.tensordot(branching, shares, (1, 0))
        return Dense(self.form, self.ranks[shares.argmax(axis=0)], self.lexical @ shares, branching)

    def kept(self, nonterminals: Sequence[int] | Ints) -> "Dense":
        """Return the rules among these nonterminals, in this order."""
        return self.mapped(np.eye(self.size)[:, nonterminals])

    def table(self) -> RuleTable:
        """Return the rule table, in which one rule stands for all of a nonterminal's atoms."""
        where = np.argwhere(self.branching > 0)
        left = np.concatenate([np.arange(self.size), where[:, 1]])
        weights = np.concatenate([self.lexical.sum(axis=0), self.branching[tuple(where.T)]])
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
        inside: Any = np.exp(partition(self.table()).log_inside)
        if not np.isfinite(inside).all():
            return None
        branching = self.branching
        for axis in range(2, branching.ndim):
            branching = branching * self.along(axis, inside)
        return evolve(self, branching=branching).normalised()
