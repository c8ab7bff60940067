"""Reading chosen derivations back in the user's own rules."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints, Records, starts_of
from formalisms.core.compiler import kernel
from formalisms.core.errors import WrigError
from formalisms.core.trees import Step, Tree
from formalisms.parsing.forest import NONE

UNSEEN, HOLE, CHAIN = -1, -2, -3
"""The sources of rules that show nothing. A `CHAIN` reads as its left child, with its right at the `HOLE`."""
MAX_NODES = 20_000_000
_Label = TypeVar("_Label")


@frozen(eq=False)
class Legend:
    """A *source* is a node of a derivation as the user sees it: a step, a token, or a step over one token."""

    sources: Ints
    """For each of a forest's rules."""
    written: Ints
    """For each source, the grammar's rule, or a negative number."""
    name: Callable[[int], str | None]
    step: Callable[[int], Step | None]
    token: Callable[[int], str]
    layouts: Sequence[Sequence[int | str]] | None = None
    """For each source, its tokens and the places of its children, unless the forest has them in order."""
    looks: Callable[[Ints, bool], Ints] = lambda sources, _: sources
    """Numbers some sources. Those with one number have the same token and name or, in detail, the same step."""

    def written_counts(self, counts: Floats, size: int) -> Floats:
        """Turn counts of a forest's rules into counts of the grammar's."""
        rules = np.where(self.sources < 0, -1, self.written[np.maximum(self.sources, 0)])
        return np.bincount(rules[rules >= 0], counts[rules >= 0], size).astype(np.float64)


@frozen(eq=False)
class Readings:
    """Derivations, each as its sources in preorder, with a source's complement where it closes."""

    legend: Legend
    events: Ints
    starts: Ints
    log_probabilities: Floats
    sentence_starts: Ints
    """Where each sentence's derivations start."""

    @staticmethod
    def of(legend: Legend, back: Records, roots: Ints, log_probabilities: Floats, starts: Ints) -> "Readings":
        """Follow each node's one edge down from the roots."""
        room, ends = 256 * len(roots) + 256, np.zeros(len(roots) + 1, dtype=np.int64)
        while True:
            events = np.empty(room, dtype=np.int64)
            done = _walk(back, legend.sources, roots.astype(np.int64), np.empty_like(events), events, ends)
            if done == len(roots):
                return Readings(legend, events[: ends[-1]], ends, log_probabilities, starts)
            if room - ends[done] > 2 * MAX_NODES:
                raise WrigError(f"a parse has more than the limit of {MAX_NODES:,} nodes")
            room *= 4

    @staticmethod
    def merged(parts: Iterable["Readings"]) -> Iterator["Readings"]:
        """Join the neighbours that have one legend."""
        for legend, group in groupby(parts, lambda part: part.legend):
            own = list(group)
            yield Readings(
                legend,
                np.concatenate([part.events for part in own]),
                starts_of(np.concatenate([np.diff(part.starts) for part in own])),
                np.concatenate([part.log_probabilities for part in own]),
                starts_of(np.concatenate([np.diff(part.sentence_starts) for part in own])),
            )

    def tree(self, number: int, label: Callable[[int], _Label | None]) -> Tree[_Label]:
        legend, above, children = self.legend, list[list[Any]](), list[Any]()
        for event in self.events[self.starts[number] : self.starts[number + 1]].tolist():
            if event >= 0:
                above.append(children)
                children = [token] if (token := legend.token(event)) else []
                continue
            if legend.layouts:
                children = [
                    part if isinstance(part, str) else children[part] for part in legend.layouts[~event]
                ]
            own = label(~event)
            above[-1] += children if own is None else [Tree(own, tuple(children))]
            children = above.pop()
        root: Tree[_Label] = children[0]
        return root


@kernel
def _walk(back: Records, sources: Ints, roots: Ints, stack: Ints, events: Ints, ends: Ints) -> int:
    """Return how many of the roots there was room for."""
    at, hole = 0, 0
    for k in range(len(roots)):
        stack[0], top = roots[k], 1
        while top:
            top -= 1
            if at + top + 4 > len(events):
                return k
            if stack[top] < 0:
                events[at] = stack[top]
                at += 1
                continue
            edge = back[stack[top]]
            source, left, right = sources[edge["rule"]], edge["left"], edge["right"]
            if source == CHAIN:
                hole, right = right, NONE
            elif source == HOLE:
                left = hole
            elif source != UNSEEN:
                events[at], stack[top] = source, ~source
                at, top = at + 1, top + 1
            for child in (np.int64(right), np.int64(left)):
                stack[top] = child
                top += child != NONE
        ends[k + 1] = at
    return len(roots)
