"""Chomsky normal form, with the weights kept and a way back to the original trees."""

import math
from collections.abc import Iterator
from functools import cache, cached_property
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from formalisms.core.errors import WrigError
from formalisms.core.names import Namer
from formalisms.core.numbers import log, log_sum
from formalisms.core.symbols import Nonterminal, Symbol, Terminal
from formalisms.core.trees import Tree
from formalisms.rig.backbone import Ground
from formalisms.rig.grounding import ground
from formalisms.rig.rules import Rule
from formalisms.rig.solving import solve
from formalisms.wcfg.bottom_up import with_own_start
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.numerals import tidy
from formalisms.wcfg.reduction import Reduction, reduce
from formalisms.weighted.partition import partition, yields_tokens
from formalisms.weighted.units import check_size, unit_closures

_Right = tuple[Symbol, ...]
_Children = tuple["Tree[str] | str", ...]


class _Unit(NamedTuple):
    """A rule whose other item, if it has one, yields nothing."""

    child: Symbol
    log_weight: float
    before: _Right
    after: _Right


class NormalForm:
    """Every rule of `grammar` is `A -> B C` or `A -> "a"`. The start is on no right side and may be empty."""

    def __init__(self, reduction: Reduction) -> None:
        self.origins = reduction.origins
        self.binary = binarised(with_own_start(reduction.grammar))
        self.log_null, yielding = _nulls(self.binary)
        self.direct: dict[Symbol, list[tuple[_Right, float]]] = {}
        self.units: dict[Symbol, list[_Unit]] = {}
        for rule in self.binary.rules:
            items, log_weight = rule.items, log(rule.weight)
            if rule.nonterminals:
                if len(items) == 2 and yielding.issuperset(items):
                    self.direct.setdefault(rule.lhs, []).append((items, log_weight))
                for k, item in enumerate(items):
                    log_rest = sum(
                        self.log_null.get(other, -math.inf) for other in items[:k] + items[k + 1 :]
                    )
                    if item in yielding and log_rest > -math.inf:
                        unit = _Unit(item, log_weight + log_rest, items[:k], items[k + 1 :])
                        self.units.setdefault(rule.lhs, []).append(unit)
            elif items:
                self.direct.setdefault(rule.lhs, []).append((items, log_weight))
        self.grammar = self._assemble()
        self._chains = cache(self._best_chains)

    def _assemble(self) -> WCFG:
        arcs = [(lhs, unit.child, unit.log_weight) for lhs, units in self.units.items() for unit in units]
        start, closures = self.binary.start, unit_closures(arcs, self.direct)
        found: dict[tuple[Symbol, _Right], list[float]] = {}
        if start in self.log_null:
            found[start, (Terminal(""),)] = [self.log_null[start]]
        pending: list[Symbol] = [start]
        seen = set(pending)
        for lhs in pending:
            for below, log_chain in closures.get(lhs, {lhs: 0.0}).items():
                for items, log_weight in self.direct.get(below, ()):
                    found.setdefault((lhs, items), []).append(log_chain + log_weight)
                    for item in items:
                        if item not in seen and isinstance(item, Nonterminal):
                            seen.add(item)
                            pending.append(item)
            check_size(len(found))
        weights = tidy(np.array([log_sum(terms) for terms in found.values()]))
        rules = [Rule(lhs, items, w) for (lhs, items), w in zip(found, weights, strict=True)]  # type: ignore[arg-type]
        if not self.log_null:
            return WCFG(rules, start=start)
        return reduce(solve(WCFG(rules, start=start, weights="absolute"))).grammar

    def restore(self, tree: Tree[str]) -> Tree[str]:
        """Return the tree of the original grammar that a tree of the normal form stands for.

        Where there are several, empty subtrees and chains of unary rules are the likeliest ones.
        """
        if not tree.children:
            restored = self._empty.get(self.binary.start)
        else:
            done: dict[int, _Children] = {}
            for node in reversed(list(tree.subtrees())):
                items = tuple(
                    Nonterminal(c.label) if isinstance(c, Tree) else Terminal(c) for c in node.children
                )
                parts = (done[id(child)] if isinstance(child, Tree) else (child,) for child in node.children)
                done[id(node)] = self._unfolded(Nonterminal(node.label), items, sum(parts, ()))
            restored = done[id(tree)]
        if tree.label != self.binary.start.name or not restored:
            raise WrigError(f"the normal form has no tree with the root `{tree.label}` and these children")
        assert isinstance(restored[0], Tree)
        return restored[0]

    def _wrapped(self, symbol: Symbol, children: _Children) -> _Children:
        assert isinstance(symbol, Nonterminal)
        label = self.origins.get(symbol.name)
        return children if label is None else (Tree(label, children),)

    def _unfolded(self, lhs: Symbol, items: _Right, children: _Children) -> _Children:
        sources, steps = self._chains(lhs)
        if items not in sources:
            raise WrigError(f"the normal form has no rule `{lhs} -> {' '.join(map(str, items))}`")
        symbol = sources[items]
        while symbol != lhs:
            inner, (symbol, unit) = self._wrapped(symbol, children), steps[symbol]
            before, after = (
                sum((self._empty[item] for item in side), ()) for side in (unit.before, unit.after)
            )
            children = before + inner + after
        return self._wrapped(lhs, children)

    def _best_chains(self, top: Symbol) -> tuple[dict[_Right, Symbol], dict[Symbol, tuple[Symbol, _Unit]]]:
        """Return the likeliest owner of each right side, and the last step of each best chain."""
        import networkx as nx

        def arcs() -> Iterator[tuple[Symbol, _Unit]]:
            pending, seen = [top], {top}
            for lhs in pending:
                for unit in sorted(self.units.get(lhs, ()), key=lambda unit: unit.log_weight):
                    pending += {unit.child} - seen
                    seen.add(unit.child)
                    yield lhs, unit

        best = {(lhs, unit.child): unit for lhs, unit in arcs()}
        chains: nx.DiGraph[Symbol] = nx.DiGraph()
        chains.add_node(top)
        chains.add_weighted_edges_from((*arc, max(0.0, -unit.log_weight)) for arc, unit in best.items())
        above, costs = nx.dijkstra_predecessor_and_distance(chains, top)
        offers = [(w - cost, items, s) for s, cost in costs.items() for items, w in self.direct.get(s, ())]
        sources = {items: symbol for _, items, symbol in sorted(offers, key=lambda offer: offer[0])}
        return sources, {
            symbol: (own[0], best[own[0], symbol]) for symbol, own in above.items() if symbol != top
        }

    @cached_property
    def _empty(self) -> dict[Symbol, _Children]:
        """The likeliest way for each symbol to yield nothing (Knuth 1977)."""
        rules = [rule for rule in self.binary.rules if all(item in self.log_null for item in rule.items)]
        users: dict[Symbol, list[int]] = {}
        for number, rule in enumerate(rules):
            for item in set(rule.items):
                users.setdefault(item, []).append(number)
        heap = sorted((-log(rule.weight), number) for number, rule in enumerate(rules) if not rule.items)
        costs, trees = dict[Symbol, float](), dict[Symbol, _Children]()
        while heap:
            cost, number = heappop(heap)
            if (lhs := rules[number].lhs) not in trees:
                costs[lhs], trees[lhs] = (
                    cost,
                    self._wrapped(lhs, sum((trees[i] for i in rules[number].items), ())),
                )
                for user in users.get(lhs, ()):
                    if all(item in trees for item in rules[user].items):
                        heappush(
                            heap, (sum(costs[i] for i in rules[user].items) - log(rules[user].weight), user)
                        )
        return trees


