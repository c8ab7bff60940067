"""Fitting a dense grammar of a given size to data. Grammars are passed as rule counts."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from attrs import evolve
from scipy.special import digamma

from formalisms.core.arrays import Floats
from formalisms.learn.em import converged
from formalisms.learn.forms import Dense
from formalisms.learn.inside_outside import Batches, Pass

Progress = Callable[[int], object]
"""Is told how many data each step has gone through."""

_PRIOR = 0.2
"""Each atom is counted this much more often, shared among the nonterminals, so that any atom has a parse."""
_DEAD = 0.01
"""A rule that the whole data use less often than this, and less than before, is dropped."""
_MOST_HANDS, _HAND_ROWS, _MOST_COPIES = 50, 60, 200
_RULE_RATE, _ATOM_RATE, _MOMENTUM = 0.6, 0.2, 0.85
_STEADY = 20.0
"""Counts much below this are too noisy for momentum."""
_SHARPENING_STEPS = 4
_MOST_UNSEEN = 300_000
"""The most rules that are added for atoms that a nonterminal was not seen with. Frequent atoms go first."""
_MOST_TESTED, _TESTING_WORK = 400, 10_000_000
_TOLERANCE = 5e-5
"""The gain in a round of EM, in nats for each word of the distinct data, at which it has converged."""


class Trainer:
    def __init__(
        self, whole: Batches, counts: Floats, random: np.random.Generator, progress: Progress
    ) -> None:
        """Train on the part of a sample that has these counts."""
        self.sample = sample = whole.sample
        self.batches, self.progress = whole.holding(np.arange(len(counts)), counts), progress
        self.tolerance = max(_TOLERANCE * float(sample.leaves[counts > 0].sum()), 0.01)
        self._dead = _DEAD
        self.work = 0
        """The edges gone through so far."""
        self.hands = list[Batches]()
        if (hands := min(int(self.batches.firsts.sum()) // _HAND_ROWS, _MOST_HANDS)) >= 4:
            # A frequent item is cut into copies, so that each hand has its share of it.
            copies = np.minimum(np.ceil(counts), _MOST_COPIES).astype(np.int64)
            items = random.permutation(np.repeat(np.arange(len(counts)), copies))
            dealt = whole.holding(items, counts[items] / copies[items]).dealt(hands)
            self.hands = [dealt[k] for k in random.permutation(hands)]

    def smoothed(self, counts: Dense) -> Dense:
        """Return the proper grammar of some counts."""
        prior = np.zeros((max(counts.form.ranks) + 1, counts.size))
        prior[counts.ranks, np.arange(counts.size)] = counts.lexical.sum(axis=0)
        prior *= _PRIOR / np.maximum(prior.sum(axis=1, keepdims=True), 1e-300)
        return evolve(counts, lexical=counts.lexical + prior[self.sample.ranks]).normalised()

    def _passed(self, grammar: Dense, hand: Batches | None = None) -> Pass:
        batches = hand or self.batches
        self.progress(round(batches.total))
        self.work += batches.work
        return batches.run(grammar)

    def counted(self, grammar: Dense, hand: Batches | None = None) -> Dense:
        return self._passed(grammar, hand).counts

    def _pruned(self, counts: Dense, before: Dense) -> Dense:
        alive = counts.branching > np.minimum(before.branching, self._dead)
        return evolve(counts, branching=counts.branching * alive)

    def _step(self, like: Dense, proper: Callable[[Dense], Dense], flat: Floats) -> tuple[Floats, float]:
        found = self._passed(proper(like.holding(flat)))
        return self._pruned(found.counts, like.holding(flat)).flat(), found.log_likelihood

    def converged(self, counts: Dense, looseness: float = 1.0) -> Dense:
        step = partial(self._step, counts, self.smoothed)
        return counts.holding(converged(step, counts.flat(), looseness * self.tolerance))

    def roughly(self, counts: Dense, passes: int) -> Dense:
        """Come near an optimum in a few passes, by stepwise EM (Liang and Klein 2009) with momentum.

        Few data are not worth dealing out, and are simply converged.
        """
        if not self.hands:
            return self.converged(counts, 10)
        now = before = counts
        for _ in range(round(passes * math.sqrt(_MOST_HANDS / len(self.hands)))):
            total = counts.map(np.zeros_like)
            for hand in self.hands:
                # The last pass's counts keep alive what is too rare for one hand.
                seen = self.counted(self.smoothed(now.map(lambda new, old: new + 0.03 * old, counts)), hand)
                total, scale = total.map(np.add, seen), len(self.hands)
                lexical = now.lexical + _ATOM_RATE * (scale * seen.lexical - now.lexical)
                branching = now.branching + _RULE_RATE * (scale * seen.branching - now.branching)
                push = ((branching + _STEADY) / (before.branching + _STEADY)) ** _MOMENTUM
                before = evolve(now, branching=branching)
                now = evolve(now, lexical=lexical, branching=branching * push)
            counts = self._pruned(total, counts)
            now = evolve(now, branching=now.branching * (counts.branching > 0))
        return counts

    def finished(self, counts: Dense) -> Dense:
        """Return the counts at convergence, of the rules that matter. Every datum that had a parse keeps one."""
        found = self.converged(counts)
        if self._passed(found.normalised()).unparsed:
            # An odd datum was spread so thinly over its many parses that all their rules were dropped.
            self._dead = 0.0
            found = self.converged(found.map(lambda new, old: new + old * (new == 0), counts))
        return self._simplified(self._sharpened(found))

    def _sharpened(self, counts: Dense) -> Dense:
        """Return the counts without the rules that the data do not need.

        Variational Bayes under a sparse prior takes about a half off each count, so a rare rule lives on only if
        nothing else can do its work.
        """
        sharp = counts
        for _ in range(_SHARPENING_STEPS):
            weights = sharp.map(lambda n: np.where(n > 0, np.exp(digamma(n + 0.05)), 0))
            sharp = self.counted(weights.normalised())
        found = self.batches.run(sharp.map(lambda n: n * (n > _DEAD)).normalised())
        return counts if found.unparsed else found.counts

    def _simplified(self, counts: Dense) -> Dense:
        """Drop each rule whose work the others can do, at a loss that the Bayesian information criterion allows.

        Such a rule gives other derivations to data that have one already, and EM leaves it at the level of the
        sampling noise. Each test is a training, so the rarest rules go first, and only while `_TESTING_WORK` lasts.
        """
        flat, allowance = counts.flat(), math.log(self.batches.total) / 2
        if np.count_nonzero(flat) > _MOST_TESTED or 100 * self.batches.work > _TESTING_WORK:
            return counts
        reached, limit = self.batches.run(counts.normalised()).log_likelihood, self.work + _TESTING_WORK
        for rule in np.argsort(flat)[-np.count_nonzero(flat) :]:
            if self.work > limit:
                break
            trial = flat * (np.arange(len(flat)) != rule)
            if flat[rule] and not self._passed(counts.holding(trial).normalised()).unparsed:
                trial = converged(partial(self._step, counts, Dense.normalised), trial, 10 * self.tolerance)
                found = self._passed(counts.holding(trial).normalised())
                if not found.unparsed and found.log_likelihood > reached - allowance:
                    flat, reached = found.counts.flat(), found.log_likelihood
        return counts.holding(flat)

    def backed_off(self, counts: Dense) -> Dense:
        """Return the proper grammar, with room for atoms that a nonterminal was not seen to yield.

        As in Good-Turing estimation, they get the count of those that it yields once. A closed class gets none.
        """
        unseen = (self.sample.ranks[:, None] == counts.ranks) & (counts.lexical == 0)
        unseen[_MOST_UNSEEN // counts.size :] = False
        once = ((counts.lexical > 0) & (counts.lexical < 1.5)).sum(axis=0)
        room = np.where(once > 2, np.minimum(once / np.maximum(unseen.sum(axis=0), 1), 0.5), 0)
        return evolve(counts, lexical=counts.lexical + unseen * room).normalised()
