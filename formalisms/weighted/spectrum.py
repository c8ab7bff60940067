"""The spectral radius of a mean matrix, between bounds that prove it (Collatz and Wielandt)."""

import numpy as np
from attrs import evolve

from formalisms.core.arrays import Bools, Floats, Ints
from formalisms.core.errors import WrigError
from formalisms.weighted import graph
from formalisms.weighted.matrices import Matrix

TOLERANCE = 1e-10
_POWER_STEPS = 400
_INVERSE_STEPS = 500


def spectral_radius(matrix: Matrix, counted: Bools) -> float:
    """Return the radius of the matrix among the `counted` vertices, with paths through the others summed.

    The others lie on no cycle of their own.
    """
    positive = matrix.values > 0
    labels, _ = graph.components(matrix.size, matrix.rows[positive], matrix.columns[positive])
    matrix = matrix.part(positive & (labels[matrix.rows] == labels[matrix.columns]))
    kept = np.unique(matrix.rows)
    labels, counted = np.unique(labels[kept], return_inverse=True)[1], counted[kept]
    matrix = matrix.among(kept)
    low, high = _power_bounds(matrix, counted, labels)
    radius = low.max(initial=0.0)
    for label in np.argsort(-high).tolist():
        if high[label] <= radius * (1 + TOLERANCE):
            break
        members = np.flatnonzero(labels == label)
        radius = max(radius, _inverse_iteration(matrix.among(members), counted[members]))
    return float(radius)


def _through_others(matrix: Matrix, counted: Bools, x: Floats) -> Floats:
    """Return the product of the matrix and x, after giving the vertices that are not counted their sums."""
    while True:
        y = matrix @ x
        if np.array_equal(y[~counted], x[~counted]):
            return y
        x = np.where(counted, x, y)


def _power_bounds(matrix: Matrix, counted: Bools, labels: Ints) -> tuple[Floats, Floats]:
    """Return bounds for each component. They meet quickly where it is well mixed."""
    x, count, own = np.ones(matrix.size), labels.max(initial=-1) + 1, labels[counted]
    for _ in range(_POWER_STEPS):
        y = _through_others(matrix, counted, x)
        low, high = np.full(count, np.inf), np.zeros(count)
        np.minimum.at(low, own, (y / x)[counted])
        np.maximum.at(high, own, (y / x)[counted])
        if high.max(initial=0.0) <= low.max(initial=0.0) * (1 + TOLERANCE):
            break
        # Keeping some of x damps the oscillation of a periodic component.
        x = np.where(counted, np.maximum(0.75 * y / high[labels] + 0.25 * x, 1e-280), 1.0)
    return low, high


def _inverse_iteration(matrix: Matrix, counted: Bools) -> float:
    """Noda's (1971) iteration, with the matrix rescaled at each step so that its vector stays at 1."""
    ones = np.ones(matrix.size)
    for _ in range(_INVERSE_STEPS):
        ratios = _through_others(matrix, counted, ones)[counted]
        low, high = ratios.min(), ratios.max()
        if high <= low * (1 + TOLERANCE):
            return float(low)
        shift = np.where(counted, high * (1 + TOLERANCE / 8), 1.0)
        x = evolve(matrix, values=matrix.values / shift[matrix.rows]).solve(counted.astype(np.float64))
        matrix = evolve(matrix, values=matrix.values * x[matrix.columns] / x[matrix.rows])
    raise WrigError(f"the spectral radius did not converge in {_INVERSE_STEPS} steps")
