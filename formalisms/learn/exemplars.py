"""Parsing from exemplars, with no grammar: the cheapest way to rewrite a datum, piece by piece, to an anchor.

An atom d becomes an anchor a at the cost rho(a -> d). Anchors that stand together as u become a at the cost
rho(a -> u) - PMI(u). Costs are looked up in the sample when they are first needed. They can be negative, so the
chart is filled bottom up, and not cheapest first.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from formalisms.core.arrays import Floats
from formalisms.core.trees import Tree
from formalisms.learn.exact import Exemplars
from formalisms.learn.samples import Sample, Trees

_Piece = tuple[int, int]
"""A span's first word and last, or a stub's top and foot. A subtree's foot is -1."""
_Pieces = Iterator[tuple[_Piece, list[tuple[int, list[_Piece]]]]]
"""Bottom up, each with every shape and parts that make it."""


class ExemplarParser:
    def __init__(self, exemplars: Exemplars, names: Sequence[str]) -> None:
        self.exemplars, self.names = exemplars, names
        self._costs = cache(self._compound_costs)

    def _compound_costs(self, shape: int, parts: tuple[int, ...]) -> dict[int, float]:
        return _finite_costs(self.exemplars.compound_weights(shape, parts))

    def parse(self, datum: Sample) -> tuple[Tree[str], float] | None:
        """Return the cheapest derivation of a sample's one item, and its cost, or None if it has none."""
        sample, chart = self.exemplars.sample, dict[_Piece, dict[int, tuple[float, Tree[str]]]]()
        for piece, edges in _stubs(datum) if isinstance(datum, Trees) else _spans(len(datum.ids)):
            chart[piece] = best = {}
            if not edges:
                atom = datum.atoms[datum.ids[piece[0]]]
                if (number := sample.numbers.get(atom)) is None:
                    return None
                costs = _finite_costs(
                    self.exemplars.lexical[number] * sample.total / sample.frequencies[number]
                )
                best.update({a: (cost, Tree(self.names[a], (atom[0],))) for a, cost in costs.items()})
            for shape, edge in edges:
                for parts in product(*(chart[part] for part in edge)):
                    below = [chart[part][anchor] for part, anchor in zip(edge, parts, strict=True)]
                    for a, cost in self._costs(shape, parts).items():
                        total = cost + sum(each for each, _ in below)
                        if a not in best or total < best[a][0]:
                            best[a] = total, Tree(self.names[a], tuple(tree for _, tree in below))
        return best[0][::-1] if 0 in best else None


def _spans(length: int) -> _Pieces:
    for last in range(length):
        for first in range(last, -1, -1):
            yield (first, last), [(0, [(first, cut - 1), (cut, last)]) for cut in range(last, first, -1)]


def _stubs(tree: Trees) -> _Pieces:
    first = tree.first.tolist()
    for top in range(len(first)):
        cuts = [
            (node, first[node - 1] - 1, node - 1) for node in range(top, first[top], -1) if first[node] < node
        ]
        for foot, _, _ in cuts:
            on_right = [(1, [(top, k), (a, -1), (b, foot)]) for k, a, b in cuts if a < foot <= b]
            on_left = [(2, [(top, k), (a, foot), (b, -1)]) for k, a, b in cuts if first[a] <= foot <= a]
            yield (top, foot), on_right + on_left
        yield (top, -1), [(0, [(top, k), (a, -1), (b, -1)]) for k, a, b in cuts]


def _finite_costs(weights: Floats) -> dict[int, float]:
    return {a: float(-np.log(weights[a])) for a in np.flatnonzero(weights).tolist()}
