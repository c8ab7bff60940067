"""Choosing a grammar's nonterminals: add one, or merge two, while held-out data say that it helps."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from attrs import evolve
from scipy.special import entr

from formalisms.core.arrays import Floats
from formalisms.learn.forms import Dense
from formalisms.learn.inside_outside import Batches
from formalisms.learn.training import Progress, Trainer

_HELD_OUT, _FEW = 0.15, 1000
"""The share that is held out. Of few data it is twice that, since a handful can show no difference."""
_ENOUGH, _MOST_ITEMS, _MOST_WORK = 2000, 150_000, 500_000
"""Of data with many items or edges, the search looks at a random part. What it finds is then trained on all."""
_SIGNIFICANT = 3.0
"""A gain must be this many times its standard error."""
_HOPELESS = 15.0
_SLACK = 0.001
"""The error in nats a datum that comes of stopping EM early. It is added to the sampling error."""
_STRANGE = 10.0
"""A held-out datum costs at most this many nats more than under a model of independent atoms."""
_REOPENED, _MOST_REOPENED = 0.3, 0.02
"""The count that each rule is given back, and the most that they add to a nonterminal's."""
_SEARCH_WORK = 250_000
"""Data with fewer edges than this get several tries at each new nonterminal."""
_MOST_TRIES = 8


class Fit(NamedTuple):
    counts: Dense
    held_out: Floats
    """The log-probability of each held-out item."""


