"""Sampling sentences."""

import operator
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import TypeVar, Unpack

import numpy as np
from attrs import field, frozen

from formalisms.core.arrays import Ids, Ints, starts_of
from formalisms.core.cores import thread_count
from formalisms.core.errors import OptionError
from formalisms.core.flat_trees import FlatTrees
from formalisms.core.hashing import fresh_seed
from formalisms.core.trees import Derivation, Tree
from formalisms.sampling.blocks import Block
from formalisms.sampling.reading import (
    derivations_of,
    derived_trees_of,
    flat_derived_trees_of,
    flat_trees_of,
    sentences_of,
    trees_of,
)
from formalisms.sampling.run import Run
from formalisms.sampling.sampler import Sampler
from formalisms.sampling.templates import Reader
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.corpus.derived import DerivedTreeWriter
from wrig.corpus.formats import writer_for
from wrig.corpus.writer import Writer
from wrig.output import Target, opened

_Result = TypeVar("_Result")


@frozen(eq=False)
class TokenIds:
    """Sentence k is `ids[offsets[k] : offsets[k + 1]]`, and an id is a position in `vocabulary`."""

    ids: Ids
    offsets: Ints
    vocabulary: list[str] = field(repr=False)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Ids]:
        return (self.ids[start:end] for start, end in pairwise(self.offsets.tolist()))


@frozen(eq=False)
class Corpus:
    """A seeded sample that is made as it is read. Every view, and every pass, shows the same sentences."""

    grammar: Grammar
    n: int | None
    """The number of sentences, or None for no end."""
    seed: int
    threads: int | None = field(repr=False)
    sampler: Sampler = field(repr=False)

    def _blocks(self, view: Callable[[Block], _Result], detailed: bool = False) -> Iterator[_Result]:
        with self.grammar.explained():
            yield from Run(self.sampler, self.n, self.seed, detailed).map(view, self.threads)

    def __len__(self) -> int:
        if self.n is None:
            raise TypeError("this corpus has no end")
        return self.n

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        """Yield each sentence as a tuple of tokens."""
        return chain.from_iterable(map(sentences_of, self._blocks(_tokens)))

    @cached_property
    def _tree_reader(self) -> Reader:
        return Reader(self.sampler.backbone, self.grammar.trees().tree_templates(), self.sampler.tables.width)

    def trees(self) -> Iterator[Tree[str] | str]:
        """Yield each tree. A tree grammar gives its derived trees, of which a lone leaf is a string."""
        if self.grammar.tree_grammar:
            return chain.from_iterable(self._blocks(partial(derived_trees_of, self._tree_reader)))
        return chain.from_iterable(self._blocks(lambda block: trees_of(self.sampler.backbone, block)))

    def tree_blocks(self) -> Iterator[FlatTrees]:
        """Yield the same trees as arrays, a block at a time."""
        if self.grammar.tree_grammar:
            return self._blocks(partial(flat_derived_trees_of, self._tree_reader))
        return self._blocks(lambda block: flat_trees_of(block, block.tour()[0]))

    def derivations(self) -> Iterator[Derivation]:
        view = self._blocks(lambda block: derivations_of(self.sampler.backbone, block), detailed=True)
        return chain.from_iterable(view)

    def token_id_blocks(self) -> Iterator[TokenIds]:
        """Yield the token ids a block of sentences at a time. The blocks share one growing vocabulary."""
        return (TokenIds(*parts) for parts in self._blocks(_tokens))

    def token_ids(self) -> TokenIds:
        """Return all the token ids."""
        if self.n is None:
            raise OptionError("a corpus with no end has no array of all its ids; use `token_id_blocks`")
        blocks = [TokenIds(np.zeros(0, dtype=np.uint32), starts_of([]), []), *self.token_id_blocks()]
        lengths = np.concatenate([np.diff(block.offsets) for block in blocks])
        return TokenIds(
            np.concatenate([block.ids for block in blocks]), starts_of(lengths), blocks[-1].vocabulary
        )

    def write(
        self, target: Target, format: str = "text", progress: Callable[[int], object] | None = None
    ) -> None:
        """Write to a binary file, or to a path: whole or not at all, and gzipped if its name ends in `.gz`.

        `progress` is told the number of sentences in each block.
        """
        if format == "tree" and self.grammar.tree_grammar:
            writer: Writer = DerivedTreeWriter(self.sampler.backbone, self._tree_reader)
        else:
            writer = writer_for(format)(self.sampler.backbone)
        with opened(target) as write:
            for count, data in self._blocks(
                lambda block: (block.count, writer.render(block)), writer.detailed
            ):
                write(data)
                if progress:
                    progress(count)


def _tokens(block: Block) -> tuple[Ids, Ints, list[str]]:
    return block.tokens, block.starts, block.vocabulary


def generate(
    grammar: GrammarLike,
    n: int | None = None,
    *,
    seed: int | None = None,
    min_length: int = 0,
    max_length: int | None = None,
    threads: int | None = None,
    **settings: Unpack[Settings],
) -> Corpus:
    """Return n sentences, or no end of them, from exactly the grammar's distribution.

    A seed fixes them whatever the number of threads, and a shorter corpus is a prefix of a longer one.
    With a minimum or a maximum, the distribution is conditioned on the number of tokens.
    """
    if n is not None and operator.index(n) < 0:
        raise OptionError("the number of sentences cannot be negative")
    thread_count(threads)
    loaded = load(grammar, **settings)
    with loaded.explained():
        templates = loaded.reading.string_templates() if loaded.weighed and loaded.reading else None
        sampler = Sampler(loaded.weighed, min_length, max_length, templates)
    return Corpus(loaded, n, fresh_seed() if seed is None else operator.index(seed), threads, sampler)
