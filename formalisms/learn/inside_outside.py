"""Inside-outside for dense grammars, on `LANES` data of one skeleton at a time.

For each cell and each right side, the products of the parts are first summed over the cell's edges, and only then
given to the rules. For strings that is O(n³K² + n²K³). A cell keeps its own power of two, so nothing underflows.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Floats, Ints, starts_of
from formalisms.core.compiler import helper, kernel
from formalisms.learn import lanes
from formalisms.learn.forms import Dense
from formalisms.learn.lanes import (
    LANES,
    exponent,
    larger,
    load,
    masked,
    plus,
    power,
    spread,
    store,
    times,
)
from formalisms.learn.plans import Plans
from formalisms.learn.samples import Sample

_NOTHING = -1e9
"""The exponent of a cell of zeros."""
_MOST_SHARES = 32
_SHARE_EDGES = 2_000
"""The work is cut into shares of at least this many edges. They depend on the data alone, so sums do too."""


class _Rules(NamedTuple):
    """The rules of positive weight, grouped by shape, then by whether they are for a root, then by *trio*.

    A trio is three right sides that differ in their last part alone. Taking them together saves most of the index
    arithmetic. It has a row for each left side, with a weight for each of the three.
    """

    lexical: Floats
    shapes: int
    ternary: bool
    trio_start: Ints
    trios: Ints
    """The first part, the middle one if there are three, and the three last parts."""
    row_start: Ints
    left: Ints
    weights: Floats


class _Chart(NamedTuple):
    inside: Floats
    outside: Floats
    scale: Floats
    factors: Floats
    """For each edge of the current cell, what brings the product of its parts to the cell's scale."""


class Rows(NamedTuple):
    """A row for each batch, and a column for each lane. A spare lane repeats an item, and counts it 0 times."""

    skeleton: Ints
    offsets: Ints
    counts: Floats

    def where(self, rows: slice) -> "Rows":
        return Rows._make(np.ascontiguousarray(column[rows]) for column in self)


@helper
def _add(array: Floats, at: Any, vector: Any) -> None:
    store(array, at, plus(load(array, at), vector))


@helper
def _edge_scale(plans: Plans, rules: _Rules, chart: _Chart, edge: int) -> Any:
    scale = plus(load(chart.scale, plans.edges[edge, 0]), load(chart.scale, plans.edges[edge, 2]))
    return plus(scale, load(chart.scale, plans.edges[edge, 1])) if rules.ternary else scale


@helper
def _gather(
    plans: Plans, rules: _Rules, chart: _Chart, trio: Any, at: int, low: int, high: int, first: int
) -> None:
    """Add to a cell's inside values what a trio's rules make of some of its edges."""
    width, inside = rules.lexical.shape[1], chart.inside
    b, middle = rules.trios[trio, 0], rules.trios[trio, 1]
    c0, c1, c2 = rules.trios[trio, 2], rules.trios[trio, 3], rules.trios[trio, 4]
    t0 = t1 = t2 = spread(0.0)
    for edge in range(np.uint64(low), np.uint64(high)):
        lead = times(
            load(chart.factors, np.int64(edge) - first), load(inside, plans.edges[edge, 0] * width + b)
        )
        if rules.ternary:
            lead = times(lead, load(inside, plans.edges[edge, 1] * width + middle))
        last = plans.edges[edge, 2] * width
        t0 = plus(t0, times(lead, load(inside, last + c0)))
        t1 = plus(t1, times(lead, load(inside, last + c1)))
        t2 = plus(t2, times(lead, load(inside, last + c2)))
    for row in range(np.uint64(rules.row_start[trio]), np.uint64(rules.row_start[trio + np.uint64(1)])):
        w0, w1, w2 = (
            spread(rules.weights[row, 0]),
            spread(rules.weights[row, 1]),
            spread(rules.weights[row, 2]),
        )
        _add(inside, at + rules.left[row], plus(plus(times(w0, t0), times(w1, t1)), times(w2, t2)))


@helper
def _set_factors(plans: Plans, rules: _Rules, chart: _Chart, slot: int, scale: Any) -> None:
    first = plans.edge_start[slot]
    for edge in range(first, plans.edge_start[slot + rules.shapes]):
        store(chart.factors, edge - first, power(_edge_scale(plans, rules, chart, edge), scale))


