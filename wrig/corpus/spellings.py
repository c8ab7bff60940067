"""Numbering the words of a text, with no string made of one that was seen lately."""

import numpy as np

from formalisms.core.arrays import Ints, members_of
from formalisms.core.hashing import GOLDEN
from formalisms.core.numbering import Numbering

_SLOT_BITS, _LONGEST = 17, 16
_FIRST, _SECOND = (
    np.array([(1 << 8 * min(max(size - skipped, 0), 8)) - 1 for size in range(_LONGEST + 1)], dtype=np.uint64)
    for skipped in (0, 8)
)
"""For each size of word, which bits it has of its first eight bytes, and of the next eight."""


class Spellings:
    """A cache in front of a numbering. A slot holds all the bytes of one short word, and its number."""

    def __init__(self, number: Numbering) -> None:
        self._number, self._numbers = number, np.zeros(1 << _SLOT_BITS, dtype=np.int64)
        self._first, self._second = np.zeros((2, 1 << _SLOT_BITS), dtype=np.uint64)

    def __call__(self, data: bytes, edges: Ints) -> Ints:
        """Number the words of some UTF-8, given where each begins and ends in turn. None holds a NUL."""
        data, begins, sizes = data + bytes(_LONGEST), edges[::2], edges[1::2] - edges[::2]
        eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        first = eights[begins] & _FIRST.take(sizes, mode="clip")
        second = eights[8:][begins] & _SECOND.take(sizes, mode="clip")
        slots = (((first ^ (second * GOLDEN)) * GOLDEN) >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
        found: Ints = self._numbers[slots]
        new = np.flatnonzero(
            (self._first[slots] != first) | (self._second[slots] != second) | (sizes > _LONGEST)
        )
        letters = np.frombuffer(data, np.uint8)[members_of(edges + np.arange(len(edges)) % 2, 2 * new)]
        letters[np.cumsum(sizes[new] + 1) - 1] = 0
        found[new] = self._number(letters.tobytes().decode().split("\0")[:-1])
        short = new[sizes[new] <= _LONGEST]
        slots, kept = np.unique(slots[short], return_index=True)
        kept = short[kept]
        self._first[slots], self._second[slots], self._numbers[slots] = first[kept], second[kept], found[kept]
        return found
