"""Distributions over indices, and the table that gives each key its own."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Floats, log_sum_by
from formalisms.core.hashing import below, unit
from formalisms.core.numbers import Number, exact, log
from formalisms.core.symbols import Index, Key, Signature
from formalisms.rig.patterns import Pattern, PatternIndex

MAX_ZIPF_VALUES = 10_000_000


def _values(values: Iterable[Index]) -> Sequence[Index]:
    return values if isinstance(values, range) and values.step == 1 else tuple(values)


def _weighted(
    weights: Mapping[Index, Number] | Iterable[tuple[Index, Number]],
) -> tuple[tuple[Index, Fraction], ...]:
    pairs = weights.items() if isinstance(weights, Mapping) else weights
    return tuple((value, exact(weight)) for value, weight in pairs)


class Fixed:
    """A distribution with fixed weights over a list of values. A repeated value's weights add up."""

    __slots__ = ()

    @property
    def values(self) -> Sequence[Index]:
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The most table rules that a grounded draw needs."""
        return len(self.values)

    def _log_weights(self) -> Floats:
        raise NotImplementedError

    def _normalised_floats(self) -> dict[Index, Fraction]:
        return _normalised(zip(self.values, map(Fraction, np.exp(self._log_weights())), strict=True))

    def log_probability(self, value: Index) -> float:
        return _log_table(self).get(value, -math.inf)

    def entropy(self) -> float:
        logs = self.outcomes()[1]
        return float(-np.exp(logs[logs > -np.inf]) @ logs[logs > -np.inf])

    def log_probabilities(self) -> Floats:
        """Return the log-probability of each entry of `values`."""
        log_weights = self._log_weights()
        shifted = log_weights - log_weights.max()
        return np.asarray(shifted - np.log(np.exp(shifted).sum()))

    def outcomes(self) -> tuple[Sequence[Index], Floats]:
        """Return the distinct values and their log-probabilities."""
        if isinstance(self.values, range):
            return self.values, self.log_probabilities()
        numbers: dict[Index, int] = {}
        groups = np.array([numbers.setdefault(value, len(numbers)) for value in self.values])
        return list(numbers), log_sum_by(groups, self.log_probabilities(), len(numbers))

    def probabilities(self) -> dict[Index, Fraction]:
        """Return each value of positive probability. The rationals sum to exactly 1."""
        raise NotImplementedError

    def cumulative(self) -> Floats:
        """Return the running total of the entries' probabilities, ending at exactly 1."""
        totals = np.cumsum(np.exp(self.log_probabilities()))
        return np.asarray(totals / totals[-1])

    def picker(self) -> "Picker":
        is_range = isinstance(self, Uniform) and isinstance(self.values, range)
        return Picker(self.values, None if is_range else self.cumulative())


@lru_cache(64)
def _log_table(distribution: Fixed) -> dict[Index, float]:
    values, log_probabilities = distribution.outcomes()
    return dict(zip(values, log_probabilities.tolist(), strict=True))


@frozen(eq=False)
class Picker:
    """The quantile function of a fixed distribution."""

    values: Sequence[Index]
    cumulative: Floats | None
    """None for a uniform range, which needs no table."""

    def __call__(self, bits: np.uint64) -> Index:
        if self.cumulative is None:
            return self.values[int(below(bits, np.uint64(len(self.values))))]
        return self.values[int(np.searchsorted(self.cumulative, unit(bits), side="right"))]


def _normalised(weights: Iterable[tuple[Index, Fraction]]) -> dict[Index, Fraction]:
    totals: dict[Index, Fraction] = {}
    for value, weight in weights:
        if weight:
            totals[value] = totals.get(value, 0) + weight
    total = sum(totals.values())
    return {value: weight / total for value, weight in totals.items()}


