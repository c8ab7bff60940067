"""Dealing a sample's sentences to train, dev and test."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Bits, Bools, Ids, Ints
from formalisms.core.compiler import kernel, mix
from formalisms.core.errors import OptionError, WrigError
from formalisms.core.hashing import GOLDEN
from formalisms.sampling.orders import Parallel

SPLITS = ("train", "dev", "test")
MEASURES = ("length", "depth")
MAX_SENTENCES = 100_000_000
_MOST_DRAWS = 20
"""How many sentences may be drawn for each that disjoint splits keep, beyond `_SPARE_DRAWS`."""
_SPARE_DRAWS = 100_000


def _floats(numbers: Sequence[float]) -> tuple[float, ...]:
    return tuple(map(float, numbers))


@frozen
class Plan:
    """How `n` sentences are split."""

    n: int
    shares: tuple[float, ...] = field(converter=_floats)
    by: str | None = None
    cut: int | None = None
    disjoint: bool = field(default=False, converter=bool)

    def __attrs_post_init__(self) -> None:
        if not 1 <= self.n <= MAX_SENTENCES:
            raise OptionError(f"a data set is held in memory, and has from 1 to {MAX_SENTENCES:,} sentences")
        if len(self.shares) != len(SPLITS) or not (min(self.shares) >= 0 and 0 < sum(self.shares) < math.inf):
            raise OptionError("give three shares, such as 80,10,10, none negative and not all zero")
        if self.by not in (None, *MEASURES):
            raise OptionError(f"sentences are split by {' or '.join(MEASURES)}, not by `{self.by}`")
        if self.cut is not None and self.by is None:
            raise OptionError("a cut needs a measure to split by: length or depth")
        if self.by and not self.shares[0]:
            raise OptionError(f"a split by {self.by} needs a share for train")

    def deal(
        self, draw: Callable[[int], Parallel], orders: Sequence[Ints]
    ) -> tuple[list[Parallel], int | None]:
        """Return the splits and the cut, given a function for a sample's first so many sentences.

        Disjoint splits keep test as it is. Dev and train replace what they may not have by later sentences.
        """
        size = self.n + self.n // 4 * self.disjoint
        while True:
            pool = draw(size)
            train, dev, test, spare, cut = self._parts(pool)
            if not self.disjoint:
                return [pool.take(part) for part in (train, dev, test)], cut
            allowed = np.append(dev, spare)
            allowed = allowed[~_among(pool, allowed, test, orders)]
            new_dev, rest = allowed[: len(dev)], np.append(train, allowed[len(dev) :])
            rest = rest[~_among(pool, rest, np.append(new_dev, test), orders)]
            if len(new_dev) == len(dev) and len(rest) >= len(train):
                return [pool.take(part) for part in (rest[: len(train)], new_dev, test)], cut
            needed = size * (len(train) + len(dev)) // (len(rest) + len(new_dev) + 1)
            if max(needed, size) > _MOST_DRAWS * self.n + _SPARE_DRAWS:
                raise WrigError(
                    f"this language has too few likely sentences for disjoint splits: of {size:,} drawn, only "
                    f"{len(rest):,} are in neither dev nor test; ask for fewer, or set a minimum length"
                )
            size = max(needed + needed // 4, size + size // 2 + 1)

    def _parts(self, pool: Parallel) -> tuple[Ints, Ints, Ints, Ints, int | None]:
        """Return the sentences of train, dev and test, the later ones that train could take, and the cut."""
        numbers, (train, dev, _) = np.arange(len(pool)), self.shares
        first_test = round(self.n * (train + dev) / sum(self.shares))
        hard, cut = (first_test <= numbers) & (numbers < self.n), None
        if self.by:
            measures = pool.lengths if self.by == "length" else pool.depths
            cut = self._cut(measures[: self.n], self.n - first_test)
            hard = measures > cut
        easy, test = np.flatnonzero(~hard[: self.n]), np.flatnonzero(hard[: self.n])
        first_dev = round(len(easy) * train / (train + dev)) if len(easy) else 0
        return easy[:first_dev], easy[first_dev:], test, self.n + np.flatnonzero(~hard[self.n :]), cut

    def _cut(self, measures: Ints, wanted: int) -> int:
        """Return the given cut, or the one that leaves nearest the wanted number of sentences above it."""
        values, counts = np.unique(measures, return_counts=True)
        if len(values) == 1:
            raise WrigError(f"every sentence has {self.by} {values[0]}, so they cannot be split by it")
        if self.cut is None:
            return int(values[np.abs(self.n - np.cumsum(counts)[:-1] - wanted).argmin()])
        if not values[0] <= self.cut < values[-1]:
            raise WrigError(
                f"the sentences have {self.by}s from {values[0]} to {values[-1]}, "
                f"so a cut at {self.cut} leaves train or test empty"
            )
        return self.cut


def _among(pool: Parallel, asked: Ints, held: Ints, orders: Sequence[Ints]) -> Bools:
    """Return which of the asked sentences equal a held one, in any of the orders.

    Sentences are compared by a hash of 64 bits, whose rare collisions only pass over a sentence in vain.
    """
    bags, found = _hashes(pool.tokens, pool.starts, False), np.zeros(len(asked), dtype=bool)
    suspects = np.flatnonzero(np.isin(bags[asked], bags[held]))
    both = pool.take(np.append(asked[suspects], held[np.isin(bags[held], bags[asked[suspects]])]))
    for rows in orders:
        hashes = _hashes(both.arranged(rows)[0], both.starts, True)
        found[suspects] |= np.isin(hashes[: len(suspects)], hashes[len(suspects) :])
    return found


def _hashes(tokens: Ids, starts: Ints, ordered: bool) -> Bits:
    hashes = np.empty(len(starts) - 1, dtype=np.uint64)
    _hash(tokens, starts, ordered, hashes)
    return hashes


@kernel
def _hash(tokens: Ids, starts: Ints, ordered: bool, hashes: Bits) -> None:
    for sentence in range(len(hashes)):
        total = np.uint64(0)
        for k in range(starts[sentence], starts[sentence + 1]):
            total += mix(np.uint64(((k - starts[sentence]) * ordered << 32) + tokens[k] + 1) * GOLDEN)
        hashes[sentence] = total
