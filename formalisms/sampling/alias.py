"""Walker's alias method: one 64-bit number picks from any fixed distribution in constant time."""

from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ints, Records, log_sum_by, owners_of, record, starts_of
from formalisms.core.compiler import helper, kernel

_STEADY_STEPS = 3
"""A search takes at least so many steps, so that the end of a short one is predicted."""
_COLUMN = record(threshold="u8", low="u4", high="u4")


class Aliases(NamedTuple):
    """The tables of several distributions. Each has a power of two of columns, named by the top bits."""

    columns: Records
    start: Ints
    shift: Ints


def alias_tables(starts: Ints, log_weights: Floats, outcomes: Ints, otherwise: int = 0) -> Aliases:
    """Return a table for each run of outcomes. A run without positive weight always gives `otherwise`."""
    owners, sizes = owners_of(starts), np.diff(starts)
    bits = np.maximum(1, np.frexp(np.maximum(sizes - 1, 0))[1]).astype(np.int64)
    start = starts_of(1 << bits)
    places = start[owners] + np.arange(len(owners)) - starts[owners]
    live = log_weights > -np.inf
    log_shares = log_weights[live] - log_sum_by(owners, log_weights, len(sizes))[owners[live]]
    mass = np.zeros(start[-1])
    mass[places[live]] = np.ldexp(np.exp(log_shares), bits[owners[live]])
    columns = np.zeros(start[-1], dtype=_COLUMN)
    columns["low"] = otherwise
    columns["low"][places[live]] = outcomes[live]
    _pair(columns, mass, start, 64 - bits, np.empty(1 << bits.max(initial=1), dtype=np.int64))
    return Aliases(columns, start[:-1], 64 - bits)


@kernel
def _pair(columns: Records, mass: Floats, start: Ints, shift: Ints, stack: Ints) -> None:
    """Top up each light column from a heavy one (Vose 1991). The two stacks share an array."""
    for table in range(len(shift)):
        first, last = start[table], start[table + 1]
        light, heavy, heaviest = 0, len(stack), first
        for k in range(first, last):
            if mass[k] > mass[heaviest]:
                heaviest = k
            if mass[k] < 1:
                stack[light] = k
                light += 1
            else:
                heavy -= 1
                stack[heavy] = k
            columns[k]["high"] = columns[k]["low"]
        while light:
            light -= 1
            k = stack[light]
            # Rounding can leave light columns over, whose missing mass is then negligible.
            donor = stack[heavy] if heavy < len(stack) else heaviest
            columns[k]["high"] = columns[donor]["low"]
            edge = np.uint64(k - first) << np.uint64(shift[table])
            columns[k]["threshold"] = edge + np.uint64(
                mass[k] * float(np.uint64(1) << np.uint64(shift[table]))
            )
            if heavy < len(stack):
                mass[donor] = (mass[donor] - 1) + mass[k]
                if mass[donor] < 1:
                    heavy += 1
                    stack[light] = donor
                    light += 1


@helper
def pick(columns: Records, start: Any, shift: Any, bits: Any) -> int:
    column = columns[np.uint64(start) + (bits >> np.uint64(shift))]
    low, high = np.int64(column["low"]), np.int64(column["high"])
    # Arithmetic, since a branch here would be mispredicted half of the time.
    return low ^ ((low ^ high) & -np.int64(bits >= column["threshold"]))  # type: ignore[return-value]


@helper
def search(cumulative: Floats | Ints, low: int, high: int, point: float) -> int:
    """Return the first place from `low` at which the running total passes the point, or else `high - 1`."""
    size, steps = high - low, 0
    while (size > 1) | (steps < _STEADY_STEPS):
        half, steps = size >> 1, steps + 1
        low += half * (cumulative[low + half - (half > 0)] <= point)
        size -= half
    return low
