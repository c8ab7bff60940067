"""Pitman-Yor processes that are fixed at their predictive probabilities."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints, owners_of, sum_by
from formalisms.core.numbers import log_sum
from formalisms.core.symbols import Index
from formalisms.rig.distributions import Fixed, PitmanYor

Process = tuple[int, int]
"""A Pitman-Yor process: its row, and its place among that row's layers."""


@frozen(eq=False)
class Seating:
    """The counts of one process's restaurants. Indices are given by their codes."""

    keys: Ints
    """A row for each restaurant."""
    starts: Ints
    """Where each restaurant starts in the other arrays, which have its distinct values in ascending order."""
    values: Ints
    customers: Ints
    tables: Ints
    names: Sequence[str] | None = None
    """The feature's values, if the process draws a feature."""

    @cached_property
    def _log_shares(self) -> dict[PitmanYor, tuple[Floats, Floats]]:
        return {}

    def restaurant(self, key: tuple[int, ...], process: PitmanYor, base: Fixed | None) -> "Backoff | None":
        """Return the distribution of a key, or None if it was never seen."""
        if (number := self._numbers.get(key)) is None:
            return None
        if process not in self._log_shares:
            self._log_shares[process] = self.log_shares(process)
        (log_own, log_rest), span = self._log_shares[process], slice(*self.starts[number : number + 2])
        values = [self.names[code] if self.names else code for code in self.values[span].tolist()]
        return Backoff(dict(zip(values, log_own[span].tolist(), strict=True)), float(log_rest[number]), base)

    @cached_property
    def _numbers(self) -> dict[tuple[int, ...], int]:
        return {tuple(key): number for number, key in enumerate(self.keys.tolist())}

    def log_shares(self, process: PitmanYor) -> tuple[Floats, Floats]:
        """Return the log-probability of joining a table with each value, and of each restaurant's base.

        An open class has no base: it closes on the words seen.
        """
        owners, size = owners_of(self.starts), len(self.keys)
        discount, slack = float(process.discount), float(1 - process.discount)
        own = self.customers - self.tables + slack * self.tables
        rest = float(process.strength + process.discount) + discount * (sum_by(owners, self.tables, size) - 1)
        rest *= process.base is not None
        log_totals = np.log(sum_by(owners, own, size) + rest)
        with np.errstate(divide="ignore"):
            return np.log(own) - log_totals[owners], np.log(rest) - log_totals


@frozen(eq=False)
class Backoff(Fixed):
    """A frozen restaurant: the shares of the values that it has seen, and the rest for its base."""

    log_own: dict[Index, float]
    log_rest: float
    base: Fixed | None

    @cached_property
    def _merged(self) -> dict[Index, float]:
        merged: dict[Index, float] = {}
        if self.base:
            values, log_probabilities = self.base.outcomes()
            merged.update(zip(values, (log_probabilities + self.log_rest).tolist(), strict=True))
        return merged | {value: self.log_probability(value) for value in self.log_own}

    @property
    def values(self) -> Sequence[Index]:
        return tuple(self._merged)

    @property
    def size(self) -> int:
        return len(self.log_own) + bool(self.base)

    def _log_weights(self) -> Floats:
        return np.array(list(self._merged.values()))

    def log_probability(self, value: Index) -> float:
        below = self.base.log_probability(value) if self.base else -np.inf
        return log_sum([self.log_own.get(value, -np.inf), self.log_rest + below])

    def probabilities(self) -> dict[Index, Fraction]:
        return self._normalised_floats()
