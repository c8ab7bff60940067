"""Random grammars in normal form, by the protocol of Clark and Fijalkow (2020)."""

import math

import numpy as np

from formalisms.core.arrays import Floats
from formalisms.core.errors import WrigError
from formalisms.learn.forms import Dense, Form
from formalisms.learn.lengths import length_counts
from formalisms.learn.samples import Atom

LONGEST = 20
_CLOSE_ENOUGH = 0.05
_MOST_STEPS = 200
_NEGLIGIBLE = 1e-30


def _poisson(mean: float) -> Floats:
    """Return the probabilities of the lengths from 1 to `LONGEST`."""
    weights = np.array([mean**n / math.factorial(n) for n in range(1, LONGEST + 1)])
    return np.asarray(weights / weights.sum())


def _fit_lengths(grammar: Dense, wanted: Floats) -> Dense:
    """Run EM on placeholders until the lengths' divergence from those wanted is small, or stops falling."""
    best, before = float(wanted @ np.log(wanted)), math.inf
    for step in range(_MOST_STEPS):
        counts, weights = length_counts(grammar, wanted)
        divergence = best - float(wanted[weights > 0] @ np.log(weights[weights > 0]))
        # One step is always taken, since it makes the grammar tight.
        if step and (divergence < _CLOSE_ENOUGH or before - divergence < 1e-3):
            return grammar
        grammar, before = counts.normalised(), divergence
    raise WrigError("the lengths of this random grammar did not settle; try another seed")


def random_grammar(
    form: Form, nonterminals: int, terminals: int, alpha: float, sigma: float, length: float, seed: int
) -> tuple[Dense, list[Atom]]:
    """Return a proper grammar and its atoms. For trees, half the nonterminals and terminals have rank 2."""
    random, kinds = np.random.default_rng(seed), np.array(form.ranks)
    ranks = np.append(0, np.sort(kinds[::-1][np.arange(nonterminals - 1) % len(kinds)]))
    first, shares = Dense.zeros(form, ranks, len(kinds)), random.random(nonterminals)
    first.lexical[:] = (kinds[:, None] == ranks) * shares
    places = np.flatnonzero(first.allowed())
    lefts = first.rules_at(places)[:, 1]
    for left, share in enumerate(shares):
        own = places[lefts == left]
        first.branching.flat[own] = (1 - share) * random.dirichlet(np.full(len(own), alpha))
    fitted = _fit_lengths(first, _poisson(length))
    atom_ranks = np.sort(kinds[np.arange(terminals) % len(kinds)])
    logs = np.where(
        atom_ranks[:, None] == ranks, sigma * random.normal(size=(terminals, nonterminals)), -np.inf
    )
    lexical = np.exp(logs - logs.max(axis=0))
    lexical *= fitted.lexical.sum(axis=0) / lexical.sum(axis=0)
    grammar = Dense(form, ranks, lexical, fitted.branching).map(lambda p: np.where(p < _NEGLIGIBLE, 0, p))
    return grammar, [(f"{'f' if rank else 'w'}{k}", rank) for k, rank in enumerate(atom_ranks.tolist(), 1)]
