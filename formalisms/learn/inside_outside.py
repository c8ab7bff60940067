"""Passes of inside-outside over a sample, in batches of `LANES` data of one skeleton."""

import operator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Floats, Ints, starts_of, sum_by
from formalisms.learn.forms import Dense
from formalisms.learn.samples import Sample, Trees
from formalisms.learn.spans import LANES, Spans
from formalisms.learn.stubs import Stubs

_MOST_SHARES = 32
_SHARE_EDGES = 4_000
"""The work is cut into shares of at least this many edges. They depend on the data alone, so sums do too."""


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
    """A row for each batch, and a column for each lane. A spare lane repeats the first, and counts it 0 times."""

    sample: Sample
    items: Ints
    counts: Floats
    pool: Executor | None
    """Its threads last from pass to pass, and end when no batches are left that share it."""

    @classmethod
    def of(cls, sample: Sample, threads: int = 1) -> "Batches":
        none = cls(
            sample, sample.ids[:0], sample.counts[:0], ThreadPoolExecutor(threads) if threads > 1 else None
        )
        return none.holding(np.arange(len(sample.counts)), sample.counts)

    def holding(self, chosen: Ints, counts: Floats) -> "Batches":
        """Batch those of some of the sample's items that have a count."""
        order, skeletons = np.flatnonzero(counts), self.sample.skeletons[chosen]
        order = order[np.argsort(skeletons[order], kind="stable")]
        kinds = skeletons[order]
        lane = (np.arange(len(order)) - np.searchsorted(kinds, kinds)) % LANES
        row, items = np.cumsum(lane == 0) - 1, np.repeat(chosen[order[lane == 0], None], LANES, axis=1)
        weights = np.zeros(items.shape)
        items[row, lane], weights[row, lane] = chosen[order], counts[order]
        return evolve(self, items=items, counts=weights)

    def dealt(self, hands: int) -> list["Batches"]:
        """Deal the batches out in turn. The copies of an item that come to one hand are joined."""
        found = []
        for hand in range(hands):
            items, copies = np.unique(self.items[hand::hands].ravel(), return_inverse=True)
            counts = sum_by(copies, self.counts[hand::hands].ravel(), len(items))
            found.append(self.holding(items, counts))
        return found

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def work(self) -> Ints:
        """How many edges there are before each batch."""
        return starts_of(self.sample.edges[self.items[:, 0]] + 1)

    @cached_property
    def shares(self) -> list[slice]:
        marks = np.linspace(0, self.work[-1], min(self.work[-1] // _SHARE_EDGES, _MOST_SHARES) + 2)
        cuts = np.unique(np.searchsorted(self.work, marks)).tolist()
        return list(map(slice, cuts, cuts[1:]))

    def run(self, grammar: Dense, count: bool = True) -> Pass:
        """Return each datum's weight and, unless told not to count, the expected count of each rule."""
        sample, shares = self.sample, self.shares
        rules = Stubs(grammar, sample) if isinstance(sample, Trees) else Spans(grammar, sample)
        found = (self.pool.map if self.pool and len(shares) > 1 else map)(
            lambda share: rules.run(self.items[share], self.counts[share], count), shares
        )
        logs, sums = np.zeros(self.counts.shape), list[Floats]()
        for share, (own, *more) in zip(shares, found, strict=True):
            logs[share], sums = own, list(map(operator.iadd, sums, more)) or more
        if count and sums:
            lexical, uses = rules.counted(*sums)
            branching = sum_by(rules.places, uses, grammar.branching.size).reshape(grammar.branching.shape)
            counts = Dense(grammar.form, grammar.ranks, lexical, branching)
        else:
            counts = Dense.zeros(grammar.form, grammar.ranks, len(grammar.lexical))
        parsed, weights = logs > -np.inf, self.counts
        return Pass(
            counts, logs, float((logs[parsed] * weights[parsed]).sum()), float(weights[~parsed].sum())
        )
