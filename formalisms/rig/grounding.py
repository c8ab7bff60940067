"""Grounding: from a WRIG to its backbone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from formalisms.core.errors import Fault, GrammarError, Place
from formalisms.core.numbers import log, log_sum
from formalisms.core.symbols import ANY, Index, Nonterminal, Signature, Term, Terminal, Variable
from formalisms.rig import validation
from formalisms.rig.backbone import HIDDEN, VOICED, Backbone, Bucket, Choice, Dispatch, Ground, State
from formalisms.rig.decay import depth_limit
from formalisms.rig.distributions import Fixed
from formalisms.rig.frozen import Backoff
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Detail, Position, cases, inspect, voice_length
from formalisms.rig.inventory import Inventory
from formalisms.rig.patterns import Pattern, PatternIndex, shape_of, tested_positions
from formalisms.rig.scopes import Scope, factor
from formalisms.rig.sorts import infer_sorts
from formalisms.rig.substitution import substitute
from formalisms.weighted.table import RuleTable

MAX_GROUND_RULES = 3_000_000
"""How many table rules grounding may make, beyond one for each written rule and item."""

_SCOUTS = 20_000

Bindings = dict[Variable, Index]


def ground(grammar: WRIG, detail: Detail = Detail.STRUCTURE, limit: int = MAX_GROUND_RULES) -> Backbone:
    """Check a grammar and ground the reachable combinations of its inspected positions."""
    if faults := validation.faults(grammar):
        raise GrammarError(*faults)
    return _Grounder(grammar, detail, limit).run()


class _Grounder:
    def __init__(self, grammar: WRIG, detail: Detail, limit: int) -> None:
        self.grammar, self.limit = grammar, limit
        self.sorts = infer_sorts(grammar)
        self.inspection = inspect(grammar, self.sorts, detail)
        self.deepest = depth_limit(grammar.rules)
        self.room = limit + sum(1 + len(rule.items) for rule in grammar.rules)
        self.scouts = _SCOUTS
        self.promised = 0
        """The rules that the choices still waiting in `states` will add."""
        self.states: list[State] = []
        self.numbers: dict[State, int] = {}
        self.rule_start, self.edge_start = [0], [0]
        self.children: list[int] = []
        self.edge_item: list[int] = []
        self.log_weight: list[float] = []
        self.emits: list[bool] = []
        self.origin: list[int] = []
        self.values: list[Index | None] = []
        self.proper: list[bool] = []
        self.bucket_rules: dict[Bucket, list[int]] = {}
        self.dispatches: dict[int, Dispatch] = {}
        self.dynamic: Place | None = None
        self.elastic: Place | None = None
        self.may_strand = self.inspection.unseen
        self.strands: dict[int, Nonterminal] = {}
        self.mask = cache(self._mask)
        self.index = cache(self._index)
        self.plan = cache(self._plan)
        self.outcomes = cache(self._outcomes)

    def run(self) -> Backbone:
        self.number(self.project(self.grammar.start, {}, 0))
        for state in self.states:
            if isinstance(state, Ground):
                proper = self.expand(state)
            elif isinstance(state, Choice):
                known, proper = len(self.states), self.expand_choice(state)
                self.scout(known)
            elif isinstance(state, Bucket):
                proper = self.expand_rules(state.ground, self.bucket_rules[state])
            else:
                proper = True
                self.close_rule(0.0, HIDDEN, emits=bool(state.text))
            self.proper.append(proper)
            self.rule_start.append(len(self.log_weight))
        table = RuleTable(
            np.array(self.rule_start),
            np.array(self.edge_start),
            np.array(self.children, dtype=np.int64),
            np.array(self.log_weight, dtype=np.float64),
            np.array(self.emits, dtype=np.bool_),
            np.array(self.proper),
            self.exact_weights,
        )
        return Backbone(
            self.grammar,
            self.sorts,
            self.inspection,
            table,
            self.states,
            np.array(self.origin, dtype=np.int64),
            self.values,
            np.array(self.edge_item, dtype=np.int64),
            self.dispatches,
            self.dynamic,
            self.elastic,
            self.may_strand,
            self.strands,
        )

    def scout(self, first: int) -> None:
        """Try out the newest states of a large grounding, so that a blow-up one level down is met at once."""
        if self.promised > self.limit // 100 and self.scouts > 0:
            columns: list[list[Any]] = [self.edge_start, self.children, self.edge_item, self.log_weight]
            columns += [self.emits, self.origin, self.values]
            sizes = list(map(len, columns))
            for state in self.states[first : first + self.scouts]:
                self.scouts -= 1
                if isinstance(state, Ground):
                    self.expand(state)
            for column, size in zip(columns, sizes, strict=True):
                del column[size:]

    def _mask(self, signature: Signature, positions: frozenset[Position]) -> tuple[bool, ...]:
        return tuple((signature, k) in positions for k in range(signature[1]))

    def kept(self, symbol: Nonterminal, bindings: Bindings, positions: frozenset[Position]) -> Pattern:
        """Return the symbol's terms in the given positions, after substitution, with `ANY` in the others."""
        terms = zip(symbol.indices, self.mask(symbol.signature, positions), strict=True)
        return tuple([bindings.get(term, term) if keep else ANY for term, keep in terms])  # type: ignore[arg-type]

    def project(self, symbol: Nonterminal, bindings: Bindings, depth: int) -> Ground:
        indices = symbol.indices and self.kept(symbol, bindings, self.inspection.grounded)
        return Ground(
            symbol.name, indices, depth if depth and symbol.signature in self.inspection.deep else 0
        )

    def _index(self, signature: Signature) -> PatternIndex:
        rules, grounded = self.grammar.rules, self.inspection.grounded
        return PatternIndex(
            (n, self.kept(rules[n].lhs, {}, grounded)) for n in self.inspection.rules[signature]
        )

    def _plan(self, number: int) -> tuple[int | Scope, ...]:
        rule = self.grammar.rules[number]
        kept = [
            self.kept(item, {}, self.inspection.grounded) if isinstance(item, Nonterminal) else ()
            for item in rule.items
        ]
        mentions = [[term for term in terms if isinstance(term, Variable)] for terms in kept]
        return factor(mentions, frozenset(draw.variable for draw in rule.draws), range(len(rule.items)))

    def number(self, state: State) -> int:
        number = self.numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
            if isinstance(state, Choice):
                self.promised += state.distribution.size
                self.check_room(state.rule, 0)
        return number

    def check_room(self, rule: int, more: int) -> None:
        count = len(self.log_weight) + self.promised + more
        if count > self.room:
            message = f"grounding this rule needs at least {count:,} rules; the limit is {self.limit:,}"
            hint = "indices are grounded only where a left side tests them: voice large classes with `voice`"
            raise GrammarError(Fault("too-large", message, hint, (("rules", rule),)))

    def close_rule(
        self, log_weight: float, origin: int, emits: bool = False, value: Index | None = None
    ) -> None:
        """End the table rule whose children were just added."""
        self.edge_start.append(len(self.children))
        self.log_weight.append(log_weight)
        self.origin.append(origin)
        self.emits.append(emits)
        self.values.append(value)

    def bindings(self, number: int, state: Ground) -> Bindings:
        pairs = zip(self.grammar.rules[number].lhs.indices, state.indices, strict=True)
        return {
            term: value for term, value in pairs if isinstance(term, Variable) and isinstance(value, Index)
        }

    def expand(self, state: Ground) -> bool:
        signature = state.name, len(state.indices)
        if not state.indices:
            return self.expand_rules(state, self.inspection.rules[signature])
        matched = self.index(signature).matches(state.indices)
        if any(self.mask(signature, self.inspection.guarded)):
            guards: dict[Pattern | None, list[int]] = {}
            for number in matched:
                lhs = self.grammar.rules[number].lhs
                guard = self.kept(lhs, self.bindings(number, state), self.inspection.guarded)
                tested = tested_positions(shape_of(guard))
                guards.setdefault(_canonical(guard, tested), []).append(number)
                if tested:
                    self.dynamic = self.dynamic or ("rules", number, "lhs")
            if (ANY,) * len(state.indices) not in guards:
                self.note_strand(state, [guard for guard in guards if guard is not None])
            if set(guards) - {(ANY,) * len(state.indices)}:
                return self.expand_dispatch(state, guards)
        return self.expand_rules(state, matched)

    def log_weights(self, state: Ground, numbers: Iterable[int]) -> list[float]:
        rules = [self.grammar.rules[number] for number in numbers]
        if not state.depth:
            return [log(rule.weight) for rule in rules]
        return [log(rule.weight) + state.depth * log(rule.decay) for rule in rules]

    def expand_rules(self, state: Ground, numbers: Sequence[int]) -> bool:
        """Add the rules that match a state, or else its voice. Return whether their weights sum to 1."""
        if not numbers:
            return self.expand_voice(state)
        log_weights = self.log_weights(state, numbers)
        log_total = log_sum(log_weights)
        relative = self.grammar.weights == "relative"
        depth = min(state.depth + 1, self.deepest)
        for number, log_weight in zip(numbers, log_weights, strict=True):
            if log_weight > -math.inf:
                emits = self.add_right_side(number, state, depth)
                self.close_rule(log_weight - log_total if relative else log_weight, number, emits)
        self.check_room(numbers[0], 0)
        if relative:
            return log_total > -math.inf
        return abs(log_total) < 1e-9 and sum(self.written_weights(state, numbers)) == 1

    def add_right_side(self, number: int, state: Ground, depth: int) -> bool:
        """Add a rule's children, and return whether it yields a token of its own instead."""
        rule = self.grammar.rules[number]
        bindings = self.bindings(number, state) if state.indices else {}
        drawn: dict[Variable, Fixed] = {}
        parts: Sequence[int | Scope] = range(len(rule.items))
        if rule.draws:
            parts = self.plan(number)
            inner = {variable for part in parts if isinstance(part, Scope) for variable in part.inner}
            for k, draw in enumerate(rule.draws):
                key, place = substitute(bindings, draw.key), ("rules", number, "draws", k, "key")
                if draw.variable in inner:
                    drawn[draw.variable] = self.grammar.fixed(key, place)
                elif not self.grammar.table.candidates(key) or (self.inspection.unseen and key.is_ground):
                    self.grammar.fixed(key, place)
            self.check_room(number, _most_rules(parts, drawn) - len(self.log_weight) - self.promised)
        if len(rule.items) == 1 and isinstance(rule.items[0], Terminal):
            return bool(rule.items[0].text)
        self.add_parts(number, parts, bindings, drawn, depth)
        return False

    def add_parts(
        self,
        number: int,
        parts: Iterable[int | Scope],
        bindings: Bindings,
        drawn: Mapping[Variable, Fixed],
        depth: int,
    ) -> None:
        items = self.grammar.rules[number].items
        for part in parts:
            child: State
            if isinstance(part, Scope):
                within = (items[k] for k in part.items)
                deep = any(isinstance(i, Nonterminal) and i.signature in self.inspection.deep for i in within)
                context = tuple([bindings[variable] for variable in part.context])
                child = Choice(number, part, context, tuple([drawn[v] for v in part.inner]), depth * deep)
            else:
                item = items[part]
                child = item if isinstance(item, Terminal) else self.project(item, bindings, depth)
            self.children.append(self.number(child))
            self.edge_item.append(HIDDEN if isinstance(part, Scope) else part)

    def _outcomes(self, distribution: Fixed) -> dict[Index, float]:
        if isinstance(distribution, Backoff):
            return distribution.log_own
        values, chances = distribution.outcomes()
        return {
            value: chance
            for value, chance in zip(values, chances.tolist(), strict=True)
            if chance > -math.inf
        }

    def expand_choice(self, state: Choice) -> bool:
        scope = state.scope
        drawn = dict(zip(scope.inner, state.distributions, strict=True))
        bindings = dict(zip(scope.context, state.context, strict=True))
        self.promised -= state.distribution.size
        for value, log_probability in self.outcomes(drawn[scope.variable]).items():
            bindings[scope.variable] = value
            self.add_parts(state.rule, scope.parts, bindings, drawn, state.depth)
            self.close_rule(log_probability, HIDDEN, value=value)
        if isinstance(restaurant := state.distribution, Backoff) and restaurant.base:
            # The base's choice is shared by every key that backs off to it.
            drawn[scope.variable] = restaurant.base
            self.children.append(self.number(state._replace(distributions=tuple(drawn.values()))))
            self.edge_item.append(HIDDEN)
            self.close_rule(restaurant.log_rest, HIDDEN)
        return True

    def inventories(self, state: Ground) -> list[Inventory]:
        """Return the values to try in each position: all that a guarded one can hold, or else one."""
        signature = state.name, len(state.indices)
        domains, guarded = (
            self.sorts.positions.get(signature, ()),
            self.mask(signature, self.inspection.guarded),
        )
        return [
            domain.values
            if live
            else Inventory.of([[v if isinstance(v, Index) else next(iter(domain.values))]])
            for v, domain, live in zip(state.indices, domains, guarded, strict=True)
        ]

    def note_strand(self, state: Ground, guards: Iterable[Pattern]) -> None:
        """Keep an example of the values, if there are any, for which a state has no rule and no voice."""
        signature, rules = (state.name, len(state.indices)), PatternIndex(enumerate(guards))
        voices = self.grammar.voice_index.get(signature, PatternIndex(()))
        for case in (
            cases([*rules.patterns.values(), *voices.patterns.values()], self.inventories(state)) or ()
        ):
            if not self.grammar.speaker and not rules.matches(case) and not voices.matches(case):
                self.strands.setdefault(self.numbers[state], Nonterminal(state.name, case))

    def voice_lengths(self, state: Ground) -> set[int | None]:
        """Return the lengths that the voicebox may give the state, with None for no voice at all."""
        grammar, signature = self.grammar, (state.name, len(state.indices))
        if grammar.speaker:
            return {1}
        if signature not in grammar.voice_index:
            return {None}
        inventories, index = self.inventories(state), grammar.voice_index[signature]
        found: list[Pattern] = [tuple(next(iter(inventory)) for inventory in inventories)]
        if any(self.mask(signature, self.inspection.guarded)):
            found = cases(index.patterns.values(), inventories) or []
        lengths = {voice_length(grammar, signature, case) for case in found} or {None, 0, 1}
        place = ("voices", next(iter(index.patterns)), "pattern")
        if None in lengths and len(lengths) > 1:
            self.dynamic, self.may_strand = self.dynamic or place, True
        if {0, 1} <= lengths:
            self.elastic = self.elastic or place
        return lengths

    def expand_voice(self, state: Ground) -> bool:
        lengths = self.voice_lengths(state)
        if lengths == {None}:
            return False
        self.close_rule(0.0, VOICED, emits=1 in lengths)
        return True

    def expand_dispatch(self, state: Ground, guards: dict[Pattern | None, list[int]]) -> bool:
        if self.voice_lengths(state) != {None}:
            guards[None] = []
        log_totals, patterns, fallback = {}, {}, tuple[int, ...]()
        for guard, numbers in guards.items():
            self.bucket_rules[bucket := Bucket(state, guard)] = numbers
            child = self.number(bucket)
            log_totals[child] = log_sum(self.log_weights(state, numbers)) if numbers else 0.0
            if guard is None:
                fallback = (child,)
            else:
                patterns[child] = guard
        index = PatternIndex(patterns.items())
        found = cases(patterns.values(), self.inventories(state))
        matched = dict.fromkeys(tuple(index.matches(case)) or fallback for case in found or ())
        options = [option for option in matched if log_sum([log_totals[b] for b in option]) > -math.inf]
        self.dispatches[self.numbers[state]] = Dispatch(log_totals, None if found is None else options)
        self.may_strand |= found is None or len(options) < len(matched)
        shown = options[0] if options else ()
        log_total = log_sum([log_totals[bucket] for bucket in shown])
        for child in shown:
            self.children.append(child)
            self.edge_item.append(HIDDEN)
            self.close_rule(log_totals[child] - log_total, HIDDEN)
        return bool(shown)

    def written_weights(self, state: Ground, numbers: Iterable[int]) -> list[Fraction]:
        rules = [self.grammar.rules[number] for number in numbers]
        return [rule.weight * rule.decay**state.depth for rule in rules]

    def exact_weights(self, nonterminal: int) -> list[Fraction]:
        state = self.states[nonterminal]
        rules = range(self.rule_start[nonterminal], self.rule_start[nonterminal + 1])
        if isinstance(state, Choice) and isinstance(state.distribution, Backoff):
            weights = [Fraction(math.exp(self.log_weight[rule])) for rule in rules]
        elif isinstance(state, Choice):
            chances = state.distribution.probabilities()
            weights = [chances.get(self.values[rule], Fraction(0)) for rule in rules]  # type: ignore[arg-type]
        elif isinstance(state, Terminal) or self.origin[rules[0]] == VOICED:
            weights = [Fraction(1)]
        elif nonterminal in self.dispatches:
            buckets = [self.states[self.children[self.edge_start[rule]]] for rule in rules]
            groups = [(b.ground, self.bucket_rules[b]) for b in buckets if isinstance(b, Bucket)]
            weights = [sum(self.written_weights(*group), Fraction(not group[1])) for group in groups]
        else:
            numbers = [self.origin[rule] for rule in rules]
            weights = self.written_weights(state.ground if isinstance(state, Bucket) else state, numbers)
        total = sum(weights)
        return [weight / total for weight in weights]


def _canonical(guard: Pattern, tested: set[int]) -> Pattern:
    """Name a guard's variables by position, so that guards that test the same thing are equal."""
    terms: list[Term] = [Variable(str(guard.index(t))) if isinstance(t, Variable) else t for t in guard]
    return tuple(term if k in tested else ANY for k, term in enumerate(terms))


def _most_rules(parts: Iterable[int | Scope], drawn: Mapping[Variable, Fixed]) -> int:
    """Return the number of table rules that the largest scope among the parts needs."""
    counts = [0]
    for scope in parts:
        if isinstance(scope, Scope):
            sizes = (drawn[v].size for v in (scope.variable, *scope.context) if v in drawn)
            counts += [math.prod(sizes), _most_rules(scope.parts, drawn)]
    return max(counts)
