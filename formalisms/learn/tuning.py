"""Bringing a simulation's mean residuals near zero, when each run is noisy and has no gradient.

This is Gauss-Newton in a trust region. The slopes come from pairs of runs on opposite sides of the present
point, which share their random numbers. Every pair moves all coordinates at once, so every run informs every
slope. The last rounds keep the slopes and spend their runs on the point itself, whose noise limits the result.
Both parts end early if the runs' noise allows.
"""

from collections.abc import Callable, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from formalisms.core.arrays import Floats

Simulation = Callable[[Sequence[tuple[Floats, int]]], list[Floats | None]]
"""The residuals at each of some points under its seed, or None where a point is impossible."""

_JUDGES = 8
"""The common seeds on which the first rounds compare points."""
_FEWEST_ROUNDS, _ROUNDS, _LAST_RUNS = 3, 7, (48, 112, 352)
_PRECISION, _FEWEST_RUNS = 0.0007, 16
"""The last runs stop when no mean residual has a greater standard error than this."""
_REACH, _RADIUS = 0.3, 1.0
"""How far a pair lies from the point in each coordinate, and the largest step."""
_TETHER = 0.001
"""The residual that a unit of distance from the start is worth. Of equally good points, it picks the nearest."""


def _pairs(dimensions: int) -> int:
    return max(dimensions + 2, 8)


def runs_for(dimensions: int) -> int:
    """Return the most runs that `minimise` makes."""
    return _JUDGES + _ROUNDS * (2 * _pairs(dimensions) + _JUDGES) + sum(_LAST_RUNS) + 1


class _Slopes:
    """A weighted regression of changes in the residuals on moves."""

    def __init__(self) -> None:
        self._moves: list[Floats] = []
        self._changes: list[Floats] = []
        self._weights: Floats = np.zeros(0)

    def add(self, move: Floats, change: Floats) -> None:
        self._moves.append(move)
        self._changes.append(change)
        self._weights = np.append(self._weights, 1.0)

    def age(self, step: Floats) -> None:
        self._weights *= np.exp(-np.abs(step).max())

    def fitted(self) -> tuple[Floats, Floats]:
        """Return the slopes, and a matrix that takes a step to the error that their noise gives its forecast."""
        moves, changes = (np.array(rows) * self._weights[:, None] for rows in (self._moves, self._changes))
        solver = np.linalg.pinv(moves)
        slopes = solver @ changes
        freedom = self._weights**2 @ (1 - np.einsum("ij,ji->i", moves, solver))
        noise = np.linalg.norm(changes - moves @ slopes) / np.sqrt(max(freedom, 1.0))
        return slopes.T, noise * (solver * self._weights).T


class _Spread(NamedTuple):
    """Of each residual, over some runs."""

    mean: Floats
    variance: Floats


def minimise(simulate: Simulation, start: Floats, low: Floats, high: Floats, seed: int) -> Floats:
    """Return a point within the bounds whose mean residuals have a small sum of squares.

    The start must be possible. A change of 1 in any coordinate should be a large one.
    """
    random, size, seeds = np.random.default_rng(seed), len(start), count(_JUDGES)
    point, radius, slopes = start, _RADIUS, _Slopes()

    def spread_at(where: Floats, own: Sequence[int]) -> _Spread | None:
        runs = [run for run in simulate([(where, each) for each in own]) if run is not None]
        return _Spread(np.mean(runs, axis=0), np.var(runs, axis=0)) if len(runs) == len(own) else None

    def step_from(residuals: Floats) -> Floats:
        linear, doubt = slopes.fitted()
        matrix = np.vstack([linear, doubt, _TETHER * np.eye(size)])
        offsets = np.concatenate([residuals, np.zeros(len(doubt)), _TETHER * (point - start)])
        bounds = np.maximum(low - point, -radius), np.minimum(high - point, radius)
        return np.asarray(lsq_linear(matrix, -offsets, bounds, method="bvls").x)

    if (judged := spread_at(point, range(_JUDGES))) is None:
        return start
    residuals, variance = judged
    for done in range(_ROUNDS):
        # From here on, a round would fit the judges' own noise.
        if done >= _FEWEST_ROUNDS and residuals @ residuals < variance.sum() / _JUDGES:
            break
        directions = np.linalg.qr(random.standard_normal((_pairs(size), size)))[0] * np.sqrt(_pairs(size))
        jobs = [
            (np.clip(point + side * _REACH * direction, low, high), shared)
            for direction, shared in zip(directions, seeds, strict=False)
            for side in (1, -1)
        ]
        # The point itself stands in for an impossible end.
        ends = [
            (point, residuals) if run is None else (job[0], run)
            for job, run in zip(jobs, simulate(jobs), strict=True)
        ]
        for (a, first), (b, second) in zip(ends[::2], ends[1::2], strict=True):
            slopes.add(a - b, first - second)
        tried = spread_at(point + (step := step_from(residuals)), range(_JUDGES))
        # A little worse may be noise.
        if tried is not None and np.linalg.norm(tried.mean) < 1.25 * np.linalg.norm(residuals):
            point, (residuals, variance) = point + step, tried
            slopes.age(step)
        else:
            radius = max(float(np.abs(step).max()) / 2, _REACH / 2)
    known, weight, last = residuals, 0.0, point
    for most in _LAST_RUNS:
        runs = min(most, max(round(variance.max() / _PRECISION**2 - weight), _FEWEST_RUNS))
        if (found := spread_at(point, list(islice(seeds, runs)))) is None:
            return last
        variance = (weight * variance + runs * found.variance) / (weight + runs)
        known, weight = (weight * known + runs * found.mean) / (weight + runs), weight + runs
        step = step_from(known)
        known, weight = known + slopes.fitted()[0] @ step, weight * np.exp(-3 * np.abs(step).max())
        last, point = point, point + step
    return last if spread_at(point, [0]) is None else point
