"""Which nonterminals finish, which are reached, and which call each other."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

import numpy as np

from formalisms.core.arrays import Bools, Ints, starts_of
from formalisms.weighted.table import RuleTable

_SMALL = 10_000
"""Python walks so many vertices and arcs in a twentieth of the time that importing scipy's graphs takes."""


def live_rules(table: RuleTable) -> Bools:
    """Return the rules that begin some finite derivation of positive weight. Linear time."""
    by_child = np.argsort(table.children, kind="stable")
    user_start = starts_of(np.bincount(table.children, minlength=table.size)).tolist()
    users = table.edge_rule[by_child].tolist()
    waiting = (np.diff(table.edge_start) + (table.log_weight == -np.inf)).tolist()
    lhs = table.lhs.tolist()
    ready = [rule for rule, count in enumerate(waiting) if not count]
    productive = [False] * table.size
    for rule in ready:
        if not productive[nonterminal := lhs[rule]]:
            productive[nonterminal] = True
            for user in users[user_start[nonterminal] : user_start[nonterminal + 1]]:
                waiting[user] -= 1
                if not waiting[user]:
                    ready.append(user)
    return ~np.array(waiting, dtype=np.bool_)


def uses(table: RuleTable, rules: Bools) -> tuple[Ints, Ints]:
    """Return the arcs from left sides to children, over the chosen rules."""
    edges = rules[table.edge_rule]
    return table.lhs[table.edge_rule[edges]], table.children[edges]


def reached(size: int, tails: Ints, heads: Ints, sources: Ints) -> Bools:
    """Return the vertices that some source leads to, the sources included."""
    found = np.zeros(size + 1, dtype=np.bool_)
    if size + len(tails) <= _SMALL:
        found[_finished(_successors(size, tails, heads), sources.tolist(), set())] = True
        return found[:size]
    from scipy.sparse import csgraph, csr_array

    arcs = np.append(tails, np.full(len(sources), size)), np.append(heads, sources)
    graph = csr_array((np.ones(len(arcs[0])), arcs), shape=(size + 1, size + 1))
    found[csgraph.breadth_first_order(graph, size, return_predecessors=False)] = True
    return found[:size]


def components(size: int, tails: Ints, heads: Ints) -> tuple[Ints, Bools]:
    """Return each vertex's strongly connected component, and whether each component has a cycle.

    Components are numbered so that an arc never leads to a higher one.
    """
    labels = (_small_labels if size + len(tails) <= _SMALL else _large_labels)(size, tails, heads)
    cyclic = np.zeros(labels.max(initial=-1) + 1, dtype=np.bool_)
    cyclic[labels[tails][labels[tails] == labels[heads]]] = True
    return labels, cyclic


def finishing_order(size: int, tails: Ints, heads: Ints) -> list[int]:
    """Return all vertices as a depth-first search leaves them. It takes each one's arcs in the order given."""
    return _finished(_successors(size, tails, heads), range(size), set())


def _successors(size: int, tails: Ints, heads: Ints) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in range(size)]
    for tail, head in zip(tails.tolist(), heads.tolist(), strict=True):
        found[tail].append(head)
    return found


def _finished(successors: list[list[int]], sources: Iterable[int], seen: set[int]) -> list[int]:
    """Search depth first, and return the vertices not seen before, in the order in which it leaves them."""
    order, path = [], [(-1, iter(sources))]
    while path:
        for vertex in path[-1][1]:
            if vertex not in seen:
                seen.add(vertex)
                path.append((vertex, iter(successors[vertex])))
                break
        else:
            order.append(path.pop()[0])
    return order[:-1]


def _small_labels(size: int, tails: Ints, heads: Ints) -> Ints:
    """Kosaraju's two searches."""
    successors, seen, labels, count = _successors(size, tails, heads), set[int](), [0] * size, 0
    for source in reversed(finishing_order(size, heads, tails)):
        if source not in seen:
            for vertex in _finished(successors, [source], seen):
                labels[vertex] = count
            count += 1
    return np.array(labels, dtype=np.int64)


def _large_labels(size: int, tails: Ints, heads: Ints) -> Ints:
    from scipy.sparse import csgraph, csr_array

    graph = csr_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
    count, found = csgraph.connected_components(graph, connection="strong")
    labels = found.astype(np.int64)
    # scipy numbers components in this order, but does not promise to.
    if (labels[tails] < labels[heads]).any():
        sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(count), ()))
        for tail, head in zip(labels[tails].tolist(), labels[heads].tolist(), strict=True):
            if tail != head:
                sorter.add(tail, head)
        return np.argsort(list(sorter.static_order()))[labels]
    return labels


def members_by_component(labels: Ints, count: int) -> tuple[Ints, Ints]:
    """Return the vertices sorted by component, and where each component starts among them."""
    return np.argsort(labels, kind="stable"), starts_of(np.bincount(labels, minlength=count))
