"""Parsing from exemplars, with no grammar: the cheapest way to rewrite a datum, piece by piece, to an anchor.

An atom d becomes an anchor a at the cost rho(a -> d). Anchors that stand together as u become a at the cost
rho(a -> u) - PMI(u). Costs are looked up in the sample when they are first needed. They can be negative, so the
chart is filled bottom up, and not cheapest first.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from formalisms.core.arrays import Floats
from formalisms.core.trees import Tree
from formalisms.learn.exact import Exemplars
from formalisms.learn.samples import Sample


class ExemplarParser:
    def __init__(self, exemplars: Exemplars, names: Sequence[str]) -> None:
        self.exemplars, self.names = exemplars, names
        self._costs = cache(self._compound_costs)

    def _compound_costs(self, shape: int, parts: tuple[int, ...]) -> dict[int, float]:
        return _finite_costs(self.exemplars.compound_weights(shape, parts))

    def parse(self, datum: Sample) -> tuple[Tree[str], float] | None:
        """Return the cheapest derivation of a sample's one item, and its cost, or None if it has none."""
        (plans, skeletons), form, sample = datum.layout, datum.form, self.exemplars.sample
        first, chart = plans.first[skeletons[0]], list[dict[int, tuple[float, Tree[str]]]]()
        for cell in range(first, first + plans.size[skeletons[0]]):
            chart.append(best := {})
            if plans.place[cell] >= 0:
                atom = datum.atoms[datum.ids[plans.place[cell]]]
                if (number := sample.numbers.get(atom)) is None:
                    return None
                costs = _finite_costs(
                    self.exemplars.lexical[number] * sample.total / sample.frequencies[number]
                )
                best.update({a: (cost, Tree(self.names[a], (atom[0],))) for a, cost in costs.items()})
            for shape in range(len(form.shapes)):
                slot = cell * len(form.shapes) + shape
                for edge in plans.edges[
                    plans.edge_start[slot] : plans.edge_start[slot + 1], : form.arity
                ].tolist():
                    for parts in product(*(chart[part] for part in edge)):
                        below = [chart[part][anchor] for part, anchor in zip(edge, parts, strict=True)]
                        for a, cost in self._costs(shape, parts).items():
                            total = cost + sum(each for each, _ in below)
                            if a not in best or total < best[a][0]:
                                best[a] = total, Tree(self.names[a], tuple(tree for _, tree in below))
        return chart[-1][0][::-1] if 0 in chart[-1] else None


def _finite_costs(weights: Floats) -> dict[int, float]:
    return {a: float(-np.log(weights[a])) for a in np.flatnonzero(weights).tolist()}
