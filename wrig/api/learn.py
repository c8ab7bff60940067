"""Grammars from data. The learners' kernels are imported late, so that counting does not wait for them."""

import operator
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from attrs import evolve, field, frozen

from formalisms.core.cores import thread_count
from formalisms.core.errors import OptionError
from formalisms.core.hashing import digest, fresh_seed
from formalisms.core.trees import Derivation, Tree
from formalisms.learn.counts import Dependencies, mcfg_of, pcfg_of
from formalisms.mcfg.dependency_trees import cycles
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, GrammarWarning, Settings, load
from wrig.api.treebanks import tree_blocks
from wrig.corpus.penn import UNLABELLED, Treebank
from wrig.corpus.reading import File
from wrig.corpus.sniffing import content_of
from wrig.corpus.treebanks import DEPREL, FORM, read_treebank

if TYPE_CHECKING:
    from formalisms.learn.samples import Sample
    from wrig.api.samples import StringData, TreeData

ANCHORS = ("form", "lemma", "upos", "xpos")
METHODS = ("practical", "exact")


class Learning(TypedDict, total=False):
    """What every learner takes."""

    method: Literal["practical", "exact"]
    nonterminals: int | None
    """How many, with the start. Without it, held-out likelihood chooses."""
    em: int | None
    """The steps of EM after the anchors' estimate. Without it, the practical method converges, and the exact one
    takes one step."""
    max_length: int | None
    """Leave out data of more words than this. Those of over 200 are left out in any case."""
    seed: int | None
    threads: int | None
    """They change no result."""
    progress: Callable[[int], object] | None
    """Is told how many data each step of EM has gone through."""


def _dependencies(files: Iterable[File], anchor: str, encoding: str | None) -> Iterator[Dependencies]:
    for batch in (batch for file in files for batch in read_treebank(file, encoding)):
        cyclic = cycles(batch.heads, batch.starts)
        for k in cyclic.nonzero()[0].tolist():
            message = f"{batch.file}:{batch.line(k)}: this sentence has a cycle, and is left out"
            warnings.warn(GrammarWarning(message), stacklevel=2)
        if not cyclic.all():
            trees = batch.where(~cyclic)
            yield Dependencies(
                trees.heads, trees.starts, *map(trees.column, (FORM + ANCHORS.index(anchor), DEPREL))
            )


def learn_counts(*treebanks: Treebank, anchor: str = "form", encoding: str | None = None) -> Grammar:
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
            return Grammar(mcfg_of(_dependencies(files, anchor, encoding)))
        return Grammar(pcfg_of(block.rooted(UNLABELLED) for block in tree_blocks(treebanks, encoding)))


def _check_steps(em: int | None) -> None:
    if em is not None and operator.index(em) < 0:
        raise OptionError("the number of EM steps cannot be negative")


def _learn(sample: "Sample", options: Learning) -> Grammar:
    from formalisms.learn import learner
    from formalisms.learn.rules import written
    from wrig.api.samples import note, note_if_slow

    for name in options.keys() - Learning.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    method, size = options.get("method", "practical"), options.get("nonterminals")
    em, seed = options.get("em"), options.get("seed")
    _check_steps(em)
    threads = thread_count(options.get("threads"))
    progress = options.get("progress") or (lambda _: None)
    fewest, most = len(sample.form.ranks) + 1, sample.form.most_nonterminals - 1
    if method not in METHODS:
        raise OptionError(f"a method is one of {', '.join(METHODS)}")
    if size is not None and method == "exact":
        raise OptionError("the exact method finds the number of nonterminals itself")
    if size is not None and not fewest <= operator.index(size) <= most:
        raise OptionError(f"there can be from {fewest} to {most} nonterminals")
    if method == "exact":
        found = learner.exact(sample, 1 if em is None else em, threads, progress)
    else:
        note_if_slow(sample, em)
        key = digest("learn", fresh_seed() if seed is None else operator.index(seed))
        found = learner.practical(sample, size, em, key, threads, progress)
    for message in found.notes:
        note(message)
    names = learner.names_after(found.anchors, found.grammar.ranks, sample.atoms)
    with paused_collector():
        return Grammar(written(found.grammar, sample.atoms, names, exact=method == "exact"))


