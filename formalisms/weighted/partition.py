"""The partition function: the total weight of each nonterminal's finite derivations."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Floats, Ints, log_sum_by, sum_by
from formalisms.core.errors import WrigError
from formalisms.core.numbers import log_sum
from formalisms.weighted import graph
from formalisms.weighted.matrices import Matrix, compare_radius_with_one
from formalisms.weighted.table import RuleTable

CRITICAL_TOLERANCE = 1e-6
"""Where no exact test applies, a branching component is critical if its radius is this close to 1."""

_DIVERGENT_TOLERANCE = 1e-13
_MOST_STEPS = 500


@frozen(eq=False)
class Partition:
    """Inside values, and the components in which they reach or pass the edge of convergence."""

    log_inside: Floats
    """-inf for a nonterminal that never finishes, and inf where the total diverges."""
    critical: tuple[Ints, ...] = ()
    """For each critical component, its recursive rules."""
    divergent: tuple[Ints, ...] = ()
    """For each component that diverges although its children do not, its recursive rules."""


def mean_matrix(table: RuleTable, log_probability: Floats) -> Matrix:
    """Return the expected number of each child under each nonterminal."""
    rules = table.edge_rule
    return Matrix(table.size, table.lhs[rules], table.children, np.exp(log_probability[rules]))


def partition(table: RuleTable) -> Partition:
    """Return the least solution of the inside equations, to about 12 digits away from criticality.

    Uses Newton's method on one strongly connected component at a time (Etessami and Yannakakis 2009).
    A proper component whose children all have inside value 1 is classified exactly. Values are kept as logs,
    so none underflows.
    """
    if table.proper.all() and mean_matrix(table, table.log_weight).dies_out(200):
        return Partition(np.zeros(table.size))
    return _Solver(table).solve()


class _Solver:
    def __init__(self, table: RuleTable) -> None:
        self.table = table
        self.live = graph.live_rules(table)
        self.labels, self.cyclic = graph.components(table.size, *graph.uses(table, self.live))
        lost = ~self.live & (table.log_weight > -np.inf)
        self.whole: list[bool] = (table.proper & (sum_by(table.lhs, lost, table.size) == 0)).tolist()
        self.log_inside = [-math.inf] * table.size
        self.is_one = [False] * table.size
        self.critical: list[Ints] = []
        self.divergent: list[Ints] = []

    def solve(self) -> Partition:
        table, log_inside, is_one = self.table, self.log_inside, self.is_one
        order, starts = graph.members_by_component(self.labels, len(self.cyclic))
        rule_start, edge_start = table.rule_start.tolist(), table.edge_start.tolist()
        children, log_weight, live = table.children.tolist(), table.log_weight.tolist(), self.live.tolist()
        firsts = order[starts[:-1]].tolist()
        # Most components are one nonterminal without a cycle, for which plain lists beat arrays.
        for label, (first, cyclic) in enumerate(zip(firsts, self.cyclic.tolist(), strict=True)):
            if cyclic:
                self._solve_cycle(order[starts[label] : starts[label + 1]])
                continue
            terms, one = [], self.whole[first]
            for rule in range(rule_start[first], rule_start[first + 1]):
                if live[rule]:
                    term = log_weight[rule]
                    for child in children[edge_start[rule] : edge_start[rule + 1]]:
                        term += log_inside[child]
                        one = one and is_one[child]
                    terms.append(term)
            is_one[first] = one
            log_inside[first] = 0.0 if one else log_sum(terms)
        return Partition(np.array(log_inside), tuple(self.critical), tuple(self.divergent))

    def _solve_cycle(self, members: Ints) -> None:
        table = self.table
        rules = table.rules_of(members)
        rules = rules[self.live[rules]]
        edges = table.edges_of(rules)
        edge_rule, children = np.searchsorted(rules, table.edge_rule[edges]), table.children[edges]
        inner = self.labels[children] == self.labels[members[0]]
        outer = children[~inner].tolist()
        below = np.array([self.log_inside[child] for child in outer])
        system = _System(
            len(members),
            np.searchsorted(members, table.lhs[rules]),
            table.log_weight[rules] + sum_by(edge_rule[~inner], below, len(rules)),
            edge_rule[inner],
            np.searchsorted(members, children[inner]),
        )
        recursive = rules[np.unique(system.edge_rule)]
        settled = all(self.whole[member] for member in members.tolist())
        settled = settled and all(self.is_one[child] for child in outer)
        if np.isinf(below).any():
            solution = np.full(len(members), np.inf)
        elif settled and (sign := self._compare_with_critical(system, members, rules)) <= 0:
            solution = np.zeros(len(members))
            for member in members.tolist():
                self.is_one[member] = True
            if sign == 0:
                self.critical.append(recursive)
        else:
            solution, critical = system.newton()
            if np.isinf(solution).any():
                self.divergent.append(recursive)
            elif critical:
                self.critical.append(recursive)
        for member, value in zip(members.tolist(), solution.tolist(), strict=True):
            self.log_inside[member] = value

    def _compare_with_critical(self, system: "_System", members: Ints, rules: Ints) -> int:
        """Return the sign of (radius - 1) for the mean matrix of a proper component."""
        if system.is_linear:
            return -1
        means = system.jacobian(np.exp(system.log_coefficient))
        if means.radius_is_below(1 - 1e-10):
            return -1
        if not means.radius_is_below(1 + 1e-10):
            return 1
        return compare_radius_with_one(len(members), self._exact_means(system, members, rules))

    def _exact_means(
        self, system: "_System", members: Ints, rules: Ints
    ) -> Iterator[tuple[int, int, Fraction]]:
        weights = [self.table.exact_weights(member) for member in members.tolist()]
        rank = (rules - self.table.rule_start[self.table.lhs[rules]]).tolist()
        lhs = system.lhs.tolist()
        for rule, child in zip(system.edge_rule.tolist(), system.child.tolist(), strict=True):
            yield lhs[rule], child, weights[lhs[rule]][rank[rule]]


@frozen(eq=False)
class _System:
    """The equations x = f(x) of one component, with all else folded into the rules' coefficients."""

    size: int
    lhs: Ints
    log_coefficient: Floats
    edge_rule: Ints
    child: Ints

    @property
    def is_linear(self) -> bool:
        return bool((np.diff(self.edge_rule) > 0).all())

    def log_terms(self, log_x: Floats) -> Floats:
        return self.log_coefficient + sum_by(self.edge_rule, log_x[self.child], len(self.lhs))

    def jacobian(self, shares: Floats) -> Matrix:
        """Return the Jacobian in units of x, given each rule's term as a share of its left side's x."""
        return Matrix(self.size, self.lhs[self.edge_rule], self.child, shares[self.edge_rule])

    def _lower_bound(self) -> Floats:
        """Iterate f from 0 until every variable is positive and has about its order of magnitude.

        The result has x <= f(x), which is what Newton's method needs to rise to the least solution.
        """
        log_x = np.full(self.size, -np.inf)
        for _ in range(2 * self.size + 1):
            previous, log_x = log_x, log_sum_by(self.lhs, self.log_terms(log_x), self.size)
            if np.isfinite(previous).all() and not 20 < (log_x - previous).max() < 1e6:
                break
        return log_x

    def newton(self) -> tuple[Floats, bool]:
        """Return the logs of the least solution, or infinities, and whether it is critical."""
        log_x = self._lower_bound()
        at_limit = None
        for _ in range(_MOST_STEPS):
            with np.errstate(over="ignore", invalid="ignore"):
                shares = np.exp(self.log_terms(log_x) - log_x[self.lhs])
            if not (shares < 1e100).all():
                return np.full(self.size, np.inf), False
            residual = sum_by(self.lhs, shares, self.size) - 1
            jacobian = self.jacobian(shares)
            noise = 1e-15 * (4 + abs(log_x).max())
            if not jacobian.radius_is_below(1 - _DIVERGENT_TOLERANCE):
                if self.is_linear or residual.max() > max(_DIVERGENT_TOLERANCE, noise):
                    return np.full(self.size, np.inf), False
                break
            step = jacobian.solve(residual)
            if at_limit is None and abs(step).max() < CRITICAL_TOLERANCE:
                # At a critical point each step is half of what remains, and later steps drown in rounding.
                at_limit = log_x + np.log1p(2 * step)
            log_x = log_x + np.log1p(step)
            if abs(residual).max() <= noise or abs(step).max() <= noise:
                break
        else:
            raise WrigError(f"the partition function did not converge in {_MOST_STEPS} steps")
        if self.is_linear or not self._is_critical(log_x):
            return log_x, False
        return (log_x if at_limit is None else at_limit), True

    def _is_critical(self, log_x: Floats) -> bool:
        """Return whether the radius is near 1 because of branching, and not just of a slow linear loop."""
        shares = np.exp(self.log_terms(log_x) - log_x[self.lhs])
        if self.jacobian(shares).radius_is_below(1 - CRITICAL_TOLERANCE):
            return False
        nudged = np.exp(self.log_terms(log_x + CRITICAL_TOLERANCE) - (log_x + CRITICAL_TOLERANCE)[self.lhs])
        return not self.jacobian(nudged).radius_is_below(1.0)


def reachable(table: RuleTable, log_inside: Floats) -> Bools:
    """Return the nonterminals that occur in some finite derivation from the start."""
    arcs = graph.uses(table, table.log_rule_totals(log_inside) > -np.inf)
    return graph.reached(table.size, *arcs, np.array([0]))


def yields_tokens(table: RuleTable, log_inside: Floats) -> Bools:
    """Return the nonterminals that have a finite derivation with a token in it."""
    live = table.log_rule_totals(log_inside) > -np.inf
    tails, heads = graph.uses(table, live)
    return graph.reached(table.size, heads, tails, table.lhs[live & table.emits])


def unbounded_rules(table: RuleTable, solved: Partition) -> Ints:
    """Return the recursive rules that make the expected length infinite: none if it is finite."""
    if not solved.critical:
        return np.zeros(0, dtype=np.int64)
    matters = reachable(table, solved.log_inside) & yields_tokens(table, solved.log_inside)
    rules = np.concatenate(solved.critical)
    return rules[matters[table.lhs[rules]]]
