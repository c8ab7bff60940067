"""Bracketed trees, from wherever they are given."""

from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike

from formalisms.core.errors import OptionError
from formalisms.core.flat_trees import FlatTrees
from wrig.api.collector import paused_collector
from wrig.corpus.penn import Treebank, read_tree_blocks

_BLOCK = 4096


def tree_blocks(sources: Iterable[Treebank], encoding: str | None) -> Iterator[FlatTrees]:
    for source in sources:
        if isinstance(source, str | PathLike):
            yield from read_tree_blocks(source, encoding)
            continue
        from wrig.api.generate import Corpus  # Late, since it brings numba, which files do not need.

        if isinstance(source, Corpus) and source.n is None:
            raise OptionError("a corpus with no end cannot be learned from; give it a size")
        trees = source.trees() if isinstance(source, Corpus) else iter(source)
        while block := list(islice(trees, _BLOCK)):
            yield FlatTrees.of(block)


def flat_trees(sources: Iterable[Treebank], encoding: str | None) -> FlatTrees:
    with paused_collector():
        return FlatTrees.joined(list(tree_blocks(sources, encoding)))
