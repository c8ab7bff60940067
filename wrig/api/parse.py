"""The derivations of sentences."""

from typing import Any, Unpack

from formalisms.core.errors import OptionError
from wrig.api.grammar import GrammarLike, Settings
from wrig.api.parser import Inputs, parser


def parse(
    grammar: GrammarLike,
    sentences: Inputs,
    *,
    best: int | None = None,
    count: bool = False,
    trees: bool = False,
    threads: int | None = None,
    **settings: Unpack[Settings],
) -> list[Any]:
    """Return for each sentence its best `Parse` or None; a list of its `best` ones; or its `count` of them.

    The methods of `parser(grammar)` do the same lazily.
    """
    if count and best is not None:
        raise OptionError("ask for the best parses or for their count, not both")
    ready = parser(grammar, trees=trees, threads=threads, **settings)
    if count:
        return list(ready.count(sentences))
    return list(ready.parse(sentences) if best is None else ready.best(sentences, best))
