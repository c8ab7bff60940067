"""Translating a backbone's written rules into the arrays that `bind` runs on."""

from collections.abc import Sequence

import numpy as np

from formalisms.core.arrays import Floats, Ids, columns, records
from formalisms.core.symbols import Index, Nonterminal
from formalisms.rig.backbone import Backbone, Bucket, Ground
from formalisms.rig.distributions import PitmanYor, Row
from formalisms.rig.rules import Rule
from formalisms.rig.sorts import Sort
from formalisms.sampling.binding import CALL, DISPATCH, DRAW, PLAN, Binding, Dispatching
from formalisms.sampling.draws import Scratch
from formalisms.sampling.layers import Layers
from formalisms.sampling.matching import MatcherBuilder
from formalisms.sampling.restaurants import Restaurants, no_restaurants


class Assembly:
    """Everything that binding needs, for the reachable rules."""

    def __init__(self, backbone: Backbone, log_inside: Floats) -> None:
        self.backbone, self.grammar = backbone, backbone.grammar
        numbers = [number for numbers in backbone.inspection.rules.values() for number in numbers]
        rules = [self.grammar.rules[number] for number in numbers]
        variables = max((len(rule.lhs.indices) + len(rule.draws) for rule in rules), default=0)
        self.layers = Layers(self.grammar, backbone.sorts, variables)
        self.draw_rows: list[tuple[int, bool, int, int]] = []
        self.call_rows: list[tuple[int, int, int, bool]] = []
        self.idle = {
            signature
            for signature, own in backbone.inspection.rules.items()
            if not backbone.dispatches and not any(_does_work(self.grammar.rules[number]) for number in own)
        }
        root = Rule(Nonterminal(""), [self.grammar.start])
        plans = [(0, 0, 0, 0, 0), self._plan(root, -1), *map(self._plan, rules, numbers)]
        self.draws = self.layers.build()
        self.registers = self.layers.registers()
        plan_of = np.zeros(len(self.grammar.rules) + 2, dtype=np.int64)
        plan_of[numbers] = 2 + np.arange(len(numbers))
        queues = self._queues()
        self.queues = max(queues, default=0) + 1
        self.binding = Binding(
            np.append(plan_of[backbone.origin], [1, 0]),
            records(plans, PLAN),
            records(((site, queues[site], *rest) for site, *rest in self.draw_rows), DRAW),
            records(self.call_rows, CALL),
            self._grounded(),
        )
        self.dispatching = self._dispatching(log_inside) if backbone.dispatches else None

    def scratch(self) -> Scratch:
        shapes, tested = self.dispatching.guards.tests.shape if self.dispatching else (0, 0)
        return Scratch(
            np.arange(len(self.registers), dtype=np.uint32),
            np.zeros(self.backbone.arity, dtype=np.uint32),
            np.zeros(1 + self.layers.key_arity, dtype=np.uint32),
            np.zeros(1 + max(self.layers.key_arity, tested), dtype=np.uint32),
            np.zeros(max(len(self.layers.processes), shapes), dtype=np.int64),
            np.zeros(shapes),
        )

    def restaurants(self, seed: np.uint64, rows: Sequence[Row]) -> Restaurants:
        """Return empty restaurants, with the discounts and strengths that these rows have."""
        arity = max((len(rows[row].key.indices) for row, _ in self.layers.processes), default=0)
        processes = (list(rows[row].layers())[depth] for row, depth in self.layers.processes)
        parameters = [
            (0, 0),
            *((each.discount, each.strength) for each in processes if isinstance(each, PitmanYor)),
        ]
        return no_restaurants(
            np.array(parameters, dtype=np.float64), 1 + arity, len(self.layers.classes), seed
        )

    def _plan(self, rule: Rule, number: int) -> tuple[int, int, int, int, int]:
        first_draw, first_call = len(self.draw_rows), len(self.call_rows)
        terms = [*rule.lhs.indices, *(draw.variable for draw in rule.draws)]
        registers = {term: self.layers.key_arity + k for k, term in enumerate(terms)}
        items = list(zip(rule.items, rule.places(self.grammar.on), strict=True))
        grounded = {
            term: (True, place, position)
            for item, place in items
            if isinstance(item, Nonterminal)
            for position, term in enumerate(item.indices)
            if (item.signature, position) in self.backbone.inspection.grounded
        }
        domains = self.backbone.sorts.positions.get(rule.lhs.signature, ())
        sorts = {term: domain.sort for term, domain in zip(rule.lhs.indices, domains, strict=True)}
        for k, draw in enumerate(rule.draws):
            site = self.layers.site(draw.key, registers, sorts, ("rules", number, "draws", k, "key"))
            self.draw_rows.append((site, *grounded.get(draw.variable, (False, 0, 0))))
        for item, place in reversed(items):
            if isinstance(item, Nonterminal):
                operands = self.layers.operands(item.indices, registers)
                self.call_rows.append((place, operands, len(item.indices), item.signature not in self.idle))
            elif self.backbone.dispatches and len(items) > 1:
                self.call_rows.append((place, 0, 0, True))  # Its node is grown only when it is visited.
        return len(rule.lhs.indices), first_draw, len(self.draw_rows), first_call, len(self.call_rows)

    def _queues(self) -> list[int]:
        """Return each site's queue: the first, unless the grammar is static and its sort is in no key."""
        sites, rows, numbers = self.layers.sites, self.backbone.sorts.rows, dict[Sort, int]()
        if self.backbone.dispatches:
            return [0] * len(sites)
        keyed = {sort for site in sites for sort in site.sorts}
        sorts = [{rows[row] for row in self.grammar.table.candidates(site.key)} - keyed for site in sites]
        return [numbers.setdefault(own.pop(), len(numbers) + 1) if own else 0 for own in sorts]

    def _grounded(self) -> Ids:
        states = self.backbone.states if any(row[1] for row in self.draw_rows) else []
        grounded = np.zeros((len(states), self.backbone.arity), dtype=np.uint32)
        for row, state in zip(grounded, states, strict=True):
            if isinstance(state, Ground) and state.indices:
                row[: len(state.indices)] = [
                    self.grammar.code(v) if isinstance(v, Index) else 0 for v in state.indices
                ]
        return grounded

    def _dispatching(self, log_inside: Floats) -> Dispatching:
        states, matcher = columns(DISPATCH, len(log_inside), fallback=-1), MatcherBuilder(self.grammar.code)
        for state, dispatch in self.backbone.dispatches.items():
            guards = []
            for number, log_total in dispatch.log_totals.items():
                bucket = self.backbone.states[number]
                assert isinstance(bucket, Bucket)
                states[number]["log_weight"] = log_total + log_inside[number]
                states[number]["log_total"] = log_total
                if bucket.guard is None:
                    states[state]["fallback"] = number
                else:
                    guards.append((number, bucket.guard))
            states[state]["first_shape"], states[state]["last_shape"] = matcher.add(guards)
        return Dispatching(states, matcher.build())


def _does_work(rule: Rule) -> bool:
    return bool(rule.draws or rule.nonterminals)
