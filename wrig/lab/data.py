"""The corpus of a run, made from a grammar and a seed wherever the run is."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Ints
from formalisms.core.errors import WrigError
from formalisms.core.hashing import digest
from wrig.api.freeze import freeze
from wrig.api.generate import TokenIds, generate
from wrig.api.grammar import Grammar
from wrig.lab.runs import Sample

END, UNKNOWN = 0, 1


@frozen(eq=False)
class Sentences:
    """What a model sees. Sentence k is `ids[offsets[k] : offsets[k + 1]]`, and its last id is `END`."""

    ids: Ints
    offsets: Ints
    vocabulary: list[str] = field(repr=False)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Ints]:
        return (self.ids[start:end] for start, end in pairwise(self.offsets.tolist()))


@frozen(eq=False)
class Splits:
    language: Grammar
    train: TokenIds
    dev: TokenIds
    test: TokenIds

    def test_sentences(self) -> list[tuple[str, ...]]:
        words = self.test.vocabulary
        return [tuple(words[k] for k in sentence.tolist()) for sentence in self.test]

    def test_digest(self) -> str:
        """Return a fingerprint, by which two runs are known to have scored the same sentences."""
        words = np.array(self.test.vocabulary, dtype=object)[self.test.ids]
        text = "\0".join(words.tolist()).encode() + self.test.offsets.astype("<i8").tobytes()
        return sha256(text).hexdigest()[:16]

    def encoded(self, min_count: int) -> tuple[Sentences, Sentences, Sentences]:
        """Return the splits with `UNKNOWN` for each word that training has fewer than `min_count` times.

        Words are numbered by falling count and then by spelling, so all word orders share their ids.
        """
        words = self.train.vocabulary
        counts = np.bincount(self.train.ids, minlength=len(words)).tolist()
        kept = sorted((-count, words[k], k) for k, count in enumerate(counts) if count >= min_count)
        numbers = np.full(len(words), UNKNOWN, dtype=np.int64)
        numbers[[k for _, _, k in kept]] = np.arange(2, len(kept) + 2)
        vocabulary = ["</s>", "<unk>", *(word for _, word, _ in kept)]

        def encode(part: TokenIds) -> Sentences:
            ids = np.insert(numbers[part.ids], part.offsets[1:], END)
            return Sentences(ids, part.offsets + np.arange(len(part.offsets)), vocabulary)

        return encode(self.train), encode(self.dev), encode(self.test)


def splits_of(sample: Sample, grammar: Grammar) -> Splits:
    """Make a sample from a grammar that has its switches set. Flips change no choice, so orders pair up."""
    if sample.freeze:
        grammar = freeze(grammar, sample.freeze, seed=digest("language", sample.seed))
    corpus = generate(grammar, sum(sample.sizes), seed=digest("corpus", sample.seed), threads=1).token_ids()
    if not len(corpus.ids):
        raise WrigError("every sentence of the corpus is empty")

    def part(first: int, last: int) -> TokenIds:
        offsets = corpus.offsets[first : last + 1]
        return TokenIds(corpus.ids[offsets[0] : offsets[-1]], offsets - offsets[0], corpus.vocabulary)

    bounds = np.cumsum([0, *sample.sizes]).tolist()
    return Splits(grammar, *(part(first, last) for first, last in pairwise(bounds)))