@helper
def _inside(plans: Plans, rules: _Rules, chart: _Chart, ids: Ints, rows: Rows, row: int) -> None:
    width, base, size = (
        rules.lexical.shape[1],
        plans.first[rows.skeleton[row]],
        plans.size[rows.skeleton[row]],
    )
    for cell in range(size):
        at, slot, scale = cell * width, (base + cell) * rules.shapes, spread(0.0)
        for a in range(at, at + width):
            store(chart.inside, a, scale)
            store(chart.outside, a, scale)
        place = plans.place[base + cell]
        if place >= 0:
            for lane in range(LANES):
                atom = np.uint64(ids[rows.offsets[row, lane] + place])
                for a in range(width):
                    chart.inside[np.uint64((at + a) * LANES + lane)] = rules.lexical[atom, np.uint64(a)]
        else:
            first, scale = plans.edge_start[slot], spread(_NOTHING)
            for edge in range(first, plans.edge_start[slot + rules.shapes]):
                scale = larger(scale, _edge_scale(plans, rules, chart, edge))
            _set_factors(plans, rules, chart, slot, scale)
            for shape in range(rules.shapes):
                low, high = plans.edge_start[slot + shape], plans.edge_start[slot + shape + 1]
                group = 2 * shape + (cell == size - 1)
                for trio in range(rules.trio_start[group], rules.trio_start[group + (low < high)]):
                    _gather(plans, rules, chart, np.uint64(trio), at, low, high, first)
        peak = spread(0.0)
        for a in range(at, at + width):
            peak = larger(peak, load(chart.inside, a))
        shift = larger(exponent(peak, spread(0.0)), spread(-900.0))
        factor = power(spread(0.0), shift)
        for a in range(at, at + width):
            store(chart.inside, a, times(load(chart.inside, a), factor))
        store(
            chart.scale,
            cell,
            plus(masked(plus(plus(scale, shift), spread(-_NOTHING)), peak), spread(_NOTHING)),
        )


@helper
def _scatter(
    plans: Plans,
    rules: _Rules,
    chart: _Chart,
    trio: Any,
    at: int,
    low: int,
    high: int,
    first: int,
    uses: Floats,
) -> None:
    """The reverse of `_gather`: hand a cell's outside values down to its parts, and count the rules."""
    width, inside, outside = rules.lexical.shape[1], chart.inside, chart.outside
    b, middle = rules.trios[trio, 0], rules.trios[trio, 1]
    c0, c1, c2 = rules.trios[trio, 2], rules.trios[trio, 3], rules.trios[trio, 4]
    begin, end = np.uint64(rules.row_start[trio]), np.uint64(rules.row_start[trio + np.uint64(1)])
    t0 = t1 = t2 = o0 = o1 = o2 = spread(0.0)
    for row in range(begin, end):
        above = load(outside, at + rules.left[row])
        o0 = plus(o0, times(above, spread(rules.weights[row, 0])))
        o1 = plus(o1, times(above, spread(rules.weights[row, 1])))
        o2 = plus(o2, times(above, spread(rules.weights[row, 2])))
    for edge in range(np.uint64(low), np.uint64(high)):
        x, last = plans.edges[edge, 0] * width + b, plans.edges[edge, 2] * width
        z0, z1, z2 = load(inside, last + c0), load(inside, last + c1), load(inside, last + c2)
        factor, back = (
            load(chart.factors, np.int64(edge) - first),
            plus(plus(times(o0, z0), times(o1, z1)), times(o2, z2)),
        )
        if rules.ternary:
            y = plans.edges[edge, 1] * width + middle
            _add(outside, y, times(times(factor, back), load(inside, x)))
            factor = times(factor, load(inside, y))
        lead = times(factor, load(inside, x))
        _add(outside, x, times(factor, back))
        _add(outside, last + c0, times(lead, o0))
        _add(outside, last + c1, times(lead, o1))
        _add(outside, last + c2, times(lead, o2))
        t0, t1, t2 = plus(t0, times(lead, z0)), plus(t1, times(lead, z1)), plus(t2, times(lead, z2))
    for row in range(begin, end):
        above = load(outside, at + rules.left[row])
        _add(uses, 3 * np.int64(row), times(above, t0))
        _add(uses, 3 * np.int64(row) + 1, times(above, t1))
        _add(uses, 3 * np.int64(row) + 2, times(above, t2))


