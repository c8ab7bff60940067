"""Bracketed trees, from wherever they are given."""

from collections.abc import Iterable, Iterator
from os import PathLike

import wrig
from formalisms.core.errors import OptionError
from formalisms.core.flat_trees import FlatTrees
from wrig.api.collector import paused_collector
from wrig.corpus.penn import Treebank, read_tree_blocks
from wrig.corpus.sentences import groups_of


def blocks_of(source: Treebank, encoding: str | None) -> Iterator[FlatTrees]:
    if isinstance(source, str | PathLike):
        return read_tree_blocks(source, encoding)
    return source.tree_blocks() if isinstance(source, wrig.Corpus) else map(FlatTrees.of, groups_of(source))


def tree_blocks(sources: Iterable[Treebank], encoding: str | None) -> Iterator[FlatTrees]:
    for source in sources:
        if not isinstance(source, str | PathLike) and isinstance(source, wrig.Corpus) and source.n is None:
            raise OptionError("a corpus with no end cannot be learned from; give it a size")
        yield from blocks_of(source, encoding)


def flat_trees(sources: Iterable[Treebank], encoding: str | None) -> FlatTrees:
    with paused_collector():
        return FlatTrees.joined(list(tree_blocks(sources, encoding)))
