"""Inside-outside for dense tree grammars, on one tree at a time, with a nonterminal in each lane.

A node has a cell for the stub down to each foot at or below it, nearest first, and then one for its subtree. An
edge cuts a cell at a node m into the stub down to m, a child of m, and that child's sibling. The rules take
these in one at a time: the sibling once for m, the child once for each of m's cells, and the stub for each edge.
That is O(nK⁴ + n²K³ + n³K²). A cell keeps its own power of two, so nothing underflows.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from formalisms.core.arrays import Floats, Ints
from formalisms.core.compiler import helper, kernel
from formalisms.learn import lanes
from formalisms.learn.forms import Dense
from formalisms.learn.lanes import NOTHING, add, exponent, larger, masked, paired, plus, power, store, times
from formalisms.learn.samples import Trees

_LANES = 8
_load, _spread = lanes.makers(_LANES)


class _Level(NamedTuple):
    """Sums of vectors over left sides. Each term is a vector of the level below, times a value of one part."""

    start: NDArray[np.uint32]
    part: NDArray[np.uint32]
    """For each term, the nonterminal whose value that is."""
    shape_start: Ints
    """Where the sums of each shape begin."""


class _Rules(NamedTuple):
    """The rules of positive weight as a trie: by shape, vector of left sides, stub, child and sibling."""

    width: int
    """The vectors in a cell."""
    stride: int
    """The most sums that a shape has in `child`."""
    lexical: Floats
    weights: Floats
    sibling: _Level
    child: _Level
    stub: _Level


class _Values(NamedTuple):
    """The inside values, or the outside ones, of what the chart holds."""

    cells: Floats
    lower: Floats
    """For each cell, the sums of `child`: the rules with the two parts under its top node taken in."""
    sided: Floats
    """For the current node, the sums of `sibling`."""


class _Chart(NamedTuple):
    inside: _Values
    outside: _Values
    scale: Floats
    lower_scale: Floats
    back: Floats
    """A vector for each nonterminal, whose lanes add up to what is owed to its outside value."""
    base: Ints
    """The first cell of each node of the current tree."""
    branching: Ints
    """Its nodes that are not leaves."""


@helper
def _sum(level: _Level, k: int, terms: Floats, at: int, cells: Floats, cell: int) -> Any:
    total = _spread(0.0)
    for term in range(level.start[k], level.start[k + 1]):
        value = _spread(cells[cell * _LANES + level.part[term]])
        total = plus(total, times(_load(terms, at + np.int64(term)), value))
    return total


@helper
def _unsum(
    level: _Level, k: int, terms: Floats, owed: Floats, at: int, chart: _Chart, cell: int, above: Any
) -> None:
    """The reverse of `_sum`: hand its outside value down to the terms, and to `back`."""
    for term in range(level.start[k], level.start[k + 1]):
        part, own = level.part[term], at + np.int64(term)
        value, vector = _spread(chart.inside.cells[cell * _LANES + part]), _load(terms, own)
        add(owed, own, times(above, value))
        add(chart.back, part, times(above, vector))


@helper
def _taken(array: Floats, at: int) -> Any:
    vector = _load(array, at)
    store(array, at, _spread(0.0))
    return vector


@helper
def _four(back: Floats, at: int) -> Any:
    return paired(
        paired(_taken(back, at), _taken(back, at + 1)), paired(_taken(back, at + 2), _taken(back, at + 3))
    )


@helper
def _pay(rules: _Rules, chart: _Chart, cell: int) -> None:
    """Move `back` to a cell. Where an inside value is zero the outside is never needed, and may have overflowed."""
    for k in range(rules.width):
        owed = paired(_four(chart.back, _LANES * k), _four(chart.back, _LANES * k + 4))
        at = cell * rules.width + k
        add(chart.outside.cells, at, masked(owed, _load(chart.inside.cells, at)))


@helper
def _normalise(rules: _Rules, chart: _Chart, cell: int) -> None:
    total, cells = _spread(0.0), chart.inside.cells
    for at in range(cell * rules.width, (cell + 1) * rules.width):
        total = plus(total, _load(cells, at))
    for _ in range(3):
        total = paired(total, total)
    shift = exponent(total, _spread(NOTHING))
    for at in range(cell * rules.width, (cell + 1) * rules.width):
        store(cells, at, times(_load(cells, at), power(_spread(0.0), shift)))
        store(chart.outside.cells, at, _spread(0.0))
    add(chart.scale, cell, shift)


@helper
def _is_empty(scale: Floats, cell: int) -> bool:
    return bool(scale[cell * _LANES] < NOTHING / 2)


@helper
def _parts(chart: _Chart, inner: Ints, node: int, shape: int) -> tuple[int, int, int, int]:
    """Return the sibling's cell, the child's and the node's first cells of a shape, and how many have it."""
    right = node - 1
    left, base = right - 1 - 2 * inner[right], chart.base
    if shape == 0:
        return base[left] + inner[left], base[right] + inner[right], base[node] + inner[node], 1
    if shape == 1:
        return base[left] + inner[left], base[right], base[node] + 1, inner[right]
    return base[right] + inner[right], base[left], base[node] + 1 + inner[right], inner[left]


