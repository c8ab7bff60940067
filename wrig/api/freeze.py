"""Fixing a Pitman-Yor grammar's distributions."""

from collections.abc import Callable
from typing import Unpack

from attrs import evolve

from formalisms.sampling.run import Run
from formalisms.sampling.seatings import seatings
from wrig.api.generate import generate
from wrig.api.grammar import Grammar, GrammarLike, Settings


def freeze(
    grammar: GrammarLike,
    n: int,
    *,
    seed: int | None = None,
    max_length: int | None = None,
    progress: Callable[[int], object] | None = None,
    **settings: Unpack[Settings],
) -> Grammar:
    """Run the n sentences that `generate` gives, and fix each distribution at its predictive probabilities.

    An open class closes on the words seen. A grammar without live state is the same once frozen.
    """
    corpus = generate(grammar, n, seed=seed, max_length=max_length, **settings)
    if corpus.grammar.reading:
        return corpus.grammar
    model, run = corpus.grammar.weighted, Run(corpus.sampler, n, corpus.seed)
    found = model.frozen or {}
    if run.binder and corpus.sampler.backbone.inspection.stateful:
        with corpus.grammar.explained():
            for count in run.map(lambda block: block.count):
                if progress:
                    progress(count)
        found = seatings(corpus.sampler.assembly.layers, run.binder.restaurants)
    result = Grammar(evolve(model, frozen=found), corpus.grammar.compiled)
    _ = result.weighed  # An open class that can be reached, but was never drawn from, is an error now.
    return result
