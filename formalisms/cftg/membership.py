"""The weight of a given tree: the total over all of its derivations, cycles included."""

import math
from collections.abc import Iterator
from itertools import product

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.terms import Term, as_term, children_of
from formalisms.core.symbols import Nonterminal, Variable
from formalisms.core.trees import Tree
from formalisms.rig.grounding import ground
from formalisms.rig.rules import Rule
from formalisms.wcfg.grammar import WCFG
from formalisms.weighted.partition import partition

_Item = tuple[str, int, tuple[int, ...]]
"""A nonterminal that derives the part of the tree from one node down to some others, its arguments."""
_Match = tuple[dict[Variable, int], tuple[_Item, ...]]


def log_weight(grammar: CFTG, tree: Tree[str] | str) -> float:
    """Return the log of a tree's weight, or -inf. The parse forest is a grammar, so the one solver sums it."""
    chart = _Chart(grammar, as_term(tree))
    goal = grammar.start, len(chart.nodes) - 1, ()
    totals = dict.fromkeys((rule.name for rule in grammar.rules), 0 * grammar.rules[0].weight)
    for rule in grammar.rules:
        totals[rule.name] += rule.weight
    rules = []
    for item, number, below in chart.steps:
        rule = grammar.rules[number]
        weight = rule.weight / totals[rule.name] if grammar.weights == "relative" else rule.weight
        rules.append(Rule(Nonterminal(str(item)), [Nonterminal(str(child)) for child in below], weight))
    if not rules:
        return -math.inf
    return float(
        partition(ground(WCFG(rules, start=Nonterminal(str(goal)), weights="absolute")).table).log_inside[0]
    )


class _Chart:
    def __init__(self, grammar: CFTG, root: Term) -> None:
        grammar.check()
        self.nodes: list[tuple[object, list[int]]] = []
        self.holes: dict[tuple[str, int], dict[tuple[int, ...], None]] = {}
        self.steps: dict[tuple[_Item, int, tuple[_Item, ...]], None] = {}

        def number(label: object, below: list[int]) -> int:
            self.nodes.append((label, below))
            return len(self.nodes) - 1

        for node in range(root.fold(number) + 1):
            known = -1
            while known < (known := len(self.steps)):
                for k, rule in enumerate(grammar.rules):
                    for values, below in list(self._matches(rule.rhs, node)) if rule.weight else ():
                        holes = tuple(values[variable] for variable in rule.variables)
                        self.holes.setdefault((rule.name, node), {})[holes] = None
                        self.steps[(rule.name, node, holes), k, below] = None

    def _matches(self, pattern: Term, node: int) -> Iterator[_Match]:
        label, (own, children) = pattern.label, self.nodes[node]
        options: list[tuple[tuple[_Item, ...], tuple[int, ...]]] = []
        if isinstance(label, Variable):
            yield {label: node}, ()
        elif isinstance(label, Nonterminal):
            options = [
                (((label.name, node, holes),), holes) for holes in self.holes.get((label.name, node), ())
            ]
        elif label == own and len(children) == len(pattern.children):
            options = [((), tuple(children))]
        for items, below in options:
            for parts in product(*map(self._matches, children_of(pattern), below)):
                values = {variable: hole for part, _ in parts for variable, hole in part.items()}
                yield values, sum((more for _, more in parts), items)
