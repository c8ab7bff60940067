"""Blocks as Python objects or as flat trees. The forest is copied from at once, and objects are made lazily."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from formalisms.core.arrays import Ids, Ints, starts_of
from formalisms.core.flat_trees import FlatTrees, stable_order
from formalisms.core.templates import tree_from
from formalisms.core.trees import Derivation, Tree
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block
from formalisms.sampling.ordering import CLOSING
from formalisms.sampling.templates import Reader
from formalisms.sampling.voicing import SILENT

_Label = TypeVar("_Label")


def sentences_of(block: tuple[Ids, Ints, list[str]]) -> Iterator[tuple[str, ...]]:
    ids, starts, vocabulary = block
    tokens = tuple(map(vocabulary.__getitem__, ids.tolist()))
    return (tokens[start:end] for start, end in pairwise(starts.tolist()))


def trees_of(backbone: Backbone, block: Block) -> Iterator[Tree[str]]:
    names = cache(lambda rule: backbone.signature(backbone.table.lhs.item(rule))[0])
    return _trees(block, lambda _, rule: names(rule))


def derivations_of(backbone: Backbone, block: Block) -> Iterator[Derivation]:
    values = block.forest.values[: block.nodes].copy()
    step = cache(lambda rule, *codes: backbone.step(rule, codes))
    arity = cache(lambda rule: backbone.signature(backbone.table.lhs.item(rule))[1])
    trees = _trees(block, lambda node, rule: step(rule, *values[node, : arity(rule)].tolist()))
    stateful = backbone.inspection.stateful
    return map(Derivation, trees, [None] * block.count if stateful else block.log_probabilities().tolist())


def _trees(block: Block, label: Callable[[int, int], _Label]) -> Iterator[Tree[_Label]]:
    """Return the trees, with a label for each node and its table rule."""
    tour, starts = block.tour()
    nodes = tour % CLOSING
    rules, tokens = block.forest.rule[nodes], block.node_tokens()[nodes]
    bare = block.hidden()[nodes]
    kept = ~bare | ((tour < CLOSING) & (tokens != SILENT))
    events = np.stack([tour, rules, tokens, bare])[:, kept]
    vocabulary, ends = block.vocabulary, np.append(0, np.cumsum(kept))[starts]

    def build(start: int, end: int) -> Tree[_Label]:
        children: list[Any] = []
        above: list[list[Any]] = []
        for node, rule, token, is_bare in zip(*events[:, start:end].tolist(), strict=True):
            if node >= CLOSING:
                tree = Tree(label(node - CLOSING, rule), tuple(children))
                children = above.pop()
                children.append(tree)
                continue
            if not is_bare:
                above.append(children)
                children = []
            if token != SILENT:
                children.append(vocabulary[token])
        root: Tree[_Label] = children[0]
        return root

    return (build(start, end) for start, end in pairwise(ends.tolist()))


def derived_trees_of(reader: Reader, block: Block) -> Iterator[Tree[str] | str]:
    (numbers, starts), marks = reader.read(block.forest, block.count), list(reader.marks)
    spans = pairwise(starts.tolist())
    return (tree_from(map(marks.__getitem__, numbers[start:end].tolist())) for start, end in spans)


def flat_trees_of(block: Block, tour: Ids) -> FlatTrees:
    backbone, tokens, shown = block.sampler.backbone, block.node_tokens(), ~block.hidden()
    states, labels = np.unique(
        backbone.table.lhs[block.forest.rule[: block.nodes][shown]], return_inverse=True
    )
    spoken, words = np.unique(tokens[speaks := tokens != SILENT], return_inverse=True)
    made = np.zeros((block.nodes, 2), dtype=np.int64)
    made[speaks, 0], made[shown, 1] = words + len(states), labels
    texts = [backbone.signature(state)[0] for state in states.tolist()]
    texts += map(block.vocabulary.__getitem__, spoken.tolist())
    runs, nodes = made[np.column_stack([speaks, shown])], (tour % CLOSING).astype(np.int64)
    return FlatTrees.toured(tour >= CLOSING, nodes, texts, runs, starts_of(shown * 1 + speaks), shown)


def flat_derived_trees_of(reader: Reader, block: Block) -> FlatTrees:
    numbers, marks = reader.read(block.forest, block.count)[0].astype(np.int64), list(reader.marks)
    steps = np.array([{"(": 1, "": 0, ")": -1}[mark.bracket] for mark in marks])[numbers]
    depths, brackets = np.cumsum(steps) - (steps > 0), np.flatnonzero(steps)
    # Within one depth, brackets open and close in turn.
    pairs, is_node = brackets[stable_order(depths[brackets])], steps <= 0
    numbers[pairs[1::2]] = numbers[pairs[::2]]
    return FlatTrees.nested(
        numbers[is_node], steps[is_node] == 0, depths[is_node], [mark.text for mark in marks]
    )
