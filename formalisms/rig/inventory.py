"""The values that an index position can hold."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Ints, starts_of
from formalisms.core.symbols import Index, Term


@frozen
class Inventory:
    """A set of indices that may span billions: sorted disjoint ranges, and feature values."""

    ranges: tuple[range, ...] = ()
    names: frozenset[str] = frozenset()

    @staticmethod
    def of(parts: Iterable[Sequence[Index]]) -> "Inventory":
        spans, names = set[tuple[int, int]](), set[str]()
        for part in parts:
            if isinstance(part, range):
                spans.add((part.start, part.stop))
            else:
                spans.update((value, value + 1) for value in part if isinstance(value, int))
                names.update(value for value in part if isinstance(value, str))
        ranges: list[range] = []
        for start, stop in sorted(spans):
            if ranges and start <= ranges[-1].stop:
                ranges[-1] = range(ranges[-1].start, max(stop, ranges[-1].stop))
            else:
                ranges.append(range(start, stop))
        return Inventory(tuple(ranges), frozenset(names))

    def __iter__(self) -> Iterator[Index]:
        return chain(sorted(self.names), *self.ranges)

    def __len__(self) -> int:
        return len(self.names) + sum(map(len, self.ranges))

    def __contains__(self, value: object) -> bool:
        if isinstance(value, int):
            return any(value in span for span in self.ranges)
        return value in self.names

    def ranks(self, numbers: Ints) -> Ints:
        """Return how many of the integers here lie below each of the given ones, which must be here too."""
        lows = np.array([span.start for span in self.ranges])
        spans = np.searchsorted(lows, numbers, side="right") - 1
        return np.asarray(starts_of([len(span) for span in self.ranges])[spans] + numbers - lows[spans])

    def representatives(self, constants: Collection[Term], others: int) -> list[Index]:
        """Return those of the constants that are here, and a few values that stand for all the rest."""
        named = sorted((c for c in constants if isinstance(c, Index) and c in self), key=str)
        return [*named, *islice((value for value in self if value not in constants), others)]
