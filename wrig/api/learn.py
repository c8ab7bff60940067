"""Grammars from data."""

import warnings
from collections.abc import Iterable, Iterator
from os import PathLike

from formalisms.core.errors import OptionError
from formalisms.core.trees import Tree
from formalisms.learn.counts import mcfg_of, pcfg_of
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarWarning
from wrig.corpus.penn import read_trees
from wrig.corpus.reading import File
from wrig.corpus.sniffing import content_of

ANCHORS = ("form", "lemma", "upos", "xpos")


def _sentences(
    files: Iterable[File], anchor: str, encoding: str | None
) -> Iterator[tuple[list[str], list[int], list[str]]]:
    from formalisms.mcfg.dependency_trees import measures
    from wrig.corpus.treebanks import DEPREL, FORM, HEAD, read_treebank

    column = FORM + ANCHORS.index(anchor)
    for batch in (batch for file in files for batch in read_treebank(file, encoding)):
        for k, cyclic in enumerate(measures(batch.heads, batch.starts)["cyclic"].tolist()):
            if cyclic:
                message = f"{batch.file}:{batch.line(k)}: this sentence has a cycle, and is left out"
                warnings.warn(GrammarWarning(message), stacklevel=2)
            else:
                rows = batch.rows(k)
                yield (
                    [row[column] for row in rows],
                    [int(row[HEAD]) for row in rows],
                    [row[DEPREL] for row in rows],
                )


def learn_counts(
    *treebanks: File | Iterable[Tree[str]], anchor: str = "form", encoding: str | None = None
) -> Grammar:
    """Count and normalise: a PCFG from bracketed trees, or a lexicalised MCFG from dependency treebanks.

    `anchor` names the column of a dependency treebank that gives the terminals.
    """
    if anchor not in ANCHORS:
        raise OptionError(f"an anchor is one of {', '.join(ANCHORS)}")
    files = [
        t for t in treebanks if isinstance(t, str | PathLike) and content_of(t, encoding) == "dependencies"
    ]
    if files and len(files) < len(treebanks):
        raise OptionError("bracketed trees and dependency trees cannot be counted together")
    with paused_collector():
        if files:
            return Grammar(mcfg_of(_sentences(files, anchor, encoding)))
        sources = (read_trees(t, encoding) if isinstance(t, str | PathLike) else t for t in treebanks)
        return Grammar(pcfg_of(tree for source in sources for tree in source))
