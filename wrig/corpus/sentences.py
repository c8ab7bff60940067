"""Reading sentences: from a text file with one a line, or from Python's strings and sequences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, pairwise
from os import PathLike

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Ints, starts_of
from grammar_lang.source import normal
from wrig.corpus.reading import File, name_of, stretches

Sentence = str | Sequence[str]
"""Tokens, or a string that parts them with white space."""
Sentences = File | Iterable[Sentence]
"""A path (`-` for standard input), or the sentences themselves."""
_BLOCK = 2048


@frozen(eq=False)
class SentenceBlock:
    """Sentence k is `ids[offsets[k] : offsets[k + 1]]`, and an id is a position in `vocabulary`."""

    name: str
    first_line: int
    ids: Ints
    offsets: Ints
    vocabulary: list[str] = field(repr=False)
    """One growing list, shared by all the blocks of a reading."""
    is_text: bool
    """Whether the tokens were parted at white space, so that none holds any."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        tokens = tuple(map(self.vocabulary.__getitem__, self.ids.tolist()))
        return (tokens[start:end] for start, end in pairwise(self.offsets.tolist()))

    def place(self, sentence: int) -> str:
        """Return the file and the line of one of the block's sentences, for a message."""
        return f"{self.name}:{self.first_line + sentence}"


def read_sentences(source: Sentences, encoding: str | None = None) -> Iterator[SentenceBlock]:
    """Yield the sentences a block at a time. A blank line is the empty sentence, so lines stay aligned."""
    is_file = isinstance(source, str | PathLike)
    name = name_of(source) if isinstance(source, str | PathLike) else "<sentences>"
    numbers, vocabulary, line = defaultdict[str, int](count().__next__), list[str](), 1
    for sentences in _lines(source, encoding) if isinstance(source, str | PathLike) else _given(source):
        rows = [each.split() if isinstance(each, str) else each for each in sentences]
        offsets = starts_of(list(map(len, rows)))
        ids = np.fromiter(map(numbers.__getitem__, chain.from_iterable(rows)), np.int64, offsets[-1])
        vocabulary += reversed(list(islice(reversed(numbers), len(numbers) - len(vocabulary))))
        is_text = is_file or all(isinstance(each, str) for each in sentences)
        yield SentenceBlock(name, line, ids, offsets, vocabulary, is_text)
        line += len(rows)


def _lines(path: File, encoding: str | None) -> Iterator[Sequence[Sentence]]:
    return (normal(text).removesuffix("\n").split("\n") for _, text in stretches(path, encoding) if text)


def _given(sentences: Iterable[Sentence]) -> Iterator[Sequence[Sentence]]:
    remaining = iter(sentences)
    while block := list(islice(remaining, _BLOCK)):
        yield [normal(each) if isinstance(each, str) else _normal_tokens(each) for each in block]


def _normal_tokens(tokens: Sequence[str]) -> Sequence[str]:
    return tokens if "".join(tokens).isascii() else list(map(normal, tokens))