@helper
def _outside(
    plans: Plans, rules: _Rules, chart: _Chart, ids: Ints, rows: Rows, row: int, atoms: Floats, uses: Floats
) -> None:
    width, base, size = (
        rules.lexical.shape[1],
        plans.first[rows.skeleton[row]],
        plans.size[rows.skeleton[row]],
    )
    for cell in range(size - 1, -1, -1):
        at, slot = cell * width, (base + cell) * rules.shapes
        # Where the inside value is zero the outside value is never needed, and may have overflowed.
        for a in range(at, at + width):
            store(chart.outside, a, masked(load(chart.outside, a), load(chart.inside, a)))
        place = plans.place[base + cell]
        if place >= 0:
            for lane in range(LANES):
                atom = np.uint64(ids[rows.offsets[row, lane] + place])
                for a in range(width):
                    k = np.uint64((at + a) * LANES + lane)
                    atoms[atom, np.uint64(a)] += chart.inside[k] * chart.outside[k]
            continue
        first = plans.edge_start[slot]
        _set_factors(plans, rules, chart, slot, load(chart.scale, cell))
        for shape in range(rules.shapes):
            low, high = plans.edge_start[slot + shape], plans.edge_start[slot + shape + 1]
            group = 2 * shape + (cell == size - 1)
            for trio in range(rules.trio_start[group], rules.trio_start[group + (low < high)]):
                _scatter(plans, rules, chart, np.uint64(trio), at, low, high, first, uses)


@kernel
def _run(
    plans: Plans,
    rules: _Rules,
    chart: _Chart,
    ids: Ints,
    rows: Rows,
    logs: Floats,
    atoms: Floats,
    uses: Floats,
) -> None:
    """Give each lane its log weight. If `atoms` has room, count them, and the rules' uses over their weights."""
    for row in range(len(rows.skeleton)):
        _inside(plans, rules, chart, ids, rows, row)
        root = plans.size[rows.skeleton[row]] - 1
        for lane in range(LANES):
            at = root * rules.lexical.shape[1] * LANES + lane
            logs[row, lane] = math.log(chart.inside[at]) + chart.scale[root * LANES + lane] * math.log(2.0)
            chart.outside[at] = rows.counts[row, lane] / chart.inside[at]
        if len(atoms):
            _outside(plans, rules, chart, ids, rows, row, atoms, uses)


