"""Listing and comparing languages."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice, zip_longest
from typing import Unpack

from attrs import frozen

from formalisms.cftg.tuples import LEAF, OPEN, to_mcfg
from formalisms.core.errors import OptionError
from formalisms.core.templates import Mark, tree_from
from formalisms.core.trees import Tree
from formalisms.mcfg.enumeration import languages
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.kinds import as_mcfg

TOLERANCE = 1e-9
"""Probabilities are the same if they differ by less than this share."""
Sentence = tuple[str, ...]


@frozen
class Entry:
    """A string, or a tree, with the natural log of its probability."""

    value: Sentence | Tree[str] | str
    log_probability: float

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


@frozen
class Comparison:
    """True if the grammars agree. Otherwise `witness` is a shortest string or tree on which they differ."""

    max_length: int
    witness: Sentence | Tree[str] | str | None = None
    log_probabilities: tuple[float, float] | None = None

    def __bool__(self) -> bool:
        return self.witness is None


def _languages(grammar: Grammar, max_length: int | None, trees: bool) -> Iterator[dict[Sentence, float]]:
    if max_length is not None and max_length < 0:
        raise OptionError("a length cannot be negative")
    _ = grammar.weighed
    if trees:
        found = languages(to_mcfg(grammar.trees(), whole_trees=True), lambda token: token[0] in (OPEN, LEAF))
    else:
        found = languages(as_mcfg(grammar).reduced())
    return islice(iter(partial(_next, found), None), None if max_length is None else max_length + 1)


def _next(found: Iterator[dict[Sentence, float]]) -> dict[Sentence, float] | None:
    with paused_collector():
        return next(found, None)


def _value(tokens: Sentence, trees: bool) -> Sentence | Tree[str] | str:
    return tree_from(Mark(token[0].strip(), token[1:]) for token in tokens) if trees else tokens


def enumerate(
    grammar: GrammarLike, max_length: int | None = None, *, trees: bool = False, **settings: Unpack[Settings]
) -> Iterator[Entry]:
    """Yield every string, or every tree by its number of nodes: shortest first, and then likeliest first."""
    return (
        Entry(_value(tokens, trees), value)
        for language in _languages(load(grammar, **settings), max_length, trees)
        for tokens, value in sorted(language.items(), key=lambda entry: (-round(entry[1], 10), entry[0]))
    )


def compare(
    first: GrammarLike,
    second: GrammarLike,
    max_length: int,
    *,
    trees: bool = False,
    weights: bool = True,
    **settings: Unpack[Settings],
) -> Comparison:
    """Compare the probabilities of all strings or trees up to a length or, without `weights`, just the sets."""
    sides = [_languages(load(grammar, **settings), max_length, trees) for grammar in (first, second)]
    for left, right in zip_longest(*sides, fillvalue=dict[Sentence, float]()):
        differing = left.keys() ^ right.keys()
        if weights and not differing:
            differing = {tokens for tokens, value in left.items() if abs(value - right[tokens]) > TOLERANCE}
        if differing:
            tokens = min(differing)
            return Comparison(
                max_length, _value(tokens, trees), (left.get(tokens, -math.inf), right.get(tokens, -math.inf))
            )
    return Comparison(max_length)
