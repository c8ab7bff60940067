"""The states of a grounding, in families. A family knows its states by short keys, and works out their rules once.

A state's successors are picked from a *row*: its key, then some constants, and then what its rules draw.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from formalisms.core.errors import Fault, GrammarError
from formalisms.core.filled import Filled
from formalisms.core.symbols import ANY, Key, Nonterminal, Signature, Symbol, Terminal, Variable
from formalisms.rig.backbone import HIDDEN, VOICED, Bucket, Choice, Ground, State
from formalisms.rig.blocks import Block, Dispatched, Drawn, Outcomes, Written
from formalisms.rig.distributions import Fixed
from formalisms.rig.grammar import WRIG
from formalisms.rig.guards import Guarded, Guards
from formalisms.rig.inspection import Inspection
from formalisms.rig.patterns import Pattern, PatternIndex
from formalisms.rig.scopes import Scope, factor
from formalisms.rig.sorts import Sorts

Row = tuple[Any, ...]
Pick = Callable[[Row], Row]
Lookup = tuple[Mapping[Row, Any], Pick]
"""A table, and how its key is picked from a row."""

_DEAD = Block()
_VOICES = Block([VOICED]), Block([VOICED], emits=True)
_TOKENS = Block([HIDDEN]), Block([HIDDEN], emits=True)


def _picker(places: Sequence[int]) -> Pick:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1 or None) if places else slice(0))


_NOTHING = _picker(())


class Registry:
    """Numbers states as they are first met, and keeps their rules within the limit."""

    def __init__(self, grammar: WRIG, sorts: Sorts, inspection: Inspection, limit: int) -> None:
        self.grammar, self.inspection, self.limit = grammar, inspection, limit
        self.guards = Guards(grammar, sorts, inspection)
        self.room = limit + sum([1 + len(rule.items) for rule in grammar.rules])
        self.made = self.promised = 0
        """The table rules of the states that are done, and those that the choices still waiting will add."""
        self.families: list[Family] = []
        self.keys: list[Row] = []
        self.successors: list[int] = []
        self.strands: dict[int, Nonterminal] = {}
        self.grounds = Filled(partial(Grounds, self))
        self.outcomes = Filled[Fixed, Outcomes](Outcomes)
        self.parts = Filled(self._parts)
        self.choices = Filled[tuple[int, Scope], Choices](lambda key: Choices(self, *key))
        self.tokens = _Tokens(self)
        self.plain = Filled[str, Lookup](lambda name: (self.grounds[name, 0], _NOTHING))
        self.texts = Filled[str, Lookup](lambda text: (self.tokens, lambda _: (text,)))

    def too_large(self, rule: int, count: int, advice: str = "") -> GrammarError:
        message = f"grounding this rule needs at least {count:,} rules; the limit is {self.limit:,}"
        hint = "indices are grounded only where a left side tests them: voice large classes with `voice`"
        return GrammarError(Fault("too-large", message, hint + advice, (("rules", rule),)))

    def kept(self, symbol: Nonterminal) -> Pattern:
        """Return the symbol's terms in its grounded positions, with `ANY` in the others."""
        signature, grounded = symbol.signature, self.inspection.grounded
        return tuple([term if (signature, k) in grounded else ANY for k, term in enumerate(symbol.indices)])

    def _parts(self, number: int) -> tuple[int | Scope, ...]:
        rule = self.grammar.rules[number]
        kept = [self.kept(item) if isinstance(item, Nonterminal) else () for item in rule.items]
        mentions = [[term for term in terms if isinstance(term, Variable)] for terms in kept]
        return factor(mentions, frozenset(draw.variable for draw in rule.draws), range(len(rule.items)))

    def drawn(self, number: int, k: int, is_grounded: bool, terms: Row) -> Outcomes | None:
        """Look up the key of a rule's draw. If its variable is not grounded, only check that it has a row."""
        grammar = self.grammar
        key, place = Key(grammar.rules[number].draws[k].key.name, terms), ("rules", number, "draws", k, "key")
        if not is_grounded:
            if not grammar.table.candidates(key) or (self.inspection.unseen and key.is_ground):
                grammar.fixed(key, place)
            return None
        outcomes = self.outcomes[grammar.fixed(key, place)]
        if outcomes.size > self.room:
            raise self.too_large(number, outcomes.size)
        return outcomes


class Family(dict[Row, int]):
    """The number of each state, by its key. Looking up a new key makes a new state."""

    deep = False

    def __init__(self, registry: Registry) -> None:
        self.registry = registry

    def __missing__(self, key: Row) -> int:
        registry = self.registry
        self[key] = number = len(registry.keys)
        registry.families.append(self)
        registry.keys.append(key)
        return number

    def expand(self, key: Row) -> Block:
        """Add a state's successors to the registry's, and return its rules."""
        raise NotImplementedError

    def state(self, key: Row, depth: int) -> State:
        raise NotImplementedError


