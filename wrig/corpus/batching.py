"""Handing sentences to a parser: in batches, on several threads, with the answers in order."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from formalisms.cftg.tuples import CLOSE, LEAF, OPEN
from formalisms.core.arrays import Bools, Ints, starts_of
from formalisms.core.errors import WrigError
from formalisms.core.flat_trees import FlatTrees
from formalisms.core.numbering import Numbering
from formalisms.core.trees import bracket_safe, line_safe
from formalisms.parsing.batches import Batch, TooLargeError
from formalisms.parsing.engine import Engine
from wrig.corpus.reading import File, name_of
from wrig.corpus.sentences import SentenceBlock, renumbered

_Result = TypeVar("_Result")
_FIRST_WORK = 1 << 12
"""The sum of the squares of a batch's lengths. Batches start small, so that a short job uses all cores."""


class Tally:
    """What has been met so far."""

    def __init__(self) -> None:
        self.sentences = self.outside = self.blank = 0
        self.first_outside = ""
        self.unknown = Counter[str]()

    def summary(self) -> str | None:
        if not self.outside:
            return None
        verb, words = (
            "is" if self.outside == 1 else "are",
            [f"`{w}`" for w, _ in self.unknown.most_common(10)],
        )
        text = (
            f"{self.outside:,} of {self.sentences:,} {verb} outside the language, first {self.first_outside}"
        )
        more = f" and {len(self.unknown) - len(words):,} more" * (len(self.unknown) > len(words))
        blank = f"; blank lines, which are the empty sentence: {self.blank:,}" * bool(self.blank)
        return text + blank + f"; unknown words: {', '.join(words)}{more}" * bool(words)


class Task(NamedTuple):
    """A batch, and where in a block it starts."""

    engine: Engine
    batch: Batch
    block: SentenceBlock
    first: int

    def note(self, tally: Tally, is_outside: Bools) -> None:
        batch, block = self.batch, self.block
        tally.sentences += len(is_outside)
        if is_outside.any():
            tally.outside += int(is_outside.sum())
            tally.blank += int((batch.lengths[is_outside] == 0).sum())
            tally.first_outside = tally.first_outside or block.place(self.first + int(is_outside.argmax()))
            ids = block.ids[block.offsets[self.first] :][: len(batch.words)][batch.words < 0]
            words = map(block.vocabulary.__getitem__, ids.tolist())
            tally.unknown.update(
                filter(None, (word[1:] for word in words)) if batch.partners.any() else words
            )


def spelled_trees(blocks: Iterable[FlatTrees], file: File | None) -> Iterator[SentenceBlock]:
    """Yield trees as sentences of brackets and leaves."""
    origin, is_escaped = "tree " if file is None else f"{name_of(file)}, tree ", file is not None
    # Text k is token 2k + 1 as a label, and 2k + 2 as a leaf.
    number, tokens, first = Numbering([""]), [CLOSE], 1
    for block in blocks:
        ids, offsets = _spelled(block, renumbered(number, block.ids, block.vocabulary))
        tokens += [kind + text for text in number.texts[len(tokens) // 2 :] for kind in (OPEN, LEAF)]
        yield SentenceBlock(origin, first, ids, offsets, tokens, False, is_escaped)
        first += len(offsets) - 1


def _spelled(trees: FlatTrees, texts: Ints) -> tuple[Ints, Ints]:
    """A node opens before its first descendant in postorder. One without children has the empty leaf."""
    inner = np.flatnonzero(trees.children >= 0)[::-1]
    lowest = trees.child(inner, -1) + 1
    order, opened = np.argsort(lowest, kind="stable"), np.bincount(lowest, minlength=len(texts))
    starts = starts_of(opened + 1 + (trees.children == 0))
    ids = np.full(starts[-1], 2)
    ids[starts[1:] - 1] = np.where(trees.children < 0, 2 * texts + 2, 0)
    ids[(starts - starts_of(opened))[lowest[order]] + np.arange(len(order))] = 2 * texts[inner[order]] + 1
    return ids, starts[trees.starts]


def _partners(block: SentenceBlock) -> Ints:
    """Sorted by depth, each opening bracket is followed by the one that closes it."""
    steps = block.ids % 2 - (block.ids == 0)
    brackets, partners = np.flatnonzero(steps), np.zeros(len(steps), dtype=np.int64)
    pairs = brackets[np.argsort((np.cumsum(steps) + (steps < 0))[brackets], kind="stable")]
    partners[pairs[::2]] = pairs[1::2] - pairs[::2]
    return partners


def tasks(
    blocks: Iterable[SentenceBlock], engine_of: Callable[[bool], Engine], trees: bool, answers: int = 1
) -> Iterator[Task]:
    """A batch is the smaller, the more answers each sentence is to get."""
    known, work, stop = dict[int, list[int]](), _FIRST_WORK, np.zeros(1, dtype=np.bool_)

    @cache
    def numbers(engine: Engine, is_escaped: bool) -> Mapping[str, int]:
        """A token as it stands comes before another's escaped spelling. In a tree, each begins with its kind."""
        own, kind = engine.vocabulary, int(trees)
        tokens = own.items() if is_escaped else ()
        escaped = {t[:kind] + safe(t[kind:]): k for t, k in tokens for safe in (line_safe, bracket_safe)}
        return {**escaped, **own} if escaped else own

    for block in blocks:
        engine, lengths = engine_of(block.is_text), np.diff(block.offsets)
        if lengths.max() > engine.max_length:
            at = int((lengths > engine.max_length).argmax())
            raise WrigError(
                f"{block.place(at)}: this has {lengths[at]:,} tokens; the limit is {engine.max_length:,}"
            )
        words = _translated(block, known.setdefault(id(engine), []), numbers(engine, block.is_escaped))
        partners = _partners(block) if trees else np.zeros_like(words)
        costs, cuts = (
            np.cumsum((lengths + 4) * ((8 if trees else lengths + 4) + min(answers - 1, 1 << 20))),
            [0],
        )
        while cuts[-1] < len(block):
            cuts.append(int(np.searchsorted(costs, costs[cuts[-1]] + work, "right")))
            work = min(2 * work, engine.most_work)
        for first, last in pairwise(cuts):
            offsets = block.offsets[first : last + 1]
            span = slice(offsets[0], offsets[-1])
            yield Task(engine, Batch(words[span], offsets - offsets[0], partners[span], stop), block, first)


def _translated(block: SentenceBlock, known: list[int], vocabulary: Mapping[str, int]) -> Ints:
    known += [vocabulary.get(token, -1) for token in block.vocabulary[len(known) :]]
    if len(known) > 4 * len(block.ids):
        return np.array([known[k] for k in block.ids.tolist()], dtype=np.int64)
    return np.array(known, dtype=np.int64)[block.ids]


def answered(
    work: Iterator[Task], ask: Callable[[Task], _Result], threads: int
) -> Iterator[tuple[Task, _Result]]:
    """Yield each task with its answer. Kernels run off the main thread, which so stays free to be interrupted."""
    waiting: deque[tuple[Task, Future[_Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            while True:
                for task in islice(work, 2 * threads - len(waiting)):
                    waiting.append((task, pool.submit(ask, task)))
                if not waiting:
                    return
                task, future = waiting[0]
                try:
                    result = future.result()
                except TooLargeError as error:
                    raise WrigError(f"{task.block.place(task.first + error.sentence)}: {error}") from None
                waiting.popleft()
                yield task, result
        finally:
            for task, future in waiting:
                future.cancel()
                task.batch.stop[0] = True
