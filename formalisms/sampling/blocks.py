"""A block of sampled sentences, and the views of it that output needs."""

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Floats, Ids, Ints
from formalisms.rig.backbone import HIDDEN
from formalisms.sampling import ordering
from formalisms.sampling.forest import TOP, Forest
from formalisms.sampling.requests import Requests, score
from formalisms.sampling.sampler import Sampler
from formalisms.sampling.voicing import SILENT


@frozen(eq=False)
class Block:
    """Consecutive sentences. The forest is lent: its arrays are used again for a later block."""

    first: int
    """The number of the first sentence, from 0."""
    sampler: Sampler
    forest: Forest
    drawn: Requests | None
    starts: Ints
    """Where each sentence starts among the tokens, and where the last ends."""
    tokens: Ids
    leaves: Ids
    """The node that yields each token."""
    vocabulary: list[str]

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @property
    def nodes(self) -> int:
        return int(self.forest.cursor[TOP])

    def hidden(self) -> Bools:
        """Return whether each node stands for nothing written, as a root or a terminal's node does."""
        by_rule = np.append(self.sampler.backbone.origin == HIDDEN, [True, True])
        return by_rule[self.forest.rule[: self.nodes]]

    def node_tokens(self) -> Ids:
        """Return each node's own token, or `SILENT`."""
        tokens = np.full(self.nodes, SILENT, dtype=np.uint32)
        tokens[self.leaves] = self.tokens
        return tokens

    def tour(self) -> tuple[Ids, Ints]:
        """Return each node where it opens, and plus `CLOSING` where it closes; and the sentences' starts."""
        starts, tour = np.empty_like(self.starts), np.empty(2 * self.nodes, dtype=np.uint32)
        ordering.measure(
            self.forest, self.sampler.tables.width, np.full_like(self.sampler.tables.width, 2), starts
        )
        ordering.list_tour(self.forest, starts, tour)
        return tour, starts

    def log_probabilities(self) -> Floats:
        """Return each derivation's log-probability. The run must be detailed and without Pitman-Yor state."""
        totals = np.zeros(self.nodes)
        if self.drawn:
            assembly = self.sampler.assembly
            if assembly.dispatching:
                totals[self.count :] = self.forest.log_dispatched[self.count : self.nodes]
            score(assembly.draws, self.drawn, assembly.scratch(), totals)
        ordering.add_up(self.forest, self.sampler.tables.log_weight, self.count, totals)
        return np.minimum(totals[: self.count], 0.0) + 0.0
