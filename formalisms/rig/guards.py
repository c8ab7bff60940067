"""What values that are not grounded, since a Pitman-Yor process may give them, can decide about a state."""

from collections.abc import Iterable, Sequence

from formalisms.core.errors import Place
from formalisms.core.symbols import ANY, Index, Nonterminal, Signature, Term, Variable
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Inspection, cases, voice_length
from formalisms.rig.inventory import Inventory
from formalisms.rig.patterns import Pattern, PatternIndex, shape_of, tested_positions
from formalisms.rig.sorts import Sorts

Guarded = dict[Pattern | None, list[int]]
"""Rules by the test that they make on such values. None stands for the voicebox."""


class Guards:
    """Its methods take a state's signature and indices, and note what `Backbone` says of the same names."""

    def __init__(self, grammar: WRIG, sorts: Sorts, inspection: Inspection) -> None:
        self.grammar, self.sorts, self.guarded = grammar, sorts, inspection.guarded
        self.signatures = {signature for signature, _ in self.guarded}
        self.dynamic: Place | None = None
        self.elastic: Place | None = None
        self.may_strand = inspection.unseen

    def grouped(self, signature: Signature, indices: Pattern, numbers: Iterable[int]) -> Guarded:
        groups: Guarded = {}
        for number in numbers:
            terms = self.grammar.rules[number].lhs.indices
            bound: dict[Term, Term] = {
                t: v for t, v in zip(terms, indices, strict=True) if isinstance(t, Variable) and v is not ANY
            }
            guard = tuple(
                bound.get(t, t) if (signature, k) in self.guarded else ANY for k, t in enumerate(terms)
            )
            tested = tested_positions(shape_of(guard))
            groups.setdefault(_canonical(guard, tested), []).append(number)
            if tested:
                self.dynamic = self.dynamic or ("rules", number, "lhs")
        return groups

    def _example(self, signature: Signature, indices: Pattern) -> tuple[Index, ...]:
        pairs = zip(indices, self.sorts.positions.get(signature, ()), strict=True)
        return tuple([v if isinstance(v, Index) else next(iter(domain.values)) for v, domain in pairs])

    def _cases(
        self, signature: Signature, indices: Pattern, patterns: Iterable[Pattern]
    ) -> list[Pattern] | None:
        """Try all the values that a guarded position can hold, and one in each other position."""
        domains = self.sorts.positions.get(signature, ())
        inventories = [
            domains[k].values if (signature, k) in self.guarded else Inventory.of([[value]])
            for k, value in enumerate(self._example(signature, indices))
        ]
        return cases(patterns, inventories)

    def strand(self, signature: Signature, indices: Pattern, groups: Guarded) -> Nonterminal | None:
        """Return an example of the values, if there are any, for which a state has no rule and no voice."""
        if self.grammar.speaker or (ANY,) * len(indices) in groups:
            return None
        rules = PatternIndex(enumerate(guard for guard in groups if guard is not None))
        voices = self.grammar.voice_index.get(signature, PatternIndex(()))
        found = self._cases(signature, indices, [*rules.patterns.values(), *voices.patterns.values()]) or ()
        stranded = (case for case in found if not rules.matches(case) and not voices.matches(case))
        return next((Nonterminal(signature[0], case) for case in stranded), None)

    def voice_lengths(self, signature: Signature, indices: Pattern) -> set[int | None]:
        """Return the lengths that the voicebox may give a state, with None for no voice at all."""
        grammar = self.grammar
        if grammar.speaker:
            return {1}
        if (index := grammar.voice_index.get(signature)) is None:
            return {None}
        if signature not in self.signatures:
            return {voice_length(grammar, signature, self._example(signature, indices))}
        found = self._cases(signature, indices, index.patterns.values()) or []
        lengths = {voice_length(grammar, signature, case) for case in found} or {None, 0, 1}
        place = ("voices", next(iter(index.patterns)), "pattern")
        if None in lengths and len(lengths) > 1:
            self.dynamic, self.may_strand = self.dynamic or place, True
        if {0, 1} <= lengths:
            self.elastic = self.elastic or place
        return lengths

    def options(
        self,
        signature: Signature,
        indices: Pattern,
        guards: Sequence[Pattern | None],
        weighty: Sequence[bool],
    ) -> list[tuple[int, ...]] | None:
        """Return each set of guards that can hold together and has some weight, or None if they are too many."""
        index = PatternIndex((k, guard) for k, guard in enumerate(guards) if guard is not None)
        fallback = (guards.index(None),) if None in guards else ()
        found = self._cases(signature, indices, index.patterns.values())
        matched = dict.fromkeys(tuple(index.matches(case)) or fallback for case in found or ())
        options = [option for option in matched if any(weighty[k] for k in option)]
        self.may_strand |= found is None or len(options) < len(matched)
        return None if found is None else options


def _canonical(guard: Pattern, tested: set[int]) -> Pattern:
    """Name a guard's variables by position, so that guards that test the same thing are equal."""
    terms: list[Term] = [Variable(str(guard.index(t))) if isinstance(t, Variable) else t for t in guard]
    return tuple(term if k in tested else ANY for k, term in enumerate(terms))
