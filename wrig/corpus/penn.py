"""Reading trees in Penn brackets, on one line each or on many."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ints
from formalisms.core.errors import WrigError
from formalisms.core.flat_trees import FlatTrees, stable_order
from formalisms.core.numbering import Numbering
from formalisms.core.trees import Tree
from grammar_lang.source import normal
from wrig.corpus.reading import File, name_of, stretches
from wrig.corpus.spellings import Spellings

Treebank = File | Iterable[Tree[str] | str]
"""A file of Penn brackets, or the trees themselves. A lone leaf is a string."""
UNLABELLED = "ROOT"
_MARKS = ("(", ")", UNLABELLED)
"""The first of every vocabulary."""
_OPEN, _CLOSE, _NO_LABEL = range(len(_MARKS))
_LINE_END, _WORD, _SPACE = 2, 3, 4
"""With the brackets, the kinds of byte."""
_KINDS = bytes(
    "()\n".index(chr(k)) if k in b"()\n" else _SPACE if k < 128 and chr(k).isspace() else _WORD
    for k in range(256)
)
_WIDE_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")


class _Tokens(NamedTuple):
    ids: Ints
    lines: Ints
    depths: Ints
    """After each."""


def read_trees(path: File, encoding: str | None = None) -> Iterator[Tree[str]]:
    """Yield each tree. An outer bracket without a label is labelled `ROOT`."""
    return (
        tree for block in read_tree_blocks(path, encoding, False) for tree in block if isinstance(tree, Tree)
    )


def read_tree_blocks(
    path: File, encoding: str | None = None, lone_leaves: bool = True
) -> Iterator[FlatTrees]:
    """Yield the trees a block at a time. The blocks share one growing vocabulary."""
    numbering = Numbering(_MARKS)
    number, vocabulary = Spellings(numbering), numbering.texts
    # The stretches of the tree that is still open.
    waiting, depth = list[_Tokens](), 0
    for first, text in stretches(path, encoding):
        if not len((found := _tokens(normal(text), first, depth, number)).ids):
            continue
        depth, ends = found.depths[-1], np.flatnonzero(found.depths <= 0)
        waiting.append(found)
        if len(ends):
            _check(name_of(path), joined := _joined(waiting), vocabulary, lone_leaves)
            cut = len(joined.ids) - len(found.ids) + ends[-1] + 1
            waiting = [_Tokens._make(column[cut:] for column in joined)]
            yield _block(joined.ids[:cut], joined.depths[:cut], vocabulary)
    if depth:
        _check(name_of(path), joined := _joined(waiting), vocabulary, lone_leaves)
        raise WrigError(f"{name_of(path)}:{joined.lines[0]}: this tree is never closed")


def _tokens(text: str, line: int, depth: int, number: Spellings) -> _Tokens:
    data = (text if text.isascii() else _WIDE_SPACE.sub(" ", text)).encode()
    kinds = np.frombuffer((b" " + data + b" ").translate(_KINDS), np.uint8)
    is_edge = np.diff(is_word := kinds == _WORD)
    kinds = kinds[1:].compress((kinds[1:] < _WORD) | (is_edge & is_word[1:]))
    breaks, kinds = np.flatnonzero(kinds == _LINE_END), kinds.compress(kinds != _LINE_END)
    ids = kinds.astype(np.int64)
    ids[np.flatnonzero(kinds == _WORD)] = number(data, np.flatnonzero(is_edge))
    sizes = np.diff(breaks - np.arange(len(breaks)), prepend=0, append=len(ids))
    steps = (kinds == _OPEN).view(np.int8) - (kinds == _CLOSE)
    return _Tokens(
        ids, np.repeat(line + np.arange(len(sizes)), sizes), depth + np.cumsum(steps, dtype=np.int64)
    )


def _joined(parts: list[_Tokens]) -> _Tokens:
    return _Tokens._make(map(np.concatenate, zip(*parts, strict=True)))


def _check(name: str, tokens: _Tokens, vocabulary: list[str], lone_leaves: bool) -> None:
    ids, lines, depths = tokens
    outside, opens = (depths < 0) | ((depths == 0) & (ids > _CLOSE)), ids == _OPEN
    if lone_leaves and outside.any():
        outside &= (depths < 0) | (np.diff(lines, prepend=0) == 0) | (np.diff(lines, append=0) == 0)
    unlabelled = opens & np.roll(opens, 1) & (depths > 2)
    for at in np.flatnonzero(outside | unlabelled)[:1]:
        if outside[at]:
            raise WrigError(f"{name}:{lines[at]}: `{vocabulary[ids[at]][:40]}` stands outside any tree")
        opened = lines[np.flatnonzero((ids[:at] == _OPEN) & (depths[:at] == 1))[-1]]
        raise WrigError(f"{name}:{lines[at]}: a node has no label; is the tree of line {opened} closed?")


def _block(ids: Ints, depths: Ints, vocabulary: list[str]) -> FlatTrees:
    """A node comes in postorder where it closes. Within one depth, brackets open and close in turn."""
    is_open, is_close = ids == _OPEN, ids == _CLOSE
    opens, closes = (each[stable_order(depths[each])] for each in map(np.flatnonzero, (is_open, is_close)))
    nodes, labels, texts = (
        np.flatnonzero(is_close | ~(is_open | np.roll(is_open, 1))),
        ids[opens + 1],
        ids.copy(),
    )
    texts[closes] = np.where(labels > _CLOSE, labels, _NO_LABEL)
    return FlatTrees.nested(texts[nodes], ~is_close[nodes], depths[nodes], vocabulary)