def _rules(grammar: Dense) -> tuple[_Rules, Ints]:
    """Return the rules for the kernel, and the place of each in the flattened `branching`."""
    size, arity, shapes = grammar.size, grammar.form.arity, len(grammar.branching)
    places = np.flatnonzero(grammar.branching > 0)
    found = grammar.rules_at(places)
    # A root needs the start's rules alone, and any other cell those of the nonterminals that are on a right side.
    inner, roots = np.flatnonzero(np.isin(found[:, 1], found[:, 2:])), np.flatnonzero(found[:, 1] == 0)
    found, places = found[chosen := np.append(inner, roots)], places[chosen]
    groups, left = 2 * found[:, 0] + (np.arange(len(chosen)) >= len(inner)), found[:, 1]
    key = np.ravel_multi_index((groups, *found[:, 2:].T), (2 * shapes, *[size] * arity))
    sides, side = np.unique(key, return_inverse=True)
    stems, last = np.divmod(sides, size)
    column = (np.arange(len(sides)) - np.searchsorted(stems, stems)) % 3
    trio, (group, stem) = np.cumsum(column == 0) - 1, np.divmod(stems[column == 0], size ** (arity - 1))
    trios = np.zeros((len(stem), 5), dtype=np.int64)
    trios[:, : arity - 1] = np.transpose(np.unravel_index(stem, (size,) * (arity - 1)))
    trios[trio, 2 + column] = last
    rows, row = np.unique(trio[side] * size + left, return_inverse=True)
    flat, weights = np.zeros((len(rows), 3), dtype=np.int64), np.zeros((len(rows), 3))
    flat[row, column[side]], weights[row, column[side]] = places, grammar.branching.ravel()[places]
    trio_start = starts_of(np.bincount(group, minlength=2 * shapes))
    row_start, lexical = starts_of(np.bincount(rows // size)), np.ascontiguousarray(grammar.lexical)
    return _Rules(
        lexical, shapes, arity == 3, trio_start, trios, row_start, rows % size, weights
    ), flat.ravel()


@frozen(eq=False)
class Pass:
    """What one pass over some data found."""

    counts: Dense
    log_weights: Floats
    """For each lane of each batch."""
    log_likelihood: float
    """Of the data that have a parse."""
    unparsed: float


@frozen(eq=False)
class Batches:
    plans: Plans
    ids: Ints
    rows: Rows
    items: Ints
    """The item in each lane."""
    threads: int

    @classmethod
    def of(cls, sample: Sample, threads: int = 1) -> "Batches":
        return cls.laid_out(*sample.layout, sample.ids, sample.starts, sample.counts, threads)

    @classmethod
    def laid_out(
        cls, plans: Plans, skeletons: Ints, ids: Ints, starts: Ints, counts: Floats, threads: int = 1
    ) -> "Batches":
        """Batch the items that have a count."""
        order = np.flatnonzero(counts)
        order = order[np.argsort(skeletons[order], kind="stable")]
        kinds = skeletons[order]
        lane = (np.arange(len(order)) - np.searchsorted(kinds, kinds)) % LANES
        row = np.cumsum(lane == 0) - 1
        items, weights = (
            np.repeat(order[lane == 0, None], LANES, axis=1),
            np.zeros(((lane == 0).sum(), LANES)),
        )
        items[row, lane], weights[row, lane] = order, counts[order]
        return cls(plans, ids, Rows(kinds[lane == 0], starts[items], weights), items, threads)

    def dealt(self, hands: int) -> list["Batches"]:
        """Deal the batches out in turn."""
        return [
            evolve(self, rows=self.rows.where(slice(k, None, hands)), items=self.items[k::hands])
            for k in range(hands)
        ]

    @cached_property
    def total(self) -> float:
        return float(self.rows.counts.sum())

    @cached_property
    def _cell_start(self) -> Ints:
        return self.plans.edge_start[:: (len(self.plans.edge_start) - 1) // len(self.plans.place)]

    @cached_property
    def widest(self) -> int:
        """The most edges that a cell has."""
        return int(np.diff(self._cell_start).max())

    @cached_property
    def work(self) -> Ints:
        """How many edges there are before each batch."""
        plans, kinds = self.plans, self.rows.skeleton
        cell_start = self._cell_start
        return starts_of(
            cell_start[plans.first[kinds] + plans.size[kinds]] - cell_start[plans.first[kinds]] + 1
        )

    @cached_property
    def shares(self) -> list[slice]:
        marks = np.linspace(0, self.work[-1], min(self.work[-1] // _SHARE_EDGES, _MOST_SHARES) + 2)
        cuts = np.unique(np.searchsorted(self.work, marks)).tolist()
        return list(map(slice, cuts, cuts[1:]))

    def run(self, grammar: Dense, count: bool = True) -> Pass:
        """Return each datum's weight and, unless told not to count, the expected count of each rule."""
        (rules, flat), plans = _rules(grammar), self.plans
        logs = np.zeros(self.rows.counts.shape)

        def run_share(share: slice) -> tuple[Floats, Floats]:
            rows = self.rows.where(share)
            cells = int(plans.size[rows.skeleton].max())
            chart = _Chart(
                *map(lanes.vectors, (cells * grammar.size, cells * grammar.size, cells, self.widest))
            )
            atoms, uses = (
                np.zeros((len(rules.lexical) * count, grammar.size)),
                lanes.vectors(len(flat) * count),
            )
            _run(plans, rules, chart, self.ids, rows, logs[share], atoms, uses)
            return atoms, uses.reshape(-1, LANES).sum(axis=1)

        lexical, uses = np.zeros(grammar.lexical.shape), np.zeros(len(flat))
        with ThreadPoolExecutor(self.threads) as pool:
            for atoms, more in (pool.map if min(self.threads, len(self.shares)) > 1 else map)(
                run_share, self.shares
            ):
                if count:
                    lexical += atoms
                    uses += more
        branching = np.bincount(flat, uses * rules.weights.ravel(), grammar.branching.size).astype(
            float, copy=False
        )
        counts = evolve(grammar, lexical=lexical, branching=branching.reshape(grammar.branching.shape))
        parsed, weights = logs > -np.inf, self.rows.counts
        return Pass(
            counts, logs, float((logs[parsed] * weights[parsed]).sum()), float(weights[~parsed].sum())
        )