class Search:
    def __init__(self, batches: Batches, random: np.random.Generator, progress: Progress) -> None:
        self.sample = sample = batches.sample
        self.random = random
        whole = np.ceil(sample.counts).astype(np.int64)
        affordable = min(_MOST_ITEMS / sample.total, _MOST_WORK / batches.work)
        used = random.binomial(whole, min(max(affordable, _ENOUGH / sample.total), 1.0))
        held = random.binomial(used, _HELD_OUT * (1 + (sample.total < _FEW)))
        self.trainer = Trainer(batches, (used - held).astype(float), random, progress)
        self.held = batches.holding(np.arange(len(held)), held.astype(float))
        log_atoms = np.log(sample.frequencies / sample.frequencies.sum())[sample.ids]
        self.floor = np.add.reduceat(log_atoms - 1, sample.starts[:-1]) - _STRANGE
        self._splits = -1
        self.tries = int(np.clip(_SEARCH_WORK // self.trainer.batches.work, 2, _MOST_TRIES))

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
        counts, gains = self.held.counts, fit.held_out - other.held_out
        total, size = (counts * gains).sum(), max(self.held.total, 1)
        return float(total / np.sqrt((counts * (gains - total / size) ** 2).sum() + 1 + (_SLACK * size) ** 2))

    def beats(self, fit: Fit, other: Fit) -> bool:
        """Return whether one fit is clearly better, even after the other has had its share of further training."""
        found = self.advantage(fit, other)
        if _SIGNIFICANT < found < _HOPELESS:
            found = self.advantage(fit, self._fit(other.counts, 3))
        return found > _SIGNIFICANT

    def reopened(self, counts: Dense) -> Dense:
        """Give every rule a chance again."""
        allowed = evolve(counts, lexical=0 * counts.lexical, branching=counts.allowed().astype(float))
        each = np.minimum(_REOPENED, _MOST_REOPENED * (counts.totals() + 1) / np.maximum(allowed.totals(), 1))
        fits, frequencies = self.sample.ranks[:, None] == counts.ranks, self.sample.frequencies
        return evolve(
            counts,
            lexical=counts.lexical + _REOPENED * fits * (frequencies / frequencies.max())[:, None],
            branching=(counts.branching + counts.along(1, each)) * allowed.branching,
        )

    def _with_another(self, counts: Dense, rank: int, attempt: int) -> Dense:
        """Add a nonterminal of one of the two kinds that anchors miss, and break the symmetry with noise.

        One hardly ever yields a single atom: it starts with a little of every other's branching. One has the same
        neighbours as another: it starts as half of that other, and those with the most varied rules go first.
        """
        own = (counts.ranks == rank) & (np.arange(counts.size) > 0)
        taken, shape, lexical = own * 0.15, 0.3, 0.02
        if attempt % 2:
            self._splits = self._splits + 1 if self.tries > 2 else attempt // 2
            variety = counts.totals() * counts.normalised().map(entr).totals()
            order = np.argsort(np.where(own, -variety, np.inf))[: own.sum()]
            taken, shape, lexical = 0.5 * (np.arange(counts.size) == order[self._splits % len(order)]), 1, 1
        grown = self.reopened(counts.mapped(np.column_stack([np.diag(1 - taken), taken])))
        new = np.arange(grown.size) == counts.size
        involved = grown.along(1, ~new * 1.0) * grown.of_parts(~new * 1.0) == 0
        noise = grown.map(lambda n: self.random.gamma(shape, 1 / shape, n.shape))
        return evolve(
            grown,
            lexical=grown.lexical * np.where(new, lexical * noise.lexical, 1),
            branching=grown.branching * np.where(involved, noise.branching, 1),
        )

    def _doubled(self, fit: Fit) -> Fit:
        """Split every nonterminal at once. Agreement pays only when all that pass it on are split."""
        halves = np.eye(fit.counts.size)[:, np.append(0, np.repeat(np.arange(1, fit.counts.size), 2))]
        split = self.reopened(fit.counts.mapped(halves / halves.sum(axis=1, keepdims=True)))
        return self._fit(split.map(lambda n: n * self.random.exponential(size=n.shape)), 3)

    def _rebuilt(self, fit: Fit) -> Fit:
        """Keep the atoms' classes, and draw all the branching rules afresh."""
        counts = fit.counts
        for rank in counts.form.ranks:
            counts = self._with_another(counts, rank, 0)
        drawn = counts.allowed() * self.random.gamma(0.5, size=counts.branching.shape)
        return self._fit(evolve(counts, branching=drawn * counts.branching.sum() / drawn.sum()), 3)

    def _leapt(self, fit: Fit, most: int) -> Fit:
        """Try for an optimum that no single new nonterminal leads to."""
        best = fit
        for _ in range(self.tries):
            if self.beats(found := self._rebuilt(fit), best):
                best = found
        for _ in range(self.tries // 2 if 2 * best.counts.size <= most else 0):
            if self.beats(found := self._doubled(best), best):
                return found
        return best

    def grown(self, fit: Fit, rival: Fit) -> Fit:
        """Return the best of some tries at one more nonterminal, or the first that is far better than a rival."""
        found = []
        for attempt, rank in product(range(self.tries), fit.counts.form.ranks):
            found.append(self._fit(self._with_another(fit.counts, rank, attempt), 2))
            best = max(found, key=lambda each: (self.held.counts * each.held_out).sum())
            if self.advantage(best, rival) > _HOPELESS:
                break
        return self._fit(best.counts, 2) if self.advantage(best, rival) > 0 else best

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
        best = max(hopeful, key=lambda pair: (hand.counts * self._scores(merged(pair), hand)).sum())
        found = self._fit(self.reopened(merged(best)), 1)
        if not forced and self.advantage(fit, found) > _HOPELESS:
            return None
        return self._fit(found.counts, 2)

    def chosen(self, fit: Fit, most: int) -> Fit:
        """Return the smallest grammar within reach that no larger one clearly beats."""
        # Some gains take two new nonterminals at once, which small data can afford to look for.
        peak, patience = fit, 1 + (self.tries > 2)
        while fit.counts.size < min(most, peak.counts.size + patience):
            fit = self.grown(fit, peak)
            if self.beats(fit, peak):
                peak = fit
        fit = peak = self._leapt(peak, most) if self.tries > 2 else peak
        while (smaller := self.shrunk(fit)) and not self.beats(peak, smaller):
            fit = smaller
        return fit

    def resized(self, fit: Fit, size: int, most: int) -> Fit:
        """Return a grammar of this size, after exchanging nonterminals for as long as that clearly helps."""
        if self.tries > 2:
            fit = self.chosen(fit, most)
        while fit.counts.size > size and (smaller := self.shrunk(fit, forced=True)):
            fit = smaller
        while fit.counts.size < size:
            fit = self.grown(fit, fit)
        while self.beats(larger := self.grown(fit, fit), fit):
            other = self.shrunk(larger, forced=True)
            if other is None or not self.beats(other, fit):
                break
            fit = other
        return fit
