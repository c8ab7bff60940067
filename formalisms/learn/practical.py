"""The practical estimator: bottom-up weights from anchors, with neighbours' classes for contexts."""

import math

import numpy as np
from attrs import evolve
from scipy import sparse

from formalisms.core.arrays import Floats, Ints, sum_by
from formalisms.learn.anchors import mixtures
from formalisms.learn.forms import Dense
from formalisms.learn.neighbours import Neighbours
from formalisms.weighted.expectations import log_expected_counts
from formalisms.weighted.partition import partition

ORDER = 5
"""The order of the Rényi divergence that stands in for the supremum."""
_SHARPNESS = 4
"""An atom stands for its main nonterminal with its share in it to this power."""
_UNSEEN = 0.5
_FLOOR = 0.01
"""No rule is estimated to have been used less often than this, so that EM can still raise it."""


def _explained(profiles: Floats, counts: Floats) -> Floats:
    """Return n exp(-R) for each profile and each row of n counts, where R is the divergence between them."""
    return np.asarray((profiles**ORDER @ ((counts + _UNSEEN) ** (1 - ORDER)).T) ** (1 / (1 - ORDER)))


def bottom_up_weights(neighbours: Neighbours, anchors: Ints) -> Dense:
    """Estimate a grammar with a nonterminal for each anchor, after a start symbol whose only context is empty."""
    sample, width = neighbours.sample, neighbours.width
    form, size, total = sample.form, len(anchors) + 1, sample.total
    shares, profiles = mixtures(neighbours, anchors)
    ranks = np.append(0, sample.ranks[anchors])
    lexical = np.column_stack([sample.alone, shares * neighbours.totals[:, None]])
    lexical[:, 1:] += _FLOOR * (sample.ranks[:, None] == ranks[1:])
    main, purity = shares.argmax(axis=1) + 1, shares.max(axis=1) ** _SHARPNESS
    expected = sum_by(main, purity * neighbours.totals, size) / total
    found = Dense.zeros(form, ranks, 0)
    rules = found.rules_at(np.flatnonzero(found.allowed()))
    for shape in range(len(form.shapes)):
        places, parts = sample.compounds(shape)
        shaped = rules[rules[:, 0] == shape]
        sides, side_of = np.unique(
            np.ravel_multi_index(shaped[:, 2:].T, (size,) * form.arity), return_inverse=True
        )
        side = np.searchsorted(sides, np.ravel_multi_index(tuple(main[parts]), (size,) * form.arity))
        weights, whole = sample.weights(places) * purity[parts].prod(axis=0), sample.is_whole(places)
        uses = np.full((size, len(sides)), np.inf)
        uses[0] = sum_by(side, weights * whole, len(sides))
        for view, seen in enumerate(neighbours.features(places)):
            own = profiles[:, view * width : (view + 1) * width]
            used = np.flatnonzero(own.any(axis=0))
            counts = sparse.csc_array((weights * ~whole, (side, seen)), shape=(len(sides), width))[:, used]
            uses[1:] = np.minimum(uses[1:], _explained(own[:, used], counts.toarray()))
        uses[1:] = np.minimum(uses[1:], sum_by(side, weights * ~whole, len(sides)))
        means = np.maximum(uses[shaped[:, 1], side_of], _FLOOR) / total
        found.branching.flat[found.places_of(shaped)] = means / expected[shaped[:, 2:]].prod(axis=1)
    return evolve(found, lexical=lexical / total)


def with_mean_size(grammar: Dense, atoms: float) -> Dense:
    """Return the proper grammar with the same parses of each datum, and this many atoms in a datum on average.

    Scaling all branching rules alike changes only the distribution of sizes, so it also cures divergence.
    """
    low, high, best = -40.0, 10.0, None
    while high - low > 1e-3 or best is None:
        middle = (low + high) / 2
        found = evolve(grammar, branching=grammar.branching * math.exp(middle)).reduced()
        if found is not None and (middle < -39 or _mean_size(found) <= atoms):
            low, best = middle, found
        else:
            high = middle
    return best


def _mean_size(grammar: Dense) -> float:
    table = grammar.table()
    counts = np.exp(log_expected_counts(table, partition(table)))
    return float(counts @ grammar.lexical.sum(axis=0)) if np.isfinite(counts).all() else math.inf
