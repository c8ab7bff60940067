"""A block of sampled sentences, and the views of it that output needs."""

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ids, Ints, sum_by
from formalisms.sampling import ordering
from formalisms.sampling.expansion import Expansion
from formalisms.sampling.forest import TOP, Forest
from formalisms.sampling.requests import LISTED, NODE, Requests
from formalisms.sampling.voicing import SILENT


@frozen(eq=False)
class Block:
    """Consecutive sentences. The forest is lent: its arrays are used again for a later block."""

    first: int
    """The number of the first sentence, from 0."""
    tables: Expansion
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

    def node_tokens(self) -> Ids:
        """Return each node's own token, or `SILENT`."""
        tokens = np.full(self.nodes, SILENT, dtype=np.uint32)
        tokens[self.leaves] = self.tokens
        return tokens

    def tour(self) -> tuple[Ids, Ints]:
        """Return each node where it opens, and plus `CLOSING` where it closes; and the sentences' starts."""
        starts, tour = np.empty_like(self.starts), np.empty(2 * self.nodes, dtype=np.uint32)
        ordering.measure(self.forest, self.tables.width, np.full_like(self.tables.width, 2), starts)
        ordering.list_tour(self.forest, starts, tour)
        return tour, starts

    def log_probabilities(self) -> Floats:
        """Return each derivation's log-probability. The run must be detailed and without Pitman-Yor state."""
        totals = np.zeros(self.nodes)
        if self.drawn:
            size = self.drawn.counts[LISTED]
            totals = sum_by(
                self.drawn.rows[:size, NODE].astype(np.int64), self.drawn.log_probability[:size], self.nodes
            )
        ordering.add_up(
            self.forest, self.tables.log_probability, self.tables.grounds_draws, self.count, totals
        )
        return np.minimum(totals[: self.count], 0.0) + 0.0
