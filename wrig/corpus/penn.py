"""Reading trees in Penn brackets, on one line each or on many."""

from collections.abc import Iterable, Iterator

import numpy as np

from formalisms.core.arrays import Ints
from formalisms.core.errors import WrigError
from formalisms.core.flat_trees import LEAF, FlatTrees
from formalisms.core.numbering import Numbering
from formalisms.core.trees import Tree
from grammar_lang.source import normal
from wrig.corpus.reading import File, name_of, stretches

Treebank = File | Iterable[Tree[str] | str]
"""A file of Penn brackets, or the trees themselves. A lone leaf is a string."""
UNLABELLED = "ROOT"
_MARKS = ("(", ")", "\0", UNLABELLED)
"""The first of every vocabulary. No text holds a NUL, so it can stand for a line's end."""
_OPEN, _CLOSE, _LINE_END, _NO_LABEL = range(len(_MARKS))


def read_trees(path: File, encoding: str | None = None) -> Iterator[Tree[str]]:
    """Yield each tree. An outer bracket without a label is labelled `ROOT`."""
    return (
        tree for block in read_tree_blocks(path, encoding, False) for tree in block if isinstance(tree, Tree)
    )


def read_derived_trees(path: File, encoding: str | None = None) -> Iterator[Tree[str] | str]:
    """Yield each tree, of which a token alone on its line is one: a lone leaf."""
    return (tree for block in read_tree_blocks(path, encoding) for tree in block)


def read_tree_blocks(
    path: File, encoding: str | None = None, lone_leaves: bool = True
) -> Iterator[FlatTrees]:
    """Yield the trees a block at a time. The blocks share one growing vocabulary."""
    number = Numbering(_MARKS)
    vocabulary = number.texts
    # The tokens of the tree that is still open: their ids, lines, and the depths after them.
    waiting, depth = list[Ints](), 0
    for first, text in stretches(path, encoding):
        tokens = normal(text).replace("(", " ( ").replace(")", " ) ").replace("\n", " \0 ").split()
        ids = number(tokens)
        depths = depth + np.cumsum((ids == _OPEN).astype(np.int64) - (ids == _CLOSE))
        found = np.stack([ids, first + np.cumsum(ids == _LINE_END), depths])[:, ids != _LINE_END]
        if not found.size:
            continue
        depth, ends = found[2, -1], np.flatnonzero(found[2] <= 0)
        waiting.append(found)
        if len(ends):
            joined = np.concatenate(waiting, axis=1)
            _check(name_of(path), joined, vocabulary, lone_leaves)
            cut = joined.shape[1] - found.shape[1] + ends[-1] + 1
            waiting = [joined[:, cut:]]
            yield _block(joined[0, :cut], joined[2, :cut], vocabulary)
    if depth:
        _check(name_of(path), joined := np.concatenate(waiting, axis=1), vocabulary, lone_leaves)
        raise WrigError(f"{name_of(path)}:{joined[1, 0]}: this tree is never closed")


def _check(name: str, tokens: Ints, vocabulary: list[str], lone_leaves: bool) -> None:
    ids, lines, depths = tokens
    alone = (np.diff(lines, prepend=0) != 0) & (np.diff(lines, append=0) != 0) & lone_leaves
    outside = (depths < 0) | ((depths == 0) & (ids > _CLOSE) & ~alone)
    unlabelled = (ids == _OPEN) & (np.roll(ids, 1) == _OPEN) & (depths > 2)
    for at in np.flatnonzero(outside | unlabelled)[:1]:
        if outside[at]:
            raise WrigError(f"{name}:{lines[at]}: `{vocabulary[ids[at]][:40]}` stands outside any tree")
        opened = lines[np.flatnonzero((ids[:at] == _OPEN) & (depths[:at] == 1))[-1]]
        raise WrigError(f"{name}:{lines[at]}: a node has no label; is the tree of line {opened} closed?")


def _block(ids: Ints, depths: Ints, vocabulary: list[str]) -> FlatTrees:
    """A node comes in postorder where it closes. Within one depth, brackets open and close in turn."""
    opens, closes = np.flatnonzero(ids == _OPEN), np.flatnonzero(ids == _CLOSE)
    opens, closes = (each[np.argsort(depths[each], kind="stable")] for each in (opens, closes))
    is_node = (ids == _CLOSE) | ((ids > _CLOSE) & (np.roll(ids, 1) != _OPEN))
    texts, children, nodes = ids.copy(), np.full(len(ids), LEAF), np.flatnonzero(is_node)
    texts[closes] = np.where(ids[opens + 1] > _CLOSE, ids[opens + 1], _NO_LABEL)
    inner = nodes[depths[nodes] > 0]
    parents = np.searchsorted((depths[closes] + 1) * len(ids) + closes, depths[inner] * len(ids) + inner)
    children[closes] = np.bincount(parents, minlength=len(closes))
    return FlatTrees(
        texts[nodes], children[nodes], np.append(0, np.flatnonzero(depths[nodes] == 0) + 1), vocabulary
    )
