"""Reading sentences: from text with one a line, from treebanks and JSON lines, or from Python."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from os import PathLike
from typing import TypeVar

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Ints, starts_of
from formalisms.core.errors import WrigError
from formalisms.core.flat_trees import LEAF, FlatTrees
from formalisms.core.numbering import Numbering
from grammar_lang.source import ReadError, normal
from wrig.corpus.penn import read_tree_blocks
from wrig.corpus.reading import File, name_of, stretches
from wrig.corpus.sniffing import content_by_suffix
from wrig.corpus.treebanks import FORM, read_treebank

Sentence = str | Sequence[str]
"""Tokens, or a string that parts them with white space."""
Sentences = File | Iterable[Sentence]
"""A path (`-` for standard input), or the sentences themselves."""
_BLOCK = 2048
_Item = TypeVar("_Item")


@frozen(eq=False)
class SentenceBlock:
    """Sentence k is `ids[offsets[k] : offsets[k + 1]]`, and an id is a position in `vocabulary`."""

    origin: str
    """What names a sentence in a message, before its number."""
    first: int
    """The number of the first sentence, from 1. In text, that is its line."""
    ids: Ints
    offsets: Ints
    vocabulary: list[str] = field(repr=False)
    """One growing list, shared by all the blocks of a reading."""
    is_text: bool
    """Whether the tokens were parted at white space, so that none holds any."""
    is_escaped: bool = False
    """Whether they come from a treebank, which spells brackets, tabs and the like in other ways."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        tokens = tuple(map(self.vocabulary.__getitem__, self.ids.tolist()))
        return (tokens[start:end] for start, end in pairwise(self.offsets.tolist()))

    def place(self, sentence: int) -> str:
        return f"{self.origin}{self.first + sentence}"


def read_sentences(
    source: Sentences, encoding: str | None = None, content: str | None = None
) -> Iterator[SentenceBlock]:
    """Yield the sentences a block at a time. A blank line is the empty sentence, so lines stay aligned.

    A file is text unless its suffix or `content` says otherwise, since its first line might be any sentence.
    """
    if not isinstance(source, str | PathLike):
        return _numbered(_given(source), "sentence ")
    name = name_of(source)
    if " " in name and not any(map(name.__contains__, "./\\")) and not os.path.exists(name):
        raise ReadError(name, 1, "there is no such file", "in Python, put a lone sentence in a list")
    match content or content_by_suffix(source):
        case "rows":
            return _numbered(_given(_rows(source, encoding)), f"{name}, row ")
        case "brackets":
            return _of_treebank(map(_leaves, read_tree_blocks(source, encoding)), f"{name}, tree ")
        case "dependencies":
            forms = ((*part.column(FORM), part.starts) for part in read_treebank(source, encoding))
            return _of_treebank(forms, f"{name}, sentence ")
    return _numbered(_lines(source, encoding), f"{name}:")


def groups_of(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while group := list(islice(remaining, _BLOCK)):
        yield group


def renumbered(number: Numbering, ids: Ints, texts: Sequence[str]) -> Ints:
    """Return what `number` gives for the normal forms of some texts, taking each distinct one only once."""
    distinct, firsts, places = np.unique(ids, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    distinct[order] = number(_normal_tokens(list(map(texts.__getitem__, distinct[order].tolist()))))
    return distinct[places]


def _numbered(groups: Iterable[Sequence[Sentence]], origin: str) -> Iterator[SentenceBlock]:
    number, first = Numbering(), 1
    for sentences in groups:
        rows = [each.split() if isinstance(each, str) else each for each in sentences]
        offsets = starts_of(list(map(len, rows)))
        ids = number(chain.from_iterable(rows))
        yield SentenceBlock(
            origin, first, ids, offsets, number.texts, all(isinstance(each, str) for each in sentences)
        )
        first += len(rows)


def _of_treebank(parts: Iterable[tuple[Ints, Sequence[str], Ints]], origin: str) -> Iterator[SentenceBlock]:
    """Each part has some ids, their texts, and where each sentence starts."""
    number, first = Numbering(), 1
    for ids, texts, offsets in parts:
        if len(offsets) > 1:
            words = renumbered(number, ids.astype(np.int64), texts)
            yield SentenceBlock(origin, first, words, offsets, number.texts, False, is_escaped=True)
            first += len(offsets) - 1


def _leaves(trees: FlatTrees) -> tuple[Ints, Sequence[str], Ints]:
    is_leaf = trees.children == LEAF
    return trees.ids[is_leaf], trees.vocabulary, starts_of(is_leaf)[trees.starts]


def _rows(path: File, encoding: str | None) -> Iterator[Sequence[str]]:
    """Yield the `tokens` of each line of JSON or, without those, the words of its `text`."""
    for first, text in stretches(path, encoding):
        for number, line in enumerate(text.split("\n"), first):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                tokens = row["tokens"] if "tokens" in row else row["text"].split()
                "".join(tokens)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                message = "this is not a JSON object with `tokens` or `text`"
                raise WrigError(f"{name_of(path)}:{number}: {message}") from None
            yield tokens


def _lines(path: File, encoding: str | None) -> Iterator[Sequence[Sentence]]:
    return (normal(text).removesuffix("\n").split("\n") for _, text in stretches(path, encoding) if text)


def _given(sentences: Iterable[Sentence]) -> Iterator[Sequence[Sentence]]:
    for block in groups_of(sentences):
        yield [normal(each) if isinstance(each, str) else _normal_tokens(each) for each in block]


def _normal_tokens(tokens: Sequence[str]) -> Sequence[str]:
    return tokens if "".join(tokens).isascii() else list(map(normal, tokens))
