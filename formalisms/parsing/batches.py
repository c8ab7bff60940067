"""Sentences as charts take them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from formalisms.core.arrays import Bools, Ints, members_of, starts_of
from formalisms.core.errors import WrigError

MAX_EDGES = 200_000_000
"""The most items, or stored edges, for one sentence."""
_FEW_WORDS, _LITTLE_ROOM = 100, 2048
_Result = TypeVar("_Result")


class Batch(NamedTuple):
    words: Ints
    """Numbers in the parser's vocabulary, or -1."""
    starts: Ints
    partners: Ints
    """In a tree that is spelled with brackets, how far on each opening one is closed. Otherwise 0."""
    stop: Bools
    """A flag by which another thread ends the work."""

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def origins(self) -> Ints:
        """Where each sentence's positions start, if every one has a position for its end too."""
        return self.starts + np.arange(len(self.starts))

    def room(self, usual: int) -> int:
        """Return the size that a chart's arrays begin with. A few words get few, so that they are interpreted."""
        return usual if len(self.words) > _FEW_WORDS else _LITTLE_ROOM

    def only(self, sentences: Ints) -> "Batch":
        kept = members_of(self.starts, sentences)
        return Batch(self.words[kept], starts_of(self.lengths[sentences]), self.partners[kept], self.stop)


class TooLargeError(WrigError):
    """A sentence of a batch needs more than a limit allows."""

    def __init__(self, sentence: int, needs: str) -> None:
        super().__init__(f"parsing this needs more than the limit of {needs}")
        self.sentence = sentence


def in_parts(batch: Batch, work: Callable[[Batch], _Result]) -> Iterator[_Result]:
    """Yield the results for consecutive sentences, halving any part that is too large."""
    pending = [np.arange(len(batch.starts) - 1)]
    while pending:
        sentences = pending.pop()
        try:
            result = work(batch.only(sentences))
        except TooLargeError as error:
            if len(sentences) == 1:
                error.sentence = int(sentences[0])
                raise
            pending += reversed(np.array_split(sentences, 2))
        else:
            yield result
