"""Every string of a grammar with its probability, shortest first. Every kind is enumerated as an MCFG."""

import math
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count, product

import numpy as np

from formalisms.core.errors import WrigError
from formalisms.core.numbers import log, log_sum
from formalisms.core.symbols import Terminal
from formalisms.mcfg.grammar import MCFG, Strings, TupleRule
from formalisms.rig.backbone import Ground
from formalisms.rig.grounding import ground
from formalisms.weighted.matrices import log_solve
from formalisms.weighted.partition import partition

MAX_ITEMS = 5_000_000
"""How many tuples of strings may be put together, over all nonterminals."""
Language = dict[Strings, float]


def languages(
    proper: MCFG, size: Callable[[str], int] = lambda _: 1
) -> Iterator[dict[tuple[str, ...], float]]:
    """Yield the log-probabilities of a reduced grammar's strings of size 0, 1 and so on, until none is left."""
    chart = _Chart(proper, size)
    for n in count():
        for length in range(max(0, n - max(chart.by_context)), n + 1):
            chart.fill(chart.by_context.get(n - length, []), length)
        yield {strings[0]: value for strings, value in chart.found[proper.start].get(n, {}).items()}
        if n > chart.longest_buildable() + max(chart.by_context):
            return


class _Chart:
    """A nonterminal is filled at a length only when its shortest context would fit around that."""

    def __init__(self, grammar: MCFG, size: Callable[[str], int]) -> None:
        self.grammar, self.items = grammar, 0
        self.rules: dict[str, list[tuple[TupleRule, int]]] = {}
        for rule in grammar.rules:
            own = sum(size(item.text) for item in rule.items if isinstance(item, Terminal))
            self.rules.setdefault(rule.name, []).append((rule, own))
        self.found: dict[str, dict[int, Language]] = {name: {} for name in self.rules}
        self._find_empties()
        self.by_context: dict[int, list[str]] = {}
        for name, length in self._shortest_contexts().items():
            self.by_context.setdefault(length, []).append(name)

    def _find_empties(self) -> None:
        backbone = ground(self.grammar.skeleton)
        log_null = partition(backbone.table.tilted(-np.inf)).log_inside.tolist()
        for state, value in zip(backbone.states, log_null, strict=True):
            if isinstance(state, Ground) and value > -math.inf:
                self.found[state.name][0] = {((),) * len(self.rules[state.name][0][0].components): value}

    def _shortest_contexts(self) -> dict[str, int]:
        shortest, before = dict.fromkeys(self.rules, math.inf), None
        while shortest != before:
            before = shortest.copy()
            for name, rules in reversed(self.rules.items()):
                shortest[name] = min(
                    own + sum(shortest[c.name] for c in rule.children) for rule, own in rules
                )
        contexts, heap = dict[str, int](), [(0.0, self.grammar.start)]
        while heap:
            length, name = heappop(heap)
            if name not in contexts:
                contexts[name] = int(length)
                for rule, own in self.rules[name]:
                    whole = length + own + sum(shortest[child.name] for child in rule.children)
                    for child in rule.children:
                        heappush(heap, (whole - shortest[child.name], child.name))
        return contexts

    def longest_buildable(self) -> int:
        longest = {name: max(lengths, default=0) for name, lengths in self.found.items()}
        return max(
            own + sum(longest[c.name] for c in r.children)
            for rules in self.rules.values()
            for r, own in rules
        )

    def _spend(self, items: int, length: int) -> None:
        self.items += items
        if self.items > MAX_ITEMS:
            raise WrigError(f"the parts of length {length} pass the limit of {MAX_ITEMS:,} strings in memory")

    def _splits(self, rule: TupleRule, total: int) -> list[list[Language]]:
        """Return each choice of a known language for each child whose lengths have the total."""
        feasible = [{0}]
        for child in reversed(rule.children):
            feasible.append({n + m for n in feasible[-1] for m in self.found[child.name] if n + m <= total})
        splits: list[tuple[int, list[Language]]] = [(total, [])] if total in feasible.pop() else []
        for child in rule.children:
            rest, own = feasible.pop(), self.found[child.name].items()
            splits = [
                (left - n, [*chosen, part]) for left, chosen in splits for n, part in own if left - n in rest
            ]
            self._spend(len(splits) if len(splits) > 1000 else 0, total)
        return [chosen for _, chosen in splits]

    def fill(self, names: list[str], length: int) -> None:
        if not length:
            return
        terms: dict[tuple[str, Strings], list[float]] = {}
        for name in names:
            for rule, own in self.rules[name]:
                log_weight = log(rule.weight)
                for parts in self._splits(rule, length - own):
                    self._spend(math.prod(map(len, parts)), length)
                    for chosen in product(*(part.items() for part in parts)):
                        item = name, rule.applied([strings for strings, _ in chosen])
                        terms.setdefault(item, []).append(log_weight + sum(value for _, value in chosen))
        for (name, strings), value in self._closed(names, terms, length):
            self.found[name].setdefault(length, {})[strings] = value

    def _closed(
        self, names: list[str], terms: dict[tuple[str, Strings], list[float]], length: int
    ) -> Iterator[tuple[tuple[str, Strings], float]]:
        """Add what rules make of one child of this same length, whose siblings are empty, cycles included."""
        units: dict[str, list[tuple[TupleRule, int]]] = {}
        for rule, own in (entry for name in names for entry in self.rules[name]):
            solid = [k for k, child in enumerate(rule.children) if 0 not in self.found[child.name]]
            for k in () if own or len(solid) > 1 else solid or range(len(rule.children)):
                units.setdefault(rule.children[k].name, []).append((rule, k))
        items, arcs = list(terms), []
        numbers = {item: k for k, item in enumerate(items)}
        for column, (name, strings) in enumerate(items):
            for rule, k in units.get(name, ()):
                others = [
                    (strings, 0.0) if j == k else self._empty(c.name) for j, c in enumerate(rule.children)
                ]
                item = rule.name, rule.applied([value for value, _ in others])
                if (row := numbers.setdefault(item, len(items))) == len(items):
                    items.append(item)
                    self._spend(1, length)
                arcs.append((row, column, log(rule.weight) + sum(value for _, value in others)))
        values = np.array([log_sum(terms.get(item, [])) for item in items])
        if arcs:
            rows, columns, log_weights = map(np.array, zip(*arcs, strict=True))
            values = log_solve(rows, columns, log_weights, values)
        return zip(items, values.tolist(), strict=True)

    def _empty(self, name: str) -> tuple[Strings, float]:
        return next(iter(self.found[name][0].items()))
