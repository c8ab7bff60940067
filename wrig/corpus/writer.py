"""What all formats share: output is a stream of numbered pieces of text, which one kernel spells out.

In a stream, an entry k >= 0 is piece k, and an entry ~k is the number k in decimal. Each sentence's first
byte is dropped and a newline ends it, so a piece can carry the separator that goes before it.
"""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formalisms.core.arrays import Bytes, Ints
from formalisms.core.compiler import kernel
from formalisms.core.instructions import STRIDE, copy_stride
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block

_NEWLINE, _ZERO = ord("\n"), ord("0")


class Writer:
    """A format. Its fixed pieces come first, and then `spellings` of each token of the vocabulary."""

    detailed = False
    """Whether it needs every node's indices."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.fixed = 0
        """The number of fixed pieces."""
        self._text = np.zeros(STRIDE, dtype=np.uint8)
        self._starts = np.zeros(1, dtype=np.uint64)
        self._pieces = self._tokens = 0
        self._bytes_per_entry = 8.0
        self._lock = threading.Lock()

    def spellings(self, tokens: list[str]) -> list[str]:
        """Return the same number of pieces for each token, token after token."""
        raise NotImplementedError

    def stream(self, block: Block) -> tuple[NDArray[Any], Ints]:
        """Return a block's stream, and where each sentence starts in it."""
        raise NotImplementedError

    def pieces(self, *texts: str) -> int:
        """Add fixed pieces, and return the number of the first."""
        self._append(texts)
        self.fixed += len(texts)
        return self.fixed - len(texts)

    def _append(self, texts: Sequence[str]) -> None:
        """Other threads may be reading, so the arrays are only extended or replaced."""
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

    def render(self, block: Block) -> bytes | memoryview:
        with self._lock:
            if new := block.vocabulary[self._tokens :]:
                self._append(self.spellings(new))
                self._tokens += len(new)
            text, piece_starts = self._text, self._starts
        stream, starts = self.stream(block)
        entries, size = len(stream) + len(starts), -1
        room = int(1.25 * self._bytes_per_entry * entries) + 4 * STRIDE
        while size < 0:
            out = np.empty(room, dtype=np.uint8)
            size, room = _spell(text, piece_starts, stream, starts, out), 2 * room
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
            entry = stream[np.uint64(k)]
            if entry >= 0:
                start = piece_starts[np.uint64(entry)]
                size = int(np.int64(piece_starts[np.uint64(entry) + np.uint64(1)] - start))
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
