"""Giving texts numbers as they first appear, with no step of Python for each."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice

import numpy as np

from formalisms.core.arrays import Ints


class Numbering:
    def __init__(self, first: Iterable[str] = ()) -> None:
        self._numbers = defaultdict[str, int](count().__next__)
        self.texts: list[str] = []
        """By number. It is one list, which only grows."""
        self(first)

    def __call__(self, texts: Iterable[str]) -> Ints:
        numbers = np.fromiter(map(self._numbers.__getitem__, texts), np.int64)
        self.texts += reversed(list(islice(reversed(self._numbers), len(self._numbers) - len(self.texts))))
        return numbers
