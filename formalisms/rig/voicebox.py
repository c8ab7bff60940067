"""The voicebox: rows that turn a ground preterminal into a token."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from attrs import field, frozen

from formalisms.core.converters import sequence
from formalisms.core.symbols import Nonterminal, Variable

MAX_SYLLABLES = 32


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


@frozen
class Spelling:
    """`end + beginning = result`: at a join of these letters they are replaced, if one of `after` comes before."""

    end: str
    beginning: str
    result: str
    after: tuple[str, ...] = field(default=(), converter=sequence)


def joined(lefts: Sequence[str], rights: Sequence[str], spelling: Sequence[Spelling]) -> list[str]:
    """Join each two texts by the first rule that fits. Where either is empty there is no join."""
    rules = [(rule, tuple(context + rule.end for context in rule.after or ("",))) for rule in spelling]
    fitting = cache(lambda right: [each for each in rules if right and right.startswith(each[0].beginning)])

    def join(left: str, right: str) -> str:
        for rule, endings in fitting(right) if left else ():
            if left.endswith(endings):
                return left.removesuffix(rule.end) + rule.result + right.removeprefix(rule.beginning)
        return left + right

    return list(map(join, lefts, rights))


@frozen
class Syllables:
    """Invented stems of `fewest` to `most` syllables, and longer ones when those run out."""

    syllables: tuple[str, ...] = field(converter=_distinct)
    fewest: int
    most: int
    shortest_first: bool = field(default=False, kw_only=True)
    """Whether all stems of at least `fewest` syllables come in the order of their numbers of letters instead."""
    spelling: tuple[Spelling, ...] = field(default=(), converter=sequence, kw_only=True)
    """The rules for the joins of each voice row that has one of these stems."""


@frozen
class Words:
    """Stems taken from a list."""

    words: tuple[str, ...] = field(converter=_distinct)
    spelling: tuple[Spelling, ...] = field(default=(), converter=sequence, kw_only=True)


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
