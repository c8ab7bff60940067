"""Expectation-maximisation on an array of rule counts, for a number of steps or to convergence."""

from collections.abc import Callable

import numpy as np

from formalisms.core.arrays import Floats, Ints, sum_by
from formalisms.core.errors import WrigError

Step = Callable[[Floats], tuple[Floats, float]]
"""Normalises some counts, and returns the data's expected counts and log-likelihood under that grammar."""

_MOST_ROUNDS = 2000
_LONGEST_LEAP = 64.0
_LEAST_KEPT = 0.3


def converged(step: Step, counts: Floats, tolerance: float) -> Floats:
    """Iterate until a round of three steps gains less than `tolerance` in log-likelihood.

    Each round extrapolates from two steps, and falls back on them if that loses likelihood: SQUAREM (Varadhan and
    Roland 2008). It does so on square roots, where the counts' errors are of one size.
    """
    counts, before = step(counts)[0], -np.inf
    for _ in range(_MOST_ROUNDS):
        once, _ = step(counts)
        twice, reached = step(once)
        if reached - before < tolerance:
            return twice
        start, middle, end = np.sqrt([counts, once, twice])
        slope, bend = middle - start, end - 2 * middle + start
        leap = min(max(float(np.sqrt(slope @ slope / max(bend @ bend, 1e-300))), 1.0), _LONGEST_LEAP)
        leapt, found = step(
            np.maximum(start + 2 * leap * slope + leap**2 * bend, _LEAST_KEPT * end) ** 2 * (end > 0)
        )
        counts, before = leapt if found >= reached else twice, reached
    raise WrigError(
        f"EM has not converged after {3 * _MOST_ROUNDS:,} steps; give a number of steps with `--em`"
    )


def reestimated(expect: Step, lefts: Ints, weights: Floats, steps: int | None, tolerance: float) -> Floats:
    """Return each rule's probability after so many plain steps or, given None, at convergence.

    `expect` is given probabilities. The rules of a nonterminal that the data never use get none.
    """

    def normalised(counts: Floats) -> Floats:
        return np.asarray(counts / np.maximum(sum_by(lefts, counts, 0), 1e-300)[lefts])

    if steps is None:
        return normalised(converged(lambda counts: expect(normalised(counts)), weights, tolerance))
    for _ in range(steps):
        weights = normalised(expect(weights)[0])
    return weights
