"""The outline of an indexed grammar, which is its rules without their indices, and of a sentence's parses.

It is cheap to parse with, and every derivation has its outline among the results. It also says which values each
index could take, given the words below it.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bits, Ints, ranges, starts_of
from formalisms.core.symbols import Index, Nonterminal, Signature, Terminal, Variable
from formalisms.parsing.batches import Batch, TooLargeError
from formalisms.parsing.context_free import ContextFree, numbered
from formalisms.parsing.forest import NONE
from formalisms.parsing.lexicon import UNVOICED, Lexicon
from formalisms.parsing.readings import UNSEEN, Legend
from formalisms.parsing.string_form import Spell, binary_form
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Inspection
from formalisms.rig.sorts import Sort, Sorts
from formalisms.weighted import graph
from formalisms.weighted.table import RuleTable

MAX_ROWS = 20_000_000
"""The most ways to apply one rule, in one step of parsing a sentence."""
ANY_VALUE = ~np.uint64(0)
_UNSHOWN = np.uint64(63)
"""The bit of a mask that says that the words may not show the value. Each other bit stands for many values."""


def bits_of(codes: Ints | int) -> Bits:
    return np.asarray(np.uint64(1) << (np.asarray(codes) % 63).astype(np.uint64))


def is_unshown(masks: Bits) -> Ints:
    return (masks >> _UNSHOWN).astype(np.int64)


def spread(lows: Ints, highs: Ints) -> tuple[Ints, Ints]:
    """Return each number in some ranges, after the number of its range."""
    if (sizes := highs - lows).sum() > MAX_ROWS:
        raise TooLargeError(0, f"{MAX_ROWS:,} ways to apply a rule")
    return np.repeat(np.arange(len(lows)), sizes), ranges(lows, sizes)


def matches(keys: Ints, lows: Ints, highs: Ints | None = None) -> tuple[Ints, Ints]:
    """Return each query with the place of each sorted key that lies between its bounds, both included."""
    return spread(
        np.searchsorted(keys, lows), np.searchsorted(keys, lows if highs is None else highs, "right")
    )


class Outline:
    """Symbols are numbered: first the signatures, from the start's, and then the terminals."""

    def __init__(self, grammar: WRIG, sorts: Sorts, inspection: Inspection, spell: Spell) -> None:
        self.grammar, self.sorts, self.lexicon = grammar, sorts, Lexicon(grammar, sorts, inspection)
        self.signatures = list(inspection.rules)
        self.symbols: dict[Signature | Terminal, int] = {each: k for k, each in enumerate(self.signatures)}
        self.rights = {
            number: [item for item in grammar.rules[number].items if item != Terminal("")]
            for numbers in inspection.rules.values()
            for number in numbers
            if grammar.rules[number].weight
        }
        self.children = {number: list(map(self._symbol, items)) for number, items in self.rights.items()}
        terminals = [each.text for each in self.symbols if isinstance(each, Terminal)]
        self.terminal_forms = [self.lexicon.tokens.setdefault(t, len(self.lexicon.tokens)) for t in terminals]
        self.tokens = list(self.lexicon.tokens)
        self.vocabulary, words = numbered(self.tokens, lambda token: spell(token) if token else ())
        # A *text* is a sequence of words. Those of one word have its number.
        self.texts: dict[tuple[int, ...], int] = {(word,): word for word in range(len(self.vocabulary))}
        self.text_of_form = np.array(
            [*(self.texts.setdefault(tuple(own), len(self.texts)) for own in words), NONE]
        )
        self.parser, self.nullable = self._parser()

    def _symbol(self, item: Nonterminal | Terminal) -> int:
        return self.symbols.setdefault(
            item if isinstance(item, Terminal) else item.signature, len(self.symbols)
        )

    def _parser(self) -> tuple[ContextFree, Ints]:
        forms = {self.symbols[signature]: own.forms for signature, own in self.lexicon.paradigms.items()}
        forms |= {k: np.array([form]) for k, form in enumerate(self.terminal_forms, len(self.signatures))}
        said = {
            symbol: np.unique(self.text_of_form[own[own != UNVOICED]]).tolist()
            for symbol, own in forms.items()
        }
        rules: list[tuple[int, list[int], int]] = [(k, [], text) for k, own in said.items() for text in own]
        rules += [
            (self.symbols[self.grammar.rules[n].lhs.signature], own, NONE) for n, own in self.children.items()
        ]
        rules.sort(key=lambda rule: rule[0])
        sizes, texts = np.bincount([rule[0] for rule in rules], minlength=len(self.symbols)), list(self.texts)
        words = [texts[text] if text != NONE else () for _, _, text in rules]
        table = RuleTable(
            starts_of(sizes),
            starts_of([len(rule[1]) for rule in rules]),
            np.array([child for rule in rules for child in rule[1]], dtype=np.int64),
            np.log(
                np.repeat(0.5 / np.maximum(sizes, 1), sizes)
            ),  # Any weights will do whose sums are finite.
            np.array(list(map(bool, words)), dtype=np.bool_),
            np.zeros(len(sizes), dtype=np.bool_),
            lambda _: list[Fraction](),
        )
        binary = binary_form(table, np.full(len(rules), UNSEEN), list(filter(None, words)))
        parser = ContextFree(
            binary, self.vocabulary, lambda sources: Legend(sources, sources, str, lambda _: None, str)
        )
        return parser, np.unique(table.lhs[graph.live_rules(table.tilted(-np.inf))])

    @cached_property
    def inverses(self) -> dict[Signature, tuple[Ints, Ints]]:
        """For each paradigm, its texts in ascending order, and the place of each."""
        texts = {key: self.text_of_form[own.forms] for key, own in self.lexicon.paradigms.items()}
        return {key: (np.sort(own), np.argsort(own)) for key, own in texts.items()}


