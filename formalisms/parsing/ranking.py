"""The k best derivations of a forest's nodes, found lazily (Jimenez and Marzal 2000; Huang and Chiang 2005).

A node's next derivation needs only the next derivations of the parts of its last one, so cycles do no harm.
"""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Int, Ints, Records, ranges, record
from formalisms.core.compiler import helper, kernel
from formalisms.core.errors import WrigError
from formalisms.parsing.forest import EDGE, NONE, Forest, children

MAX_CANDIDATES = 50_000_000
_CANDIDATE = record(cost="f8", rule="i4", left="i4", right="i4", i="i4", j="i4", number="i4")
"""Minus a log weight, an edge, and the rank of each child's derivation. Once found, it has a number in `back`."""
_LIST = record(first="i4", size="i4", room="i4")
_TOP, _NUMBERS, _SPARE = 0, 1, 0
"""Two places in `tops`, and the place in the pool for a candidate that is on its way into a heap."""


class _Search(NamedTuple):
    k: int
    edges: Records
    log_weight: Floats
    values: Floats
    """Of each node's best derivation, and then 0 for an absent child."""
    latest: Ints
    earlier: Ints
    """Each node's edges, as a linked list."""
    found: Records
    waiting: Records
    """For each node, a list in the pool and a heap there. The heap of a node that has no more has a size of -1."""
    pool: Records
    back: Records
    stack: Ints
    tops: Ints


def ranked(forest: Forest, roots: Ints, k: int) -> tuple[Records, Ints, Floats, Ints]:
    """Return one edge for each node, with a new node for each derivation that is not a best one.

    Also return the nodes and log weights of each root's k best derivations, best first, and how many each has.
    """
    edges = _joined(forest.base.edges, forest.edges) if forest.base else forest.edges
    values, best = forest.best
    room = min(1 << 18, 256 + 8 * len(edges))
    while True:
        search = _Search(
            min(k, MAX_CANDIDATES),
            edges,
            forest.log_weight,
            np.append(values, 0.0),
            np.full(forest.size, NONE),
            np.empty(len(edges), np.int64),
            np.zeros(forest.size, _LIST),
            np.zeros(forest.size, _LIST),
            np.empty(room, _CANDIDATE),
            np.empty(forest.size + room, EDGE),
            np.empty(room, np.int64),
            np.array([_SPARE + 1, forest.size]),
        )
        search.back[: forest.size].view(np.int32)[:] = best.view(np.int32)
        if _rank(search, roots.astype(np.int64)):
            break
        if room >= MAX_CANDIDATES:
            raise WrigError(
                f"ranking {k:,} parses needs more than the limit of {MAX_CANDIDATES:,} candidates"
            )
        room = min(8 * room, MAX_CANDIDATES)
    sizes = np.minimum(search.found["size"][roots], search.k).astype(np.int64)
    places = ranges(search.found["first"][roots], sizes)
    return search.back, search.pool["number"][places].astype(np.int64), -search.pool["cost"][places], sizes


def _joined(first: Records, second: Records) -> Records:
    """Numpy copies records field by field, and integers many times faster."""
    return np.concatenate([first.view(np.int32), second.view(np.int32)]).view(EDGE)


@kernel
def _rank(search: _Search, roots: Ints) -> bool:
    """Return whether the pool had room."""
    for k in range(len(search.edges)):
        head = search.edges[k]["head"]
        search.earlier[k], search.latest[head] = search.latest[head], k
    for root in roots:
        search.stack[0], top = root, 0
        if not _open(search, root):
            return False
        while top or (search.found[root]["size"] < search.k and search.waiting[root]["size"] >= 0):
            node = search.stack[top]
            last = search.pool[search.found[node]["first"] + search.found[node]["size"] - 1]
            # The left rank moves only while the right is at its first, so that each pair is met once.
            left, right = np.int64(NONE if last["j"] else last["left"]), np.int64(last["right"])
            if not (_open(search, left) and _open(search, right)):
                return False
            if _is_behind(search, left, last["i"]):
                search.stack[top + 1], top = left, top + 1
            elif _is_behind(search, right, last["j"]):
                search.stack[top + 1], top = right, top + 1
            elif _advance(search, node, last, left, right):
                top = max(0, top - 1)
            else:
                return False
    return True


@helper
def _is_behind(search: _Search, node: Int, rank: Int) -> bool:
    return bool(node != NONE and search.found[node]["size"] == rank + 1 and search.waiting[node]["size"] >= 0)


