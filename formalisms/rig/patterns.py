"""Finding the patterns that match a tuple of indices, without trying them one by one."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from formalisms.core.symbols import Index, Term, Variable

Pattern = tuple[Term, ...]

FREE = -1
CONSTANT = -2
Shape = tuple[int, ...]
"""What a pattern asks of each position: `FREE`, `CONSTANT`, or the earlier position that it must equal."""


def shape_of(pattern: Pattern) -> Shape:
    shape = []
    for position, term in enumerate(pattern):
        if isinstance(term, Variable) and (first := pattern.index(term)) < position:
            shape.append(first)
        else:
            shape.append(CONSTANT if isinstance(term, Index) else FREE)
    return tuple(shape)


def tested_positions(shape: Shape) -> set[int]:
    """Return the positions whose values can decide a match."""
    return {k for k, test in enumerate(shape) if test != FREE} | {test for test in shape if test >= 0}


def _constants(shape: Shape, terms: Sequence[Term]) -> Pattern:
    return tuple([term for test, term in zip(shape, terms, strict=True) if test == CONSTANT])


def _tests(query: Pattern, pattern: Pattern) -> list[tuple[Term, Term]]:
    """Return the pairs of terms that must be equal for the pattern to match an instance of the query."""
    return [
        (term if test == CONSTANT else query[test], asked)
        for test, term, asked in zip(shape_of(pattern), pattern, query, strict=True)
        if test != FREE
    ]


def is_instance(query: Pattern, pattern: Pattern) -> bool:
    """Return whether the pattern matches the query whatever values its variables take."""
    return all(a == b for a, b in _tests(query, pattern))


class PatternIndex:
    """Numbered patterns of one arity, hashed by their constants. A look-up costs one probe for each shape."""

    def __init__(self, patterns: Iterable[tuple[int, Pattern]]) -> None:
        self.patterns = dict(patterns)
        self.shapes: dict[Shape, dict[Pattern, list[int]]] = {}
        for number, pattern in self.patterns.items():
            shape = shape_of(pattern)
            self.shapes.setdefault(shape, {}).setdefault(_constants(shape, pattern), []).append(number)

    @cached_property
    def tested(self) -> list[int]:
        """The positions whose values can decide what matches."""
        return sorted({k for shape in self.shapes for k in tested_positions(shape)})

    def matches(self, values: Sequence[Term]) -> list[int]:
        """Return the numbers of the patterns that match, in ascending order."""
        found: list[int] = []
        for shape, by_constants in self.shapes.items():
            if all(test < 0 or values[test] == value for test, value in zip(shape, values, strict=True)):
                found += by_constants.get(_constants(shape, values), ())
        return sorted(found)

    def first(self, values: Sequence[Term]) -> int | None:
        return min(self.matches(values), default=None)

    def candidates(self, query: Pattern) -> list[int]:
        """Return the patterns that may be the first to match some instance of the query."""
        if all(isinstance(term, Index) for term in query):
            return self.matches(query)[:1]
        found = []
        for number, pattern in self.patterns.items():
            tests = _tests(query, pattern)
            if not any(isinstance(a, Index) and isinstance(b, Index) and a != b for a, b in tests):
                found.append(number)
                if is_instance(query, pattern):
                    break
        return found
