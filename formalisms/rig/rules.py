"""Indexed rules."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

from attrs import evolve, field, frozen

from formalisms.core.converters import sequence
from formalisms.core.numbers import ONE, exact
from formalisms.core.symbols import Key, Nonterminal, Signature, Symbol, Variable

HEAD = "head"
"""The label of a rule's head item."""


@frozen
class Draw:
    """`variable ~ key`: a z-variable, drawn once for each use of its rule."""

    variable: Variable
    key: Key

    def __str__(self) -> str:
        return f"{self.variable} ~ {self.key}"


@frozen
class Flip:
    """A reordering that applies when a switch is on: a reversal, or the given order of positions from 1."""

    switch: str
    order: tuple[int, ...] | None = None


@frozen
class Condition:
    """A rule exists only when the switch is in this state."""

    switch: str
    on: bool = True


def _draws(draws: Iterable[Draw] | Mapping[Variable, Key]) -> tuple[Draw, ...]:
    if not isinstance(draws, tuple) and isinstance(draws, Mapping):
        return tuple(Draw(variable, key) for variable, key in draws.items())
    return tuple(draws)


@frozen
class Rule:
    """`lhs -> items`, standing for all the ground rules that total substitutions give."""

    lhs: Nonterminal
    items: tuple[Symbol, ...] = field(converter=sequence)
    weight: Fraction = field(default=ONE, converter=exact)
    draws: tuple[Draw, ...] = field(default=(), converter=_draws)
    labels: tuple[str | None, ...] = field(default=(), kw_only=True)
    """Empty, or for each item `HEAD`, its relation to the head, or None."""
    decay: Fraction = field(default=ONE, converter=exact, kw_only=True)
    flips: tuple[Flip, ...] = field(default=(), kw_only=True)
    conditions: tuple[Condition, ...] = field(default=(), kw_only=True)

    @property
    def nonterminals(self) -> tuple[Nonterminal, ...]:
        """The nonterminals on the right side."""
        return tuple([item for item in self.items if isinstance(item, Nonterminal)])

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The distinct variables: those of the left side, then the drawn ones, then any others."""
        drawn = [draw.variable for draw in self.draws]
        right = [variable for item in self.nonterminals for variable in item.variables]
        return tuple(dict.fromkeys([*self.lhs.variables, *drawn, *right]))

    @property
    def head(self) -> int:
        """The position of the head: the marked item, else the first without a label, else the first."""
        for label in (HEAD, None):
            if label in self.labels:
                return self.labels.index(label)
        return 0

    def is_active(self, on: Collection[str]) -> bool:
        return all((condition.switch in on) == condition.on for condition in self.conditions)

    def places(self, on: Collection[str]) -> list[int]:
        """Return the place, from 0, at which each item is spoken."""
        order = list(range(len(self.items)))
        for flip in self.flips:
            if flip.switch in on:
                order = order[::-1] if flip.order is None else [order[k - 1] for k in flip.order]
        return sorted(range(len(order)), key=order.__getitem__)

    def spoken(self, on: Collection[str]) -> "Rule":
        """Return the rule without flips, in the order that they give it. A labelled rule keeps its head."""
        order = sorted(range(len(self.items)), key=self.places(on).__getitem__)
        labels = tuple(HEAD if k == self.head else self.labels[k] for k in order) if self.labels else ()
        return evolve(self, items=[self.items[k] for k in order], labels=labels, flips=())

    def __str__(self) -> str:
        items = " ".join(map(str, self.items)) or '""'
        return f"{self.lhs} -> {items}" + (f" where {', '.join(map(str, self.draws))}" if self.draws else "")


class Rules(tuple[Rule, ...]):
    """A grammar's rules, and what several passes ask of them. Grammars that differ in other ways share these."""

    @cached_property
    def by_lhs(self) -> Mapping[Signature, Sequence[int]]:
        numbers: dict[Signature, list[int]] = {}
        lhs, own = None, list[int]()
        for number, rule in enumerate(self):
            if rule.lhs is not lhs:
                lhs, own = rule.lhs, numbers.setdefault(rule.lhs.signature, [])
            own.append(number)
        return numbers

    def called_by(self, numbers: Iterable[int]) -> list[Signature]:
        """Return the distinct nonterminals on the right sides of some rules."""
        items = [item for number in numbers for item in self[number].items if isinstance(item, Nonterminal)]
        return list(dict.fromkeys([(item.name, len(item.indices)) for item in items]))

    @cached_property
    def called(self) -> Sequence[Signature]:
        return self.called_by(range(len(self)))

    @cached_property
    def indexed(self) -> Sequence[int]:
        """The numbers of the rules that have indices or draws."""
        passes = any(arity for _, arity in self.called)
        return [
            number
            for number, rule in enumerate(self)
            if rule.draws or rule.lhs.indices or (passes and any(item.indices for item in rule.nonterminals))
        ]

    @cached_property
    def distinct(self) -> Sequence[int]:
        """The indexed rules, less those that treat indices just as an earlier one does, as a lexicon's do."""
        firsts: dict[object, int] = {}
        for number in self.indexed:
            rule = self[number]
            firsts.setdefault((rule.lhs, rule.nonterminals, rule.draws, rule.conditions), number)
        return list(firsts.values())

    @cached_property
    def decaying(self) -> Sequence[int]:
        return [number for number, rule in enumerate(self) if rule.decay is not ONE and rule.decay != 1]

    @cached_property
    def switches(self) -> Sequence[str]:
        clauses = [rule.flips + rule.conditions for rule in self if rule.flips or rule.conditions]
        return list(dict.fromkeys(clause.switch for own in clauses for clause in own))


def as_rules(rules: Iterable[Rule]) -> Rules:
    return rules if isinstance(rules, Rules) else Rules(rules)
