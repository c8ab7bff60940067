"""Which index positions can affect a derivation's shape. Only those are grounded; the rest ride along."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import product
from math import prod
from typing import TypeVar

from attrs import frozen

from formalisms.core.symbols import Index, Key, Signature, Term, Variable
from formalisms.rig.distributions import PitmanYor
from formalisms.rig.grammar import WRIG
from formalisms.rig.inventory import Inventory
from formalisms.rig.patterns import Pattern, PatternIndex, shape_of, tested_positions
from formalisms.rig.rules import Rule
from formalisms.rig.sorts import Sorts

Position = tuple[Signature, int]
_Node = TypeVar("_Node", bound=Hashable)
_MOST_CASES = 200_000


class Detail(IntEnum):
    """How much to ground. Values from live Pitman-Yor processes never are."""

    STRUCTURE = 0
    """What decides which rules match, and lengths. Frozen processes are treated as if they were live."""
    SETTLED = 1
    """The same, with frozen processes as the fixed distributions that they are."""
    WORDS = 2
    """Also what decides the tokens."""
    EVERYTHING = 3


@frozen
class Inspection:
    """The part of a grammar that its start can reach, under its switches, and what that part looks at."""

    rules: Mapping[Signature, Sequence[int]]
    """The active rules of each reachable nonterminal."""
    grounded: frozenset[Position]
    guarded: frozenset[Position]
    """Positions that decide a rule or a voice's length, but may hold a value from a Pitman-Yor process."""
    deep: frozenset[Signature]
    """Nonterminals that lead to a decaying rule, and so need to know their depth."""
    stateful: bool
    """Whether any live Pitman-Yor process is drawn from."""
    unseen: bool
    """Whether some draw may reach a frozen open class that has no words."""


def closure(seeds: Iterable[_Node], arcs: Mapping[_Node, Iterable[_Node]]) -> list[_Node]:
    """Return the seeds and all that the arcs lead to from them, breadth first."""
    found = list(dict.fromkeys(seeds))
    seen = set(found)
    for node in found:
        for other in arcs.get(node, ()):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found


def _reversed(arcs: Mapping[_Node, Iterable[_Node]]) -> dict[_Node, list[_Node]]:
    sources: dict[_Node, list[_Node]] = {}
    for source, targets in arcs.items():
        for target in targets:
            sources.setdefault(target, []).append(source)
    return sources


def cases(patterns: Iterable[Pattern], inventories: Sequence[Inventory]) -> list[Pattern] | None:
    """Return tuples of values that between them meet the patterns in every way, or None if too many."""
    patterns = list(patterns)
    shapes = {shape_of(pattern) for pattern in patterns}
    compared = {k for shape in shapes for j, test in enumerate(shape) if test >= 0 for k in (j, test)}
    columns = []
    for k, inventory in enumerate(inventories):
        pool = compared if k in compared else {k}
        columns.append(inventory.representatives({p[j] for p in patterns for j in pool}, len(pool)))
    return list(product(*columns)) if prod(map(len, columns)) <= _MOST_CASES else None


def _deciding(
    index: PatternIndex, inventories: Sequence[Inventory], outcome: Callable[[Pattern], Hashable]
) -> set[int]:
    """Return the positions on which an outcome of matching depends."""
    tested = set(index.tested)
    found = cases(index.patterns.values(), inventories)
    if found is None:
        return tested
    outcomes = {case: outcome(case) for case in found}
    return {
        k
        for k in tested
        if len({(case[:k], case[k + 1 :], result) for case, result in outcomes.items()})
        > len({(case[:k], case[k + 1 :]) for case in found})
    }


def voice_length(grammar: WRIG, signature: Signature, values: Pattern) -> int | None:
    """Return the number of tokens that the voice rows give a ground preterminal, or None if none matches."""
    row = grammar.voice_index[signature].first(values)
    return None if row is None else int(not grammar.voices[row].is_silent)


