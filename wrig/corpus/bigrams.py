"""Streams of lower-cased words and of dependency bigrams, from files or straight from a sampler."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.errors import WrigError, suggestion
from formalisms.core.numbering import Numbering
from formalisms.sampling.blocks import Block
from formalisms.sampling.dependencies import Dependencies
from formalisms.sampling.run import Run
from wrig.corpus.curves import SMALLEST, Tally
from wrig.corpus.reading import File
from wrig.corpus.sentences import SentenceBlock
from wrig.corpus.treebanks import DEPREL, FORM, read_treebank

_RAREST = 10_000
"""Sampling for a relation is given up if it comes less than once in so many sentences."""


class Arcs(NamedTuple):
    heads: Ints
    """Each word's head, by its place among the words, or -1."""
    relations: Ids | Ints
    names: Sequence[str]


class Words(NamedTuple):
    """Some sentences' words, as numbers that are equal where their lower-cased forms are."""

    forms: Ints
    arcs: Arcs | None
    sentences: int


class Forms:
    """Numbers the lower-cased forms."""

    def __init__(self) -> None:
        self._number = Numbering()
        self._vocabulary: Sequence[str] = ()
        self._known = np.zeros(0, dtype=np.int64)

    def of(self, texts: Sequence[str]) -> Ints:
        return self._number(map(str.lower, texts))

    def of_ids(self, ids: Ids | Ints, vocabulary: Sequence[str]) -> Ints:
        """Return the numbers of some ids, in a vocabulary that may have grown since the last call."""
        if vocabulary is not self._vocabulary:
            self._vocabulary, self._known = vocabulary, self._known[:0]
        if new := vocabulary[len(self._known) :]:
            self._known = np.append(self._known, self.of(new))
        return self._known.take(ids)


def treebank_words(path: File, encoding: str | None, forms: Forms) -> Iterator[Words]:
    for part in read_treebank(path, encoding):
        firsts, (codes, texts) = np.repeat(part.starts[:-1], np.diff(part.starts)), part.column(FORM)
        arcs = Arcs(np.where(part.heads > 0, firsts + part.heads - 1, -1), *part.column(DEPREL))
        yield Words(forms.of(texts)[codes], arcs, len(part.starts) - 1)


def plain_words(blocks: Iterable[SentenceBlock], forms: Forms) -> Iterator[Words]:
    return (Words(forms.of_ids(block.ids, block.vocabulary), None, len(block)) for block in blocks)


def sampled_words(
    run: Run, dependencies: Dependencies | None, forms: Forms, threads: int | None = None
) -> Iterator[Words]:
    def view(block: Block) -> tuple[Ids, Arcs | None, int]:
        arcs = Arcs(*dependencies.of(block), dependencies.relations) if dependencies else None
        return block.tokens, arcs, block.count

    with closing(run.map(view, threads)) as blocks:
        for tokens, arcs, sentences in blocks:
            yield Words(forms.of_ids(tokens, run.voicing.vocabulary.tokens), arcs, sentences)


class Census:
    """A tally for each of some relations, subtypes included. The relation None stands for the words."""

    def __init__(self, name: str, tallies: dict[str | None, Tally]) -> None:
        self.name, self.tallies, self.sentences = name, tallies, 0
        self.needed = 0.0
        """About how many of the sentences it took to fill the tallies that are full."""
        self._seen = Counter[str]()

    def read(self, stream: Iterable[Words], endless: bool = False) -> None:
        """Count until the tallies are full. An endless stream is left if one of them fills too slowly."""
        for words in stream:
            self._add(words)
            unfilled = [(relation, tally) for relation, tally in self.tallies.items() if not tally.is_full]
            if not unfilled or (words.arcs is None and None not in self.tallies):
                return
            for relation, tally in unfilled if endless else ():
                if self.sentences > _RAREST * (tally.total + 10):
                    raise self._lack(
                        relation, f" in {self.sentences:,} sentences, which is too rare for a curve"
                    )

    def _add(self, words: Words) -> None:
        self.sentences += words.sentences
        if None in self.tallies and not self.tallies[None].is_full:
            self._count(self.tallies[None], words.forms)
        if words.arcs is None:
            return
        heads, relations, names = words.arcs
        attached = np.flatnonzero(heads >= 0)
        relations = relations[attached]
        for name, number in zip(names, np.bincount(relations).tolist(), strict=False):
            self._seen[name.partition(":")[0]] += number
        for relation, tally in self.tallies.items():
            if relation is not None and not tally.is_full:
                matches = np.array([f"{name}:".startswith(f"{relation}:") for name in names])
                chosen = attached[matches.take(relations)]
                self._count(tally, words.forms[chosen] << 32 | words.forms[heads[chosen]])

    def _count(self, tally: Tally, keys: Ints) -> None:
        offered = tally.total + len(keys)
        tally.add(keys)
        if tally.is_full:
            self.needed = max(self.needed, self.sentences * tally.total / offered)

    def require_curves(self) -> None:
        for relation, tally in self.tallies.items():
            if tally.total < SMALLEST:
                raise self._lack(relation, f", and a curve needs {SMALLEST}" if tally.total else "")

    def _lack(self, relation: str | None, why: str) -> WrigError:
        total, seen = self.tallies[relation].total, +self._seen
        what = "word" if relation is None else f"`{relation}` bigram"
        message = f"{self.name} has {f'only {total:,}' if total else 'no'} {what}{'s' * (total != 1)}"
        message += why if total else ""
        if relation and not total and (hint := suggestion(relation, seen, "")):
            message += f" ({hint})"
        if seen:
            listing = ", ".join(f"{name} ({number:,})" for name, number in seen.most_common())
            return WrigError(f"{message}; its relations are {listing}")
        return WrigError(message + "; it has no dependency relations" * (relation is not None))
