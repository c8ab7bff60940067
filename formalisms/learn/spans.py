"""Inside-outside for dense string grammars, on `LANES` sentences at a time.

For each span and each right side, the products of the parts are first summed over the span's cuts, and only then
given to the rules. That is O(n³K² + n²K³). A cell keeps its own power of two, so nothing underflows. A sentence
that is shorter than the others is padded, and has its root at an earlier cell.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ints, starts_of
from formalisms.core.compiler import helper, kernel
from formalisms.learn import lanes
from formalisms.learn.forms import Dense
from formalisms.learn.lanes import NOTHING, add, exponent, larger, masked, plus, power, store, times
from formalisms.learn.samples import Sample

LANES = 16
_load, _spread = lanes.makers(LANES)


class _Rules(NamedTuple):
    """The rules of positive weight, grouped by whether they are for a root, then by *trio*.

    A trio is three right sides that differ in their last part alone. Taking them together saves most of the index
    arithmetic. It has a row for each left side, with a weight for each of the three.
    """

    lexical: Floats
    recursive: bool
    """Whether the start is on a right side, and so has its rules in both groups."""
    trio_start: Ints
    trios: Ints
    """The first part, and the three last parts."""
    row_start: Ints
    left: Ints
    weights: Floats


class _Chart(NamedTuple):
    """Spans are ordered by their end, and then by their length."""

    inside: Floats
    outside: Floats
    scale: Floats
    factors: Floats
    """For each cut of the current span, what brings the product of its parts to the span's scale."""
    firsts: Ints
    """For each cut, the cell of the first part. Those of the last parts follow one another."""