@helper
def _take_sibling(rules: _Rules, chart: _Chart, shape: int, cell: int) -> None:
    inside, level = chart.inside, rules.sibling
    for k in range(level.shape_start[shape], level.shape_start[shape + 1]):
        store(inside.sided, k, _sum(level, k, rules.weights, 0, inside.cells, cell * rules.width))


@helper
def _lower(rules: _Rules, chart: _Chart, inner: Ints, node: int) -> None:
    inside, level = chart.inside, rules.child
    for shape in range(3):
        sibling, child, own, count = _parts(chart, inner, node, shape)
        if count and not _is_empty(chart.scale, sibling):
            _take_sibling(rules, chart, shape, sibling)
        first = level.shape_start[shape]
        for k in range(count):
            store(
                chart.lower_scale, own + k, plus(_load(chart.scale, sibling), _load(chart.scale, child + k))
            )
            if not _is_empty(chart.lower_scale, own + k):
                for j in range(first, level.shape_start[shape + 1]):
                    found = _sum(level, j, inside.sided, 0, inside.cells, (child + k) * rules.width)
                    store(inside.lower, (own + k) * rules.stride + j - first, found)


@helper
def _unlower(rules: _Rules, chart: _Chart, inner: Ints, node: int, uses: Floats) -> None:
    inside, outside, level = chart.inside, chart.outside, rules.child
    for shape in range(3):
        sibling, child, own, count = _parts(chart, inner, node, shape)
        if not count or _is_empty(chart.scale, sibling):
            continue
        _take_sibling(rules, chart, shape, sibling)
        first = level.shape_start[shape]
        for k in range(count):
            if not _is_empty(chart.lower_scale, own + k):
                for j in range(first, level.shape_start[shape + 1]):
                    above = _taken(outside.lower, (own + k) * rules.stride + j - first)
                    _unsum(level, j, inside.sided, outside.sided, 0, chart, (child + k) * rules.width, above)
                _pay(rules, chart, child + k)
        for j in range(rules.sibling.shape_start[shape], rules.sibling.shape_start[shape + 1]):
            above = _taken(outside.sided, j)
            _unsum(rules.sibling, j, rules.weights, uses, 0, chart, sibling * rules.width, above)
        _pay(rules, chart, sibling)


@helper
def _edges(rules: _Rules, chart: _Chart, inner: Ints, node: int, cut: int, stub: int, down: bool) -> None:
    """Go through the edges that cut a node's cells at the foot of one of its stubs: upwards, or else down."""
    inside, outside, width = chart.inside, chart.outside, rules.width
    if _is_empty(chart.scale, stub):
        return
    for drop in range(1, inner[cut] + 1):
        lower = chart.base[cut] + drop
        shape = 0 if drop == inner[cut] else 1 if drop <= inner[cut - 1] else 2
        cell = stub + drop if shape else chart.base[node] + inner[node]
        if _is_empty(chart.lower_scale, lower):
            continue
        at = lower * rules.stride - rules.child.shape_start[shape]
        scale, own = plus(_load(chart.scale, stub), _load(chart.lower_scale, lower)), _load(chart.scale, cell)
        if down:
            for k in range(width):
                above = times(_load(outside.cells, cell * width + k), power(scale, own))
                _unsum(
                    rules.stub, shape * width + k, inside.lower, outside.lower, at, chart, stub * width, above
                )
        else:
            both = larger(scale, own)
            store(chart.scale, cell, both)
            for k in range(width):
                found = _sum(rules.stub, shape * width + k, inside.lower, at, inside.cells, stub * width)
                before = times(_load(inside.cells, cell * width + k), power(own, both))
                store(inside.cells, cell * width + k, plus(before, times(found, power(scale, both))))


@helper
def _inside(rules: _Rules, chart: _Chart, ids: Ints, inner: Ints) -> int:
    """Fill the chart, and return the root's cell."""
    width, base, met = rules.width, 0, 0
    for node in range(len(ids)):
        chart.base[node], chart.branching[met] = base, node
        met += inner[node] > 0
        for k in range(width):
            store(chart.inside.cells, base * width + k, _load(rules.lexical, ids[node] * width + k))
        store(chart.scale, base, _spread(0.0))
        for cell in range(base + 1, base + inner[node] + 1):
            store(chart.scale, cell, _spread(NOTHING))
            for k in range(width):
                store(chart.inside.cells, cell * width + k, _spread(0.0))
        if inner[node]:
            _lower(rules, chart, inner, node)
        for drop in range(inner[node] + 1):
            _normalise(rules, chart, base + drop)
            if drop < inner[node]:
                _edges(rules, chart, inner, node, chart.branching[met - 1 - drop], base + drop, False)
        base += inner[node] + 1
    return base - 1


