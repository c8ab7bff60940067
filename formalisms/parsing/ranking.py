"""The k best derivations of a forest's nodes, found lazily (Jimenez and Marzal 2000; Huang and Chiang 2005).

A node's next derivation needs only the next derivations of the parts of its last one, so cycles do no harm.
"""

from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Records, records
from formalisms.parsing.forest import EDGE, NONE, Forest, by_head


class _Candidate(NamedTuple):
    cost: float
    rule: int
    left: int
    right: int
    left_rank: int = 0
    right_rank: int = 0


class _Node:
    def __init__(self, best: _Candidate, others: list[_Candidate]) -> None:
        heapify(others)
        self.found, self.waiting, self.is_spent = [best], others, False


class Ranking:
    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.edges = by_head(
            np.concatenate([forest.base.edges, forest.edges]) if forest.base else forest.edges
        )
        self.heads = self.edges["head"].astype(np.int64)
        self.costs = np.append(-forest.best[0], 0.0)
        self.nodes: dict[int, _Node] = {}
        self.numbers: dict[tuple[int, int], int] = {}
        self.named: list[tuple[int, int]] = []

    def best(self, root: int, k: int) -> list[tuple[float, int]]:
        """Return up to k log weights, best first, each with a node that has only that derivation in `back`."""
        node = self._node(root)
        while len(node.found) < k and not node.is_spent:
            self._advance(root)
        return [(-found.cost, self._number(root, rank)) for rank, found in enumerate(node.found[:k])]

    def back(self) -> Records:
        """Return the one edge of each node that `best` has returned, and of all below them."""
        edges = []
        for number, rank in self.named:
            _, rule, left, right, left_rank, right_rank = self.nodes[number].found[rank]
            edges.append((number, rule, self._number(left, left_rank), self._number(right, right_rank)))
        return np.concatenate([self.forest.best[1], records(edges, EDGE)])

    def _number(self, node: int, rank: int) -> int:
        if rank and (node, rank) not in self.numbers:
            self.numbers[node, rank] = self.forest.size + len(self.named)
            self.named.append((node, rank))
        return self.numbers[node, rank] if rank else node

    def _node(self, number: int) -> _Node:
        if number not in self.nodes:
            edges = self.edges[slice(*np.searchsorted(self.heads, [number, number + 1]))]
            costs = (
                self.costs[edges["left"]] + self.costs[edges["right"]] - self.forest.log_weight[edges["rule"]]
            )
            top = self.forest.best[1][number].item()
            others = [
                _Candidate(c, *e[1:]) for c, e in zip(costs.tolist(), edges.tolist(), strict=True) if e != top
            ]
            self.nodes[number] = _Node(_Candidate(self.costs.item(number), *top[1:]), others)
        return self.nodes[number]

    def _advance(self, root: int) -> None:
        pending = [root]
        while pending:
            node = self.nodes[pending[-1]]
            last = node.found[-1]
            # The left rank moves only while the right is at its first, so that each pair is met once.
            moves = [(last.right, last.right_rank + 1, "right_rank")]
            moves += [(last.left, last.left_rank + 1, "left_rank")] * (not last.right_rank)
            children = [(n, self._node(n), rank, field) for n, rank, field in moves if n != NONE]
            if short := [
                n for n, child, rank, _ in children if len(child.found) <= rank and not child.is_spent
            ]:
                pending.append(short[0])
                continue
            for _, child, rank, field in children:
                if rank < len(child.found):
                    cost = last.cost + child.found[rank].cost - child.found[rank - 1].cost
                    heappush(node.waiting, last._replace(cost=max(cost, last.cost), **{field: rank}))
            if node.waiting:
                node.found.append(heappop(node.waiting))
            else:
                node.is_spent = True
            pending.pop()