@helper
def _cut(chart: _Chart, last: int, cuts: int) -> Any:
    """Find the first parts of a span, and return the greatest scale of a cut."""
    scale = _spread(NOTHING)
    for cut in range(cuts):
        first = (last - cut - 1) * (last - cut) // 2 + cuts - cut - 1
        chart.firsts[cut] = first
        own = plus(_load(chart.scale, first), _load(chart.scale, last * (last + 1) // 2 + cut))
        store(chart.factors, cut, own)
        scale = larger(scale, own)
    return scale


@helper
def _set_factors(chart: _Chart, cuts: int, scale: Any) -> None:
    for cut in range(cuts):
        store(chart.factors, cut, power(_load(chart.factors, cut), scale))


@helper
def _trios_of(rules: _Rules, lengths: Ints, last: int, cuts: int) -> tuple[int, int]:
    """Return the first trio that a span needs, and the end of them. The lengths ascend."""
    whole, root = cuts == lengths[LANES - 1] - 1, cuts == last and last >= lengths[0] - 1
    return rules.trio_start[int(whole)], rules.trio_start[2 if whole or (root and not rules.recursive) else 1]


@helper
def _gather(rules: _Rules, chart: _Chart, trio: int, at: int, cuts: int) -> None:
    """Add to a span's inside values what a trio's rules make of its cuts."""
    width, inside = rules.lexical.shape[1], chart.inside
    b, c0, c1, c2 = rules.trios[trio, 0], rules.trios[trio, 1], rules.trios[trio, 2], rules.trios[trio, 3]
    t0, t1, t2, last = _spread(0.0), _spread(0.0), _spread(0.0), at - cuts * width
    for cut in range(cuts):
        lead = times(_load(chart.factors, cut), _load(inside, chart.firsts[cut] * width + b))
        t0 = plus(t0, times(lead, _load(inside, last + c0)))
        t1 = plus(t1, times(lead, _load(inside, last + c1)))
        t2 = plus(t2, times(lead, _load(inside, last + c2)))
        last += width
    for row in range(rules.row_start[trio], rules.row_start[trio + 1]):
        w0, w1, w2 = (
            _spread(rules.weights[row, 0]),
            _spread(rules.weights[row, 1]),
            _spread(rules.weights[row, 2]),
        )
        add(inside, at + rules.left[row], plus(plus(times(w0, t0), times(w1, t1)), times(w2, t2)))


@helper
def _inside(rules: _Rules, chart: _Chart, ids: Ints, offsets: Ints, lengths: Ints) -> None:
    width, cell = rules.lexical.shape[1], 0
    for last in range(lengths[LANES - 1]):
        for cuts in range(last + 1):
            at, scale = cell * width, _spread(0.0)
            for a in range(at, at + width):
                store(chart.inside, a, scale)
                store(chart.outside, a, scale)
            if cuts:
                scale, (low, high) = _cut(chart, last, cuts), _trios_of(rules, lengths, last, cuts)
                _set_factors(chart, cuts, scale)
                for trio in range(low, high):
                    _gather(rules, chart, trio, at, cuts)
            else:
                for lane in range(LANES):
                    atom = ids[offsets[lane] + min(last, lengths[lane] - 1)]
                    for a in range(width):
                        chart.inside[(at + a) * LANES + lane] = rules.lexical[atom, a]
            peak = _spread(0.0)
            for a in range(at, at + width):
                peak = larger(peak, _load(chart.inside, a))
            shift = exponent(peak, _spread(NOTHING))
            factor = power(_spread(0.0), shift)
            for a in range(at, at + width):
                store(chart.inside, a, times(_load(chart.inside, a), factor))
            store(chart.scale, cell, plus(scale, shift))
            cell += 1


@helper
def _scatter(rules: _Rules, chart: _Chart, trio: int, at: int, cuts: int, uses: Floats) -> None:
    """The reverse of `_gather`: hand a span's outside values down to its parts, and count the rules."""
    width, inside, outside = rules.lexical.shape[1], chart.inside, chart.outside
    b, c0, c1, c2 = rules.trios[trio, 0], rules.trios[trio, 1], rules.trios[trio, 2], rules.trios[trio, 3]
    begin, end = rules.row_start[trio], rules.row_start[trio + 1]
    t0, t1, t2, last = _spread(0.0), _spread(0.0), _spread(0.0), at - cuts * width
    o0, o1, o2 = t0, t1, t2
    for row in range(begin, end):
        above = _load(outside, at + rules.left[row])
        o0 = plus(o0, times(above, _spread(rules.weights[row, 0])))
        o1 = plus(o1, times(above, _spread(rules.weights[row, 1])))
        o2 = plus(o2, times(above, _spread(rules.weights[row, 2])))
    for cut in range(cuts):
        x, factor = chart.firsts[cut] * width + b, _load(chart.factors, cut)
        z0, z1, z2 = _load(inside, last + c0), _load(inside, last + c1), _load(inside, last + c2)
        lead = times(factor, _load(inside, x))
        add(outside, x, times(factor, plus(plus(times(o0, z0), times(o1, z1)), times(o2, z2))))
        add(outside, last + c0, times(lead, o0))
        add(outside, last + c1, times(lead, o1))
        add(outside, last + c2, times(lead, o2))
        t0, t1, t2 = plus(t0, times(lead, z0)), plus(t1, times(lead, z1)), plus(t2, times(lead, z2))
        last += width
    for row in range(begin, end):
        above = _load(outside, at + rules.left[row])
        add(uses, 3 * row, times(above, t0))
        add(uses, 3 * row + 1, times(above, t1))
        add(uses, 3 * row + 2, times(above, t2))


@helper
def _outside(
    rules: _Rules, chart: _Chart, ids: Ints, offsets: Ints, lengths: Ints, atoms: Floats, uses: Floats
) -> None:
    length = lengths[LANES - 1]
    width, cell = rules.lexical.shape[1], length * (length + 1) // 2
    for last in range(length - 1, -1, -1):
        for cuts in range(last, -1, -1):
            cell -= 1
            at = cell * width
            # Where the inside value is zero the outside value is never needed, and may have overflowed.
            for a in range(at, at + width):
                store(chart.outside, a, masked(_load(chart.outside, a), _load(chart.inside, a)))
            if cuts:
                _cut(chart, last, cuts)
                _set_factors(chart, cuts, _load(chart.scale, cell))
                low, high = _trios_of(rules, lengths, last, cuts)
                for trio in range(low, high):
                    _scatter(rules, chart, trio, at, cuts, uses)
            else:
                for lane in range(LANES):
                    atom = ids[offsets[lane] + min(last, lengths[lane] - 1)]
                    for a in range(width):
                        k = (at + a) * LANES + lane
                        atoms[atom, a] += chart.inside[k] * chart.outside[k]


@kernel
def _run(
    rules: _Rules,
    chart: _Chart,
    ids: Ints,
    offsets: Ints,
    lengths: Ints,
    counts: Floats,
    logs: Floats,
    atoms: Floats,
    uses: Floats,
) -> None:
    """Give each lane its log weight. If `atoms` has room, count them, and the rules' uses over their weights."""
    for row in range(len(lengths)):
        _inside(rules, chart, ids, offsets[row], lengths[row])
        for lane in range(LANES):
            root = lengths[row, lane] * (lengths[row, lane] + 1) // 2 - 1
            at = root * rules.lexical.shape[1] * LANES + lane
            logs[row, lane] = math.log(chart.inside[at]) + chart.scale[root * LANES + lane] * math.log(2.0)
            chart.outside[at] = counts[row, lane] / chart.inside[at]
        if len(atoms):
            _outside(rules, chart, ids, offsets[row], lengths[row], atoms, uses)


@lru_cache(2)
def _trios(size: int, packed: bytes) -> tuple[bool, Ints, Ints, Ints, Ints, Ints]:
    """Return `_Rules` from `recursive` on, with places for weights. Most passes keep the last one's."""
    live = np.frombuffer(packed, np.bool_).reshape(size, size, size)
    # A root needs the start's rules alone, and any other span those of the nonterminals on a right side.
    used = np.asarray(live.any(axis=(0, 1)) | live.any(axis=(0, 2)))
    wanted = np.stack([used, np.arange(size) == 0])[:, None, None, :] & live.transpose(1, 2, 0)
    sides = wanted.any(axis=3)
    rank = np.cumsum(sides, axis=2) - 1
    stems, last = np.divmod(np.flatnonzero(sides), size)
    column = rank[sides] % 3
    trio, (root, first) = np.cumsum(column == 0) - 1, np.divmod(stems[column == 0], size)
    trios, places = np.zeros((len(root), 4), dtype=np.int64), np.full((len(root), size, 3), -1)
    trios[:, 0], trios[trio, 1 + column] = first, last
    own = (np.arange(size) * size + stems[:, None] % size) * size + last[:, None]
    places[trio, :, column] = np.where(wanted[sides], own, -1)
    rows = (places[..., 0] & places[..., 1] & places[..., 2]) >= 0
    trio_start, left = np.searchsorted(root, np.arange(3)), np.flatnonzero(rows) % size
    return bool(used[0]), trio_start, trios, starts_of(rows.sum(axis=1)), left, places[rows]


class Spans:
    """A grammar laid out for the kernel."""

    def __init__(self, grammar: Dense, sample: Sample) -> None:
        recursive, trio_start, trios, row_start, left, places = _trios(
            grammar.size, (grammar.branching > 0).tobytes()
        )
        self.sample, self.places = sample, np.maximum(places.ravel(), 0)
        """Of the rules that are counted, in the flattened `branching`. One may come several times."""
        weights = grammar.branching.ravel()[places] * (places >= 0)
        self._rules = _Rules(
            np.ascontiguousarray(grammar.lexical), recursive, trio_start, trios, row_start, left, weights
        )

    def run(self, items: Ints, counts: Floats, count: bool) -> tuple[Floats, Floats, Floats]:
        """Return the log weight of each item, and what was counted of atoms and of rules."""
        rules, sample, spare = self._rules, self.sample, -len(items) % LANES
        items = np.concatenate([items[:1].repeat(spare), items]).reshape(-1, LANES)
        counts, logs = np.concatenate([np.zeros(spare), counts]).reshape(-1, LANES), np.zeros(items.shape)
        lengths, size = sample.leaves[items], rules.lexical.shape[1]
        longest = int(lengths.max())
        cells = longest * (longest + 1) // 2
        inside, outside, scale, factors, uses = lanes.vectors(
            LANES, cells * size, cells * size, cells, longest, rules.weights.size * count
        )
        chart = _Chart(inside, outside, scale, factors, np.zeros(longest, dtype=np.int64))
        atoms = np.zeros((len(rules.lexical) * count, size))
        _run(rules, chart, sample.ids, sample.starts[items], lengths, counts, logs, atoms, uses)
        return logs.ravel()[spare:], atoms, np.einsum("ij->i", uses.reshape(-1, LANES))

    def counted(self, atoms: Floats, uses: Floats) -> tuple[Floats, Floats]:
        """Return the counts of `lexical` and of `places`, given the sums of what `run` returned."""
        return atoms, uses * self._rules.weights.ravel()
