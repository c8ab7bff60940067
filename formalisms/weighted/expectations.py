"""Expected counts, under the equivalent proper grammar. They are kept as logs, so none underflows."""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from formalisms.core.arrays import Floats, Ints, log_sum_by
from formalisms.core.errors import WrigError
from formalisms.core.numbers import log, log_sum
from formalisms.weighted import graph
from formalisms.weighted.matrices import log_solve, solve_exactly
from formalisms.weighted.partition import Partition
from formalisms.weighted.table import RuleTable

_LARGEST_EXACT = 40
_SOUND_GROWTH = 1e5


def log_expected_counts(table: RuleTable, solved: Partition) -> Floats:
    """Return the log of each nonterminal's expected count: its inside times its outside value, over Z.

    It is inf in and below a critical component. Components are solved one at a time, parents first.
    """
    log_probability = table.log_probabilities(solved.log_inside)
    live = log_probability > -np.inf
    tails, heads = graph.uses(table, live)
    log_means = log_probability[table.edge_rule][live[table.edge_rule]]
    labels, cyclic = graph.components(table.size, tails, heads)
    critical = {labels[table.lhs[rules[0]]] for rules in solved.critical}
    members, member_start = graph.members_by_component(labels, len(cyclic))
    arcs, arc_start = graph.members_by_component(labels[heads], len(cyclic))
    parents, factors, ends = tails[arcs].tolist(), log_means[arcs].tolist(), arc_start.tolist()
    counts, firsts = [-math.inf] * table.size, members[member_start[:-1]].tolist()
    for label, has_cycle in reversed(list(enumerate(cyclic.tolist()))):
        span = slice(ends[label], ends[label + 1])
        terms = [counts[parent] + factor for parent, factor in zip(parents[span], factors[span], strict=True)]
        if not has_cycle:
            counts[firsts[label]] = log_sum(terms) if firsts[label] else 0.0
            continue
        own, here = members[member_start[label] : member_start[label + 1]], arcs[span]
        log_entering = log_sum_by(np.searchsorted(own, heads[here]), np.array(terms), len(own))
        log_entering[own == 0] = 0.0
        if (peak := log_entering.max()) == math.inf or (peak > -math.inf and label in critical):
            solution = np.full(len(own), np.inf)
        else:
            inner = here[labels[tails[here]] == label]
            rows, columns = np.searchsorted(own, heads[inner]), np.searchsorted(own, tails[inner])
            solution = _cycle_counts(table, solved, own, (rows, columns, log_means[inner]), log_entering)
        for member, value in zip(own.tolist(), solution.tolist(), strict=True):
            counts[member] = value
    return np.array(counts)


def _cycle_counts(
    table: RuleTable, solved: Partition, members: Ints, means: tuple[Ints, Ints, Floats], log_entering: Floats
) -> Floats:
    """Solve one component. Near criticality floats lose their digits, so a small proper one takes rationals."""
    children = table.children[table.edges_of(table.rules_of(members))]
    if len(members) > _LARGEST_EXACT or not table.proper[members].all() or solved.log_inside[children].any():
        return log_solve(*means, log_entering)
    with suppress(WrigError):
        solution = log_solve(*means, log_entering)
        if solution.max() <= log_entering.max() + math.log(_SOUND_GROWTH):
            return solution
    rank, peak = {member: k for k, member in enumerate(members.tolist())}, log_entering.max()
    entries = [
        (rank[child], k, weight)
        for member, k in rank.items()
        for rule, weight in enumerate(table.exact_weights(member), table.rule_start[member])
        for child in table.children[table.edge_start[rule] : table.edge_start[rule + 1]].tolist()
        if child in rank
    ]
    exact = solve_exactly(entries, list(map(Fraction, np.exp(log_entering - peak).tolist())))
    return np.asarray(np.array(list(map(log, exact))) + peak)


def log_rule_counts(table: RuleTable, log_probability: Floats, log_counts: Floats) -> Floats:
    """Return the log of each rule's expected count."""
    with np.errstate(invalid="ignore"):
        return np.where(log_probability > -np.inf, log_counts[table.lhs] + log_probability, -np.inf)


def expectation(log_counts: Floats, values: Floats) -> float:
    """Return the sum of counts times values. An infinite count of nothing is nothing."""
    counted = (values != 0) & (log_counts > -np.inf)
    with np.errstate(over="ignore"):
        return float(np.exp(log_counts[counted]) @ values[counted])
