"""Growing derivations from a rule table, a whole block at a time and breadth first.

Neighbouring nodes then belong to different sentences, so their choices overlap in the processor, and the
common case has no branch that depends on chance.
"""

from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Bools, Floats, Ids, Ints, Records, columns, record, sum_by
from formalisms.core.compiler import helper, kernel, mix
from formalisms.core.hashing import GOLDEN
from formalisms.core.instructions import copy_stride, fill_stride
from formalisms.sampling.alias import alias_tables, pick
from formalisms.sampling.budgets import Budgets, choose_within, split
from formalisms.sampling.forest import TOP, Forest
from formalisms.weighted.table import RuleTable

_PLAIN = 4
"""The most children that are written in one stride."""
_BATCH = 512
_CHOOSER = record(start="u4", shift="u4")
_EDGE = record(start="u4", shift="u4", state="u4", place="i4")


class Expansion(NamedTuple):
    """A proper grammar, laid out for sampling.

    After the table's own rules come two more: the root's, whose one edge is the last, and a dead end's.
    """

    aliases: Records
    states: Records
    edges: Records
    """Each edge's nonterminal with its alias table, and its place among the node's children, or -1."""
    edge_start: Ints
    width: Ids
    """The number of children that each rule gives its node."""
    intricate: Bools
    """Whether a rule has more than `_PLAIN` children, or an edge without a place."""
    any_intricate: bool
    surface: Ids
    """`_PLAIN` entries for each rule: its edges in surface order."""
    log_weight: Floats
    """Each rule's weight. That of the root's is 1 over Z."""
    slack: int
    """The room that one step of growth may need."""


def expansion(table: RuleTable, log_inside: Floats, places: Ints, widths: Ints) -> Expansion:
    """Lay out a table. An edge without a place gives no node: its own edges join the rule above."""
    count, log_probability = len(table.lhs), table.log_probabilities(log_inside)
    aliases = alias_tables(table.rule_start, log_probability, np.arange(count), otherwise=count + 1)
    state, rule = np.append(table.children, 0), np.append(table.edge_rule, count)
    places, widths = np.append(places, 0), np.append(widths, [1, 0])
    intricate = (sum_by(rule, places < 0, count + 2) > 0) | (widths > _PLAIN)
    surface = np.zeros((count + 2, _PLAIN), dtype=np.uint32)
    plain = np.flatnonzero((places >= 0) & (places < _PLAIN))
    surface[rule[plain], places[plain]] = plain
    return Expansion(
        aliases.columns,
        columns(_CHOOSER, table.size, start=aliases.start, shift=aliases.shift),
        columns(
            _EDGE,
            len(state),
            start=aliases.start[state],
            shift=aliases.shift[state],
            state=state,
            place=places,
        ),
        np.append(table.edge_start, [len(state), len(state)]),
        widths.astype(np.uint32),
        intricate,
        bool(intricate.any()),
        surface.ravel(),
        np.append(table.log_weight, [-log_inside[0], -np.inf]),
        int(widths.max()) + _PLAIN + 1,
    )


@helper
def descend(seed: Any, branch: Any) -> Any:
    """Return the seed of a branch below a seed."""
    return mix(seed + np.uint64(branch + 1) * GOLDEN)


@kernel
def plant(tables: Expansion, forest: Forest, seed: Any, first: int, count: int) -> None:
    """Begin the sentences numbered from `first`: a root for each, and under it the start symbol."""
    for k in range(count):
        forest.seed[k] = descend(seed, first + k)
        forest.rule[k] = len(tables.width) - 2
        forest.first[k] = count + k
        forest.parent[count + k] = k
        forest.edge[count + k] = len(tables.edges) - 1
    for k in range(len(forest.cursor)):
        forest.cursor[k] = 0
    forest.cursor[TOP] = 2 * count


@helper
def choose(tables: Expansion, budgets: Budgets | None, state: int, column: int, bits: Any) -> int:
    if budgets is None:
        return pick(tables.aliases, tables.states[state]["start"], tables.states[state]["shift"], bits)
    return choose_within(budgets, state, column, bits)


