"""Clark's corpus table: the anchors of a treebank's labels."""

from collections.abc import Iterable
from os import PathLike

from formalisms.core.errors import WrigError
from formalisms.core.trees import Tree
from formalisms.learn.signals import Signal, signals
from wrig.api.collector import paused_collector
from wrig.corpus.penn import read_rooted_trees
from wrig.corpus.reading import File, name_of
from wrig.corpus.sniffing import content_of


def _trees(path: File, encoding: str | None) -> Iterable[Tree[str]]:
    if content_of(path, encoding) == "dependencies":
        raise WrigError(f"{name_of(path)} holds dependency trees, and anchors need bracketed ones")
    return read_rooted_trees(path, encoding)


def anchors(
    *treebanks: File | Iterable[Tree[str]],
    functions: bool = False,
    min_count: int = 1,
    encoding: str | None = None,
) -> list[Signal]:
    """Return for each label how often it spans one word, its best anchor, and how reliably that word signals it.

    The best anchor has the highest lower bound on P(label | word), among words seen at least `min_count` times.
    Function tags and indices, as in `NP-SBJ-1`, are dropped unless `functions` is true. So is all under `-NONE-`.
    """
    sources = (_trees(t, encoding) if isinstance(t, str | PathLike) else t for t in treebanks)
    with paused_collector():
        rows = signals((tree for source in sources for tree in source), functions, min_count)
    if not rows:
        raise WrigError("there are no trees to count")
    return rows
