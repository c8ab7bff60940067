"""The distribution of a piece's contexts, and divergences between two such."""

import math

import numpy as np
from attrs import frozen
from scipy.special import logsumexp

from formalisms.core.arrays import Bits, Floats, sum_by
from formalisms.core.errors import OptionError
from formalisms.learn.samples import Places, Sample


@frozen(eq=False)
class ContextCounts:
    keys: Bits
    """In order."""
    counts: Floats
    examples: Places
    """One place in each context."""

    @classmethod
    def of(cls, sample: Sample, places: Places) -> "ContextCounts":
        keys, firsts, kinds = np.unique(sample.context_keys(places), return_index=True, return_inverse=True)
        return cls(keys, sum_by(kinds, sample.weights(places), len(keys)), places.where(firsts))

    def shares_at(self, keys: Bits) -> Floats:
        """Return the probability of each of these contexts."""
        if not len(self.keys):
            return np.zeros(len(keys))
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.counts[at] / self.counts.sum(), 0.0)


def renyi(p: Floats, q: Floats, order: float) -> float:
    """Return the Rényi divergence from positive probabilities p to q, with its limits at orders 0, 1 and infinity.

    At a finite order, the mean is over the p that are given, even if they are not all.
    """
    if not order >= 0:
        raise OptionError("the order of a divergence cannot be negative")
    shared, weights = q > 0, p / p.sum()
    if not shared.any() or (order >= 1 and not shared.all()):
        return math.inf
    ratios = np.log(p[shared] / q[shared])
    if order == math.inf:
        return float(ratios.max())
    if order == 1:
        return float(weights @ ratios)
    return float(logsumexp((order - 1) * ratios, b=weights[shared]) / (order - 1))
