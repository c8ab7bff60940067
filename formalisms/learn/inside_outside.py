"""Passes of inside-outside over a sample, which is laid out in batches of up to `LANES` data of one skeleton."""

import operator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Bools, Floats, Ints, starts_of, sum_by
from formalisms.learn.forms import Dense
from formalisms.learn.samples import Sample, Trees
from formalisms.learn.spans import LANES, Spans
from formalisms.learn.stubs import Stubs

_MOST_SHARES = 32
_SHARE_COST, _ATOM_COST = 50_000, 8
"""The work is cut into shares that cost as much as so many edges. They depend on the data alone, so sums do too."""


@frozen(eq=False)
class Pass:
    """What one pass over some data found."""

    counts: Dense
    log_weights: Floats
    """For each item."""
    log_likelihood: float
    """Of the data that have a parse."""
    unparsed: float


@frozen(eq=False)
class Batches:
    """Some of a sample's items, in the order of their skeletons, with their counts."""

    sample: Sample
    items: Ints
    counts: Floats
    pool: Executor | None
    """Its threads last from pass to pass, and end when no batches are left that share it."""

    @classmethod
    def of(cls, sample: Sample, threads: int = 1) -> "Batches":
        items, pool = np.arange(len(sample.counts)), ThreadPoolExecutor(threads) if threads > 1 else None
        return cls(sample, items, sample.counts, pool).holding(items, sample.counts)

    def holding(self, items: Ints, counts: Floats) -> "Batches":
        """Batch those of some of the sample's items that have a count."""
        order = np.flatnonzero(counts)
        order = order[np.argsort(self.sample.skeletons[items[order]], kind="stable")]
        return evolve(self, items=items[order], counts=counts[order])

    @cached_property
    def firsts(self) -> Bools:
        """Which items begin a batch."""
        kinds = self.sample.skeletons[self.items]
        return np.asarray((np.arange(len(kinds)) - np.searchsorted(kinds, kinds)) % LANES == 0)

    def dealt(self, hands: int) -> list["Batches"]:
        """Deal the batches out in turn. The copies of an item that come to one hand are joined."""
        keys = (np.cumsum(self.firsts) - 1) % hands * len(self.sample.counts) + self.items
        keys, copies = np.unique(keys, return_inverse=True)
        (hand, items), counts = (
            np.divmod(keys, len(self.sample.counts)),
            sum_by(copies, self.counts, len(keys)),
        )
        ends = pairwise(np.searchsorted(hand, np.arange(hands + 1)).tolist())
        return [self.holding(items[begin:end], counts[begin:end]) for begin, end in ends]

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def work(self) -> int:
        """The edges of one item of each batch, which is how the learner budgets its search."""
        return int((self.sample.edges[self.items[self.firsts]] + 1).sum())

    @cached_property
    def shares(self) -> list[slice]:
        """Only the first, which has the shortest sentences, may leave lanes empty."""
        size, sample = len(self.items), self.sample
        costs = starts_of(sample.edges[self.items] + _ATOM_COST * np.diff(sample.starts)[self.items])
        marks = np.linspace(0, costs[-1], min(costs[-1] // _SHARE_COST, _MOST_SHARES) + 2)
        rows = (size - np.searchsorted(costs, marks[1:])) // LANES
        cuts = np.unique(np.append(0, size - LANES * rows)).tolist()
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
