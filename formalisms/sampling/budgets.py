"""Choosing rules and splitting lengths so that a derivation meets a condition on its length exactly."""

import math
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from formalisms.core import hashing
from formalisms.core.arrays import Bits, Floats, Ints, log_sum_by, starts_of
from formalisms.core.compiler import helper, kernel, mix, unit
from formalisms.core.errors import WrigError
from formalisms.sampling.alias import Aliases, alias_tables, pick, search
from formalisms.weighted.lengths import FAINT, Lengths, LengthTables, Shapes

_FIRST_TRY = 256
_LOG_NEGLIGIBLE = -64 * math.log(2)
"""A share of the distribution that no 64-bit number can pick."""


class Budgets(NamedTuple):
    shapes: Shapes
    log: Floats
    linear: Floats
    width: int
    """The number of columns for exact lengths."""
    cumulative: Floats
    """For each column, the running probabilities of each nonterminal's groups of rules."""
    members: Aliases
    """The rules within each group."""


@frozen(eq=False)
class Condition:
    """Sentences of some lengths only."""

    budgets: Budgets
    columns: Ints
    cumulative: Floats

    def columns_for(self, seeds: Bits) -> Ints:
        """Return the column that each sentence must meet."""
        return np.asarray(self.columns[np.searchsorted(self.cumulative, hashing.unit(seeds), side="right")])


def condition(lengths: Lengths, shortest: int, longest: int | None, critical: bool) -> Condition:
    """Return the condition that a sentence has from `shortest` to `longest` tokens, or more if None."""
    if longest is None:
        tables = lengths.tables(shortest, tails=True)
        columns = np.array([2 * shortest + 1])
    else:
        tables = lengths.tables(longest) if critical else _sufficient_tables(lengths, shortest, longest)
        columns = np.arange(shortest, min(longest, tables.longest) + 1)
    log_shares = tables.log[0, columns]
    if not (log_shares > -np.inf).any():
        wanted = f"{shortest:,} or more" if longest is None else f"{shortest:,} to {longest:,}"
        raise WrigError(
            f"the grammar has no sentence of {f'{shortest:,}' if shortest == longest else wanted} tokens"
        )
    cumulative = np.cumsum(np.exp(log_shares - log_shares.max()))
    return Condition(_budgets(lengths, tables), columns, cumulative / cumulative[-1])


def _sufficient_tables(lengths: Lengths, shortest: int, longest: int) -> LengthTables:
    """Stop short of a generous maximum if all longer sentences together are too rare ever to be drawn."""
    size = max(_FIRST_TRY, 2 * shortest)
    while 4 * size <= longest:
        tables = lengths.tables(size, tails=True)
        (log_within,) = log_sum_by(np.zeros(size - shortest, dtype=np.int64), tables.log[0, shortest:size], 1)
        if tables.log[0, -1] <= log_within + _LOG_NEGLIGIBLE:
            return tables
        size *= 2
    return lengths.tables(longest)


def _budgets(lengths: Lengths, tables: LengthTables) -> Budgets:
    shapes = tables.shapes
    cumulative = np.zeros((tables.log.shape[1], len(shapes.group_row)))
    _accumulate(shapes, tables.log, cumulative)
    rules = np.flatnonzero(shapes.rule_group >= 0)
    rules = rules[np.argsort(shapes.rule_group[rules], kind="stable")]
    starts = starts_of(np.bincount(shapes.rule_group[rules]))
    members = alias_tables(starts, lengths.log_probability[rules], rules)
    return Budgets(shapes, tables.log, tables.linear, tables.longest + 1, cumulative, members)


@kernel
def _accumulate(shapes: Shapes, log: Floats, cumulative: Floats) -> None:
    for state in range(len(shapes.group_start) - 1):
        first, last = shapes.group_start[state], shapes.group_start[state + 1]
        for column in range(log.shape[1]):
            if log[state, column] > -np.inf:
                total = 0.0
                for group in range(first, last):
                    log_term = shapes.group_log_probability[group] + log[shapes.group_row[group], column]
                    total += math.exp(log_term - log[state, column])
                    cumulative[column, group] = total
                for group in range(first, last):
                    cumulative[column, group] /= total


@helper
def choose_within(budgets: Budgets, state: int, column: int, bits: Any) -> int:
    """Return a rule of the nonterminal, given that its length meets the column."""
    starts, members = budgets.shapes.group_start, budgets.members
    group = search(budgets.cumulative[column], starts[state], starts[state + 1], unit(bits))
    return pick(members.columns, members.start[group], members.shift[group], mix(bits))


@helper
def split(budgets: Budgets, edge: int, column: int, bits: Any) -> tuple[int, int]:
    """Return the columns of an edge and of the edges after it, given the column that they meet together.

    Splits are tried from both ends in turn, so that a whole derivation costs n log n (Flajolet et al. 1994).
    """
    log, linear = budgets.log, budgets.linear
    row = budgets.shapes.edge_row[edge]
    head, tail = budgets.shapes.head[row], budgets.shapes.tail[row]
    token = len(budgets.shapes.group_start)
    if column < budgets.width and (head == token) | (tail == token):
        own = 1 + (column - 2) * (head != token)
        return own, column - own
    n = column - budgets.width if column >= budgets.width else column
    faint = linear[row, column] < FAINT
    left = unit(bits) * (1.0 if faint else linear[row, column])
    found = column, column - n
    for step in range(n + 1):
        k = n - (step >> 1) if step & 1 else step >> 1
        own = column if k == n else k
        if faint:
            term = math.exp(log[head, own] + log[tail, column - k] - log[row, column])
        else:
            term = linear[head, own] * linear[tail, column - k]
        if term > 0:
            found = own, column - k
            left -= term
            if left < 0:
                break
    return found
