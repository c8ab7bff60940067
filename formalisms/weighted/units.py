"""Summing over chains of unit rules, so that they can be removed."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from formalisms.core.errors import WrigError
from formalisms.core.numbers import log_sum
from formalisms.weighted import graph
from formalisms.weighted.matrices import Matrix

MAX_CHAINS = 3_000_000
_Symbol = TypeVar("_Symbol", bound=Hashable)


def check_size(size: int) -> None:
    if size > MAX_CHAINS:
        raise WrigError(f"without unary rules this grammar passes the limit of {MAX_CHAINS:,} rules")


def _mixture(parts: Iterable[tuple[float, Mapping[_Symbol, float]]]) -> dict[_Symbol, float]:
    terms: dict[_Symbol, list[float]] = {}
    for log_factor, part in parts:
        for symbol, log_value in part.items():
            terms.setdefault(symbol, []).append(log_factor + log_value)
    return {symbol: log_sum(own) for symbol, own in terms.items()}


def unit_closures(
    arcs: Sequence[tuple[_Symbol, _Symbol, float]], targets: Collection[_Symbol]
) -> dict[_Symbol, dict[_Symbol, float]]:
    """Return, for each symbol of the log-weighted arcs, the log of the total of its paths to each target."""
    symbols = list(dict.fromkeys(symbol for arc in arcs for symbol in arc[:2]))
    number, leaving = {s: k for k, s in enumerate(symbols)}, dict[_Symbol, list[tuple[_Symbol, float]]]()
    for tail, head, log_weight in arcs:
        leaving.setdefault(tail, []).append((head, log_weight))
    tails, heads = np.array([(number[a], number[b]) for a, b, _ in arcs], np.int64).reshape(-1, 2).T
    labels, cyclic = graph.components(len(symbols), tails, heads)
    members, starts = graph.members_by_component(labels, len(cyclic))
    matrix = Matrix(len(symbols), tails, heads, np.exp([arc[2] for arc in arcs]))
    closures: dict[_Symbol, dict[_Symbol, float]] = {}
    size = 0
    for label, has_cycle in enumerate(cyclic.tolist()):
        vertices = members[starts[label] : starts[label + 1]]
        check_size(size := size + len(vertices) ** 2)
        own, exits = [symbols[k] for k in vertices.tolist()], []
        for symbol in own:
            lower = ((w, closures[head]) for head, w in leaving.get(symbol, ()) if head in closures)
            exits.append(_mixture([(0.0, {symbol: 0.0} if symbol in targets else {}), *lower]))
        if has_cycle:
            exits = [
                _mixture(zip(row, exits, strict=True)) for row in matrix.among(vertices).log_series().tolist()
            ]
        closures.update(zip(own, exits, strict=True))
        size += sum(map(len, exits))
    return closures
