"""Reading the data that the learners take."""

import logging
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from attrs import evolve

from formalisms.core.arrays import starts_of
from formalisms.core.errors import OptionError, WrigError
from formalisms.core.flat_trees import LEAF, FlatTrees
from formalisms.core.trees import Tree
from formalisms.learn.inside_outside import Batches
from formalisms.learn.samples import Sample, Strings, Trees
from wrig.api.collector import paused_collector
from wrig.api.generate import Corpus
from wrig.api.grammar import GrammarWarning
from wrig.api.treebanks import flat_trees
from wrig.corpus.reading import File
from wrig.corpus.sentences import Sentence, Sentences, read_sentences

StringData = Sentences | Corpus | Mapping[Sentence, float]
TreeData = File | Corpus | Iterable[Tree[str] | str] | Mapping[Tree[str] | str, float]
MOST_WORDS = 200
"""The most words in a datum that a dense chart is made for."""
_SLOW_WORK, _SHORT = 1_500_000, 12


def note(message: str) -> None:
    warnings.warn(GrammarWarning(f"note: {message}"), stacklevel=4)


def _strings(source: Any, encoding: str | None) -> Strings:
    blocks: list[Any]
    blocks = [source.token_ids()] if isinstance(source, Corpus) else list(read_sentences(source, encoding))
    if not blocks:
        return Strings.of([])
    starts = starts_of(np.concatenate([np.diff(block.offsets) for block in blocks]))
    ids = np.concatenate([block.ids for block in blocks]).astype(np.int64)
    return Strings([(word, 0) for word in blocks[-1].vocabulary], ids, starts, np.ones(len(starts) - 1))


def sample_of(flat: FlatTrees) -> Trees:
    """A node without children gets the empty leaf."""
    texts, ids, children, starts = [*flat.vocabulary, ""], flat.ids, flat.children, flat.starts
    bare = np.flatnonzero(children == 0)
    ranks = np.insert(np.where(children == LEAF, 0, np.maximum(children, 1)), bare, 0)
    keys, ids = np.unique(ranks * len(texts) + np.insert(ids, bare, len(texts) - 1), return_inverse=True)
    atoms = [(texts[key % len(texts)], key // len(texts)) for key in keys.tolist()]
    return Trees(atoms, ids, starts + np.searchsorted(bare, starts), np.ones(len(starts) - 1))


def as_read(source: StringData | TreeData, trees: bool, encoding: str | None) -> Sample:
    """Return every item, in order. Sentences may be empty, and trees need not be binary."""
    given: Any = source
    with paused_collector():
        sample = sample_of(flat_trees([given], encoding)) if trees else _strings(given, encoding)
    if not isinstance(source, Mapping):
        return sample
    counts = np.array(list(source.values()), dtype=float)
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise OptionError("a count cannot be negative or infinite")
    return evolve(sample, counts=counts)


def is_binary(sample: Sample) -> bool:
    return bool(np.isin(sample.ranks, sample.form.ranks).all())


def prepared(sample: Sample, max_length: int | None) -> Sample:
    """Return the distinct items that can be learned from, binary if they are trees, and say what was changed."""
    name, total = sample.form.item, sample.total
    longest = MOST_WORDS if max_length is None else min(max_length, MOST_WORDS)
    if isinstance(sample, Trees) and not is_binary(sample):
        odd = np.unique(sample.item_of[~np.isin(sample.ranks, sample.form.ranks)[sample.ids]])
        note(
            f"{sample.counts[odd].sum():,.0f} of {total:,.0f} trees are not binary: nodes with one child are "
            "dropped, and a wider node X keeps its first child and puts the rest under @X"
        )
        sample = sample.binarised()
    if (long := sample.leaves > longest).any():
        note(
            f"{sample.counts[long].sum():,.0f} of {total:,.0f} {name}s have over {longest} words, and are "
            f"left out; the first is number {long.argmax() + 1:,}"
        )
    if not len(kept := np.flatnonzero((sample.leaves > 0) & ~long & (sample.counts > 0))):
        raise WrigError(f"there are no {name}s to learn from")
    return sample.where(kept).merged()


def note_if_slow(sample: Sample, steps: int | None) -> None:
    """Say so beforehand if a few long items will take most of a long time."""
    if steps is None and Batches.of(sample).work > max(_SLOW_WORK, 100 * len(sample.counts)):
        share = sample.counts[sample.leaves <= _SHORT].sum() / sample.total
        logging.getLogger("wrig").info(
            f"long {sample.form.item}s make this slow, as the time is cubic in their length; "
            f"`--max-length {_SHORT}` would keep {share:.0%} of them"
        )


def strings_of(source: StringData, encoding: str | None, max_length: int | None = None) -> Sample:
    return prepared(as_read(source, False, encoding), max_length)


def trees_of(source: TreeData, encoding: str | None, max_length: int | None = None) -> Sample:
    return prepared(as_read(source, True, encoding), max_length)
