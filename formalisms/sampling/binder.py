"""Driving the kernels that give a run's nodes their indices: making room, and naming what went wrong."""

import threading

import numpy as np

from formalisms.core.errors import GrammarError
from formalisms.core.hashing import digest
from formalisms.rig.grammar import uncovered_key
from formalisms.rig.weighing import dead_end
from formalisms.sampling import requests
from formalisms.sampling.binding import bind
from formalisms.sampling.draws import Scratch
from formalisms.sampling.forest import TOP, Forest, doubled, too_large
from formalisms.sampling.requests import DONE, Requests, fulfil, no_requests
from formalisms.sampling.restaurants import with_room
from formalisms.sampling.sampler import Sampler
from formalisms.sampling.turns import Turns


class Binder:
    """Holds a run's Pitman-Yor state, which blocks use in turn."""

    def __init__(self, sampler: Sampler, seed: int, sentences: float, turns: Turns) -> None:
        self.sampler, self.assembly, self.sentences, self.turns = sampler, sampler.assembly, sentences, turns
        self.restaurants = self.assembly.restaurants(np.uint64(digest("restaurants", seed)), sampler.rows)
        self._local = threading.local()

    def bind(self, forest: Forest, first: int, count: int) -> tuple[Forest, Requests]:
        """Return the forest with its indices, and its draws. A dynamic one is grown too, and may move."""
        assembly, stateful = self.assembly, self.sampler.backbone.inspection.stateful
        asked = getattr(self._local, "requests", None) or no_requests(
            1024, assembly.layers.key_arity, assembly.registers, assembly.queues
        )
        asked.clear()
        scratch, dynamic = assembly.scratch(), assembly.dispatching
        program = (
            self.sampler.tables,
            assembly.binding,
            assembly.draws,
            dynamic,
            dynamic and self.sampler.budgets,
        )
        if dynamic and stateful:
            self.turns.wait(first)
        while (ended := bind(*program, self.restaurants, forest, asked, scratch, count))[0] != DONE:
            if ended[0] == requests.NEEDS_REQUESTS:
                self._local.requests = asked = requests.doubled(asked)
            elif ended[0] == requests.NEEDS_NODES:
                forest = doubled(forest)
            else:
                self._recover(*ended, forest, asked, scratch, first, first + count)
        if stateful:
            self.turns.wait(first)
        while (ended := fulfil(assembly.draws, self.restaurants, asked, scratch))[0] != DONE:
            self._recover(*ended, forest, asked, scratch, first, first + count / 2)
        if stateful:
            self.turns.advance(first + count)
        requests.resolve(asked.slots, forest.values[: forest.cursor[TOP]].ravel())
        return forest, asked

    def _recover(
        self,
        status: int,
        culprit: int,
        forest: Forest,
        asked: Requests,
        scratch: Scratch,
        first: int,
        seen: float,
    ) -> None:
        backbone = self.sampler.backbone
        if status == requests.NEEDS_SEATS:
            self.restaurants = with_room(
                self.restaurants, self.assembly.draws.seatings, self.sentences / seen
            )
        elif status == requests.TOO_LARGE:
            raise too_large(first + culprit)
        elif status == requests.DEAD_END:
            edge, codes = int(forest.edge[culprit]), asked.slots.take(forest.values[culprit], mode="clip")
            symbol = backbone.symbol(self.sampler.tables.edges["state"][edge], codes)
            raise GrammarError(dead_end(symbol, (backbone.item_place(edge),)))
        else:
            site = self.assembly.layers.sites[culprit]
            found = zip(site.sorts, scratch.key[1:].tolist(), strict=False)
            terms = (sort.decode(backbone.grammar, code) for sort, code in found)
            raise GrammarError(uncovered_key(site.key.with_indices(terms), site.place))
