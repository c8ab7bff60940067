"""Choosing a grammar's nonterminals: add one, or merge two, while held-out data say that it helps."""

import logging
from itertools import combinations
from typing import NamedTuple

import numpy as np
from attrs import evolve
from scipy.special import entr

from formalisms.core.arrays import Floats
from formalisms.learn.forms import Dense
from formalisms.learn.inside_outside import Batches
from formalisms.learn.samples import Sample
from formalisms.learn.training import Progress, Trainer

_HELD_OUT = 0.15
_ENOUGH, _MOST_ITEMS, _MOST_WORK = 10_000, 150_000, 500_000
"""Of data with many items or edges, the search looks at a random part. What it finds is then trained on all."""
_SIGNIFICANT = 3.0
"""A gain must be this many times its standard error."""
_HOPELESS = 15.0
_STRANGE = 10.0
"""A held-out datum costs at most this many nats more than under a model of independent atoms."""
_REOPENED = 0.3
_SEARCH_WORK = 400_000
"""Data with fewer edges than this get several tries at each new nonterminal."""
_MOST_TRIES = 8
_log = logging.getLogger("wrig.learn")


class Fit(NamedTuple):
    counts: Dense
    held_out: Floats
    """The log-probability of each lane of the held-out batches."""


class Search:
    def __init__(self, sample: Sample, random: np.random.Generator, threads: int, progress: Progress) -> None:
        self.sample, self.random = sample, random
        whole = np.ceil(sample.counts).astype(np.int64)
        affordable = min(_MOST_ITEMS / sample.total, _MOST_WORK / Batches.of(sample).work[-1])
        used = random.binomial(whole, min(max(affordable, _ENOUGH / sample.total), 1.0))
        held = random.binomial(used, _HELD_OUT)
        self.trainer = Trainer(sample, (used - held).astype(float), random, threads, progress)
        self.held = Batches.laid_out(*sample.layout, sample.ids, sample.starts, held.astype(float), threads)
        log_atoms = np.log(sample.frequencies / sample.frequencies.sum())[sample.ids]
        self.floor = np.add.reduceat(log_atoms - 1, sample.starts[:-1]) - _STRANGE
        self.tries = int(np.clip(_SEARCH_WORK // self.trainer.batches.work[-1], 2, _MOST_TRIES))

    def _scores(self, counts: Dense, batches: Batches) -> Floats:
        logs = batches.run(self.trainer.smoothed(counts), count=False).log_weights
        return np.logaddexp(logs, self.floor[batches.items])

    def _fit(self, counts: Dense, passes: int) -> Fit:
        counts = self.trainer.roughly(counts, passes)
        return Fit(counts, self._scores(counts, self.held))

    def first(self, grammar: Dense) -> Fit:
        """Train a grammar that has any weights."""
        trainer = self.trainer
        hand = trainer.hands[0] if trainer.hands else trainer.batches
        seen = trainer.counted(grammar, hand).map(lambda n: n * trainer.batches.total / hand.total)
        lexical = grammar.lexical * seen.lexical.sum() / grammar.lexical.sum()
        return self._fit(self.reopened(evolve(seen, lexical=lexical)), 4)

    def advantage(self, fit: Fit, other: Fit) -> float:
        """Return how much likelier the held-out data are under one fit than another, in standard errors."""
        counts, gains = self.held.rows.counts, fit.held_out - other.held_out
        # The one keeps a gain of a nat or two, which convergence alone can give, from looking certain.
        found = float((counts * gains).sum() / np.sqrt((counts * gains**2).sum() + 1))
        _log.debug(
            "%d against %d nonterminals: %+.1f errors, %+.0f nats",
            fit.counts.size,
            other.counts.size,
            found,
            (counts * gains).sum(),
        )
        return found

    def reopened(self, counts: Dense) -> Dense:
        """Give every rule a chance again."""
        allowed, fits = counts.form.allowed(counts.ranks), self.sample.ranks[:, None] == counts.ranks
        spread = _REOPENED * fits * (self.sample.frequencies / self.sample.frequencies.max())[:, None]
        return evolve(
            counts, lexical=counts.lexical + spread, branching=(counts.branching + _REOPENED) * allowed
        )

    def _with_another(self, counts: Dense, rank: int, attempt: int) -> Dense:
        """Add a nonterminal of one of the two kinds that anchors miss, and break the symmetry with noise.

        One hardly ever yields a single atom: it starts with a little of every other's branching. One has the same
        neighbours as another: it starts as half of that other, and those with the most varied rules go first.
        """
        own = (counts.ranks == rank) & (np.arange(counts.size) > 0)
        taken, shape, lexical = own * 0.15, 0.3, 0.02
        if attempt % 2:
            variety = counts.totals() * counts.normalised().map(entr).totals()
            order = np.argsort(np.where(own, -variety, np.inf))[: own.sum()]
            taken, shape, lexical = 0.5 * (np.arange(counts.size) == order[attempt // 2 % len(order)]), 1, 1
        grown = self.reopened(counts.mapped(np.column_stack([np.diag(1 - taken), taken])))
        new = np.arange(grown.size) == counts.size
        involved = sum(grown.along(axis, new * 1.0) for axis in range(1, grown.branching.ndim)) > 0
        noise = grown.map(lambda n: self.random.gamma(shape, 1 / shape, n.shape))
        return evolve(
            grown,
            lexical=grown.lexical * np.where(new, lexical * noise.lexical, 1),
            branching=grown.branching * np.where(involved, noise.branching, 1),
        )

    def grown(self, fit: Fit) -> Fit:
        """Return the best of some tries at one more nonterminal, or the first that is clearly better."""
        found = []
        for attempt in range(self.tries):
            for rank in fit.counts.form.ranks:
                found.append(self._fit(self._with_another(fit.counts, rank, attempt), 2))
            best = max(found, key=lambda each: (self.held.rows.counts * each.held_out).sum())
            if self.advantage(best, fit) > _HOPELESS:
                break
        return self._fit(best.counts, 2) if self.advantage(best, fit) > 0 else best

    def shrunk(self, fit: Fit, forced: bool = False) -> Fit | None:
        """Merge the two nonterminals whose difference matters least. Unless forced, give up if that is hopeless."""
        counts, hand = fit.counts, (self.trainer.hands or [self.trainer.batches])[0]
        pairs = [
            (a, b) for a, b in combinations(range(1, counts.size), 2) if counts.ranks[a] == counts.ranks[b]
        ]

        def merged(pair: tuple[int, int]) -> Dense:
            shares = np.eye(counts.size)
            shares[pair[1], pair[0]] = 1
            return counts.mapped(np.delete(shares, pair[1], axis=1))

        if not pairs:
            return None
        uses = counts.totals()
        likeness = np.sqrt(counts.normalised().lexical)
        # Scoring every pair would cost more than the training, so only the small or the alike are scored.
        loss = {(a, b): min(uses[a], uses[b]) * (1.01 - likeness[:, a] @ likeness[:, b]) for a, b in pairs}
        hopeful = sorted(pairs, key=loss.__getitem__)[: 4 * counts.size]
        best = max(hopeful, key=lambda pair: (hand.rows.counts * self._scores(merged(pair), hand)).sum())
        found = self._fit(self.reopened(merged(best)), 1)
        if not forced and self.advantage(fit, found) > _HOPELESS:
            return None
        return self._fit(found.counts, 2)

    def chosen(self, fit: Fit, most: int) -> Fit:
        """Return the smallest grammar within reach that no larger one clearly beats."""
        peak = fit
        while fit.counts.size < most and self.advantage(larger := self.grown(fit), fit) > _SIGNIFICANT:
            peak = fit = larger
        while (smaller := self.shrunk(fit)) and self.advantage(peak, smaller) < _SIGNIFICANT:
            fit = smaller
        return fit

    def resized(self, fit: Fit, size: int) -> Fit:
        """Return a grammar of this size, after exchanging nonterminals for as long as that clearly helps."""
        while fit.counts.size < size:
            fit = self.grown(fit)
        while self.advantage(larger := self.grown(fit), fit) > _SIGNIFICANT:
            other = self.shrunk(larger, forced=True)
            if other is None or self.advantage(other, fit) < _SIGNIFICANT:
                break
            fit = other
        return fit
