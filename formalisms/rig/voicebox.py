"""The voicebox: rows that turn a ground preterminal into a token."""

from collections.abc import Callable, Iterable

from attrs import field, frozen

from formalisms.core.converters import sequence
from formalisms.core.symbols import Nonterminal, Variable

MAX_SYLLABLES = 32


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


@frozen
class Syllables:
    """Invented stems of `fewest` to `most` syllables, and longer ones when those run out."""

    syllables: tuple[str, ...] = field(converter=_distinct)
    fewest: int
    most: int


@frozen
class Words:
    """Stems taken from a list."""

    words: tuple[str, ...] = field(converter=_distinct)


Stems = Syllables | Words


@frozen
class Stem:
    """`stems(word)`: the stem that the named source gives to the word in a variable."""

    stems: str
    word: Variable


@frozen
class Voice:
    """`voice pattern = piece + piece`. If every piece is empty, the preterminal gives no token."""

    pattern: Nonterminal
    pieces: tuple[str | Stem, ...] = field(converter=sequence)

    @property
    def stem_positions(self) -> list[tuple[str, int]]:
        """For each stem, its source and the position of its word."""
        stems = [piece for piece in self.pieces if isinstance(piece, Stem)]
        return [(stem.stems, self.pattern.indices.index(stem.word)) for stem in stems]

    @property
    def is_silent(self) -> bool:
        return not any(self.pieces)


Speaker = Callable[[Nonterminal], str]
"""Any function from a ground preterminal to its token, or to "" for none. It is asked once for each."""
