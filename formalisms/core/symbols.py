"""Terminals, indexed nonterminals, and what stands in their brackets."""

import json
from collections.abc import Iterable
from enum import Enum
from typing import Self

from attrs import field, frozen

from formalisms.core.converters import sequence

MAX_INDEX = 2**32 - 1

Index = int | str
"""An integer from 0 to `MAX_INDEX`, or the name of a feature value."""


@frozen
class Variable:
    """A name that stands for an index."""

    name: str

    def __str__(self) -> str:
        return self.name


class Wildcard(Enum):
    """The `_` of a pattern: it matches any index and binds nothing."""

    ANY = "_"
    __hash__ = object.__hash__  # An enum's own is slow.

    def __str__(self) -> str:
        return "_"


ANY = Wildcard.ANY
Term = Index | Variable | Wildcard
Signature = tuple[str, int]
"""A name and an arity, which together identify a nonterminal or a family of keys."""


@frozen(cache_hash=True)
class Indexed:
    """A name with a tuple of indices and variables."""

    name: str
    indices: tuple[Term, ...] = field(default=(), converter=sequence)

    @property
    def signature(self) -> Signature:
        return self.name, len(self.indices)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The distinct variables, in order of first occurrence."""
        return tuple(dict.fromkeys(term for term in self.indices if isinstance(term, Variable)))

    @property
    def is_ground(self) -> bool:
        return all(isinstance(term, Index) for term in self.indices)

    def with_indices(self, indices: Iterable[Term]) -> Self:
        return type(self)(self.name, indices)

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(map(str, self.indices))}]" if self.indices else self.name


@frozen(cache_hash=True)
class Nonterminal(Indexed):
    """A nonterminal such as `S` or `NP[noun, sg]`."""


@frozen(cache_hash=True)
class Key(Indexed):
    """The name of a distribution, such as `Noun[acc, verb]`."""


@frozen
class Terminal:
    """One token, or no token if the text is empty."""

    text: str

    def __str__(self) -> str:
        return json.dumps(self.text, ensure_ascii=False)


Symbol = Nonterminal | Terminal