@helper
def _open(search: _Search, node: Int) -> bool:
    """Give a node, if it is new, its best derivation, and its other edges among the k best as candidates."""
    if node == NONE or search.found[node]["size"]:
        return True
    found, waiting, pool, count, at = (
        search.found[node],
        search.waiting[node],
        search.pool,
        0,
        search.latest[node],
    )
    while at != NONE:
        count, at = count + 1, search.earlier[at]
    kept, first = min(count, search.k), search.tops[_TOP]
    if first + 4 + kept + count > len(pool):
        return False
    found["first"], found["size"], found["room"] = first, 1, 2
    waiting["first"], waiting["room"] = first + 2, kept + 2
    search.tops[_TOP] += 4 + kept
    at, best = search.latest[node], search.back[node]
    _set(pool[first], -search.values[node], best, 0, 0)
    pool[first]["number"] = node
    for size in range(count):
        edge = search.edges[at]
        left, right = children(edge, search.values)
        cost = -search.values[left] - search.values[right] - search.log_weight[edge["rule"]]
        _set(pool[_SPARE], cost, edge, 0, 0)
        pool[_SPARE]["rule"] = at  # Of equal edges, the first ones are kept.
        _rise(pool, search.tops[_TOP], size)
        at = search.earlier[at]
    for taken in range(kept):
        place = waiting["first"] + waiting["size"]
        _pop(pool, search.tops[_TOP], count - taken, place)
        own = pool[place]
        own["rule"] = search.edges[own["rule"]]["rule"]
        waiting["size"] += (
            own["rule"] != best["rule"] or own["left"] != best["left"] or own["right"] != best["right"]
        )
    return True


@helper
def _advance(search: _Search, node: Int, last: Records, left: Int, right: Int) -> bool:
    """Find a node's next derivation, given those of its last one's children."""
    found, waiting, pool = search.found[node], search.waiting[node], search.pool
    if not (_has_room(search, found, 1) and _has_room(search, waiting, 2)):
        return False
    for side in range(2):
        child, rank = (right, last["j"]) if side else (left, last["i"])
        if child != NONE and rank + 1 < search.found[child]["size"]:
            at = search.found[child]["first"] + rank
            more = max(0.0, pool[at + 1]["cost"] - pool[at]["cost"])
            _set(pool[_SPARE], last["cost"] + more, last, last["i"] + 1 - side, last["j"] + side)
            _rise(pool, np.int64(waiting["first"]), np.int64(waiting["size"]))
            waiting["size"] += 1
    if waiting["size"]:
        _pop(pool, np.int64(waiting["first"]), np.int64(waiting["size"]), found["first"] + found["size"])
        own, edge = pool[found["first"] + found["size"]], search.back[search.tops[_NUMBERS]]
        own["number"], edge["head"], edge["rule"] = search.tops[_NUMBERS], node, own["rule"]
        edge["left"] = (
            pool[search.found[own["left"]]["first"] + own["i"]]["number"] if own["i"] else own["left"]
        )
        edge["right"] = (
            pool[search.found[own["right"]]["first"] + own["j"]]["number"] if own["j"] else own["right"]
        )
        search.tops[_NUMBERS] += 1
        found["size"] += 1
    waiting["size"] -= 1
    return True


@helper
def _has_room(search: _Search, own: Records, more: int) -> bool:
    """Move a list to a larger place if it needs one."""
    if own["size"] + more > own["room"]:
        first, own["room"] = search.tops[_TOP], 3 * own["room"]
        if first + own["room"] > len(search.pool):
            return False
        for k in range(own["size"]):
            search.pool[first + k] = search.pool[own["first"] + k]
        own["first"], search.tops[_TOP] = first, first + own["room"]
    return True


@helper
def _set(candidate: Records, cost: float, edge: Records, i: Int, j: Int) -> None:
    candidate["cost"], candidate["i"], candidate["j"] = cost, i, j
    candidate["rule"], candidate["left"], candidate["right"] = edge["rule"], edge["left"], edge["right"]


@helper
def _precedes(a: Records, b: Records) -> bool:
    if a["cost"] != b["cost"]:
        return bool(a["cost"] < b["cost"])
    first, second = (
        (a["rule"], a["left"], a["right"], a["i"], a["j"]),
        (b["rule"], b["left"], b["right"], b["i"], b["j"]),
    )
    return first < second


@helper
def _rise(pool: Records, first: Int, at: Int) -> None:
    """Put the spare candidate into a heap, from a free place up."""
    while at and _precedes(pool[_SPARE], pool[first + ((at - 1) >> 1)]):
        pool[first + at] = pool[first + ((at - 1) >> 1)]
        at = (at - 1) >> 1
    pool[first + at] = pool[_SPARE]


@helper
def _pop(pool: Records, first: Int, size: Int, target: Int) -> None:
    pool[target], pool[_SPARE] = pool[first], pool[first + size - 1]
    at, child = 0, 1
    while child < size - 1:
        if child + 1 < size - 1 and not _precedes(pool[first + child], pool[first + child + 1]):
            child += 1
        pool[first + at] = pool[first + child]
        at, child = child, 2 * child + 1
    _rise(pool, first, at)
