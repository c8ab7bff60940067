"""Forests: many derivations with their parts shared. Sums, bests, counts and expectations are written once here."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Bools, Floats, Int, Ints, Records, record, starts_of, sum_by
from formalisms.core.compiler import helper, kernel, log_add
from formalisms.core.errors import WrigError
from formalisms.parsing.counting import from_residues
from formalisms.weighted import graph
from formalisms.weighted.matrices import Matrix
from formalisms.weighted.partition import mean_matrix, partition
from formalisms.weighted.table import RuleTable

EDGE = record(head="i4", rule="i4", left="i4", right="i4")
"""One way to build a node from at most two others. A child that is absent is `NONE`."""
NONE = -1
ENDLESS = -1
"""The count of infinitely many derivations."""


def table_of(size: int, edges: Records, log_weight: Floats) -> RuleTable:
    """Return edges that are sorted by their heads as a rule table."""
    below = np.stack([edges["left"], edges["right"]], axis=1).astype(np.int64)
    return RuleTable(
        starts_of(np.bincount(edges["head"], minlength=size)),
        starts_of((below != NONE).sum(axis=1)),
        below[below != NONE],
        log_weight,
        np.zeros(len(edges), dtype=np.bool_),
        np.zeros(size, dtype=np.bool_),
        lambda _: list[Fraction](),
    )


def by_head(edges: Records) -> Records:
    return edges[np.argsort(edges["head"], kind="stable")]


@frozen(eq=False)
class Forest:
    """Every edge is part of a finite derivation, and follows the edges of its children unless it is on a cycle."""

    size: int
    edges: Records
    log_weight: Floats
    """By the edges' rules."""
    base: "Forest | None" = None
    """The forest that builds the first nodes."""
    looped: Ints | None = None
    """The nodes that are on a cycle, if any are. Such a forest has no base."""

    @staticmethod
    def of(size: int, edges: Records, log_weight: Floats) -> "Forest":
        """Return the forest of edges in any order, without those that lead nowhere."""
        edges = by_head(edges)
        table = table_of(size, edges, log_weight[edges["rule"]])
        labels, cyclic = graph.components(size, *graph.uses(table, np.ones(len(edges), dtype=np.bool_)))
        edges = edges[np.argsort(labels[edges["head"]], kind="stable")]
        forest = Forest(
            size, edges, log_weight, looped=np.flatnonzero(cyclic[labels]) if cyclic.any() else None
        )
        alive = np.append(forest.best[0] > -math.inf, True)
        if (kept := alive[edges["left"]] & alive[edges["right"]]).all():
            return forest
        return Forest.of(size, edges[kept], log_weight) if cyclic.any() else evolve(forest, edges=edges[kept])

    def below(self, roots: Ints) -> "Forest":
        """Return the part of a forest without cycles that some roots use."""
        used, edges = np.zeros(self.size + 1, dtype=np.bool_), np.empty_like(self.edges)
        used[roots] = True
        return evolve(self, edges=edges[_keep_used(self.edges, used, edges) :])

    def _started(self, from_base: Floats | None) -> Floats:
        values = np.full(self.size, -math.inf)
        if from_base is not None:
            values[: len(from_base)] = from_base
        return values

    @cached_property
    def _table(self) -> tuple[RuleTable, Ints]:
        edges = by_head(self.edges)
        return table_of(self.size, edges, self.log_weight[edges["rule"]]), edges["rule"].astype(np.int64)

    @cached_property
    def log_inside(self) -> Floats:
        if self.looped is not None:
            return partition(self._table[0]).log_inside
        values = self._started(self.base.log_inside if self.base else None)
        add_up(self.edges, self.log_weight, values)
        return values

    @cached_property
    def best(self) -> tuple[Floats, Records]:
        """The log weight of each node's best derivation, and its top edge."""
        values, back = self._started(self.base.best[0] if self.base else None), np.zeros(self.size, EDGE)
        if self.base:
            back[: self.base.size] = self.base.best[1]
        while _improve(self.edges, self.log_weight, values, back) and self.looped is not None:
            pass
        return values, back

    @cached_property
    def counts(self) -> list[int]:
        """Each node's number of derivations."""
        return self.counts_of(np.arange(self.size))

    def counts_of(self, nodes: Ints) -> list[int]:
        """Return the number of derivations of some nodes, which is 0 for `NONE`."""
        known, logs = self.base.counts if self.base else [], np.full(self.size + 1, -math.inf)
        logs[: len(known)] = [math.log(n) if n > 0 else math.inf if n else -math.inf for n in known]
        if self.looped is not None:
            logs[self.looped] = math.inf
        add_up(self.edges, np.zeros(len(self.log_weight)), logs)
        finite = nodes[is_finite := np.isfinite(logs[nodes])]

        def residues(pending: Ints, prime: int) -> Ints:
            values = np.zeros(self.size + 1, dtype=np.int64)
            values[: len(known)], values[NONE] = [n % prime for n in known], 1
            _count(self.edges, prime, values)
            return np.asarray(values[finite[pending]])

        found = np.where(logs[nodes] == -math.inf, 0, ENDLESS).astype(object)
        found[is_finite] = from_residues(logs[finite], residues)
        return list(found)

    def edge_counts(self, seeds: Floats) -> tuple[Floats, Floats]:
        """Return the expected uses of each edge and node, if each node is derived as often as its seed says.

        The forest must have no cycles. The nodes of the base are only entered.
        """
        nodes, uses = np.append(seeds, 0.0), np.empty(len(self.edges))
        _share_out(self.edges, self.log_weight, self.log_inside, nodes, uses)
        return uses, nodes[:-1]

    def rule_counts(self, seeds: Floats) -> Floats:
        """Return the expected uses of each rule."""
        if self.looped is None:
            uses, nodes = self.edge_counts(seeds)
            own = sum_by(self.edges["rule"], uses, len(self.log_weight))
            entered = nodes[: self.base.size if self.base else 0]
            return own + self.base.rule_counts(entered) if self.base and entered.any() else own
        table, rules = self._table
        log_probability = table.log_probabilities(self.log_inside)
        met = graph.reached(self.size, *graph.uses(table, log_probability > -math.inf), np.flatnonzero(seeds))
        means = mean_matrix(table, np.where(met[table.lhs], log_probability, -math.inf))
        nodes = _series(evolve(means, rows=means.columns, columns=means.rows), seeds)
        return sum_by(rules, nodes[table.lhs] * np.exp(log_probability), len(self.log_weight))

    @cached_property
    def entropies(self) -> Floats:
        """The entropy of each node's derivations."""
        if self.looped is None:
            values = np.zeros(self.size + 1)
            if self.base:
                values[: self.base.size] = self.base.entropies
            _add_entropies(self.edges, self.log_weight, self.log_inside, values)
            return values[:-1]
        table = self._table[0]
        logs = np.minimum(table.log_probabilities(self.log_inside), 0.0)
        return _series(mean_matrix(table, logs), sum_by(table.lhs, -np.exp(logs) * logs, self.size))


