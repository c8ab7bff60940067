"""Length tables: the probability that each nonterminal, and each end of a right side, yields n tokens."""

import math
from typing import NamedTuple

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Floats, Ints, log_sum_by, starts_of, sum_by
from formalisms.core.compiler import helper, kernel, log_add
from formalisms.core.errors import WrigError
from formalisms.weighted import graph
from formalisms.weighted.matrices import Matrix
from formalisms.weighted.partition import partition, yields_tokens
from formalisms.weighted.table import RuleTable

MAX_CELLS = 200_000_000
MAX_STEPS = 200_000_000_000
"""The most entries, and the most multiplications, that a length table may take."""

_SHORT = 32
FAINT = 1e-130
"""Below this, a sum of products is taken again from the logs."""
_LOG_FLUSHED = math.log(1e-150)
"""Smaller values are 0 in the linear table, so that no product is subnormal."""


class Shapes(NamedTuple):
    """The rows of a length table, and the rules grouped by the row that their right side has.

    The nonterminals come first, then a row for nothing and one for a token, then pairs of a nonterminal
    (the head) and an earlier row (the tail). Equal ends of right sides share a row.
    """

    head: Ints
    tail: Ints
    edge_row: Ints
    """The row of each edge together with the edges after it in its rule."""
    rule_group: Ints
    """-1 for a rule of probability zero."""
    group_start: Ints
    """Where each nonterminal's groups start."""
    group_row: Ints
    group_log_probability: Floats


class _Units(NamedTuple):
    """How a nonterminal can owe its whole length to one child, component by component, children first."""

    members: Ints
    member_start: Ints
    closure: Floats
    """For each cyclic component, the logs of the sum of all powers of its matrix."""
    closure_start: Ints
    arc_start: Ints
    arc_child: Ints
    arc_log_weight: Floats


@frozen(eq=False)
class LengthTables:
    """Column n is for exactly n tokens. With tails, column `longest + 1 + n` is for at least n."""

    shapes: Shapes
    longest: int
    log: Floats
    linear: Floats


