"""Reading sentences: from text with one a line, from treebanks and JSON lines, or from Python."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from os import PathLike

from attrs import evolve, field, frozen

from formalisms.core.arrays import Ints, starts_of
from formalisms.core.errors import WrigError
from formalisms.core.numbering import Numbering
from grammar_lang.source import ReadError, normal
from wrig.corpus.penn import read_derived_trees
from wrig.corpus.reading import File, name_of, stretches
from wrig.corpus.sniffing import content_by_suffix
from wrig.corpus.treebanks import FORM, read_treebank

Sentence = str | Sequence[str]
"""Tokens, or a string that parts them with white space."""
Sentences = File | Iterable[Sentence]
"""A path (`-` for standard input), or the sentences themselves."""
_BLOCK = 2048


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
        return blocks_of(source, "sentence ")
    name = name_of(source)
    if " " in name and not any(map(name.__contains__, "./\\")) and not os.path.exists(name):
        raise ReadError(name, 1, "there is no such file", "in Python, put a lone sentence in a list")
    match content or content_by_suffix(source):
        case "rows":
            return blocks_of(_rows(source, encoding), f"{name}, row ")
        case "brackets":
            leaves = (
                [tree] if isinstance(tree, str) else tree.leaves()
                for tree in read_derived_trees(source, encoding)
            )
            return blocks_of(leaves, f"{name}, tree ", is_escaped=True)
        case "dependencies":
            return blocks_of(_forms(source, encoding), f"{name}, sentence ", is_escaped=True)
    return _numbered(_lines(source, encoding), f"{name}:")


def blocks_of(
    sentences: Iterable[Sentence], origin: str, is_escaped: bool = False
) -> Iterator[SentenceBlock]:
    return (evolve(block, is_escaped=is_escaped) for block in _numbered(_given(sentences), origin))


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


def _forms(path: File, encoding: str | None) -> Iterator[Sequence[str]]:
    for part in read_treebank(path, encoding):
        codes, texts = part.column(FORM)
        forms = list(map(texts.__getitem__, codes.tolist()))
        yield from (forms[start:end] for start, end in pairwise(part.starts.tolist()))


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
    remaining = iter(sentences)
    while block := list(islice(remaining, _BLOCK)):
        yield [normal(each) if isinstance(each, str) else _normal_tokens(each) for each in block]


def _normal_tokens(tokens: Sequence[str]) -> Sequence[str]:
    return tokens if "".join(tokens).isascii() else list(map(normal, tokens))