def inspect(grammar: WRIG, sorts: Sorts, detail: Detail) -> Inspection:
    """Find the positions whose values can reach a test, and which of them a Pitman-Yor process can feed."""
    rules, by_lhs = grammar.rules, grammar.rules.by_lhs
    if rules.switches:
        by_lhs = {lhs: [n for n in own if rules[n].is_active(grammar.on)] for lhs, own in by_lhs.items()}
    calls = {lhs: rules.called_by(numbers) for lhs, numbers in by_lhs.items()}
    reached = {
        signature: by_lhs.get(signature, []) for signature in closure([grammar.start.signature], calls)
    }
    active = {number for numbers in reached.values() for number in numbers}
    decaying = [rules[number].lhs.signature for number in rules.decaying if number in active]

    flow = _Flow(grammar, sorts)
    for number in rules.distinct:
        if number in active:
            flow.follow(rules[number])
    for signature in reached:
        flow.follow_voices(signature)
    stateful = flow.stateful and grammar.frozen is None
    tainted = set(closure(flow.fed, flow.arcs) if stateful or detail is Detail.STRUCTURE else ())
    wanted = flow.tested | flow.keyed
    for signature in reached if detail >= Detail.WORDS and not stateful else ():
        positions = (
            range(signature[1]) if detail is Detail.EVERYTHING else grammar.voiced_positions(signature)
        )
        wanted.update((signature, k) for k in positions)
    inspected = closure(wanted - tainted, _reversed(flow.arcs))
    return Inspection(
        reached,
        frozenset(inspected),
        frozenset(flow.tested & tainted),
        frozenset(closure(decaying, _reversed(calls)) if decaying else ()),
        stateful,
        flow.unseen,
    )


class _Flow:
    """Where values go: an arc leads from a position to those that copy it or hold a draw keyed by it."""

    def __init__(self, grammar: WRIG, sorts: Sorts) -> None:
        self.grammar, self.sorts = grammar, sorts
        self.arcs: dict[Position, list[Position]] = {}
        self.bases = grammar.table.bases() if grammar.frozen is not None else {}
        self.fed: list[Position] = []
        self.tested: set[Position] = set()
        self.keyed: set[Position] = set()
        """Positions that decide whether a key has a row. Grounding them finds a gap before any sampling."""
        self.stateful = self.unseen = False

    def follow(self, rule: Rule) -> None:
        signature = rule.lhs.signature
        self.tested.update((signature, k) for k in tested_positions(shape_of(rule.lhs.indices)))
        homes: dict[Term, Position] = {v: (signature, rule.lhs.indices.index(v)) for v in rule.lhs.variables}
        sources = {variable: [home] for variable, home in homes.items()}
        live = set()
        for draw in rule.draws:
            sources[draw.variable] = [homes[variable] for variable in draw.key.variables]
            self.follow_key(draw.key, homes)
            if self.may_lack_words(draw.key):
                self.unseen = True
                self.keyed.update(sources[draw.variable])
            rows = [self.grammar.distributions[row] for row in self.grammar.table.candidates(draw.key)]
            if any(isinstance(row.distribution, PitmanYor) for row in rows):
                live.add(draw.variable)
                self.stateful = True
        for item in rule.nonterminals:
            for k, term in enumerate(item.indices):
                if isinstance(term, Variable):
                    for source in sources[term]:
                        self.arcs.setdefault(source, []).append((item.signature, k))
                    if term in live:
                        self.fed.append((item.signature, k))

    def may_lack_words(self, key: Key) -> bool:
        frozen, table = self.grammar.frozen, self.grammar.table
        for number in closure(table.candidates(key), self.bases) if frozen is not None else ():
            row = table.rows[number]
            seen = (number, len(list(row.layers())) - 1) in (frozen or ()) and row.key.is_ground
            if isinstance(row.root, PitmanYor) and not seen:
                return True
        return False

    def follow_key(self, key: Key, homes: Mapping[Term, Position]) -> None:
        if key.is_ground:
            return
        family = self.grammar.table.families[key.signature]
        inventories = [
            Inventory.of([[term]])
            if isinstance(term, Index)
            else self.sorts.positions[homes[term][0]][homes[term][1]].values
            for term in key.indices
        ]
        deciding = _deciding(family, inventories, lambda case: family.first(case) is None)
        self.keyed.update(homes[key.indices[k]] for k in deciding if key.indices[k] in homes)

    def follow_voices(self, signature: Signature) -> None:
        grammar = self.grammar
        if grammar.speaker is None and signature in grammar.voice_index:
            index = grammar.voice_index[signature]
            inventories = [domain.values for domain in self.sorts.positions[signature]]
            deciding = _deciding(index, inventories, lambda case: voice_length(grammar, signature, case))
            self.tested.update((signature, k) for k in deciding)
