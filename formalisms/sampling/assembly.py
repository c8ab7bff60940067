"""Translating a backbone's written rules and distributions into the arrays that `bind` runs on."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ids, Ints, columns, records, starts_of
from formalisms.core.errors import Place
from formalisms.core.symbols import Index, Key, Nonterminal, Term, Variable
from formalisms.rig.backbone import Backbone, Bucket, Ground
from formalisms.rig.distributions import Fixed, Once, PitmanYor, Uniform
from formalisms.rig.patterns import is_instance
from formalisms.rig.rules import Rule
from formalisms.rig.sorts import Sort, sort_of
from formalisms.sampling import draws
from formalisms.sampling.alias import alias_tables
from formalisms.sampling.binding import CALL, DISPATCH, DRAW, PLAN, Binding, Dispatching
from formalisms.sampling.draws import Draws, Scratch
from formalisms.sampling.matching import MatcherBuilder
from formalisms.sampling.requests import SETTLED
from formalisms.sampling.restaurants import Restaurants, no_restaurants


@frozen
class Site:
    """A key as it is written at a place, with the sort of each position."""

    key: Key
    sorts: tuple[Sort, ...]
    place: Place


class Assembly:
    """Everything that binding needs. Only the rows that some reachable draw may use are included."""

    def __init__(self, backbone: Backbone, log_inside: Floats) -> None:
        self.backbone, self.grammar = backbone, backbone.grammar
        numbers = [number for numbers in backbone.inspection.rules.values() for number in numbers]
        rules = [self.grammar.rules[number] for number in numbers]
        self.variables = max((len(rule.lhs.indices) + len(rule.draws) for rule in rules), default=0)
        self.key_arity = max((arity for _, arity in self.grammar.table.families), default=0)
        self.constants: dict[int, int] = {}
        self.operands: list[int] = []
        self.sites: list[Site] = []
        self.site_rows: list[tuple[int, bool]] = []
        self.draw_rows: list[tuple[int, int, int]] = []
        self.call_rows: list[tuple[int, int, int, bool]] = []
        self.layers: list[tuple[int, int, int, int, float]] = []
        self.processes: list[tuple[int, PitmanYor]] = []
        """Each Pitman-Yor process, with its row."""
        self.outcomes: list[tuple[Ids, Floats, Floats]] = []
        self.classes: dict[Sort, int] = {}
        self.idle = {
            signature
            for signature, own in backbone.inspection.rules.items()
            if not backbone.dispatches and not any(_does_work(self.grammar.rules[number]) for number in own)
        }

        root = Rule(Nonterminal(""), [self.grammar.start])
        plans = [(0, 0, 0, 0, 0), self._plan(root, -1), *map(self._plan, rules, numbers)]
        self.draws = self._draws()
        self.registers = np.array(
            [0] * (self.key_arity + self.variables) + list(self.constants), dtype=np.uint32
        )
        plan_of = np.zeros(len(self.grammar.rules) + 2, dtype=np.int64)
        plan_of[numbers] = 2 + np.arange(len(numbers))
        self.binding = Binding(
            np.append(plan_of[backbone.origin], [1, 0]),
            records(plans, PLAN),
            records(self.draw_rows, DRAW),
            records(self.call_rows, CALL),
            self._grounded(),
        )
        self.dispatching = self._dispatching(log_inside) if backbone.dispatches else None

    def scratch(self) -> Scratch:
        guards = self.dispatching.guards.tests.shape if self.dispatching else (0, 0)
        return Scratch(
            np.arange(len(self.registers), dtype=np.uint32),
            np.zeros(self.backbone.arity, dtype=np.uint32),
            np.zeros(1 + self.key_arity, dtype=np.uint32),
            np.zeros(1 + max(self.key_arity, guards[1]), dtype=np.uint32),
            np.zeros(max(len(self.processes), guards[0]), dtype=np.int64),
            np.zeros(guards[0]),
        )

    def restaurants(self, seed: np.uint64) -> Restaurants:
        rows = self.grammar.distributions
        arity = max((len(rows[row].key.indices) for row, _ in self.processes), default=0)
        parameters = [(0, 0), *((process.discount, process.strength) for _, process in self.processes)]
        return no_restaurants(np.array(parameters, dtype=np.float64), 1 + arity, len(self.classes), seed)

    def _operands(self, terms: Sequence[Term], registers: Mapping[Term, int]) -> int:
        start, after_key = len(self.operands), self.key_arity + self.variables
        for term in terms:
            if isinstance(term, Variable):
                self.operands.append(registers[term])
            else:
                constant = self.constants.setdefault(self.grammar.code(term), len(self.constants))
                self.operands.append(after_key + constant)
        return start

    def _sorted(self, key: Key, sorts: Mapping[Term, Sort], place: Place) -> Site:
        known = (sorts[t] if isinstance(t, Variable) else sort_of(self.grammar, t) for t in key.indices)
        return Site(key, tuple(known), place)

    def _site(self, site: Site, registers: Mapping[Term, int], once: bool) -> int:
        self.sites.append(site)
        padding = [0] * (self.key_arity - len(site.key.indices))
        self.site_rows.append((self._operands([*site.key.indices, *padding], registers), once))
        return len(self.sites) - 1

    def _plan(self, rule: Rule, number: int) -> tuple[int, int, int, int, int]:
        arity, first_draw, first_call = len(rule.lhs.indices), len(self.draw_rows), len(self.call_rows)
        terms = [*rule.lhs.indices, *(draw.variable for draw in rule.draws)]
        registers = {term: self.key_arity + k for k, term in enumerate(terms)}
        items = [(rule.items[item], place) for item, place in enumerate(rule.places(self.grammar.on))]
        calls = [(item, place) for item, place in items if isinstance(item, Nonterminal)]
        grounded = {
            term: (SETTLED, place, position)
            for item, place in calls
            for position, term in enumerate(item.indices)
            if (item.signature, position) in self.backbone.inspection.grounded
        }
        domains = self.backbone.sorts.positions.get(rule.lhs.signature, ())
        sorts = {term: domain.sort for term, domain in zip(rule.lhs.indices, domains, strict=True)}
        for k, draw in enumerate(rule.draws):
            if draw.variable in grounded:
                self.draw_rows.append(grounded[draw.variable])
            else:
                site = self._sorted(draw.key, sorts, ("rules", number, "draws", k, "key"))
                self.draw_rows.append((self._site(site, registers, once=False), 0, 0))
        for item, place in reversed(items):
            if isinstance(item, Nonterminal):
                operands = self._operands(item.indices, registers)
                self.call_rows.append((place, operands, len(item.indices), item.signature not in self.idle))
            elif self.backbone.dispatches and len(items) > 1:
                self.call_rows.append((place, 0, 0, True))  # Its node is grown only when it is visited.
        return arity, first_draw, len(self.draw_rows), first_call, len(self.call_rows)

    def _layer(self, kind: int, start: int = 0, size: int = 0, salt: int = 0) -> None:
        self.layers.append((kind, start, size, salt, -math.log(size) if kind == draws.RANGE else 0.0))

    def _row(self, number: int, once: bool, caller: Site) -> None:
        """Add a row's layers. Under `once`, a fixed distribution is read through its quantile function."""
        row = self.grammar.distributions[number]
        for depth, layer in enumerate(row.layers()):
            if isinstance(layer, PitmanYor):
                self.processes.append((number, layer))
                self._layer(draws.PROCESS, len(self.processes))
                if layer.base is None:
                    sort = self.backbone.sorts.rows[number]
                    self._layer(draws.NEW_WORD, self.classes.setdefault(sort, len(self.classes)))
            elif isinstance(layer, Once):
                once = True
                self._layer(draws.ONCE, size=len(row.key.indices), salt=self.grammar.once_salt(row.key))
            elif isinstance(layer, Key):
                sorts = dict(zip(row.key.indices, caller.sorts, strict=True))
                site = self._sorted(
                    layer, sorts, ("distributions", number, "distribution", *["base"] * depth)
                )
                registers = {term: k for k, term in enumerate(row.key.indices)}
                self._layer(draws.KEY, self._site(site, registers, once))
            elif isinstance(layer, Uniform) and isinstance(layer.values, range):
                self._layer(draws.RANGE, layer.values.start, len(layer.values))
            else:
                self._layer(draws.QUANTILE if once else draws.ALIAS, len(self.outcomes))
                self.outcomes.append(self._outcomes(layer, once))

    def _codes(self, values: Sequence[Index]) -> Ids:
        if isinstance(values, range):
            return np.arange(values.start, values.stop, dtype=np.uint32)
        return np.array([self.grammar.code(value) for value in values], dtype=np.uint32)

    def _outcomes(self, distribution: Fixed, once: bool) -> tuple[Ids, Floats, Floats]:
        if once:
            return (
                self._codes(distribution.values),
                distribution.log_probabilities(),
                distribution.cumulative(),
            )
        values, log_probabilities = distribution.outcomes()
        return self._codes(values), log_probabilities, np.zeros(len(values))

    def _draws(self) -> Draws:
        rows, matcher = self.grammar.distributions, MatcherBuilder(self.grammar.code)
        first_layers: dict[tuple[int, bool], int] = {}
        routes: dict[tuple[Key, bool], tuple[int, int, int]] = {}
        sites = []
        for site, (operands, once) in zip(self.sites, self.site_rows, strict=True):
            if (site.key, once) not in routes:
                candidates = self.grammar.table.candidates(site.key)
                for number in candidates:
                    if (number, once) not in first_layers:
                        first_layers[number, once] = len(self.layers)
                        self._row(number, once, site)
                if len(candidates) == 1 and is_instance(site.key.indices, rows[candidates[0]].key.indices):
                    routes[site.key, once] = first_layers[candidates[0], once], 0, 0
                else:
                    # The least result must be the first row, so these layers hand on to the rows in order.
                    jumps = [
                        (len(self.layers) + k, rows[number].key.indices)
                        for k, number in enumerate(candidates)
                    ]
                    for number in candidates:
                        self._layer(draws.JUMP, first_layers[number, once])
                    routes[site.key, once] = -1, *matcher.add(jumps)
            sites.append((operands, *routes[site.key, once]))
        return self._with_outcomes(sites, matcher)

    def _with_outcomes(self, sites: Sequence[tuple[int, ...]], matcher: MatcherBuilder) -> Draws:
        nothing = np.zeros(0, dtype=np.uint32), np.zeros(0), np.zeros(0)
        values, log_probability, cumulative = map(np.concatenate, zip(nothing, *self.outcomes, strict=True))
        starts = starts_of([len(values) for values, _, _ in self.outcomes])
        aliases = alias_tables(starts, log_probability, np.arange(len(values)))
        layers = records(self.layers, draws.LAYER)
        spans: list[tuple[int, Ints, Ints]] = [
            (draws.ALIAS, aliases.start, aliases.shift),
            (draws.QUANTILE, starts, np.diff(starts)),
        ]
        for kind, start, size in spans:
            chosen = layers["kind"] == kind
            tables = layers["start"][chosen]
            layers["start"][chosen], layers["size"][chosen] = start[tables], size[tables]
        return Draws(
            records(sites, draws.SITE),
            layers,
            np.array(self.operands, dtype=np.int64),
            self.grammar.table.most_processes() if self.processes else 0,
            matcher.build(),
            aliases.columns,
            values,
            log_probability,
            cumulative,
        )

    def _grounded(self) -> Ids:
        states = self.backbone.states if any(site == SETTLED for site, _, _ in self.draw_rows) else []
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
                if bucket.guard is None:
                    states[state]["fallback"] = number
                else:
                    guards.append((number, bucket.guard))
            states[state]["first_shape"], states[state]["last_shape"] = matcher.add(guards)
        return Dispatching(states, matcher.build())


def _does_work(rule: Rule) -> bool:
    return bool(rule.draws or rule.nonterminals)
