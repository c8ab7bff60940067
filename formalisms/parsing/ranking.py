"""The k best derivations of a forest's nodes, found lazily (Jimenez and Marzal 2000; Huang and Chiang 2005).

A node's next derivation needs only the next derivations of the parts of its last one, so cycles do no harm.
"""

from heapq import heappop, heappush
from typing import Any

import numpy as np

from formalisms.core.arrays import Records, records, starts_of
from formalisms.parsing.forest import EDGE, NONE, Forest

_Candidate = tuple[Any, ...]
"""Minus a log weight, a rule, two children, and the rank of each child's derivation."""


class _Node:
    def __init__(self, best: _Candidate, others: list[_Candidate]) -> None:
        """The others are sorted, and so are a heap."""
        self.found, self.waiting, self.is_spent = [best], others, False


class Ranking:
    def __init__(self, forest: Forest, k: int) -> None:
        self.forest, self.k = forest, k
        edges = np.concatenate([forest.base.edges, forest.edges]) if forest.base else forest.edges
        self.costs = np.append(-forest.best[0], 0.0)
        costs = self.costs[edges["left"]] + self.costs[edges["right"]] - forest.log_weight[edges["rule"]]
        order = np.lexsort((costs, edges["head"]))
        self.edges, self.edge_costs = edges[order], costs[order]
        self.starts = starts_of(np.bincount(edges["head"], minlength=forest.size))
        self.nodes: dict[int, _Node] = {}
        self.numbers: dict[tuple[int, int], int] = {}
        self.named: list[tuple[int, int]] = []

    def best(self, root: int) -> list[tuple[float, int]]:
        """Return up to k log weights, best first, each with a node that has only that derivation in `back`."""
        node, k = self._node(root), self.k
        while len(node.found) < k and not node.is_spent:
            self._advance(root)
        return [(-found[0], self._number(root, rank)) for rank, found in enumerate(node.found[:k])]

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
            first, top = self.starts.item(number), self.forest.best[1].item(number)
            span = slice(first, min(first + self.k, self.starts.item(number + 1)))
            edges = zip(self.edge_costs[span].tolist(), self.edges[span].tolist(), strict=True)
            others = [(cost, *edge[1:], 0, 0) for cost, edge in edges if edge != top]
            self.nodes[number] = _Node((self.costs.item(number), *top[1:], 0, 0), others)
        return self.nodes[number]

    def _advance(self, root: int) -> None:
        pending = [root]
        while pending:
            node = self.nodes[pending[-1]]
            cost, rule, left, right, i, j = node.found[-1]
            # The left rank moves only while the right is at its first, so that each pair is met once.
            first = self._node(left) if left != NONE and not j else None
            second = self._node(right) if right != NONE else None
            if first and len(first.found) == i + 1 and not first.is_spent:
                pending.append(left)
                continue
            if second and len(second.found) == j + 1 and not second.is_spent:
                pending.append(right)
                continue
            if first and i + 1 < len(first.found):
                more = max(0.0, first.found[i + 1][0] - first.found[i][0])
                heappush(node.waiting, (cost + more, rule, left, right, i + 1, j))
            if second and j + 1 < len(second.found):
                more = max(0.0, second.found[j + 1][0] - second.found[j][0])
                heappush(node.waiting, (cost + more, rule, left, right, i, j + 1))
            if node.waiting:
                node.found.append(heappop(node.waiting))
            else:
                node.is_spent = True
            pending.pop()
