"""One seeded run of a sampler: blocks of sentences, made on several threads and delivered in order."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.cores import thread_count
from formalisms.core.errors import WrigError
from formalisms.core.hashing import digest
from formalisms.rig.backbone import VOICED
from formalisms.sampling import ordering
from formalisms.sampling.binder import Binder
from formalisms.sampling.blocks import Block
from formalisms.sampling.expansion import expand, plant
from formalisms.sampling.forest import MAX_NODES, Forest, empty_forest, too_large
from formalisms.sampling.sampler import Sampler
from formalisms.sampling.turns import Turns
from formalisms.sampling.voicing import SILENT, Voicing

_Result = TypeVar("_Result")

BLOCK_NODES = 1 << 18
"""The nodes in a usual block: enough to hide Python's share, and few enough to stay in cache."""
_FIRST_BLOCK = 16
_ROOMY_SENTENCE = 64


class Run:
    """Sentence k depends on the seed, on k, and through Pitman-Yor state on the sentences before it.

    A `detailed` run gives every node its indices and log-probability even if no token depends on them.
    Runs of one backbone that follow each other may share a `voicing`, and so spell each word once.
    """

    def __init__(
        self,
        sampler: Sampler,
        n: int | None,
        seed: int,
        detailed: bool = False,
        voicing: Voicing | None = None,
    ) -> None:
        backbone = sampler.backbone
        self.sampler, self.n, self.detailed = sampler, n, detailed
        self.seed = np.uint64(digest("seed", seed))
        self.voiced = bool((backbone.origin == VOICED).any())
        self.voicing = voicing or Voicing(backbone, sampler.speech)
        self._seating, self._speaking = Turns(), Turns()
        self.binder = None
        if backbone.inspection.stateful or (backbone.is_indexed and (detailed or self.voiced)):
            self.binder = Binder(sampler, seed, math.inf if n is None else n, self._seating)
        self._local = threading.local()

    def map(
        self, view: Callable[[Block], _Result], threads: int | None = None
    ) -> Generator[_Result, None, None]:
        """Yield a view of each block. Views run on the threads."""
        threads, n = thread_count(threads), self.n
        waiting: deque[Future[tuple[list[_Result], int, int]]] = deque()
        first, size, sentences, nodes = 0, _FIRST_BLOCK, 0, 0
        # Once it has freed a chunk this large, glibc keeps the blocks' buffers and does not map each afresh.
        np.empty(30 << 20, dtype=np.uint8)
        with ThreadPoolExecutor(threads) as pool:
            try:
                while True:
                    # Blocks start small and few, so that a reader who stops early waits little.
                    ahead = 2 * threads if nodes >= BLOCK_NODES else 1
                    while len(waiting) < ahead and first != n:
                        count = size if n is None else min(size, n - first)
                        waiting.append(pool.submit(self._work, view, first, count))
                        first += count
                    if not waiting:
                        return
                    views, count, used = waiting.popleft().result()
                    sentences, nodes = sentences + count, nodes + used
                    size = max(1, min(4 * sentences, BLOCK_NODES * sentences // nodes))
                    yield from views
            finally:
                self._end(0)
                pool.shutdown(cancel_futures=True)

    def _work(
        self, view: Callable[[Block], _Result], first: int, count: int
    ) -> tuple[list[_Result], int, int]:
        views, nodes, spans = [], 0, [(first, count)]
        try:
            while spans:
                first, size = spans.pop()
                self._speaking.check(first)
                if forest := self._grow(first, size):
                    block = self._finish(forest, first, size)
                    views.append(view(block))
                    nodes += block.nodes
                else:
                    spans += [(first + size // 2, size - size // 2), (first, size // 2)]
        except BaseException:
            self._end(first)
            raise
        return views, count, nodes

    def _end(self, sentence: int) -> None:
        self._seating.end(sentence)
        self._speaking.end(sentence)

    def _forest(self, capacity: int) -> Forest:
        forest: Forest | None = getattr(self._local, "forest", None)
        if forest is None or len(forest.rule) < capacity:
            arity = self.sampler.backbone.arity if self.binder else 0
            self._local.forest = forest = empty_forest(capacity, arity, self.sampler.tables.slack)
        return forest

    def _grow(self, first: int, count: int) -> Forest | None:
        """Plant some sentences in this thread's forest, and grow them. Return None if they are too many."""
        tables, condition = self.sampler.tables, self.sampler.condition
        nodes = BLOCK_NODES if self.n is None else min(BLOCK_NODES, _ROOMY_SENTENCE * self.n)
        capacity, most = 2 * (2 * nodes + _FIRST_BLOCK + tables.slack), MAX_NODES + tables.slack
        while True:
            forest = self._forest(capacity)
            plant(tables, forest, self.seed, first, count)
            if condition:
                forest.budget[count : 2 * count] = condition.columns_for(forest.seed[:count])
            if self.sampler.backbone.dispatches or expand(tables, self.sampler.budgets, forest, count):
                return forest
            if count > 1 and len(forest.rule) >= 8 * BLOCK_NODES:
                return None
            if len(forest.rule) >= most:
                raise too_large(first)
            capacity = min(4 * len(forest.rule), most)

    def _finish(self, forest: Forest, first: int, count: int) -> Block:
        drawn = None
        if self.binder:
            forest, drawn = self.binder.bind(forest, first, count)
            self._local.forest = forest
        leaves, starts = self._leaves(forest, count)
        if self.voiced:
            self._speaking.wait(first)
        tokens = self.voicing.tokens(forest, leaves)
        if self.voiced:
            self._speaking.advance(first + count)
            starts, tokens, leaves = self._without_silence(starts, tokens, leaves)
        return Block(
            first, self.sampler, forest, drawn, starts, tokens, leaves, self.voicing.vocabulary.tokens
        )

    def _leaves(self, forest: Forest, count: int) -> tuple[Ids, Ints]:
        if self.sampler.reader:
            return self.sampler.reader.read(forest, count)
        starts = np.empty(count + 1, dtype=np.int64)
        ordering.measure(forest, self.sampler.tables.width, self.sampler.emits, starts)
        leaves = np.empty(starts[-1] + 1, dtype=np.uint32)
        ordering.list_leaves(forest, self.sampler.emits, starts, leaves)
        return leaves[:-1], starts

    def _without_silence(self, starts: Ints, tokens: Ids, leaves: Ids) -> tuple[Ints, Ids, Ids]:
        silent = np.flatnonzero(tokens == SILENT)
        if not len(silent):
            return starts, tokens, leaves
        if self.sampler.condition:
            raise WrigError("the voicebox gave an empty token, so a condition on length cannot be kept")
        return starts - np.searchsorted(silent, starts), np.delete(tokens, silent), np.delete(leaves, silent)
