"""Clark's corpus table: the anchors of a treebank's labels."""

from os import PathLike

from formalisms.core.errors import WrigError
from formalisms.learn.signals import Signal, signals
from wrig.api.treebanks import tree_blocks
from wrig.corpus.penn import UNLABELLED, Treebank
from wrig.corpus.reading import name_of
from wrig.corpus.sniffing import content_of


def anchors(
    *treebanks: Treebank,
    functions: bool = False,
    min_count: int = 1,
    encoding: str | None = None,
) -> list[Signal]:
    """Return for each label how often it spans one word, its best anchor, and how reliably that word signals it.

    The best anchor has the highest lower bound on P(label | word), among words seen at least `min_count` times.
    Function tags and indices, as in `NP-SBJ-1`, are dropped unless `functions` is true. So is all under `-NONE-`.
    """
    for path in treebanks:
        if isinstance(path, str | PathLike) and content_of(path, encoding) == "dependencies":
            raise WrigError(f"{name_of(path)} holds dependency trees, and anchors need bracketed ones")
    blocks = (trees.rooted(UNLABELLED) for trees in tree_blocks(treebanks, encoding))
    if not (rows := signals(blocks, functions, min_count)):
        raise WrigError("there are no trees to count")
    return rows
