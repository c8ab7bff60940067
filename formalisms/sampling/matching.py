"""Pattern matching for kernels: one probe of a hash table for each shape of pattern."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import helper
from formalisms.core.symbols import Term
from formalisms.rig.patterns import CONSTANT, FREE, Pattern, PatternIndex, Shape
from formalisms.sampling.keyed import find, hashed


class Matcher(NamedTuple):
    tests: Ints
    """A row for each shape, padded with `FREE`."""
    rows: Ids
    """A hash table from a shape and its constants to the result of the first such pattern."""


class MatcherBuilder:
    def __init__(self, code: Callable[[Term], int]) -> None:
        self.code = code
        self.shapes: list[Shape] = []
        self.entries: list[tuple[list[int], int]] = []

    def add(self, patterns: Iterable[tuple[int, Pattern]]) -> tuple[int, int]:
        """Add patterns under their results, and return the range of their shapes."""
        start = len(self.shapes)
        for shape, by_constants in PatternIndex(patterns).shapes.items():
            self.shapes.append(shape)
            for constants, results in by_constants.items():
                codes = map(self.code, constants)
                key = [next(codes) if test == CONSTANT else 0 for test in shape]
                self.entries.append(([len(self.shapes), *key], min(results)))
        return start, len(self.shapes)

    def build(self) -> Matcher:
        arity = max(map(len, self.shapes), default=0)
        tests = np.full((len(self.shapes), arity), FREE)
        for row, shape in zip(tests, self.shapes, strict=True):
            row[: len(shape)] = shape
        rows = np.zeros((len(self.entries), arity + 2), dtype=np.uint32)
        for entry, (key, result) in zip(rows, self.entries, strict=True):
            entry[: len(key)], entry[-1] = key, result
        return Matcher(tests, hashed(rows, arity + 1, len(rows)))


@helper
def match(matcher: Matcher, shape: int, values: Ids, offset: int, probe: Ids) -> int:
    """Return the result of the pattern of one shape that matches the values from `offset` on, or -1."""
    arity = matcher.tests.shape[1]
    probe[0] = shape + 1
    for k in range(arity):
        test = matcher.tests[shape, k]
        if test >= 0 and values[offset + k] != values[offset + test]:
            return -1
        probe[k + 1] = values[offset + k] if test == CONSTANT else np.uint32(0)
    row = find(matcher.rows, probe, arity + 1)
    return int(np.int64(matcher.rows[row, arity + 1])) if matcher.rows[row, 0] else -1
