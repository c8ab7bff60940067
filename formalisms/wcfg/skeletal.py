"""Grammars that are a WCFG, their *skeleton*, together with a way to read its derivations.

A skeleton has the same rules in the same order, each with its nonterminals and the terminals of its yield. So
it has the same Z, lengths and expected counts, and is sampled by the same sampler.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from attrs import evolve, field, frozen

from formalisms.core.converters import sequence
from formalisms.core.errors import Fault, GrammarError, Place, suggestion
from formalisms.core.filled import Filled
from formalisms.core.names import Defined
from formalisms.core.symbols import Nonterminal, Symbol, Terminal, Variable
from formalisms.core.templates import Template
from formalisms.rig.rules import HEAD, Rule
from formalisms.rig.solving import solve
from formalisms.wcfg.bottom_up import with_own_start
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.numerals import probabilities
from formalisms.weighted.partition import reachable


@frozen
class Skeletal:
    """Each rule has a `name` for its left side, a `weight`, and the `items` of its skeleton."""

    rules: tuple[Any, ...] = field(converter=sequence)
    start: str = field(default="S", kw_only=True)
    weights: Literal["relative", "absolute"] = field(default="relative", kw_only=True)

    def faults(self) -> Iterator[Fault]:
        raise NotImplementedError

    def string_templates(self) -> list[Template]:
        raise NotImplementedError

    def unit_rule(self, name: str, child: str) -> object:
        raise NotImplementedError

    def with_own_start(self) -> Self:
        """Return the grammar with a start symbol that is on no right side."""
        start = with_own_start(self.skeleton).start.name
        rules = (self.unit_rule(start, self.start), *self.rules)
        return self if start == self.start else evolve(self, rules=rules, start=start)

    @cached_property
    def all_faults(self) -> tuple[Fault, ...]:
        return tuple(self.faults())

    def check(self) -> None:
        if self.all_faults:
            raise GrammarError(*self.all_faults)

    @cached_property
    def skeleton(self) -> WCFG:
        self.check()
        lefts = Filled(Nonterminal)
        rules = [Rule(lefts[r.name], r.items, r.weight, labels=_labels(r.items)) for r in self.rules]
        return WCFG(rules, start=Nonterminal(self.start), weights=self.weights)

    def rule_probabilities(self) -> dict[int, Fraction]:
        """Return the probability of each useful rule, by its number, in the equivalent proper grammar."""
        weighed = solve(self.skeleton)
        backbone, table, log_inside = weighed.backbone, weighed.backbone.table, weighed.solved.log_inside
        logs = table.log_probabilities(log_inside)
        rows = np.flatnonzero(
            (backbone.origin >= 0) & (logs > -math.inf) & reachable(table, log_inside)[table.lhs]
        )
        numbers = backbone.origin[rows].tolist()
        found = probabilities(logs[rows], [self.rules[number].weight for number in numbers])
        return dict(sorted(zip(numbers, found, strict=True)))

    def reweighted(self, weights: Mapping[int, Fraction], mode: Literal["relative", "absolute"]) -> Self:
        """Return the rules with these numbers, and these weights."""
        rules = [evolve(self.rules[number], weight=weight) for number, weight in weights.items()]
        return evolve(self, rules=rules, weights=mode)

    def reduced(self) -> Self:
        """Return the useful rules, with proper weights."""
        return self.reweighted(self.rule_probabilities(), "relative")


def derivation_grammar(skeleton: WCFG, numbers: Iterable[int]) -> WCFG:
    """Return the grammar whose strings list a derivation's rules in preorder, as `r1`, `r2` and so on."""
    rules = [
        Rule(rule.lhs, [Terminal(f"r{number + 1}"), *rule.nonterminals], rule.weight)
        for rule, number in zip(skeleton.rules, numbers, strict=True)
    ]
    return evolve(skeleton, rules=rules)


def _labels(items: Sequence[Symbol]) -> tuple[str | None, ...]:
    """The first terminal is the anchor, on which each child depends by the name of its nonterminal."""
    anchor = next((k for k, item in enumerate(items) if isinstance(item, Terminal)), 0)
    return tuple(HEAD if k == anchor else _relation(item) for k, item in enumerate(items))


def _relation(item: Symbol) -> str | None:
    return item.name if isinstance(item, Nonterminal) and item.name != HEAD else None


class Ranks:
    """Checks that each nonterminal is defined, and has one rank or dimension throughout."""

    def __init__(self, word: str, definitions: Iterable[tuple[str, int, Place]]) -> None:
        self.word, self.firsts = word, dict[str, tuple[int, Place]]()
        for name, rank, place in definitions:
            self.firsts.setdefault(name, (rank, place))
        self.defined = Defined((name, 0) for name in self.firsts)

    def check(self, name: str, rank: int, place: Place) -> Iterator[Fault]:
        if name not in self.firsts:
            fix = f'give it a rule, or write "{name}" for a terminal'
            yield self.defined.missing((name, 0), "nonterminal", fix, place)
        elif rank != (first := self.firsts[name])[0]:
            message = f"`{name}` has {self.word} {first[0]}, but must have {self.word} {rank} here"
            yield Fault("wrong-rank", message, f"a nonterminal has one {self.word}", (place, first[1]))


def linearity(
    bound: Sequence[tuple[Variable, Place]], used: Sequence[tuple[Variable, Place]]
) -> Iterator[Fault]:
    """Check that each variable is bound once and used once."""
    names = [variable.name for variable, _ in bound]
    if sorted([variable.name for variable, _ in used]) == sorted(names) and len(set(names)) == len(names):
        return
    binders: dict[Variable, Place] = {}
    uses: dict[Variable, Place] = {}
    for variable, place in bound:
        if (first := binders.setdefault(variable, place)) != place:
            yield Fault("duplicate-variable", f"`{variable}` is bound twice", "rename one", (place, first))
    strays = False
    for variable, place in used:
        if variable not in binders:
            strays, hint = (
                True,
                suggestion(variable.name, map(str, binders), f'write "{variable}" for a terminal'),
            )
            yield Fault("unbound-variable", f"the variable `{variable}` is not bound", hint, (place,))
        elif (first := uses.setdefault(variable, place)) != place:
            yield Fault(
                "copying-rule", f"the rule copies `{variable}`", "use each variable once", (place, first)
            )
    for variable, place in binders.items():
        if variable not in uses and not strays:
            yield Fault("deleting-rule", f"the rule drops `{variable}`", "use each variable once", (place,))


def negative_weights(rules: Sequence[Any]) -> Iterator[Fault]:
    for number, rule in enumerate(rules):
        if rule.weight.numerator < 0:
            yield Fault(
                "out-of-range", "a weight cannot be negative", "use 0 or more", (("rules", number, "weight"),)
            )
