"""Output as a stream of numbered pieces of text, which one kernel spells out.

In a stream, an entry k >= 0 is piece k, and an entry ~k is the number k in decimal. Each sentence's first
byte is dropped and a newline ends it, so a piece can carry the separator that goes before it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formalisms.core.arrays import Bytes, Ints
from formalisms.core.compiler import kernel
from formalisms.core.instructions import STRIDE, copy_stride

_NEWLINE, _ZERO = ord("\n"), ord("0")


class Pieces:
    def __init__(self, texts: Sequence[str] = ()) -> None:
        self._text = np.zeros(STRIDE, dtype=np.uint8)
        self._starts = np.zeros(1, dtype=np.uint64)
        self._pieces = 0
        self._bytes_per_entry = 8.0
        self.append(texts)

    def append(self, texts: Sequence[str]) -> int:
        """Return the first new piece's number. Other threads may be reading, so nothing is overwritten."""
        encoded = list(map(str.encode, texts))
        data, used = np.frombuffer(b"".join(encoded), dtype=np.uint8), int(self._starts[self._pieces])
        if used + len(data) + STRIDE > len(self._text):
            self._text = np.pad(self._text, (0, used + len(data) + STRIDE))
        if self._pieces + len(texts) >= len(self._starts):
            self._starts = np.pad(self._starts, (0, self._pieces + len(texts)))
        self._text[used : used + len(data)] = data
        ends = used + np.cumsum(np.fromiter(map(len, encoded), dtype=np.int64, count=len(texts)))
        self._starts[self._pieces + 1 : self._pieces + 1 + len(texts)] = ends
        self._pieces += len(texts)
        return self._pieces - len(texts)

    def spell(self, stream: NDArray[Any], starts: Ints) -> memoryview:
        """Return the text of a stream, given where each sentence starts in it."""
        entries, size = int(starts[-1] - starts[0]) + len(starts), -1
        room = int(1.25 * self._bytes_per_entry * entries) + 4 * STRIDE
        while size < 0:
            out = np.empty(room, dtype=np.uint8)
            size, room = _spell(self._text, self._starts, stream, starts, out), 2 * room
        self._bytes_per_entry = size / entries
        return out.data[1:size]


@kernel
def _spell(
    text: Bytes, piece_starts: NDArray[np.uint64], stream: NDArray[Any], starts: Ints, out: Bytes
) -> int:
    """Spell a stream, with a newline over each sentence's first byte. Return the size, or -1 for no room."""
    at, limit = 0, len(out) - 2 * STRIDE
    for sentence in range(len(starts) - 1):
        begin = at
        for k in range(starts[sentence], starts[sentence + 1]):
            entry = stream[k]
            if entry >= 0:
                start = piece_starts[entry]
                size = int(np.int64(piece_starts[entry + 1] - start))
                if at + size > limit:
                    return -1
                copy_stride(out, at, text, start)
                done = STRIDE
                while done < size:
                    copy_stride(out, at + done, text, np.int64(start) + done)
                    done += STRIDE
                at += size
            else:
                if at > limit:
                    return -1
                number = rest = np.uint64(~np.int64(entry))
                while rest >= 10:
                    at, rest = at + 1, rest // np.uint64(10)
                at = place = at + 1
                while True:
                    place -= 1
                    out[place], number = _ZERO + np.uint8(number % np.uint64(10)), number // np.uint64(10)
                    if not number:
                        break
        if at > limit:
            return -1
        out[begin] = _NEWLINE
        at = max(at, begin + 1)
    out[at] = _NEWLINE
    return at + 1
