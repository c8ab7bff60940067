"""Counting runs of numbers, each of which is known by a 64-bit hash."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bits, Ints, members_of, starts_of
from formalisms.core.errors import WrigError
from formalisms.core.hashing import GOLDEN, mix

_WAITING = 1 << 20


class Runs(NamedTuple):
    values: Ints
    starts: Ints
    keys: Bits
    counts: Ints

    @staticmethod
    def of(values: Ints, starts: Ints) -> "Runs":
        places = np.arange(len(values)) - np.repeat(starts[:-1], np.diff(starts))
        keys = np.add.reduceat(
            mix(mix(values.astype(np.uint64) + GOLDEN) + places.astype(np.uint64)), starts[:-1]
        )
        return Runs(values, starts, keys, np.ones(len(keys), dtype=np.int64))

    @staticmethod
    def joined(parts: "list[Runs]") -> "Runs":
        sized = ((part.values, np.diff(part.starts), part.keys, part.counts) for part in parts)
        values, sizes, keys, counts = map(np.concatenate, zip(*sized, strict=True))
        return Runs(values, starts_of(sizes), keys, counts).merged(np.arange(len(keys)))

    def merged(self, times: Ints) -> "Runs":
        """Return each run once, in the order of the first times at which they are met."""
        order = np.argsort(self.keys)
        keys = self.keys[order]
        kinds = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        met = np.argsort(np.minimum.reduceat(times[order], kinds))
        kept, counts = order[kinds[met]], np.add.reduceat(self.counts[order], kinds)[met]
        values = self.values[members_of(self.starts, kept)]
        return Runs(values, starts_of(np.diff(self.starts)[kept]), self.keys[kept], counts)


def tallied(blocks: Iterable[Runs]) -> Runs:
    """Return each run of some trees once. Memory grows with the distinct runs, and not with the trees."""
    parts, waiting = list[Runs](), 0
    for block in blocks:
        parts.append(block)
        if (waiting := waiting + len(block.values)) > 2 * len(parts[0].values) + _WAITING:
            parts, waiting = [Runs.joined(parts)], 0
    if not parts:
        raise WrigError("there are no trees to count")
    return Runs.joined(parts)