@helper
def _outside(rules: _Rules, chart: _Chart, ids: Ints, inner: Ints, atoms: Floats, uses: Floats) -> None:
    width, met = rules.width, len(ids) // 2
    for node in range(len(ids) - 1, -1, -1):
        base = chart.base[node]
        for drop in range(inner[node] - 1, -1, -1):
            _edges(rules, chart, inner, node, chart.branching[met - 1 - drop], base + drop, True)
            _pay(rules, chart, base + drop)
        for k in range(width):
            at = base * width + k
            add(
                atoms,
                ids[node] * width + k,
                times(_load(chart.inside.cells, at), _load(chart.outside.cells, at)),
            )
        if inner[node]:
            _unlower(rules, chart, inner, node, uses)
            met -= 1


@kernel
def _run(
    rules: _Rules,
    chart: _Chart,
    ids: Ints,
    inner: Ints,
    starts: Ints,
    items: Ints,
    counts: Floats,
    logs: Floats,
    atoms: Floats,
    uses: Floats,
) -> None:
    """Give each item its log weight. If `atoms` has room, count them, and the rules' uses over their weights."""
    for k in range(len(items)):
        begin, end = starts[items[k]], starts[items[k] + 1]
        root = _inside(rules, chart, ids[begin:end], inner[begin:end])
        weight = chart.inside.cells[root * rules.width * _LANES]
        logs[k] = math.log(weight) + chart.scale[root * _LANES] * math.log(2.0) if weight > 0 else -math.inf
        if len(atoms) and weight > 0:
            chart.outside.cells[root * rules.width * _LANES] = counts[k] / weight
            _outside(rules, chart, ids[begin:end], inner[begin:end], atoms, uses)


@lru_cache(2)
def _trie(size: int, live: bytes) -> tuple[Ints, list[_Level]]:
    """Return the lane of each rule, and the levels. Most passes have the same rules as the one before."""
    width = -(-size // _LANES)
    shape, left, stub, first, second = np.unravel_index(np.frombuffer(live, np.int64), (3, *[size] * 4))
    child, sibling = np.where(shape == 2, (first, second), (second, first))
    keys = (((shape * width + left // _LANES) * size + stub) * size + child) * size + sibling
    (keys, vector), levels = np.unique(keys, return_inverse=True), []
    for depth in (2, 1, 0):
        above, part = np.divmod(keys, size)
        keys = above[np.diff(above, prepend=-1) > 0] if depth else np.arange(3 * width)
        start = np.append(np.searchsorted(above, keys), len(above))
        shape_start = np.searchsorted(keys, np.arange(4) * width * size**depth)
        levels.append(_Level(start.astype(np.uint32), part.astype(np.uint32), shape_start))
    return vector * _LANES + left % _LANES, levels


class Stubs:
    """A grammar laid out for the kernel."""

    def __init__(self, grammar: Dense, sample: Trees) -> None:
        self.sample, self.places = sample, np.flatnonzero(grammar.branching > 0)
        """Of the rules that are counted, in the flattened `branching`."""
        self._lanes, levels = _trie(grammar.branching.shape[1], self.places.tobytes())
        width, stride = int(levels[2].shape_start[1]), int(np.diff(levels[1].shape_start).max())
        self._fits = sample.ranks[:, None] == grammar.ranks
        self._slots = (np.arange(len(sample.atoms))[:, None] * width * _LANES + grammar.positions)[self._fits]
        weights, lexical = lanes.vectors(_LANES, len(levels[0].part), len(sample.atoms) * width)
        weights[self._lanes] = grammar.branching.ravel()[self.places]
        lexical[self._slots] = grammar.lexical[self._fits]
        self._rules = _Rules(width, stride, lexical, weights, *levels)

    def run(self, items: Ints, counts: Floats, count: bool) -> tuple[Floats, Floats, Floats]:
        """Return the log weight of each item, and what was counted of atoms and of rules."""
        rules, sample, logs = self._rules, self.sample, np.zeros(len(items))
        cells, nodes = int(sample.cells[items].max()), 2 * int(sample.leaves[items].max())
        sizes = cells * rules.width, cells * rules.stride, len(rules.child.part)
        *values, scale, lower_scale, back = lanes.vectors(
            _LANES, *sizes, *sizes, cells, cells, rules.width * _LANES
        )
        inside, outside = _Values(*values[:3]), _Values(*values[3:])
        chart = _Chart(inside, outside, scale, lower_scale, back, *np.zeros((2, nodes), dtype=np.int64))
        atoms, uses = lanes.vectors(
            _LANES, len(self._fits) * rules.width * count, len(rules.sibling.part) * count
        )
        _run(rules, chart, sample.ids, sample.inner, sample.starts, items, counts, logs, atoms, uses)
        return logs, atoms, uses

    def counted(self, atoms: Floats, uses: Floats) -> tuple[Floats, Floats]:
        """Return the counts of `lexical` and of `places`, given the sums of what `run` returned."""
        lexical = np.zeros(self._fits.shape)
        lexical[self._fits] = atoms[self._slots]
        return lexical, (uses * self._rules.weights)[self._lanes]
