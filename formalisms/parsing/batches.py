"""Sentences as charts take them."""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bools, Ints, members_of, starts_of
from formalisms.core.errors import WrigError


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

    def only(self, sentences: Ints) -> "Batch":
        kept = members_of(self.starts, sentences)
        return Batch(self.words[kept], starts_of(self.lengths[sentences]), self.partners[kept], self.stop)


class TooLargeError(WrigError):
    """A sentence of a batch needs more than a limit allows."""

    def __init__(self, sentence: int, needs: str) -> None:
        super().__init__(f"parsing this needs more than the limit of {needs}")
        self.sentence = sentence
