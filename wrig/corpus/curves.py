"""Type-token and singleton-proportion curves, at the powers of two (Hopkins 2022)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints

SMALLEST = 128
STATISTICS = ("type_token_ratio", "singleton_proportion")
Shuffles = int | Literal["all"]
_PENDING = 1 << 20


@frozen
class Curve:
    """At each size, types over tokens, and the types seen once over all types."""

    name: str
    relation: str | None
    """None for words."""
    count: int
    """The words or bigrams that were counted."""
    sizes: list[int]
    type_token_ratio: list[float]
    singleton_proportion: list[float]

    @property
    def values(self) -> Floats:
        """A row for each statistic."""
        return np.array([self.type_token_ratio, self.singleton_proportion])

    def distance(self, other: "Curve") -> dict[str, float]:
        """Return each statistic's mean absolute difference, over the sizes that both curves reach."""
        shared = min(len(self.sizes), len(other.sizes))
        means = np.abs(self.values[:, :shared] - other.values[:, :shared]).mean(axis=1)
        return dict(zip(STATISTICS, means.tolist(), strict=True))


def curve_of(name: str, relation: str | None, count: int, rows: Sequence[Floats]) -> Curve:
    """Return the mean of some arrays of values, as far as the shortest goes."""
    length = min(len(sizes_within(count)), *(row.shape[1] for row in rows))
    ratios, proportions = np.mean([row[:, :length] for row in rows], axis=0).tolist()
    return Curve(name, relation, count, sizes_within(count)[:length], ratios, proportions)


def sizes_within(count: int) -> list[int]:
    return [SMALLEST << k for k in range((count // SMALLEST).bit_length())]


class Tally:
    """Counts the first `limit` of a stream of keys, in memory that grows only with the distinct ones."""

    def __init__(self, limit: int | None = None, in_order: bool = True) -> None:
        self.limit, self.total = limit, 0
        self._keys, self._counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._pending: list[Ints] = []
        self._folded = 0
        self._next_size = SMALLEST if in_order else 2**63
        self._points: list[tuple[float, float]] = []

    @property
    def is_full(self) -> bool:
        return self.total == self.limit

    def add(self, keys: Ints) -> None:
        keys = keys if self.limit is None else keys[: self.limit - self.total]
        while len(keys):
            room = min(self._next_size - self.total, len(keys))
            self._pending.append(keys[:room])
            self.total, keys = self.total + room, keys[room:]
            if self.total == self._next_size:
                counts = self.counts()
                self._points.append((len(counts) / self.total, np.count_nonzero(counts == 1) / len(counts)))
                self._next_size *= 2
            elif self.total - self._folded > max(_PENDING, 2 * len(self._keys)):
                self.counts()

    def counts(self) -> Ints:
        """Return how often each distinct key came."""
        if self._pending:
            keys, counts = np.unique(np.concatenate(self._pending), return_counts=True)
            places = np.searchsorted(self._keys, keys)
            known = places < len(self._keys)
            known[known] = self._keys[places[known]] == keys[known]
            self._counts[places[known]] += counts[known]
            self._keys = np.insert(self._keys, places[~known], keys[~known])
            self._counts = np.insert(self._counts, places[~known], counts[~known])
            self._pending, self._folded = [], self.total
        return self._counts

    def values(self, shuffles: Shuffles = 0, seed: int = 0) -> Floats:
        """Return a row for each statistic: in the stream's order, or averaged over shuffles of it."""
        if not shuffles:
            return np.array(self._points).T
        if shuffles == "all":
            return rarefied(self.counts())
        # The order of the keys' numbers may vary with the number of threads, and that of the counts may not.
        counts, random = np.sort(self.counts()), np.random.default_rng(seed)
        keys, sizes = np.repeat(np.arange(len(counts)), counts), sizes_within(self.total)
        total = np.zeros((len(STATISTICS), len(sizes)))
        for _ in range(shuffles):
            random.shuffle(keys)
            (shuffled := Tally(sizes[-1])).add(keys)
            total += shuffled.values()
        return total / shuffles


def rarefied(counts: Ints) -> Floats:
    """Return the curves of the expected numbers of types and singletons, over all orders of some tokens.

    Of a type's m tokens among N, the number in the first n is hypergeometric (Hurlbert 1971).
    """
    from scipy.special import gammaln

    frequencies, types = np.unique(counts, return_counts=True)
    total, sizes = int(counts.sum()), np.array(sizes_within(int(counts.sum())))[:, None]

    def log_choose(n: Ints | int, k: Ints) -> Floats:
        return np.where(k <= n, gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k, 0) + 1), -np.inf)

    others, log_ways = total - frequencies, log_choose(total, sizes)
    seen = -np.expm1(log_choose(others, sizes) - log_ways) @ types
    once = np.exp(log_choose(others, sizes - 1) - log_ways) @ (types * frequencies)
    return np.minimum([seen / sizes[:, 0], once / seen], 1.0)