class _Tokens(Family):
    def expand(self, key: Row) -> Block:
        return _TOKENS[bool(key[0])]

    def state(self, key: Row, depth: int) -> State:
        return Terminal(key[0])


class _Picking:
    """Lays out a row, and finds how successors are picked from it. What is drawn is counted from the end."""

    def __init__(self, registry: Registry, width: int) -> None:
        self.registry, self.width = registry, width
        self.constants: dict[Hashable, int] = {}
        self.values: dict[object, int] = {}
        """The place of each variable of the rule at hand."""
        self.outcomes: dict[Variable, int] = {}
        """The place of the outcomes of each one that is still to be drawn."""

    def places(self, terms: Iterable[Hashable]) -> list[int]:
        values, constants = self.values, self.constants
        return [
            values[t] if t in values else self.width + constants.setdefault(t, len(constants)) for t in terms
        ]

    def item(self, item: Symbol) -> Lookup:
        registry = self.registry
        if isinstance(item, Terminal):
            return registry.texts[item.text]
        if not item.indices:
            return registry.plain[item.name]
        return registry.grounds[item.signature], _picker(self.places(registry.kept(item)))

    def part(self, rule: int, part: int | Scope) -> Lookup:
        if isinstance(part, int):
            return self.item(self.registry.grammar.rules[rule].items[part])
        places = self.places(part.context) + [self.outcomes[variable] for variable in part.inner]
        return self.registry.choices[rule, part], _picker(places)


def _items(parts: Iterable[int | Scope]) -> list[int]:
    return [part if isinstance(part, int) else HIDDEN for part in parts]


class _Plan(NamedTuple):
    """What some rules do with the indices of any state that they match."""

    block: Block
    constants: Row = ()
    calls: Sequence[Lookup] = ()
    draws: Sequence[Lookup] = ()
    nests: Sequence[tuple[int, int, Sequence[int]]] = ()
    """For each scope within others: its rule, the place of its outcomes, and those of the outer ones it needs."""


class Grounds(Family):
    """The states of one nonterminal. A key has values in the grounded positions, and `ANY` in the others."""

    def __init__(self, registry: Registry, signature: Signature) -> None:
        self.registry, self.signature = registry, signature
        self.deep = signature in registry.inspection.deep
        self.numbers = registry.inspection.rules[signature]
        self.is_guarded = signature in registry.guards.signatures
        self.plans: dict[tuple[int, ...], _Plan] = {}
        self.by_tested: dict[Row, _Plan] = {}
        self.tested = _NOTHING
        if signature[1]:
            rules, voices = registry.grammar.rules, registry.grammar.voice_index.get(signature)
            self.index = PatternIndex((n, registry.kept(rules[n].lhs)) for n in self.numbers)
            self.tested = _picker(sorted({*self.index.tested, *(voices.tested if voices else ())}))
            self.buckets = _Buckets(self)

    def state(self, key: Row, depth: int) -> Ground:
        return tuple.__new__(Ground, (self.signature[0], key, depth))

    def expand(self, key: Row) -> Block:
        if (plan := self.by_tested.get(tested := self.tested(key))) is None:
            numbers = self.index.matches(key) if key else self.numbers
            if self.is_guarded:
                groups = self.registry.guards.grouped(self.signature, key, numbers)
                if strand := self.registry.guards.strand(self.signature, key, groups):
                    self.registry.strands[self[key]] = strand
                if groups.keys() - {(ANY,) * len(key)}:
                    return self.dispatch(key, groups)
            plan = self.plan(numbers, key)
            if not self.is_guarded:
                self.by_tested[tested] = plan
        return self.follow(plan, key) if plan.calls or plan.draws else plan.block

    def follow(self, plan: _Plan, key: Row) -> Block:
        block, constants, calls, draws, nests = plan
        registry, row = self.registry, key + constants
        if draws:
            row += tuple([table[pick(row)] for table, pick in draws])[::-1]
            for rule, own, outer in nests:
                if (count := row[own].size * math.prod([len(row[k].values) for k in outer])) > registry.room:
                    raise registry.too_large(rule, count)
        registry.successors += [family[pick(row)] for family, pick in calls]
        return block

    def dispatch(self, key: Row, groups: Guarded) -> Block:
        guards = self.registry.guards
        if guards.voice_lengths(self.signature, key) != {None}:
            groups[None] = []
        self.registry.successors += [self.buckets[key, guard, tuple(own)] for guard, own in groups.items()]
        blocks = [self.plan(own, key).block if own else None for own in groups.values()]
        weighty = [block is not _DEAD for block in blocks]
        return Dispatched(blocks, guards.options(self.signature, key, list(groups), weighty))

    def plan(self, numbers: Sequence[int], key: Row) -> _Plan:
        """Return the plan of the rules that match a state, or else that of its voice."""
        if not numbers:
            lengths = self.registry.guards.voice_lengths(self.signature, key)
            return _Plan(_DEAD if lengths == {None} else _VOICES[1 in lengths])
        if (numbers := tuple(numbers)) not in self.plans:
            self.plans[numbers] = self.planned(numbers)
        return self.plans[numbers]

    def planned(self, matched: Sequence[int]) -> _Plan:
        registry, written = self.registry, self.registry.grammar.rules
        if not (numbers := [number for number in matched if written[number].weight]):
            return _Plan(_DEAD)
        rules, picking = [written[number] for number in numbers], _Picking(registry, self.signature[1])
        calls, draws, nests, items = list[Lookup](), list[Lookup](), [], list[Sequence[int]]()
        for number, rule in zip(numbers, rules, strict=True):
            if rule.lhs.indices and (rule.draws or rule.nonterminals):
                picking.values = {
                    t: k for k, t in enumerate(registry.kept(rule.lhs)) if isinstance(t, Variable)
                }
            is_word = len(rule.items) == 1 and isinstance(rule.items[0], Terminal)
            if not rule.draws:
                calls += () if is_word else map(picking.item, rule.items)
                items.append(() if is_word else range(len(rule.items)))
            else:
                parts = () if is_word else registry.parts[number]
                items.append(_items(parts))
                inner = {variable for part in parts if isinstance(part, Scope) for variable in part.inner}
                picking.outcomes = {}
                for k, draw in enumerate(rule.draws):
                    table = Filled(partial(registry.drawn, number, k, draw.variable in inner))
                    draws.append((table, _picker(picking.places(draw.key.indices))))
                    picking.outcomes[draw.variable] = -len(draws)
                calls += [picking.part(number, part) for part in parts]
                nests += [(number, *nest) for nest in _nests(parts, picking.outcomes)]
        block = Written(numbers, rules, items, registry.grammar.weights == "relative")
        return _Plan(block, tuple(picking.constants), calls, draws, nests)


