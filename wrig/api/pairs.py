"""Minimal pairs."""

from collections.abc import Callable
from contextlib import closing
from functools import lru_cache
from typing import Unpack

import numpy as np

from formalisms.analysis.changes import Changes
from formalisms.analysis.twins import Pair, Sentence, Twins
from formalisms.core.arrays import Bools
from formalisms.core.errors import OptionError, WrigError, suggestion
from formalisms.sampling.nodes import Nodes
from formalisms.sampling.run import Run
from wrig.api.collector import paused_collector
from wrig.api.freeze import freeze
from wrig.api.generate import generate
from wrig.api.grammar import GrammarLike, Settings, load
from wrig.api.parser import Parser

__all__ = ["Pair", "pairs"]

PATIENCE = 20_000
"""After so many sentences in a row without a twin, the search ends with an error."""
_FEWEST = 8
_FIRST_HORIZON = 8192
"""The sentences after which a live grammar is first frozen. Each later horizon is four times the last."""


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
    changes, is_live = Changes(loaded.weighed.backbone, feature), loaded.weighed.backbone.inspection.stateful

    @lru_cache(maxsize=1)
    def judge(horizon: int) -> Callable[[list[Sentence]], Bools]:
        parser = Parser(
            freeze(loaded, horizon, seed=corpus.seed, max_length=max_length) if is_live else loaded
        )
        parser.reports = False
        return lambda twins: np.isneginf(parser.score(twins))

    found, barren, horizon = list[Pair](), 0, _FIRST_HORIZON
    run = Run(corpus.sampler, None, corpus.seed, detailed=True)
    with paused_collector(), loaded.explained(), closing(run.map(Nodes, threads=1)) as blocks:
        while len(found) < n:
            twins, low = Twins(changes, nodes := next(blocks)), 0
            while len(found) < n and low < len(twins.sentences):
                horizon *= 4 if nodes.first + low == horizon else 1
                size = max(_FEWEST, n - len(found), barren)
                high = min(low + size, len(twins.sentences), horizon - nodes.first)
                more = twins.pairs(range(low, high), corpus.seed, judge(horizon * is_live))[: n - len(found)]
                found += more
                low, barren = high, 0 if more else barren + high - low
                if progress:
                    progress(len(more))
                if barren >= PATIENCE:
                    raise WrigError(
                        f"in {barren:,} sentences, no change of `{feature}` at one place led outside the language; "
                        "a feature gives pairs only if a word shows it, and another word or a rule demands it"
                    )
    return found
