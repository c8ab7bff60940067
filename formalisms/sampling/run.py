"""One seeded run of a sampler: blocks of sentences, made on several threads and delivered in order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.errors import GrammarError, WrigError
from formalisms.core.hashing import digest
from formalisms.rig.backbone import VOICED
from formalisms.rig.grammar import uncovered_key
from formalisms.rig.weighing import dead_end
from formalisms.sampling import binding, ordering
from formalisms.sampling.blocks import Block
from formalisms.sampling.expansion import expand, plant
from formalisms.sampling.forest import MAX_NODES, Forest, doubled, empty_forest
from formalisms.sampling.restaurants import with_room
from formalisms.sampling.sampler import Sampler
from formalisms.sampling.turns import Turns
from formalisms.sampling.voicing import SILENT, Voicing

_Result = TypeVar("_Result")

BLOCK_NODES = 1 << 18
"""The nodes in a usual block: enough to hide Python's share, and few enough to stay in cache."""
_FIRST_BLOCK = 16


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Run:
    """Sentence k depends on the seed, on k, and through Pitman-Yor state on the sentences before it.

    A `detailed` run gives every node its indices and log-probability even if no token depends on them.
    """

    def __init__(self, sampler: Sampler, seed: int, detailed: bool = False) -> None:
        backbone = sampler.backbone
        self.sampler, self.detailed = sampler, detailed
        self.seed = np.uint64(digest("seed", seed))
        self.stateful = backbone.inspection.stateful
        self.voiced = bool((backbone.origin == VOICED).any())
        self.binds = self.stateful or (backbone.is_indexed and (detailed or self.voiced))
        self.voicing = Voicing(backbone, sampler.speech)
        if self.binds:
            self.restaurants = sampler.assembly.restaurants()
        self._budgets = sampler.condition.budgets if sampler.condition else None
        self._binding, self._speaking = Turns(), Turns()
        self._local = threading.local()

    def map(
        self, view: Callable[[Block], _Result], n: int | None, threads: int | None = None
    ) -> Iterator[_Result]:
        """Yield a view of each block of the first n sentences, or without end. Views run on the threads."""
        threads = threads or usable_cores()
        waiting: deque[Future[tuple[list[_Result], int, int]]] = deque()
        first, size, sentences, nodes = 0, _FIRST_BLOCK, 0, 0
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
                if self._grow(first, size):
                    block = self._finish(first, size)
                    views.append(view(block))
                    nodes += block.nodes
                else:
                    spans += [(first + size // 2, size - size // 2), (first, size // 2)]
        except BaseException:
            self._end(first)
            raise
        return views, count, nodes

    def _end(self, sentence: int) -> None:
        self._binding.end(sentence)
        self._speaking.end(sentence)

    def _forest(self, capacity: int) -> Forest:
        forest: Forest | None = getattr(self._local, "forest", None)
        if forest is None or len(forest.rule) < capacity:
            arity = self.sampler.backbone.arity if self.binds else 0
            self._local.forest = forest = empty_forest(capacity, arity, self.sampler.tables.widest)
        return forest

    def _grow(self, first: int, count: int) -> bool:
        """Plant some sentences in this thread's forest, and grow them. Return False if they are too many."""
        tables, condition = self.sampler.tables, self.sampler.condition
        capacity, most = 2 * (BLOCK_NODES + count + tables.widest), MAX_NODES + tables.widest + 3
        while True:
            forest = self._forest(capacity)
            plant(tables, forest, self.seed, first, count)
            if condition:
                forest.budget[count : 2 * count] = condition.columns_for(forest.seed[:count])
            if self.detailed:
                forest.log_drawn.fill(0.0)
            if self.sampler.backbone.dispatches or expand(tables, self._budgets, forest, count):
                return True
            if count > 1 and len(forest.rule) >= 8 * BLOCK_NODES:
                return False
            if len(forest.rule) >= most:
                raise _too_large(first)
            capacity = min(4 * len(forest.rule), most)

    def _finish(self, first: int, count: int) -> Block:
        if self.stateful:
            self._binding.wait(first)
        if self.binds:
            self._bind(first, count)
        if self.stateful:
            self._binding.advance(first + count)
        forest, tables, emits = self._local.forest, self.sampler.tables, self.sampler.emits
        starts = np.empty(count + 1, dtype=np.int64)
        ordering.measure(forest, tables.width, emits, starts)
        leaves: Ids = np.empty(starts[-1] + 1, dtype=np.uint32)
        ordering.list_leaves(forest, emits, starts, leaves)
        leaves = leaves[:-1]
        if self.voiced:
            self._speaking.wait(first)
        tokens = self.voicing.tokens(forest, leaves)
        if self.voiced:
            self._speaking.advance(first + count)
            starts, tokens, leaves = self._without_silence(starts, tokens, leaves)
        return Block(first, tables, forest, starts, tokens, leaves, self.voicing.vocabulary.tokens)

    def _without_silence(self, starts: Ints, tokens: Ids, leaves: Ids) -> tuple[Ints, Ids, Ids]:
        silent = np.flatnonzero(tokens == SILENT)
        if not len(silent):
            return starts, tokens, leaves
        if self.sampler.condition:
            raise WrigError("the voicebox gave an empty token, so a condition on length cannot be kept")
        return starts - np.searchsorted(silent, starts), np.delete(tokens, silent), np.delete(leaves, silent)

    def _bind(self, first: int, count: int) -> None:
        sampler, assembly, local = self.sampler, self.sampler.assembly, self._local
        scratch, budgets = assembly.scratch(), self._budgets if assembly.dispatching else None
        program = sampler.tables, assembly.binding, assembly.draws, assembly.dispatching, budgets
        while True:
            status, culprit = binding.bind(*program, self.restaurants, local.forest, scratch, count)
            if status == binding.DONE:
                return
            if status == binding.NEEDS_SEATS:
                self.restaurants = with_room(self.restaurants, assembly.binding.seatings)
            elif status == binding.NEEDS_NODES:
                local.forest = doubled(local.forest)
            elif status == binding.TOO_LARGE:
                raise _too_large(first + culprit)
            elif status == binding.DEAD_END:
                edge = int(local.forest.edge[culprit])
                symbol = sampler.backbone.symbol(
                    sampler.tables.edges["state"][edge], local.forest.values[culprit]
                )
                raise GrammarError(dead_end(symbol, (sampler.backbone.item_place(edge),)))
            else:
                site = assembly.sites[culprit]
                found = zip(site.sorts, scratch.key[1:].tolist(), strict=False)
                terms = (sort.decode(sampler.backbone.grammar, code) for sort, code in found)
                raise GrammarError(uncovered_key(site.key.with_indices(terms), site.place))


def _too_large(sentence: int) -> WrigError:
    return WrigError(
        f"the derivation of sentence {sentence + 1:,} has more than {MAX_NODES:,} nodes, which is the limit; "
        "give a `--max-length`, or lower the weight of a recursive rule"
    )