@helper
def grow(tables: Expansion, budgets: Budgets | None, forest: Forest, node: int) -> None:
    """Fill in the children of a node that has its seed, its rule and the place of its first child."""
    seed, rule, top = forest.seed[node], int(np.int64(forest.rule[node])), int(np.int64(forest.first[node]))
    waiting, column = 0, 0
    if budgets is not None:
        column = int(np.int64(forest.budget[node]))
    while True:
        last = tables.edge_start[rule + 1] - 1
        for edge in range(tables.edge_start[rule], last + 1):
            share, place = column, tables.edges[edge]["place"]
            if budgets is not None and edge < last:
                share, column = split(budgets, edge, column, descend(~seed, edge))
            if place < 0:
                forest.pending[waiting, 0], forest.pending[waiting, 1] = edge, share
                waiting += 1
            else:
                forest.parent[top + place], forest.edge[top + place] = node, edge
                if budgets is not None:
                    forest.budget[top + place] = share
        if not waiting:
            return
        waiting -= 1
        edge, column = forest.pending[waiting, 0], forest.pending[waiting, 1]
        rule = choose(
            tables, budgets, int(np.int64(tables.edges[edge]["state"])), column, descend(seed, edge)
        )


@helper
def _seed(forest: Forest, low: int, high: int) -> None:
    seeds = forest.seed[low:high]
    for k in range(len(seeds)):
        node = low + k
        seeds[k] = forest.seed[forest.parent[node]] + np.uint64(forest.edge[node] + 1) * GOLDEN
    for k in range(len(seeds)):
        seeds[k] = mix(seeds[k])


@helper
def _pick_rules(tables: Expansion, budgets: Budgets | None, forest: Forest, low: int, high: int) -> None:
    for node in range(low, high):
        edge, bits = tables.edges[forest.edge[node]], forest.seed[node]
        if budgets is None:
            forest.rule[node] = pick(tables.aliases, edge["start"], edge["shift"], bits)
        else:
            forest.rule[node] = choose_within(budgets, edge["state"], forest.budget[node], bits)


@helper
def _make_room(
    tables: Expansion, budgets: Budgets | None, forest: Forest, low: int, high: int, top: int
) -> int:
    """Give nodes their children, as if all had plain rules. Return the top, which may be past the limit."""
    limit, rules, firsts = (
        len(forest.rule) - tables.slack,
        forest.rule[low:high],
        forest.first[low:high],
    )
    for k in range(len(rules)):
        firsts[k] = top
        top += tables.width[rules[k]]
    for k in range(len(rules) if top <= limit else 0):
        first, node = firsts[k], low + k
        copy_stride(forest.edge, first, tables.surface, _PLAIN * rules[k])
        fill_stride(forest.parent, first, node)
        if budgets is not None:
            forest.budget[first] = forest.budget[node]
    return top


@helper
def _grow_others(tables: Expansion, budgets: Budgets | None, forest: Forest, low: int, high: int) -> None:
    """Redo the nodes whose rules are not plain, or whose length must be split."""
    listed = 0
    for node in range(low, high):
        forest.work[listed], rule = node, forest.rule[node]
        listed += tables.intricate[rule] | ((budgets is not None) & (tables.width[rule] > 1))
    for k in range(listed):
        grow(tables, budgets, forest, int(np.int64(forest.work[k])))


@kernel
def expand(tables: Expansion, budgets: Budgets | None, forest: Forest, count: int) -> bool:
    """Finish the planted derivations. Return False if they do not fit.

    Each step of a batch has a short loop of its own, which keeps the processor from waiting on the last.
    """
    low, top = count, forest.cursor[TOP]
    while low < top:
        high = min(top, low + _BATCH)
        _seed(forest, low, high)
        _pick_rules(tables, budgets, forest, low, high)
        top = _make_room(tables, budgets, forest, low, high, top)
        if top > len(forest.rule) - tables.slack:
            return False
        if tables.any_intricate or budgets is not None:
            _grow_others(tables, budgets, forest, low, high)
        low = high
    forest.cursor[TOP] = top
    return True