def binarised(grammar: WCFG) -> WCFG:
    """Return the grammar with right sides of nothing, one terminal, or one or two nonterminals."""
    namer, rules = Namer(rule.lhs.name for rule in grammar.rules), list[Rule]()
    helpers: dict[_Right, Nonterminal] = {}

    def helper(items: _Right, name: str) -> Nonterminal:
        if items not in helpers:
            helpers[items] = Nonterminal(namer.fresh(name))
            rules.append(Rule(helpers[items], items))
        return helpers[items]

    for rule in grammar.rules:
        items = [item for item in rule.items if item != Terminal("")]
        for k, item in enumerate(items if len(items) > 1 else ()):
            if isinstance(item, Terminal):
                items[k] = helper((item,), f"T_{item.text}" if f"T{item.text}".isidentifier() else "T")
        while len(items) > 2:
            items[-2:] = [helper(tuple(items[-2:]), f"{rule.lhs.name}_rest")]
        rules.append(Rule(rule.lhs, items, rule.weight))
    return WCFG(rules, start=grammar.start)


def _nulls(pcfg: WCFG) -> tuple[dict[Symbol, float], set[Symbol]]:
    """Return the log-probability that each nullable symbol yields nothing, and the symbols that need not."""
    if all(rule.items for rule in pcfg.rules):
        return {}, {rule.lhs for rule in pcfg.rules}
    backbone = ground(pcfg)
    log_null = partition(backbone.table.tilted(-np.inf)).log_inside.tolist()
    yields = yields_tokens(backbone.table, np.zeros(len(log_null))).tolist()
    symbols = {k: state.symbol for k, state in enumerate(backbone.states) if isinstance(state, Ground)}
    nullable: dict[Symbol, float] = {s: log_null[k] for k, s in symbols.items() if log_null[k] > -math.inf}
    return nullable, {symbol for k, symbol in symbols.items() if yields[k]}