@frozen(cache_hash=True)
class Uniform(Fixed):
    """Equal weights over a range or a list."""

    over: Sequence[Index] = field(converter=_values)

    @property
    def values(self) -> Sequence[Index]:
        return self.over

    def _log_weights(self) -> Floats:
        return np.zeros(len(self.over))

    def log_probability(self, value: Index) -> float:
        return log(Fraction(self.over.count(value), len(self.over)))

    def entropy(self) -> float:
        return math.log(len(self.over)) if isinstance(self.over, range) else Fixed.entropy(self)

    def probabilities(self) -> dict[Index, Fraction]:
        return {value: Fraction(count, len(self.over)) for value, count in Counter(self.over).items()}


@frozen(cache_hash=True)
class Categorical(Fixed):
    """Weights given one by one."""

    weights: tuple[tuple[Index, Fraction], ...] = field(converter=_weighted)

    @cached_property
    def values(self) -> Sequence[Index]:
        return tuple(value for value, _ in self.weights)

    def _log_weights(self) -> Floats:
        return np.array([log(weight) for _, weight in self.weights])

    def probabilities(self) -> dict[Index, Fraction]:
        return _normalised(self.weights)


@frozen(cache_hash=True)
class Zipf(Fixed):
    """The k-th value has weight k ** -exponent."""

    over: Sequence[Index] = field(converter=_values)
    exponent: Fraction = field(converter=exact)

    @property
    def values(self) -> Sequence[Index]:
        return self.over

    def _log_weights(self) -> Floats:
        return np.asarray(-float(self.exponent) * np.log(np.arange(1.0, len(self.over) + 1)))

    def probabilities(self) -> dict[Index, Fraction]:
        return self._normalised_floats()


@frozen
class PitmanYor:
    """A Pitman-Yor process. Without a base it is an open class: each new table is a new word."""

    discount: Fraction = field(converter=exact)
    strength: Fraction = field(converter=exact)
    base: "Key | Distribution | None" = None


@frozen
class Once:
    """One value for ever: a pure function of the lexicon number and the ground key."""

    base: "Key | Distribution"


Distribution = Uniform | Categorical | Zipf | PitmanYor | Once


@frozen
class Row:
    """`dist key = distribution`. A key with variables is a family: one independent member for each value."""

    key: Key
    distribution: Distribution

    def layers(self) -> Iterator[Key | Distribution]:
        """Yield the distribution, then its base, and so on to a key or to something with no base."""
        layer: Key | Distribution | None = self.distribution
        while layer is not None:
            yield layer
            layer = layer.base if isinstance(layer, PitmanYor | Once) else None

    @property
    def root(self) -> Key | Distribution:
        """The last layer: where this row's values come from."""
        return list(self.layers())[-1]


class DistributionTable:
    """Rows, indexed so that the first one to match a key is found quickly."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        families: dict[Signature, list[tuple[int, Pattern]]] = {}
        for number, row in enumerate(rows):
            families.setdefault(row.key.signature, []).append((number, row.key.indices))
        self.families = {signature: PatternIndex(patterns) for signature, patterns in families.items()}
        self._candidates: dict[Key, list[int]] = {}

    def candidates(self, key: Key) -> list[int]:
        """Return the rows that may serve some instance of the key: at most one if it is ground."""
        if key not in self._candidates:
            family = self.families.get(key.signature)
            self._candidates[key] = family.candidates(key.indices) if family else []
        return self._candidates[key]

    def bases(self) -> dict[int, list[int]]:
        """Return, for each row, the rows that its base may be."""
        roots = (row.root for row in self.rows)
        return {
            number: self.candidates(root) if isinstance(root, Key) else []
            for number, root in enumerate(roots)
        }

    def most_layers(self, bases: Mapping[int, Sequence[int]]) -> int:
        """Return the most layers that one draw can pass through. Raises `CycleError` if bases form a cycle."""
        depths: dict[int, int] = {}
        for number in TopologicalSorter(bases).static_order():
            own = len(list(self.rows[number].layers()))
            depths[number] = own + max((depths[base] for base in bases.get(number, ())), default=0)
        return max(depths.values(), default=0)
