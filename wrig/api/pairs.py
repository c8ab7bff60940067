"""Minimal pairs."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Unpack

from formalisms.analysis.twins import Pair, Twins
from formalisms.core.errors import OptionError, WrigError, suggestion
from formalisms.core.trees import Derivation
from wrig.api.collector import paused_collector
from wrig.api.freeze import freeze
from wrig.api.generate import generate
from wrig.api.grammar import GrammarLike, Settings, load
from wrig.api.parser import Parser

__all__ = ["Pair", "pairs"]

PATIENCE = 20_000
"""After so many sentences in a row without a twin, the search ends with an error."""
_FIRST_BLOCK, _BLOCK = 64, 2048


def pairs(
    grammar: GrammarLike,
    n: int,
    *,
    feature: str,
    seed: int | None = None,
    max_length: int | None = None,
    progress: Callable[[int], object] | None = None,
    **settings: Unpack[Settings],
) -> list[Pair]:
    """Return the first n sentences of `generate` that have a twin, each with one twin chosen at random.

    A twin has another value of the feature at one node, and the parser finds it outside the language. Under live
    Pitman-Yor state, that is the language frozen at some later sentence.
    """
    loaded = load(grammar, **settings)
    if feature not in (features := loaded.weighted.features):
        listing = f"its features are {', '.join(features)}" if features else "it has none"
        raise OptionError(f"the grammar has no feature `{feature}`; {suggestion(feature, features, listing)}")
    if n < 0:
        raise OptionError("the number of pairs cannot be negative")
    corpus = generate(loaded, seed=seed, max_length=max_length)
    twins, derivations = Twins(loaded.weighed.backbone, feature), corpus.derivations()
    is_live, parser = loaded.weighed.backbone.inspection.stateful, None
    found, seen, barren, horizon = list[Pair](), 0, 0, 0
    while len(found) < n:
        size = min(max(_FIRST_BLOCK, n - len(found), barren), _BLOCK)
        if parser is None or (is_live and seen + size > horizon):
            horizon = max(4 * horizon, 4 * _BLOCK)
            parser = Parser(
                freeze(loaded, horizon, seed=corpus.seed, max_length=max_length) if is_live else loaded
            )
            parser.reports = False
        with paused_collector(), loaded.explained():
            more = list(_confirmed(twins, parser, islice(derivations, size), f"{corpus.seed} ", seen))[
                : n - len(found)
            ]
        found += more
        seen, barren = seen + size, 0 if more else barren + size
        if progress:
            progress(len(more))
        if barren >= PATIENCE:
            raise WrigError(
                f"in {barren:,} sentences, no change of `{feature}` at one place led outside the language; "
                "a feature gives pairs only if a word shows it, and another word or a rule demands it"
            )
    return found


def _confirmed(
    twins: Twins, parser: Parser, derivations: Iterable[Derivation], seed: str, first: int
) -> Iterator[Pair]:
    """Try each sentence's changes in a random order, one round of parsing at a time."""
    trying, found = {}, {}
    for number, derivation in enumerate(derivations, first):
        sentence, sites = twins.sites(derivation.steps)
        random.Random(f"{seed}{number}").shuffle(changes := twins.changes(sites))
        trying[number] = sentence, sites, changes
    while trying:
        asked = {}
        for number, (sentence, _, changes) in trying.items():
            while changes and number not in asked:
                if (twin := twins.twin(sentence, change := changes.pop())) != sentence:
                    asked[number] = twin, change
        scores = parser.score(twin for twin, _ in asked.values())
        for (number, (_, change)), score in zip(asked.items(), scores.tolist(), strict=True):
            if score == -math.inf:
                found[number] = twins.pair(*trying[number][:2], change)
        trying = {number: trying[number] for number in asked if number not in found}
    return (found[number] for number in sorted(found))
