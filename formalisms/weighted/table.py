"""The rule table: a weighted grammar of derivation trees, as flat integer arrays."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Bools, Floats, Ints, members_of, owners_of, sum_by


@frozen(eq=False)
class RuleTable:
    """Nonterminals are numbered from 0, which is the start. Rules are grouped by their left side.

    An *edge* is one occurrence of a nonterminal on a right side: a position in `children`.
    Terminals do not appear. A rule without children may yield one token, and no other rule may.
    """

    rule_start: Ints
    """Nonterminal A owns the rules from `rule_start[A]` up to `rule_start[A + 1]`."""
    edge_start: Ints
    """Rule r owns the edges from `edge_start[r]` up to `edge_start[r + 1]`."""
    children: Ints
    log_weight: Floats
    emits: Bools
    """Whether each rule yields a token of its own."""
    proper: Bools
    """Whether each nonterminal's weights are known to sum to exactly 1."""
    exact_weights: Callable[[int], Sequence[Fraction]]
    """The weights of a proper nonterminal's rules, as rationals. Asked for only near criticality."""

    @property
    def size(self) -> int:
        """The number of nonterminals."""
        return len(self.rule_start) - 1

    @cached_property
    def lhs(self) -> Ints:
        return owners_of(self.rule_start)

    @cached_property
    def edge_rule(self) -> Ints:
        return owners_of(self.edge_start)

    def rules_of(self, nonterminals: Ints) -> Ints:
        return members_of(self.rule_start, nonterminals)

    def edges_of(self, rules: Ints) -> Ints:
        return members_of(self.edge_start, rules)

    def log_rule_totals(self, log_inside: Floats) -> Floats:
        """Return each rule's weight times its children's inside values. Zero times infinity is zero."""
        below = log_inside[self.children]
        dead = sum_by(self.edge_rule, below == -np.inf, len(self.lhs)) > 0
        with np.errstate(invalid="ignore"):
            totals = self.log_weight + sum_by(self.edge_rule, below, len(self.lhs))
        return np.where(dead | (self.log_weight == -np.inf), -np.inf, totals)

    def log_probabilities(self, log_inside: Floats) -> Floats:
        """Return each rule's log-probability in the equivalent proper grammar (Smith and Johnson 2007).

        The rules of a nonterminal whose inside value is zero or infinite get -inf.
        """
        above = log_inside[self.lhs]
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(above), self.log_rule_totals(log_inside) - above, -np.inf)

    def tilted(self, log_token_weight: float) -> "RuleTable":
        """Return the table in which every token multiplies a derivation's weight by one more factor."""
        return evolve(
            self,
            log_weight=np.where(self.emits, self.log_weight + log_token_weight, self.log_weight),
            proper=self.proper & (sum_by(self.lhs, self.emits, self.size) == 0),
        )
