"""The voicebox inverted: every form that it can give, with the indices that give it."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Ints
from formalisms.core.errors import WrigError
from formalisms.core.symbols import Index, Signature
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Inspection
from formalisms.rig.patterns import CONSTANT, Pattern, shape_of, tested_positions
from formalisms.rig.sorts import Domain, Kind, Sort, Sorts
from formalisms.rig.speech import Speech

MAX_FORMS = 20_000_000
UNVOICED = -1


def _too_many(what: str) -> WrigError:
    return WrigError(f"{what} takes more than the limit of {MAX_FORMS:,} values, so it cannot be parsed")


@frozen(eq=False)
class Paradigm:
    """The forms of one preterminal, for each combination of the values that they depend on."""

    positions: list[int]
    values: list[Ints]
    forms: Ints
    """In row-major order: a number among the lexicon's tokens, or `UNVOICED`."""

    def form_of(self, codes: Ints) -> Ints:
        ranks = np.zeros(len(codes), dtype=np.int64)
        for position, values in zip(self.positions, self.values, strict=True):
            ranks = ranks * len(values) + np.searchsorted(values, codes[:, position])
        return self.forms[ranks]

    def codes_of(self, ranks: Ints) -> list[Ints]:
        places = np.unravel_index(ranks, list(map(len, self.values))) if self.values else ()
        return [values[place] for values, place in zip(self.values, places, strict=True)]


class Lexicon:
    def __init__(self, grammar: WRIG, sorts: Sorts, inspection: Inspection) -> None:
        self.grammar, self.sorts = grammar, sorts
        self.codes = cache(self._codes)
        self.tokens: dict[str, int] = {}
        speech = Speech(grammar, sorts)
        self.paradigms = {
            signature: self._paradigm(signature, speech, lefts)
            for signature, numbers in inspection.rules.items()
            if grammar.speaker or signature in grammar.voice_index
            for lefts in [[grammar.rules[number].lhs.indices for number in numbers]]
            if all(tested_positions(shape_of(pattern)) for pattern in lefts)
        }

    def _codes(self, domain: Domain) -> Ints:
        """Return, in ascending order, the codes of the values that a position can hold."""
        if domain.sort.kind is Kind.OPEN:
            return self._words(domain.sort)
        if len(domain.values) > MAX_FORMS:
            raise _too_many("an index that is spoken, or that no word shows,")
        names = np.array(sorted(map(self.grammar.code, domain.values.names)), dtype=np.int64)
        return np.concatenate([names, *(np.arange(span.start, span.stop) for span in domain.values.ranges)])

    def _words(self, sort: Sort) -> Ints:
        """Return the words of a frozen open class, and those that rules name by their numbers."""
        grammar, sorts = self.grammar, self.sorts
        seen = [own.values for (row, _), own in (grammar.frozen or {}).items() if sorts.rows[row] == sort]
        named = [
            index
            for symbol in (grammar.start, *(item for rule in grammar.rules for item in rule.nonterminals))
            for index, domain in zip(symbol.indices, sorts.positions.get(symbol.signature, ()), strict=True)
            if isinstance(index, int) and domain.sort == sort
        ]
        return np.unique(np.concatenate([*seen, np.array(named, dtype=np.int64)]))

    def _paradigm(self, signature: Signature, speech: Speech, lefts: list[Pattern]) -> Paradigm:
        grammar, domains = self.grammar, self.sorts.positions.get(signature, ())
        tested = {k for pattern in lefts for k in tested_positions(shape_of(pattern))}
        positions = sorted(tested.union(grammar.voiced_positions(signature)))
        values = [self.codes(domains[position]) for position in positions]
        if (size := math.prod(map(len, values))) > MAX_FORMS:
            raise _too_many(f"the voice of `{signature[0]}`")
        paradigm, codes = (
            Paradigm(positions, values, np.full(size, UNVOICED)),
            np.zeros((size, signature[1]), np.int64),
        )
        for position, column in zip(
            positions, paradigm.codes_of(np.arange(size)) if size else (), strict=False
        ):
            codes[:, position] = column
        spoken = ~self._matched(codes, lefts)
        if not grammar.speaker:
            spoken &= self._matched(codes, grammar.voice_index[signature].patterns.values())
        tokens = speech.speak(signature, codes[spoken]) if spoken.any() else []
        paradigm.forms[spoken] = [self.tokens.setdefault(token, len(self.tokens)) for token in tokens]
        return paradigm

    def _matched(self, codes: Ints, patterns: Iterable[Pattern]) -> Bools:
        found = np.zeros(len(codes), dtype=np.bool_)
        for pattern in patterns:
            fits = np.ones(len(codes), dtype=np.bool_)
            for k, (test, term) in enumerate(zip(shape_of(pattern), pattern, strict=True)):
                if test == CONSTANT or test >= 0:
                    fits &= codes[:, k] == (
                        self.grammar.code(term) if isinstance(term, Index) else codes[:, test]
                    )
            found |= fits
        return found