@frozen(eq=False)
class Sketch:
    """The outlines of some sentences' parses. Items are rows of a symbol, a start and an end, in that order."""

    outline: Outline
    batch: Batch
    items: Ints

    @staticmethod
    def of(outline: Outline, batch: Batch, looks_ahead: bool = True) -> "Sketch":
        found, positions = outline.parser.constituents(batch, looks_ahead), np.arange(batch.origins[-1])
        empties = [
            np.stack([np.full_like(positions, k), positions, positions], axis=1) for k in outline.nullable
        ]
        items = np.concatenate(
            [found[(found[:, 0] != NONE) & (found[:, 0] < len(outline.symbols))], *empties]
        )
        return Sketch(outline, batch, items[np.lexsort(items.T[::-1])])

    def _key(self, symbol: int | Ints, start: Ints, end: Ints) -> Ints:
        positions = len(self.batch.words) + len(self.batch.starts)
        return np.asarray((symbol * positions + start) * positions + end)

    @cached_property
    def _keys(self) -> Ints:
        return self._key(*self.items.T)

    @cached_property
    def sentences(self) -> Ints:
        return np.searchsorted(self.batch.origins, self.items[:, 1], "right") - 1

    @property
    def roots(self) -> tuple[Ints, Ints]:
        """The sentences that have an outline, and the top item of each."""
        return matches(self._keys, self._key(0, self.batch.origins[:-1], self.batch.origins[1:] - 1))

    @property
    def beginnings(self) -> tuple[Ints, Ints]:
        """The positions up to which a sentence's words have an outline, and the top item of each."""
        tops = self.items_of(0)
        tops = tops[self.items[tops, 1] == self.batch.origins[self.sentences[tops]]]
        return self.items[tops, 2], tops

    def items_of(self, symbol: int) -> Ints:
        return np.arange(*np.searchsorted(self.items[:, 0], [symbol, symbol + 1]))

    @cached_property
    def edges(self) -> dict[int, Ints]:
        """For each rule that applies, sorted rows of an item and its children."""
        outline, found = self.outline, {}
        present = set(np.unique(self.items[:, 0]).tolist())
        for number, children in outline.children.items():
            if not present.issuperset(children):
                continue
            rows = self.items_of(outline.symbols[outline.grammar.rules[number].lhs.signature])[:, None]
            at = self.items[rows[:, 0], 1]
            for place, child in enumerate(children, 1):
                end = self.items[rows[:, 0], 2]
                nearest = end if place == len(children) else at
                owners, below = matches(self._keys, self._key(child, at, nearest), self._key(child, at, end))
                rows, at = np.column_stack([rows[owners], below]), self.items[below, 2]
            if len(rows := rows[at == self.items[rows[:, 0], 2]]):
                found[number] = rows
        return found

    @cached_property
    def texts(self) -> Ints:
        """The text of each item that a voice may have spoken, or a negative number."""
        outline, (symbols, starts, ends) = self.outline, self.items.T
        firsts, words = starts - self.sentences, np.append(self.batch.words, NONE)
        texts = np.where(
            ends - starts == 1, words[firsts], np.where(ends == starts, outline.texts.get((), -2), -2)
        )
        if len(outline.texts) > len(outline.vocabulary) + (() in outline.texts):
            voiced = np.isin(symbols, [outline.symbols[signature] for signature in outline.lexicon.paradigms])
            for k in np.flatnonzero(voiced & (ends - starts > 1)).tolist():
                texts[k] = outline.texts.get(tuple(words[firsts[k] :][: ends[k] - starts[k]].tolist()), -2)
        return texts

    def _shown(self) -> Iterator[tuple[Signature, int, Ints, Ints]]:
        """Yield a position, some items, and for each a value that its voice or a left side may have there."""
        outline = self.outline
        for signature, paradigm in outline.lexicon.paradigms.items():
            items, (texts, ranks) = self.items_of(outline.symbols[signature]), outline.inverses[signature]
            owners, places = matches(texts, self.texts[items])
            for position, codes in zip(
                paradigm.positions, paradigm.codes_of(ranks[places]) if len(ranks) else (), strict=False
            ):
                yield signature, position, items[owners], codes
        for number, rows in self.edges.items():
            lhs = outline.grammar.rules[number].lhs
            for position, term in enumerate(lhs.indices):
                if isinstance(term, Index):
                    yield lhs.signature, position, rows[:, 0], np.full(len(rows), outline.grammar.code(term))

    @cached_property
    def values(self) -> tuple[Bits, dict[Sort, Ints]]:
        """A mask of the values that each item may have in each position, and each sentence's values of each sort.

        The latter are sorted, each with its sentence in the bits from 32 up.
        """
        outline, shown = self.outline, dict[Sort, list[Ints]]()
        masks = np.zeros((len(self.items), max(arity for _, arity in outline.signatures)), dtype=np.uint64)
        for signature, position, items, codes in self._shown():
            np.bitwise_or.at(masks[:, position], items, bits_of(codes))
            sort = outline.sorts.positions[signature][position].sort
            shown.setdefault(sort, []).append(self.sentences[items] << 32 | codes)
        for signature, paradigm in outline.lexicon.paradigms.items():
            unspoken = [k for k in range(signature[1]) if k not in paradigm.positions]
            masks[self.items_of(outline.symbols[signature])[:, None], unspoken] = ANY_VALUE
        before = None
        while before is None or (before != masks).any():
            before = masks.copy()
            for number, rows in reversed(self.edges.items()):
                for position, term in enumerate(outline.grammar.rules[number].lhs.indices):
                    if not isinstance(term, Index):
                        np.bitwise_or.at(
                            masks[:, position], rows[:, 0], self.allowed(masks, number, rows, term)
                        )
        return masks, {sort: np.unique(np.concatenate(own)) for sort, own in shown.items()}

    def allowed(self, masks: Bits, number: int, rows: Ints, variable: Variable | object) -> Bits:
        """Return, for some edges of a rule, the values of a variable that all the children may have."""
        found = np.full(len(rows), ANY_VALUE)
        for place, item in enumerate(self.outline.rights[number], 1):
            for position, term in enumerate(item.indices if isinstance(item, Nonterminal) else ()):
                if term == variable:
                    found &= masks[rows[:, place], position]
        return found
