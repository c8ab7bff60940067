"""Sampled derivations and best parses as arrays, with no object for a node."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from attrs import evolve

from formalisms.core.arrays import Floats, members_of, starts_of
from formalisms.core.flat_trees import LEAF, FlatTrees
from formalisms.learn.evaluation import Derivations
from formalisms.parsing.readings import Readings
from formalisms.sampling.blocks import Block
from formalisms.sampling.ordering import CLOSING
from formalisms.sampling.reading import flat_trees_of
from formalisms.sampling.run import Run
from wrig.api.generate import Corpus
from wrig.api.parser import Inputs, Parser, readings_of


def _sampled(block: Block) -> tuple[Derivations, Floats]:
    tour, rules = block.tour()[0], block.forest.rule
    closed = tour[tour >= CLOSING] % CLOSING
    written = block.sampler.backbone.origin[rules[closed[~block.hidden()[closed]]]]
    return Derivations(flat_trees_of(block, tour), written), block.log_probabilities()


def sampled(corpus: Corpus) -> tuple[Derivations, Floats]:
    """Return the derivations of a corpus without live state, and their log-probabilities."""
    with corpus.grammar.explained():
        parts, logs = zip(
            *Run(corpus.sampler, corpus.n, corpus.seed, True).map(_sampled, corpus.threads), strict=True
        )
    return Derivations.joined(parts), np.concatenate(logs)


def _places(layout: Sequence[int | str]) -> list[int]:
    """Return where a node's subtrees belong, in the chart's order, and then where its tokens do."""
    now = [len(layout) + k if isinstance(part, str) else part for k, part in enumerate(layout)]
    return sorted(range(len(now)), key=now.__getitem__)


def _read(readings: Readings) -> Derivations:
    legend, closing = readings.legend, readings.events < 0
    sources, kinds = np.unique(np.where(closing, ~readings.events, readings.events), return_inverse=True)
    names = list(map(legend.name, sources.tolist()))
    layouts: list[Sequence[int | str]] = [
        legend.layouts[k] if legend.layouts else list(filter(None, [legend.token(k)]))
        for k in sources.tolist()
    ]
    runs = [
        [part for part in (*layout, name) if isinstance(part, str)]
        for layout, name in zip(layouts, names, strict=True)
    ]
    texts, shown = (
        list(chain.from_iterable(runs)),
        np.array([name is not None for name in names], dtype=np.bool_),
    )
    trees = FlatTrees.toured(
        closing, kinds, texts, np.arange(len(texts)), starts_of(list(map(len, runs))), shown
    )
    nodes = kinds[closing & shown[kinds]]
    rules = np.zeros(len(trees.ids), dtype=np.int64)
    rules[trees.children != LEAF] = legend.written[sources[nodes]]
    if legend.layouts:
        places = list(map(_places, layouts))
        flat = np.fromiter(chain.from_iterable(places), np.int64)
        order = trees.rearranged(flat[members_of(starts_of(list(map(len, places))), nodes)])
        trees, rules = evolve(trees, ids=trees.ids[order], children=trees.children[order]), rules[order]
    return Derivations(trees, rules[trees.children != LEAF])


def best_parses(chart: Parser, data: Inputs) -> Derivations:
    """A datum without a parse has a tree of no nodes."""
    parses = list(chart.parse(data))
    found = Derivations.joined(list(map(_read, readings_of(filter(None, parses)))))
    starts = found.trees.starts[starts_of([parse is not None for parse in parses])]
    return Derivations(evolve(found.trees, starts=starts), found.rules)
