"""The probabilities of sentences."""

from typing import Literal, Unpack, overload

from formalisms.core.arrays import Floats
from wrig.api.grammar import GrammarLike, Settings
from wrig.api.parser import Inputs, parser


@overload
def score(
    grammar: GrammarLike,
    sentences: Inputs,
    *,
    per_token: Literal[False] = False,
    trees: bool = False,
    threads: int | None = None,
    **settings: Unpack[Settings],
) -> Floats: ...
@overload
def score(
    grammar: GrammarLike,
    sentences: Inputs,
    *,
    per_token: Literal[True],
    threads: int | None = None,
    **settings: Unpack[Settings],
) -> list[Floats]: ...
def score(
    grammar: GrammarLike,
    sentences: Inputs,
    *,
    per_token: bool = False,
    trees: bool = False,
    threads: int | None = None,
    **settings: Unpack[Settings],
) -> Floats | list[Floats]:
    """Return each sentence's log-probability or, with `per_token`, the surprisals of its tokens and its end."""
    ready = parser(grammar, trees=trees, threads=threads, **settings)
    return list(ready.surprisals(sentences)) if per_token else ready.score(sentences)  # type: ignore[arg-type]
