"""The voicebox at work: many ground preterminals to their tokens at once."""

import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property, partial, reduce

import numpy as np

from formalisms.core.arrays import Ints
from formalisms.core.errors import GrammarError, WrigError
from formalisms.core.symbols import Nonterminal, Signature, Terminal
from formalisms.rig.grammar import WRIG
from formalisms.rig.inventory import Inventory
from formalisms.rig.sorts import Domain, Kind, Sort, Sorts
from formalisms.rig.stems import StemSource, dealt
from formalisms.rig.voicebox import Stem, Voice, joined
from formalisms.rig.weighing import dead_end


class Speech:
    """Values are passed as their codes: a row for each preterminal, and a column for each position."""

    def __init__(self, grammar: WRIG, sorts: Sorts) -> None:
        self.grammar, self.sorts = grammar, sorts
        self._source = cache(self._make_source)
        self._row = cache(self._find_row)

    def speak(self, signature: Signature, codes: Ints) -> list[str]:
        if self.grammar.speaker:
            return [self._ask(self.sorts.decode(self.grammar, signature, row)) for row in codes.tolist()]
        tested = np.zeros_like(codes)
        positions = self.grammar.voice_index[signature].tested
        tested[:, positions] = codes[:, positions]
        rows = np.array([self._row(signature, case) for case in map(tuple, tested.tolist())])
        if (rows < 0).any():
            symbol = self.sorts.decode(self.grammar, signature, codes[rows.argmin()].tolist())
            first = next(iter(self.grammar.voice_index[signature].patterns))
            raise GrammarError(dead_end(symbol, (("voices", first, "pattern"),)))
        texts, order = np.empty(len(codes), dtype=object), np.argsort(rows, kind="stable")
        for chosen in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1):
            texts[chosen] = self._say(self.grammar.voices[rows[chosen[0]]], codes[chosen])
        return list(map(_normal, texts.tolist()))

    def _ask(self, preterminal: Nonterminal) -> str:
        assert self.grammar.speaker
        token: object = self.grammar.speaker(preterminal)
        if not isinstance(token, str):
            raise WrigError(f"the voicebox returned {token!r} for `{preterminal}`, where a string is needed")
        return _normal(token)

    def _find_row(self, signature: Signature, codes: tuple[int, ...]) -> int:
        row = self.grammar.voice_index[signature].first(
            self.sorts.decode(self.grammar, signature, codes).indices
        )
        return -1 if row is None else row

    def _say(self, voice: Voice, codes: Ints) -> list[str]:
        parts: list[Sequence[str]] = [[""] * len(codes)]
        for piece in voice.pieces:
            if isinstance(piece, Stem):
                position = voice.pattern.indices.index(piece.word)
                domain = self.sorts.positions[voice.pattern.signature][position]
                parts.append(self._stems(piece.stems, domain.sort, codes[:, position]))
            else:
                parts.append([piece] * len(codes))
        if spelling := [
            rule for name, _ in voice.stem_positions for rule in self.grammar.stems[name].spelling
        ]:
            return list(reduce(partial(joined, spelling=spelling), parts))
        return list(map("".join, zip(*parts, strict=True)))

    def _stems(self, name: str, sort: Sort, codes: Ints) -> list[str]:
        lanes = self._lanes[name]
        sizes = [len(inventory) for inventory in lanes.values()]
        return self._source(name).spell(dealt(sizes, list(lanes).index(sort), lanes[sort].ranks(codes)))

    @cached_property
    def _lanes(self) -> dict[str, dict[Sort, Inventory]]:
        """For each source of stems, the codes of the words of each sort that it may be asked for."""
        parts: dict[str, dict[Sort, list[range]]] = {}
        for voice in self.grammar.voices:
            for name, position in voice.stem_positions:
                domain = self.sorts.positions[voice.pattern.signature][position]
                parts.setdefault(name, {}).setdefault(domain.sort, []).extend(self._codes(domain))
        return {
            name: {sort: Inventory.of(spans) for sort, spans in lanes.items()}
            for name, lanes in parts.items()
        }

    def _codes(self, domain: Domain) -> Sequence[range]:
        if domain.sort.kind is Kind.FEATURE:
            return [range(len(self.grammar.features[domain.sort.name]))]
        return domain.values.ranges

    def _make_source(self, name: str) -> StemSource:
        grammar = self.grammar
        literals = {item.text for rule in grammar.rules for item in rule.items if isinstance(item, Terminal)}
        literals.update(
            "".join(map(str, voice.pieces)) for voice in grammar.voices if not voice.stem_positions
        )
        sources = {key: source for key, source in grammar.stems.items() if key in self._lanes}
        return StemSource(name, sources, grammar.lexicon, literals)


_normal = partial(unicodedata.normalize, "NFC")
