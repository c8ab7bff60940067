"""Random-access indexed grammars, plain and weighted (Hopkins 2022)."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, Literal, Self, TypeVar

import numpy as np
from attrs import Factory, evolve, field, frozen

from formalisms.core.converters import sequence
from formalisms.core.errors import Fault, GrammarError, OptionError, Place, WrigError, suggestion
from formalisms.core.hashing import GOLDEN, digest, mix
from formalisms.core.symbols import Index, Key, Nonterminal, Signature, Term
from formalisms.rig.distributions import (
    Categorical,
    DistributionTable,
    Fixed,
    Once,
    Picker,
    PitmanYor,
    Row,
    Uniform,
    Zipf,
)
from formalisms.rig.frozen import Process, Seating
from formalisms.rig.patterns import Pattern, PatternIndex
from formalisms.rig.rules import Rule, Rules, as_rules
from formalisms.rig.substitution import (
    Substitution,
    ground_rules,
    match,
    name_wildcards,
    substitute,
    substitute_rule,
    total_substitutions,
)
from formalisms.rig.voicebox import Speaker, Stems, Voice

_Result = TypeVar("_Result")


def _rows(
    rows: Iterable[Row] | Mapping[Key, Uniform | Categorical | Zipf | PitmanYor | Once],
) -> tuple[Row, ...]:
    return tuple(Row(*entry) for entry in rows.items()) if isinstance(rows, Mapping) else tuple(rows)


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(names)


def _first_lhs(grammar: "RIG") -> Nonterminal:
    if not grammar.rules:
        raise GrammarError(Fault("no-rules", "the grammar has no rules", "give it a rule"))
    return grammar.rules[0].lhs


@frozen
class RIG:
    """Indexed rules and a start symbol. Over a finite index set, this is a context-free grammar."""

    rules: Rules = field(converter=as_rules)
    start: Nonterminal = field(default=Factory(_first_lhs, takes_self=True), kw_only=True)

    def ground_rules(self, indices: Iterable[Index]) -> Iterator[Rule]:
        """Yield the ground rule of each rule and each total substitution over the index set."""
        indices = tuple(indices)
        for rule in self.rules:
            yield from ground_rules(rule, indices)

    def matching(self, nonterminal: Nonterminal) -> Iterator[tuple[Rule, Substitution]]:
        """Yield each rule whose left side matches a ground nonterminal, with its y-variables' values."""
        for rule in self.rules:
            if (found := match(rule.lhs, nonterminal)) is not None:
                yield rule, found