class Lengths:
    """The lengths of a rule table's derivations, under the equivalent proper grammar."""

    def __init__(self, table: RuleTable, log_inside: Floats) -> None:
        self.table = table
        self.log_probability = table.log_probabilities(log_inside)
        self.shapes = _shapes(table, self.log_probability)
        self.yields = yields_tokens(table, log_inside)
        finite = np.isfinite(log_inside)
        self.log_null = np.full(table.size, -np.inf)
        if ((np.diff(table.edge_start) == 0) & ~table.emits).any():
            self.log_null[finite] = partition(table.tilted(-np.inf)).log_inside[finite] - log_inside[finite]
        self.log_any = np.where(finite, 0.0, -np.inf)

    def tables(self, longest: int, tails: bool = False) -> LengthTables:
        """Fill the tables up to a length, in time rows * longest ** 2. No entry underflows."""
        rows, width = len(self.shapes.head), longest + 1
        columns = width * (1 + tails)
        cells = (rows + len(self.shapes.group_row)) * columns
        if cells > MAX_CELLS or (rows - self.table.size - 2) * columns * width // 2 > MAX_STEPS:
            raise WrigError(f"length tables up to {longest:,} tokens are too large for this grammar")
        log, linear = np.full((rows, columns), -np.inf), np.zeros((rows, columns))
        reach, interior = np.zeros((rows, 2), dtype=np.int64), np.empty(rows)
        for side, log_zero in enumerate([self.log_null, self.log_any][: 1 + tails]):
            base, units = side * width, self._units(log_zero)
            log[: self.table.size, base] = log_zero
            log[self.table.size, base] = 0.0
            log[self.table.size + 1, base + 1 - side : base + min(2, width)] = 0.0
            # Short calls keep Ctrl-C prompt.
            step = max(1, 10**8 // (rows * width))
            for start in range(0, width, step):
                _fill(self.shapes, units, log, linear, reach, interior, base, start, min(start + step, width))
        return LengthTables(self.shapes, longest, log, linear)

    def _units(self, log_after: Floats) -> _Units:
        """Find the arcs to a child with empty earlier siblings, and later ones that weigh `log_after`."""
        table = self.table
        rule, child = table.edge_rule, table.children
        before, after = _log_products(table, self.log_null), _log_products(table, log_after, reverse=True)
        log_weight = self.log_probability[rule] + before + after
        # A child that is always one token is read through the token's row, which is known beforehand.
        branching = self.yields & ~_is_lexical(table, self.log_probability)
        kept = (log_weight > -np.inf) & branching[child]
        tails, heads, log_weight = table.lhs[rule][kept], child[kept], log_weight[kept]
        labels, cyclic = np.arange(table.size), np.zeros(table.size, dtype=np.bool_)
        if len(tails):
            labels, cyclic = graph.components(table.size, tails, heads)
        members, member_start = graph.members_by_component(labels, len(cyclic))
        sizes = np.diff(member_start) * cyclic
        if (sizes**2).sum() > MAX_CELLS // 8:
            raise WrigError(f"a cycle of unary rules through {sizes.max():,} nonterminals is too large")
        inner = labels[tails] == labels[heads]
        arcs, arc_start = graph.members_by_component(labels[tails[inner]], len(cyclic))
        arcs, rank = np.flatnonzero(inner)[arcs], np.argsort(members) - member_start[labels]
        closures = [np.zeros(0)]
        for label in np.flatnonzero(cyclic).tolist():
            own = arcs[arc_start[label] : arc_start[label + 1]]
            matrix = Matrix(sizes[label], rank[tails[own]], rank[heads[own]], np.exp(log_weight[own]))
            closures.append(matrix.log_series().ravel())
        outer = ~inner
        starts = starts_of(np.bincount(tails[outer], minlength=table.size))
        closure_start = starts_of(sizes**2)
        return _Units(
            members,
            member_start,
            np.concatenate(closures),
            closure_start,
            starts,
            heads[outer],
            log_weight[outer],
        )


def _log_products(table: RuleTable, log_values: Floats, reverse: bool = False) -> Floats:
    """Return, for each edge, the log of the product of the values of its earlier (or later) siblings."""
    values = log_values[table.children]
    edges, rule = np.arange(len(values)), table.edge_rule
    low, high = (edges + 1, table.edge_start[rule + 1]) if reverse else (table.edge_start[rule], edges)
    zeros = starts_of(values == -np.inf)
    totals = np.append(0.0, np.cumsum(np.where(values == -np.inf, 0.0, values), dtype=np.longdouble))
    return np.where(zeros[high] > zeros[low], -np.inf, totals[high] - totals[low]).astype(np.float64)


def _is_lexical(table: RuleTable, log_probability: Floats) -> Bools:
    """Return the nonterminals whose every rule is a token."""
    live = log_probability > -np.inf
    counts = sum_by(table.lhs, live, table.size)
    return np.asarray((counts > 0) & (counts == sum_by(table.lhs, live & table.emits, table.size)))


def _shapes(table: RuleTable, log_probability: Floats) -> Shapes:
    live = log_probability > -np.inf
    nothing, token = table.size, table.size + 1
    child_row = np.where(_is_lexical(table, log_probability)[table.children], token, table.children).tolist()
    edge_start, edge_row = table.edge_start.tolist(), [nothing] * len(child_row)
    pairs: dict[tuple[int, int], int] = {}
    for rule in np.flatnonzero(live & (np.diff(table.edge_start) > 0)).tolist():
        last = edge_start[rule + 1] - 1
        row = edge_row[last] = child_row[last]
        for edge in range(last - 1, edge_start[rule] - 1, -1):
            row = edge_row[edge] = pairs.setdefault((child_row[edge], row), token + 1 + len(pairs))
    head, tail = np.array([(0, 0)] * (token + 1) + list(pairs)).T.copy()
    rows = np.array([*edge_row, nothing])
    rule_row = np.where(np.diff(table.edge_start) > 0, rows[table.edge_start[:-1]], nothing + table.emits)
    groups, member = np.unique((table.lhs * len(head) + rule_row)[live], return_inverse=True)
    rule_group = np.full(len(live), -1)
    rule_group[live] = member
    group_start = starts_of(np.bincount(groups // len(head), minlength=table.size))
    log_totals = log_sum_by(member, log_probability[live], len(groups))
    return Shapes(head, tail, rows, rule_group, group_start, groups % len(head), log_totals)


def _dot(linear: Floats, head: int, tail: int, end: int, low: int, high: int) -> float:
    total = 0.0
    for k in range(low, high + 1):
        total += linear[head, k] * linear[tail, end - k]
    return total


_short_dot, _long_dot = helper(_dot), helper(_dot, fastmath={"reassoc"})
"""The second adds in whatever order suits the processor, so no interpreter can give the same bits."""


@helper
def _join(shapes: Shapes, log: Floats, interior: Floats, base: int, n: int) -> None:
    """Complete the pairs in a column with the splits that give all n tokens to one side."""
    for row in range(len(shapes.group_start) + 1, len(shapes.head)):
        head, tail = shapes.head[row], shapes.tail[row]
        value = log_add(interior[row], log[head, base + n] + log[tail, base])
        log[row, base + n] = log_add(value, log[head, 0] + log[tail, base + n]) if n else value


@helper
def _close(shapes: Shapes, units: _Units, log: Floats, direct: Floats, column: int) -> None:
    """Give the nonterminals their values in a column whose pairs so far take them to be zero."""
    for state in range(len(shapes.group_start) - 1):
        value = -np.inf
        for group in range(shapes.group_start[state], shapes.group_start[state + 1]):
            value = log_add(value, shapes.group_log_probability[group] + log[shapes.group_row[group], column])
        direct[state] = value
    for label in range(len(units.member_start) - 1):
        first, last = units.member_start[label], units.member_start[label + 1]
        for i in range(first, last):
            state = units.members[i]
            for arc in range(units.arc_start[state], units.arc_start[state + 1]):
                direct[state] = log_add(
                    direct[state], units.arc_log_weight[arc] + log[units.arc_child[arc], column]
                )
            log[state, column] = direct[state]
        at = units.closure_start[label]
        if at < units.closure_start[label + 1]:
            for i in range(first, last):
                value = -np.inf
                for j in range(first, last):
                    value = log_add(value, units.closure[at] + direct[units.members[j]])
                    at += 1
                log[units.members[i], column] = value


@kernel
def _fill(
    shapes: Shapes,
    units: _Units,
    log: Floats,
    linear: Floats,
    reach: Ints,
    interior: Floats,
    base: int,
    start: int,
    stop: int,
) -> None:
    """Fill columns `base + n` for n from `start` to `stop`. `reach` has each row's longest length so far."""
    side = int(base > 0)
    for n in range(start, stop):
        for row in range(len(shapes.group_start) + 1, len(shapes.head)):
            head, tail = shapes.head[row], shapes.tail[row]
            low, high = max(1, n - reach[tail, side]), min(n - 1, reach[head, 0])
            terms = linear, head, tail, base + n, low, high
            total = _short_dot(*terms) if high - low < _SHORT else _long_dot(*terms)
            if total >= FAINT:
                interior[row] = math.log(total)
            else:
                value = -np.inf
                for k in range(low, high + 1):
                    value = log_add(value, log[head, k] + log[tail, base + n - k])
                interior[row] = value
        _join(shapes, log, interior, base, n)
        if n:
            _close(shapes, units, log, interior, base + n)
            _join(shapes, log, interior, base, n)
        for row in range(len(shapes.head)):
            value = log[row, base + n]
            if value > -np.inf:
                reach[row, side] = n
                linear[row, base + n] = math.exp(value) if value > _LOG_FLUSHED else 0.0
