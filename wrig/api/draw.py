"""Pictures."""

import io
from collections.abc import Iterable
from itertools import islice
from os import PathLike
from typing import TypeVar, Unpack

from attrs import field, frozen

from formalisms.core.errors import OptionError, WrigError
from formalisms.core.trees import MAX_DRAWN_DEPTH, Derivation, Tree
from wrig.api.grammar import GrammarLike, Settings, load
from wrig.corpus.penn import read_trees
from wrig.corpus.sniffing import content_of
from wrig.display.arcs import Word, arcs_svg, arcs_text
from wrig.display.graph import graph_svg, graph_text

VIEWS = ("tree", "derivation", "dependencies", "graph")
_Item = TypeVar("_Item")


@frozen
class Picture:
    """Shows itself in Jupyter. `str` gives it as text for a terminal."""

    text: str
    _svg: str | None = field(repr=False)

    @property
    def svg(self) -> str:
        if self._svg is None:
            raise WrigError(f"a tree more than {MAX_DRAWN_DEPTH} deep cannot be drawn; use `--text`")
        return self._svg

    def _repr_svg_(self) -> str | None:
        return self._svg

    def __str__(self) -> str:
        return self.text


def _nth(items: Iterable[_Item], number: int) -> _Item:
    for item in islice(items, number - 1, None):
        return item
    raise WrigError(f"there is no sentence {number:,}")


def _tree(tree: Tree[_Item] | str) -> Picture:
    node = Tree(tree) if isinstance(tree, str) else tree
    return Picture(node.pretty(), node._repr_svg_())


def _arcs(rows: list[list[str]]) -> Picture:
    words = [Word(row[1], int(row[6]), row[7]) for row in rows]
    return Picture(arcs_text(words), arcs_svg(words))


def draw(
    source: GrammarLike | Tree[_Item] | Derivation,
    view: str = "tree",
    *,
    sentence: int = 1,
    seed: int | None = None,
    max_length: int | None = None,
    **settings: Unpack[Settings],
) -> Picture:
    """Draw a tree, a derivation, a treebank's sentence, or one view of a grammar or of a sentence from it."""
    if view not in VIEWS or sentence < 1:
        raise OptionError(f"the views are {', '.join(VIEWS)}, and sentences are numbered from 1")
    if isinstance(source, Tree | Derivation):
        return _tree(source.steps) if isinstance(source, Derivation) else _tree(source)
    encoding = settings.get("encoding")
    if isinstance(source, str | PathLike) and not settings.get("source_format"):
        if (content := content_of(source, encoding)) == "brackets":
            return _tree(_nth(read_trees(source, encoding), sentence))
        if content == "dependencies":
            from wrig.corpus.treebanks import read_treebank

            places = ((b, k) for b in read_treebank(source, encoding) for k in range(len(b.starts) - 1))
            batch, k = _nth(places, sentence)
            return _arcs(batch.rows(k))
    grammar = load(source, **settings)
    if view == "graph":
        return Picture(graph_text(grammar.weighted), graph_svg(grammar.weighted))
    from wrig.api.generate import generate

    corpus = generate(grammar, sentence, seed=seed, max_length=max_length)
    if view == "dependencies":
        corpus.write(file := io.BytesIO(), "conllu")
        return _arcs(
            [line.split("\t") for line in file.getvalue().decode().split("\n\n")[-2].split("\n")[2:]]
        )
    return (
        _tree(_nth(corpus.trees(), sentence))
        if view == "tree"
        else draw(_nth(corpus.derivations(), sentence))
    )