def _series(means: Matrix, target: Floats) -> Floats:
    found = means.solve(target)
    if not np.isfinite(found).all() or found.max() > 1e12 * target.sum() or found.min() < -1e-9 * found.max():
        raise WrigError("the expected number of empty or unary rules is infinite, as they are critical")
    return np.maximum(found, 0.0)


@helper
def or_last(number: Int, values: Records) -> Int:
    """Return a place in an array whose last element stands for `NONE`."""
    return len(values) - 1 if number == NONE else np.int64(number)


@helper
def children(edge: Any, values: Records) -> tuple[Int, Int]:
    return or_last(edge["left"], values), or_last(edge["right"], values)


@helper
def _log_term(edge: Records, log_weight: Floats, values: Floats) -> float:
    term: float = log_weight[edge["rule"]]
    if edge["left"] != NONE:
        term += values[edge["left"]]
    if edge["right"] != NONE:
        term += values[edge["right"]]
    return term


@kernel
def add_up(edges: Records, log_weight: Floats, values: Floats) -> None:
    for k in range(len(edges)):
        head = edges[k]["head"]
        values[head] = log_add(values[head], _log_term(edges[k], log_weight, values))


@kernel
def _count(edges: Records, prime: int, values: Ints) -> None:
    for k in range(len(edges)):
        head, (left, right) = edges[k]["head"], children(edges[k], values)
        values[head] = (values[head] + values[left] * values[right]) % prime


@kernel
def _improve(edges: Records, log_weight: Floats, values: Floats, back: Records) -> bool:
    changed = False
    for k in range(len(edges)):
        head, term = edges[k]["head"], _log_term(edges[k], log_weight, values)
        if term > values[head]:
            values[head], back[head], changed = term, edges[k], True
    return changed


@kernel
def _share_out(edges: Records, log_weight: Floats, log_inside: Floats, nodes: Floats, uses: Floats) -> None:
    for k in range(len(edges) - 1, -1, -1):
        edge = edges[k]
        share = math.exp(_log_term(edge, log_weight, log_inside) - log_inside[edge["head"]])
        uses[k] = nodes[edge["head"]] * share
        for child in children(edge, nodes):
            nodes[child] += uses[k]


@kernel
def _add_entropies(edges: Records, log_weight: Floats, log_inside: Floats, values: Floats) -> None:
    for k in range(len(edges)):
        edge = edges[k]
        log_share = min(0.0, _log_term(edge, log_weight, log_inside) - log_inside[edge["head"]])
        left, right = children(edge, values)
        values[edge["head"]] += math.exp(log_share) * (values[left] + values[right] - log_share)


@kernel
def _keep_used(edges: Records, used: Bools, kept: Records) -> int:
    at = len(edges)
    for k in range(len(edges) - 1, -1, -1):
        if used[edges[k]["head"]]:
            for child in children(edges[k], used):
                used[child] = True
            at -= 1
            kept[at] = edges[k]
    return at