def learn_strings(
    sentences: "StringData", *, encoding: str | None = None, **options: Unpack[Learning]
) -> Grammar:
    """Return a PCFG in Chomsky normal form, learned from bare sentences, with nonterminals named after anchors.

    The sentences are a path, a corpus, strings or sequences of tokens, or a mapping from those to their counts.
    """
    from wrig.api.samples import strings_of

    return _learn(strings_of(sentences, encoding, options.get("max_length")), options)


def learn_trees(trees: "TreeData", *, encoding: str | None = None, **options: Unpack[Learning]) -> Grammar:
    """Return a footed tree grammar in Clark's normal form, learned from trees. Any that are not binary are made so.

    The trees are a path, a corpus, `Tree`s and lone leaves, or a mapping from those to their counts.
    """
    from wrig.api.samples import trees_of

    return _learn(trees_of(trees, encoding, options.get("max_length")), options)


def learn_em(
    grammar: GrammarLike,
    sentences: "StringData | TreeData",
    *,
    em: int | None = None,
    trees: bool = False,
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
    **settings: Unpack[Settings],
) -> Grammar:
    """Return the reduced grammar with its weights fitted to the sentences, or with `trees` to trees.

    It takes `em` steps of inside-outside, or else converges. Rules that the data never use are dropped.
    """
    from wrig.api.reestimation import reestimate

    _check_steps(em)
    threads = thread_count(threads)
    loaded, encoding = load(grammar, **settings), settings.get("encoding")
    return reestimate(loaded, sentences, trees, encoding, em, threads, progress or (lambda _: None))


@frozen(eq=False)
class LearnedTwice:
    pcfg: Grammar
    tree_grammar: Grammar
    _trees: Callable[[], list[Tree[str] | str | None]] = field(repr=False)

    @cached_property
    def trees(self) -> list[Tree[str] | str | None]:
        """The PCFG's best parse of each sentence, without preterminals, or None if it has none."""
        with paused_collector():
            return self._trees()

    def derivations(self) -> Iterator[Derivation | None]:
        """Yield the tree grammar's best derivation of each of those parses."""
        from wrig.api.parser import parser

        distinct = list({id(tree): tree for tree in self.trees if tree is not None}.values())
        found = dict(
            zip(map(id, distinct), parser(self.tree_grammar, trees=True).parse(distinct), strict=True)
        )
        return (best.derivation if (best := found.get(id(tree))) else None for tree in self.trees)


def learn_twice(
    sentences: "StringData",
    *,
    tree_nonterminals: int | None = None,
    encoding: str | None = None,
    **options: Unpack[Learning],
) -> LearnedTwice:
    """Learn a PCFG from sentences, and then a tree grammar from its best parses of them.

    `nonterminals` is for the first step, and `tree_nonterminals` for the second. The other options are for both.
    """
    from wrig.api.derivations import best_parses
    from wrig.api.parser import parser
    from wrig.api.samples import as_read, prepared, sample_of

    read = as_read(sentences, False, encoding)
    sample = prepared(read, options.get("max_length"))
    pcfg = _learn(sample, options)
    with paused_collector():
        flat = best_parses(parser(pcfg, threads=options.get("threads")), sample.data()).trees
    (parsed,) = (flat.starts[1:] > flat.starts[:-1]).nonzero()
    parses = evolve(sample_of(flat), counts=sample.counts).binarised().where(parsed)
    second = _learn(parses.merged(), {**options, "nonterminals": tree_nonterminals})
    return LearnedTwice(pcfg, second, partial(_looked_up, read, sample.where(parsed), parses))


def _looked_up(read: "Sample", keys: "Sample", values: "Sample") -> list[Tree[str] | str | None]:
    return list(map(dict(zip(keys.data(), values.data(), strict=True)).get, read.data()))
