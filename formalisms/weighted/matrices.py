"""Non-negative square matrices, such as a grammar's mean matrix: series and spectral radii."""

from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Floats, Ints, log_sum_by, sum_by
from formalisms.core.errors import WrigError

_LARGEST_DENSE = 400
_MOST_GROWTH = 1e11
"""A solution this many times its input would have fewer than five sound digits."""
_SOUND = 1e-200
"""A solution's entries below this share of the largest input are solved for again, at their own scale."""


@frozen(eq=False)
class Matrix:
    """A list of entries. Those in one place add up."""

    size: int
    rows: Ints
    columns: Ints
    values: Floats

    def __matmul__(self, vector: Floats) -> Floats:
        return sum_by(self.rows, self.values * vector[self.columns], self.size)

    def part(self, entries: Bools) -> "Matrix":
        return Matrix(self.size, self.rows[entries], self.columns[entries], self.values[entries])

    def among(self, vertices: Ints) -> "Matrix":
        """Return the rows and columns of some vertices, given in ascending order."""
        part = self.part(np.isin(self.rows, vertices) & np.isin(self.columns, vertices))
        rows, columns = np.searchsorted(vertices, part.rows), np.searchsorted(vertices, part.columns)
        return Matrix(len(vertices), rows, columns, part.values)

    def log_series(self) -> Floats:
        """Return the logs of the sum of all powers of an irreducible matrix, all of which are finite."""
        series = np.linalg.inv(np.eye(self.size) - self.dense())
        return np.asarray(np.log(np.maximum(series, np.finfo(float).tiny)))

    def dense(self) -> Floats:
        flat = sum_by(self.rows * self.size + self.columns, self.values, self.size**2)
        return flat.reshape(self.size, self.size)

    def solve(self, target: Floats) -> Floats:
        """Return x with x = Mx + target, or NaNs if there is no single such x."""
        if self.size > _LARGEST_DENSE:
            return self._solve_sparse(target)
        try:
            return np.linalg.solve(np.eye(self.size) - self.dense(), target).astype(np.float64)
        except np.linalg.LinAlgError:
            return np.full(self.size, np.nan)

    def _solve_sparse(self, target: Floats) -> Floats:
        """Try GMRES, which suits well-mixed graphs whose factors fill in; long chains suit the factors."""
        from scipy.sparse import csc_array, eye_array, linalg

        matrix = csc_array((self.values, (self.rows, self.columns)), shape=(self.size, self.size))
        system = csc_array(eye_array(self.size) - matrix)
        guess = np.zeros(self.size)
        for _ in range(4):
            residual = target - system @ guess
            # The test is on each entry, since small entries matter as much as large ones.
            if (abs(residual) <= 1e-14 * (abs(target) + abs(guess) + matrix @ abs(guess))).all():
                return guess
            guess = guess + linalg.gmres(system, residual, rtol=1e-10, restart=60, maxiter=2)[0]
        try:
            return np.asarray(linalg.splu(system).solve(target), dtype=np.float64)
        except RuntimeError:
            return np.full(self.size, np.nan)

    def dies_out(self, steps: int) -> bool:
        """Return True if at most `steps` powers prove that the spectral radius is below 1."""
        vector = np.ones(self.size)
        for _ in range(steps):
            vector = self @ vector
            peak = vector.max(initial=0.0)
            if not 0.5 <= peak <= 1e100:
                return bool(peak < 0.5)
        return False

    def radius_is_below(self, bound: float) -> bool:
        """Return whether the spectral radius is below `bound`: so it is iff x = Mx/bound + 1 has x > 0."""
        scaled = Matrix(self.size, self.rows, self.columns, self.values / bound)
        return scaled.dies_out(30) or bool((scaled.solve(np.ones(self.size)) > 0).all())


def solve_exactly(entries: Iterable[tuple[int, int, Fraction]], target: list[Fraction]) -> list[Fraction]:
    """Return x with x = Mx + target, for a small matrix of radius below 1, whose pivots are all positive."""
    rows = [[Fraction(i == j) for j in range(len(target))] + [value] for i, value in enumerate(target)]
    for i, j, value in entries:
        rows[i][j] -= value
    for k in range(len(rows)):
        pivot = [value / rows[k][k] for value in rows[k]]
        rows = [
            pivot if i == k else [a - row[k] * b for a, b in zip(row, pivot, strict=True)]
            for i, row in enumerate(rows)
        ]
    return [row[-1] for row in rows]


def compare_radius_with_one(size: int, entries: Iterable[tuple[int, int, Fraction]]) -> int:
    """Return the sign of (spectral radius - 1) for an irreducible non-negative matrix, exactly.

    The radius is below 1 iff every pivot of I - M is positive, and equal to 1 iff only the last is zero.
    """
    rows: list[dict[int, Fraction]] = [{i: Fraction(1)} for i in range(size)]
    holders: list[set[int]] = [set() for _ in range(size)]
    for i, j, value in entries:
        rows[i][j] = rows[i].get(j, 0) - value
        holders[j].add(i)
    # Eliminating the least connected vertices first keeps the rows sparse.
    order = sorted(range(size), key=lambda i: len(rows[i]) * len(holders[i]))
    done = set()
    for k in order[:-1]:
        pivot = rows[k].pop(k)
        if pivot <= 0:
            return 1
        done.add(k)
        for i in holders[k] - done:
            factor = rows[i].pop(k) / pivot
            for j, value in rows[k].items():
                rows[i][j] = rows[i].get(j, 0) - factor * value
                holders[j].add(i)
    last = rows[order[-1]][order[-1]]
    return (last < 0) - (last > 0)


def log_solve(rows: Ints, columns: Ints, log_values: Floats, log_target: Floats) -> Floats:
    """Return the logs of x with x = Mx + target."""
    size = len(log_target)
    log_x, pending = np.full(size, -np.inf), np.ones(size, dtype=np.bool_)
    while pending.any():
        log_given = np.logaddexp(log_target, log_sum_by(rows, log_values + log_x[columns], size))[pending]
        if (peak := log_given.max()) == -np.inf:
            break
        inner, rank = pending[rows] & pending[columns], np.cumsum(pending) - 1
        matrix = Matrix(len(log_given), rank[rows[inner]], rank[columns[inner]], np.exp(log_values[inner]))
        x = matrix.solve(np.exp(log_given - peak))
        if not _SOUND < x.max() < _MOST_GROWTH or x.min() < -1e-6 * x.max():
            raise WrigError("a sum over cycles is too close to infinite to be computed")
        settled = np.flatnonzero(pending)[x > _SOUND]
        log_x[settled], pending[settled] = np.log(x[x > _SOUND]) + peak, False
    return log_x