def _nests(parts: Iterable[int | Scope], places: Mapping[Variable, int]) -> Iterator[tuple[int, list[int]]]:
    for scope in parts:
        if isinstance(scope, Scope):
            yield from _nests(scope.parts, places)
            if outer := [places[variable] for variable in scope.context if variable in places]:
                yield places[scope.variable], outer


class _Buckets(Family):
    """A key has a state's indices, a guard, and the rules that have it."""

    def __init__(self, grounds: Grounds) -> None:
        self.registry, self.grounds, self.deep = grounds.registry, grounds, grounds.deep

    def expand(self, key: Row) -> Block:
        return self.grounds.follow(self.grounds.plan(key[2], key[0]), key[0])

    def state(self, key: Row, depth: int) -> State:
        return Bucket(self.grounds.state(key[0], depth), key[1])


class Choices(Family):
    """The states of one scope of a rule. A key has the values of its context, and then its inner outcomes."""

    def __init__(self, registry: Registry, rule: int, scope: Scope) -> None:
        self.registry, self.rule, self.scope = registry, rule, scope
        within = (registry.grammar.rules[rule].items[k] for k in scope.items)
        self.deep = any(
            isinstance(i, Nonterminal) and i.signature in registry.inspection.deep for i in within
        )
        self.known = len(scope.context)
        self.own = self.known + scope.inner.index(scope.variable)
        picking = _Picking(registry, self.known + len(scope.inner))
        picking.values = {variable: k for k, variable in enumerate(scope.context)} | {scope.variable: -1}
        picking.outcomes = {variable: k for k, variable in enumerate(scope.inner, self.known)}
        self.calls = [picking.part(rule, part) for part in scope.parts]
        self.constants, items = tuple(picking.constants), _items(scope.parts)
        self.blocks = Filled[Outcomes, Block](lambda outcomes: Drawn(outcomes, items, rule))

    def __missing__(self, key: Row) -> int:
        registry = self.registry
        registry.promised += key[self.own].size
        if registry.made + registry.promised > registry.room:
            raise registry.too_large(self.rule, registry.made + registry.promised)
        return Family.__missing__(self, key)

    def expand(self, key: Row) -> Block:
        registry, outcomes, known, calls = self.registry, key[self.own], key + self.constants, self.calls
        registry.successors += [
            family[pick(row)]
            for value in outcomes.values
            for row in [(*known, value)]
            for family, pick in calls
        ]
        if outcomes.base:
            # The base's choice is shared by every key that backs off to it.
            registry.successors.append(
                self[*key[: self.own], registry.outcomes[outcomes.base], *key[self.own + 1 :]]
            )
        registry.promised -= outcomes.size
        return self.blocks[outcomes]

    def state(self, key: Row, depth: int) -> State:
        distributions = tuple([outcomes.distribution for outcomes in key[self.known :]])
        return tuple.__new__(Choice, (self.rule, self.scope, key[: self.known], distributions, depth))
