"""The derivations of a block of sentences, as flat arrays."""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bits, Floats, Ids, Ints
from formalisms.core.errors import WrigError

MAX_NODES = 30_000_000
"""The most nodes that one derivation may have."""

TOP, SENTENCE, SENTENCE_TOP, DEPTH = range(4)
"""Places in `Forest.cursor`: the number of nodes, then how far a binding that ran out of room has come."""


class Forest(NamedTuple):
    """Node k is the root of sentence k, above its start symbol.

    A node's children come after it, side by side, in surface order. Each node has a seed that depends only on
    the sentence's number and on the written path to it, so neither blocks, threads nor flips change a choice.
    """

    parent: Ids
    edge: Ids
    """The edge of the rule table that the node fills."""
    seed: Bits
    rule: Ids
    first: Ids
    """The first child."""
    budget: Ids
    """Under a condition on length, the column of the length tables that the node must meet."""
    log_dispatched: Floats
    """In a dynamic grammar, the log of the share that the node's bucket has among those that match."""
    values: Ids
    """A row of coded indices for each node."""
    work: Ids
    spare: Ids
    """Two arrays for whichever pass is running."""
    pending: Ints
    """The grounded draws that wait within one rule."""
    cursor: Ints


def empty_forest(capacity: int, arity: int, widest: int) -> Forest:
    """Return room for nodes. The pages of an array that a grammar does not need are never touched."""

    def ids() -> Ids:
        return np.empty(capacity, dtype=np.uint32)

    return Forest(
        parent=ids(),
        edge=ids(),
        seed=np.empty(capacity, dtype=np.uint64),
        rule=ids(),
        first=ids(),
        budget=ids(),
        log_dispatched=np.empty(capacity),
        values=np.empty((capacity, arity), dtype=np.uint32),
        work=ids(),
        spare=ids(),
        pending=np.empty((widest + 1, 2), dtype=np.int64),
        cursor=np.zeros(4, dtype=np.int64),
    )


def doubled(forest: Forest) -> Forest:
    """Return the same forest with twice the room."""
    larger = empty_forest(2 * len(forest.rule), forest.values.shape[1], len(forest.pending) - 1)
    for name, old in forest._asdict().items():
        getattr(larger, name)[: len(old)] = old
    return larger


def too_large(sentence: int) -> WrigError:
    return WrigError(
        f"the derivation of sentence {sentence + 1:,} has more than {MAX_NODES:,} nodes, which is the limit; "
        "give a `--max-length`, or lower the weight of a recursive rule"
    )
