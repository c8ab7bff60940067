"""How far a grammar's rules, or a treebank's sentences, are from being context-free."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Unpack

from attrs import Factory, define, frozen

from formalisms.core.errors import OptionError, WrigError
from formalisms.mcfg.binary import binarised
from formalisms.mcfg.grammar import from_wcfg
from formalisms.mcfg.nesting import (
    ill_nested,
    ill_nested_fault,
    interleaving,
    parsing_exponent,
    without_permutation,
)
from formalisms.rig.grammar import WRIG
from grammar_lang.diagnostics import Diagnostic
from wrig.api.grammar import GrammarLike, Settings, load
from wrig.api.kinds import as_mcfg
from wrig.corpus.reading import File
from wrig.corpus.sniffing import content_of


@frozen
class IllNestedRule:
    number: int
    """Its position among the grammar's rules."""
    rule: str
    variables: tuple[str, ...]
    diagnostic: Diagnostic | None
    """Where it is written, with the four variables marked."""


@frozen
class GrammarNestedness:
    dimension: int
    rank: int
    """The most children that a rule has."""
    parsing_exponent: int
    """Parsing takes this power of a sentence's length, after binarising if the grammar is well-nested."""
    written_exponent: int
    """The same, for the rules as they are written."""
    permuting: bool
    ill_nested: Sequence[IllNestedRule]

    @property
    def well_nested(self) -> bool:
        return not self.ill_nested


@frozen
class IllNestedSentence:
    file: str
    line: int
    words: tuple[str, ...]
    tops: tuple[int, int]
    """Two words, numbered from 1, whose yields are disjoint and interleave."""
    witness: tuple[int, ...]
    """Four words that are in the first yield and the second by turns."""


@define
class TreebankNestedness:
    """Kuhlmann and Nivre's (2006) table. A sentence with a cycle is no tree, and is counted apart."""

    trees: int = 0
    words: int = 0
    several_roots: int = 0
    well_nested: int = 0
    well_nested_gap_degree_at_most_1: int = 0
    gap_degree: Counter[int] = Factory(Counter)
    edge_degree: Counter[int] = Factory(Counter)
    cyclic: list[tuple[str, int]] = Factory(list)
    """The file and the line of each sentence with a cycle."""

    @property
    def projective(self) -> int:
        return self.gap_degree[0]


def nestedness(
    *sources: GrammarLike,
    show: Callable[[IllNestedSentence], object] | None = None,
    **settings: Unpack[Settings],
) -> GrammarNestedness | TreebankNestedness:
    """Measure one grammar, or treebanks together. `show` is called with each ill-nested sentence."""
    files = [source for source in sources if isinstance(source, str | PathLike)]
    is_treebank = (
        files
        and not settings.get("source_format")
        and content_of(files[0], settings.get("encoding")) != "grammar"
    )
    if len(sources) == 1 and not is_treebank:
        return _of_grammar(sources[0], settings)
    if len(files) < len(sources) or not files:
        raise OptionError("give one grammar, or one or more treebanks")
    return _of_treebanks(files, settings.get("encoding"), show)


def _of_grammar(source: GrammarLike, settings: Settings) -> GrammarNestedness:
    grammar = load(source, **settings)
    model = grammar.model
    tuples = from_wcfg(model) if isinstance(model, WRIG) else as_mcfg(grammar)
    rules, permuting = [], False
    if not isinstance(model, WRIG):
        permuting = without_permutation(tuples)[0].rules != tuples.rules
        for number, variables in ill_nested(tuples).items():
            fault = ill_nested_fault(tuples, number, variables, "no concatenation or wrapping builds this")
            found = grammar.compiled.origins.diagnostic(fault, "note") if grammar.compiled else None
            rules.append(IllNestedRule(number, str(tuples.rules[number]), tuple(map(str, variables)), found))
    written = parsing_exponent(tuples)
    if isinstance(model, WRIG):
        best = min(written, 3)
    else:
        best = written if rules else min(written, parsing_exponent(binarised(tuples)))
    dimension, rank = max(len(r.components) for r in tuples.rules), max(len(r.children) for r in tuples.rules)
    return GrammarNestedness(dimension, rank, best, written, permuting, rules)


def _of_treebanks(
    files: Iterable[File], encoding: str | None, show: Callable[[IllNestedSentence], object] | None
) -> TreebankNestedness:
    import numpy as np

    from formalisms.mcfg.dependency_trees import measures
    from wrig.corpus.treebanks import FORM, read_treebank

    table = TreebankNestedness()
    for batch in (batch for file in files for batch in read_treebank(file, encoding, short=True)):
        heads, starts = batch.heads, batch.starts
        found = measures(heads, starts)
        sound = found["cyclic"] == 0
        trees, nested = found[sound], found["first"][sound] == 0
        table.trees += len(trees)
        table.words += int(np.diff(starts)[sound].sum())
        table.several_roots += int((np.add.reduceat(heads == 0, starts[:-1])[sound] > 1).sum())
        table.well_nested += int(nested.sum())
        table.well_nested_gap_degree_at_most_1 += int((trees["gap_degree"][nested] <= 1).sum())
        table.gap_degree.update(trees["gap_degree"].tolist())
        table.edge_degree.update(trees["edge_degree"].tolist())
        table.cyclic += [(batch.file, batch.line(k)) for k in np.flatnonzero(~sound).tolist()]
        for k in np.flatnonzero(found["first"]).tolist() if show else ():
            assert show
            tops, witness = _witness(
                heads[starts[k] : starts[k + 1]].tolist(), found[k]["first"], found[k]["second"]
            )
            show(
                IllNestedSentence(
                    batch.file, batch.line(k), tuple(row[FORM] for row in batch.rows(k)), tops, witness
                )
            )
    if not table.trees and not table.cyclic:
        raise WrigError("there are no sentences to measure")
    return table


def _witness(heads: list[int], *tops: int) -> tuple[tuple[int, int], tuple[int, ...]]:
    owners = {}
    for word in range(1, len(heads) + 1):
        top = word
        while top and top not in tops:
            top = heads[top - 1]
        if top:
            owners[word] = top
    words = list(owners)
    witness = tuple(words[k] for k in interleaving(list(owners.values())) or ())
    return (owners[witness[0]], owners[witness[1]]), witness