@frozen
class WRIG(RIG):
    """A RIG with weights, a distribution table and a voicebox: one distribution over derivations."""

    distributions: tuple[Row, ...] = field(default=(), converter=_rows)
    weights: Literal["relative", "absolute"] = field(default="relative", kw_only=True)
    features: Mapping[str, Sequence[str]] = field(factory=dict, kw_only=True, hash=False)
    voices: tuple[Voice, ...] = field(default=(), converter=sequence, kw_only=True)
    stems: Mapping[str, Stems] = field(factory=dict, kw_only=True, hash=False)
    speaker: Speaker | None = field(default=None, kw_only=True)
    """Voices, in place of the voice rows, every ground nonterminal that no rule matches."""
    lexicon: int = field(default=0, kw_only=True)
    switches: tuple[str, ...] = field(default=(), converter=sequence, kw_only=True)
    """Switches that are declared, besides those that rules name."""
    on: frozenset[str] = field(default=frozenset(), converter=_names, kw_only=True)
    frozen: Mapping[Process, Seating] | None = field(default=None, kw_only=True, hash=False)
    """If not None, every Pitman-Yor process is fixed at its predictive probabilities given these counts."""

    @cached_property
    def table(self) -> DistributionTable:
        return DistributionTable(self.distributions)

    @cached_property
    def voice_index(self) -> dict[Signature, PatternIndex]:
        patterns: dict[Signature, list[tuple[int, Pattern]]] = {}
        for number, voice in enumerate(self.voices):
            patterns.setdefault(voice.pattern.signature, []).append((number, voice.pattern.indices))
        return {signature: PatternIndex(rows) for signature, rows in patterns.items()}

    @cached_property
    def feature_of(self) -> dict[str, str]:
        """The feature that each value belongs to."""
        return {value: name for name, values in self.features.items() for value in values}

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def derived(self, analysis: Callable[["WRIG"], _Result]) -> _Result:
        """Return the result of an analysis of the grammar, which is run only once."""
        if analysis not in self._derived:
            self._derived[analysis] = analysis(self)
        result: _Result = self._derived[analysis]
        return result

    @cached_property
    def _codes(self) -> dict[Term, int]:
        return {value: k for values in self.features.values() for k, value in enumerate(values)}

    @cached_property
    def _fixed(self) -> dict[Key, Fixed]:
        return {}

    @cached_property
    def _pickers(self) -> dict[Fixed, Picker]:
        return {}

    def code(self, index: Term) -> int:
        """Return the number that stands for an index within its sort."""
        return index if isinstance(index, int) else self._codes[index]

    @property
    def defined(self) -> set[Signature]:
        """The nonterminals that have a rule or a voice."""
        return {*self.rules.by_lhs, *self.voice_index}

    @property
    def all_switches(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.switches, *self.rules.switches]))

    def switched(self, on: Iterable[str]) -> Self:
        """Return the grammar with exactly these switches on."""
        on = frozenset(on)
        if on:
            known = self.all_switches
            for name in sorted(on.difference(known)):
                listing = f"its switches are {', '.join(known)}" if known else "it has none"
                raise OptionError(f"the grammar has no switch `{name}`; {suggestion(name, known, listing)}")
        return self if on == self.on else evolve(self, on=on)

    def voiced_positions(self, signature: Signature) -> list[int]:
        """Return the positions on which the voicebox's token for a nonterminal may depend."""
        if self.speaker:
            return list(range(signature[1]))
        if (index := self.voice_index.get(signature)) is None:
            return []
        stemmed = {position for row in index.patterns for _, position in self.voices[row].stem_positions}
        return sorted(stemmed.union(index.tested))

    def once_salt(self, key: Key) -> int:
        """Return the bits from which the `once` values of a family are hashed."""
        return digest("once", self.lexicon, key.name)

    def applied(self) -> Self:
        """Return the same distribution with each rule's items in their spoken order, and no flips."""
        if not self.rules.switches:
            return self
        return evolve(self, rules=[rule.spoken(self.on) if rule.flips else rule for rule in self.rules])

    def without_switches(self) -> Self:
        rules = [evolve(rule, conditions=()) for rule in self.applied().rules if rule.is_active(self.on)]
        return evolve(self, rules=rules, switches=(), on=())

    def fixed(self, key: Key, place: Place = ()) -> Fixed:
        """Return the distribution of a ground key. That of a `once` key has its one value."""
        if key not in self._fixed:
            self._fixed[key] = self._find_fixed(key, place)
        return self._fixed[key]

    def _find_fixed(self, key: Key, place: Place) -> Fixed:
        if not (found := self.table.candidates(key)):
            raise GrammarError(uncovered_key(key, place))
        row, codes = self.distributions[found[0]], tuple(map(self.code, key.indices))
        below: Fixed | None = None
        for depth, layer in reversed(list(enumerate(row.layers()))):
            if isinstance(layer, Key):
                below = self.fixed(substitute(match(row.key, key) or {}, layer), place)
            elif isinstance(layer, PitmanYor):
                below = self._restaurant(key, (found[0], depth), layer, codes, below)
            elif isinstance(layer, Once):
                assert below is not None
                bits = np.array([self.once_salt(key)], dtype=np.uint64)
                for code in codes:
                    bits = mix(bits + np.array([code + 1], dtype=np.uint64) * GOLDEN)
                if below not in self._pickers:
                    self._pickers[below] = below.picker()
                below = Uniform([self._pickers[below](bits[0])])
            else:
                below = layer
        assert below is not None
        return below

    def _restaurant(
        self, key: Key, name: Process, process: PitmanYor, codes: tuple[int, ...], base: Fixed | None
    ) -> Fixed:
        if self.frozen is None:
            raise WrigError(f"`{key}` is a Pitman-Yor process, so it has no fixed probabilities")
        if name in self.frozen and (found := self.frozen[name].restaurant(codes, process, base)):
            return found
        if base is None:
            message = f"the open class `{key}` can be reached, but was never drawn from before freezing"
            hint = "freeze after more sentences, or give it a base"
            raise GrammarError(Fault("unseen-class", message, hint, (("distributions", name[0], "key"),)))
        return base

    def weight(self, rule: Rule, substitution: Substitution) -> Fraction:
        """Return a ground rule's weight as written: w0 times the probability of each z-variable's value."""
        chances = (
            self.fixed(substitute(substitution, draw.key)).probabilities().get(substitution[draw.variable], 0)
            for draw in rule.draws
        )
        return rule.weight * prod(chances)

    def ground_rules(self, indices: Iterable[Index]) -> Iterator[Rule]:
        """Yield the ground rules of positive weight, each carrying its `weight`.

        The y-variables range over the index set, and the z-variables over their distributions.
        """
        indices = tuple(indices)
        for rule in self.rules:
            if not rule.is_active(self.on) or not rule.weight:
                continue
            rule = name_wildcards(rule)
            drawn = [draw.variable for draw in rule.draws]
            for matched in total_substitutions(rule.lhs.variables, indices):
                tables = [self.fixed(substitute(matched, draw.key)).probabilities() for draw in rule.draws]
                for values in product(*tables):
                    weight = rule.weight * prod(t[value] for t, value in zip(tables, values, strict=True))
                    total = {**matched, **dict(zip(drawn, values, strict=True))}
                    yield evolve(substitute_rule(total, rule), weight=weight)


def uncovered_key(key: Key, place: Place) -> Fault:
    return Fault(
        "uncovered-key",
        f"no `dist` row matches `{key}`",
        f"add a row such as `dist {key} = ...`",
        (place,) if place else (),
    )
