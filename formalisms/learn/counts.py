"""Count and normalise: the maximum-likelihood grammar of a treebank.

A rule is counted as a run of numbers, of which the first is its left side's name.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Ints, members_of, owners_of, starts_of
from formalisms.core.flat_trees import LEAF, FlatTrees, renumbered
from formalisms.core.names import Namer
from formalisms.core.numbering import Numbering
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.learn.runs import Runs, tallied
from formalisms.mcfg import dependency_trees
from formalisms.mcfg.grammar import MCFG, Child, Part, TupleRule, child_variables
from formalisms.rig.rules import Rule
from formalisms.wcfg.grammar import WCFG

_START = "START"
_NAME, _TERMINAL, _AGAIN, _COMPONENT = range(_KINDS := 4)
"""The kinds of number in a run. The last two are a tuple rule's: a child's later variable, and a new component."""


def _normalised(runs: Runs) -> tuple[Ints, Iterator[tuple[int, int]], Iterator[Fraction]]:
    """Return the runs by left side, the likeliest first: their numbers, where each lies, and its probability."""
    _, firsts, lefts = np.unique(runs.values[runs.starts[:-1]], return_index=True, return_inverse=True)
    order, totals = (
        np.lexsort((-runs.counts, firsts[lefts])),
        np.bincount(lefts, runs.counts).astype(np.int64),
    )
    shares = map(cache(Fraction), runs.counts[order].tolist(), totals[lefts[order]].tolist())
    places = pairwise(starts_of(np.diff(runs.starts)[order]).tolist())
    return runs.values[members_of(runs.starts, order)], places, shares


def _rules_in(trees: FlatTrees) -> Runs:
    """Each root has a rule too, whose left side is negative."""
    values = trees.ids * _KINDS + (trees.children == LEAF) * _TERMINAL
    nodes, roots = np.flatnonzero(trees.children != LEAF), trees.starts[1:] - 1
    starts = starts_of(np.append(trees.children[nodes] + 1, np.full(len(roots), 2)))
    runs, is_part = np.full(starts[-1], -_KINDS), np.ones(starts[-1], dtype=np.bool_)
    is_part[starts[:-1]] = False
    runs[starts[: len(nodes)]], runs[is_part] = values[nodes], values[np.append(trees.below, roots)]
    # A subtree comes earlier in preorder if it starts earlier, or starts alike and ends later.
    nodes, is_root = np.append(nodes, roots), np.arange(len(starts) - 1) >= len(nodes)
    return Runs.of(runs, starts).merged(2 * (trees.firsts[nodes] * len(values) - nodes) - is_root)


def pcfg_of(blocks: Iterable[FlatTrees]) -> WCFG:
    """A new start symbol is added if the trees' roots differ."""
    number = Numbering()
    values, places, shares = _normalised(runs := tallied(map(_rules_in, renumbered(blocks, number))))
    lefts, texts = runs.values[runs.starts[:-1]] // _KINDS, number.texts
    texts.append(Namer(texts[k] for k in np.unique(lefts[lefts >= 0]).tolist()).fresh(_START))
    distinct, places_in = np.unique(values, return_inverse=True)
    made = [
        (Terminal if value % _KINDS else Nonterminal)(texts[value // _KINDS]) for value in distinct.tolist()
    ]
    symbols: list[Any] = list(map(made.__getitem__, places_in.tolist()))
    nothing = [Terminal("")]
    rules = [
        Rule(symbols[begin], symbols[begin + 1 : end] or nothing, p)
        for (begin, end), p in zip(places, shares, strict=True)
    ]
    kept = rules[int((lefts < 0).sum() == 1) :]
    return WCFG(kept, start=kept[0].lhs)


class Dependencies(NamedTuple):
    """Sentences without cycles. A head counts from 1, and anchors and relations are positions in their texts."""

    heads: Ints
    starts: Ints
    anchors: tuple[Ints, list[str]]
    relations: tuple[Ints, list[str]]


def _tuple_rules_in(trees: Dependencies, number: Numbering) -> Runs:
    """Return the rule of each word and of each sentence's root (Kuhlmann 2013). Roots come after all words."""
    size, count, sentences = len(trees.heads), len(trees.starts) - 1, owners_of(trees.starts)
    (owners, places, is_first), times = dependency_trees.blocks(trees.heads, trees.starts)
    dimensions, (relations, texts) = np.bincount(owners, minlength=size), trees.relations
    kinds, kind = np.unique(dimensions * len(texts) + relations, return_inverse=True)
    names = number(f"{texts[k % len(texts)]}_{k // len(texts)}" for k in kinds.tolist())[kind] * _KINDS
    heads = np.where(trees.heads > 0, trees.starts[sentences] + trees.heads - 1, size + sentences)
    anchors, words = number(trees.anchors[1])[trees.anchors[0]] * _KINDS + _TERMINAL, np.arange(size)
    # Each part has a rule, a place in the sentence and a value. Of those in one place, the later here stay later.
    parts = [
        (
            np.arange(size + count),
            np.full(size + count, -1),
            np.append(names, number([_START] * count) * _KINDS),
        ),
        (owners[~is_first], places[~is_first], np.full((~is_first).sum(), _COMPONENT)),
        (words, words, anchors),
        (heads[owners], places, np.where(is_first, names[owners], owners * _KINDS + _AGAIN)),
    ]
    rules, at, values = map(np.concatenate, zip(*parts, strict=True))
    order, starts = np.argsort(rules * (size + 1) + at, kind="stable"), starts_of(np.bincount(rules))
    values, block = values[order], order - (len(order) - len(owners))
    firsts = np.flatnonzero((block >= 0) & (values % _KINDS == _NAME))
    again, parents, child = values % _KINDS == _AGAIN, rules[order[firsts]], np.empty(size, dtype=np.int64)
    child[owners[block[firsts]]] = np.arange(size) - np.searchsorted(parents, parents)
    values[again] = child[values[again] // _KINDS] * _KINDS + _AGAIN
    times = np.append(times, np.zeros(count, dtype=np.int64)) + (np.append(sentences, np.arange(count)) << 32)
    return Runs.of(values, starts).merged(times)


def mcfg_of(blocks: Iterable[Dependencies]) -> MCFG:
    """Return the lexicalised grammar of anchors, heads and relations. A name is a relation and a dimension."""
    number = Numbering()
    values, places, shares = _normalised(tallied(_tuple_rules_in(trees, number) for trees in blocks))
    texts, numbers = number.texts, values.tolist()
    terminal = cache(lambda value: Terminal(texts[value // _KINDS]))

    @cache
    def child(place: int, value: int) -> Child:
        name = texts[value // _KINDS]
        return Child(name, child_variables(place, int(name.rpartition("_")[2])))

    def rule(run: list[int], weight: Fraction) -> TupleRule:
        components, children, later = [parts := list[Part]()], list[Child](), dict[int, Iterator[Variable]]()
        for value in run[1:]:
            if (kind := value % _KINDS) == _NAME:
                children.append(own := child(len(children), value))
                parts.append(own.variables[0])
            elif kind == _TERMINAL:
                parts.append(terminal(value))
            elif kind == _AGAIN:
                if value not in later:
                    later[value] = iter(children[value // _KINDS].variables[1:])
                parts.append(next(later[value]))
            else:
                components.append(parts := [])
        return TupleRule(texts[run[0] // _KINDS], components, children, weight)

    return MCFG(
        [rule(numbers[begin:end], p) for (begin, end), p in zip(places, shares, strict=True)], start=_START
    )
