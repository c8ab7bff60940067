"""Counts of any size, put together from their residues modulo primes."""

import math
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np

from formalisms.core.arrays import Floats, Ints


def from_residues(logs: Floats, residues: Callable[[Ints, int], Ints]) -> list[int]:
    """Return some positive counts, given roughly their logs, and a way to find any of them modulo a prime."""
    counts, pending, product = np.zeros(len(logs), dtype=object), np.arange(len(logs)), 1
    for prime in _primes():
        if not len(pending := pending[logs[pending] + 1 > math.log(product)]):
            break
        gaps = residues(pending, prime).astype(object) - counts[pending]
        counts[pending] += gaps * pow(product, -1, prime) % prime * product
        product *= prime
    return list(counts)


def _primes() -> Iterator[int]:
    """Yield primes so small that a double holds the product of two residues."""
    divisors = np.arange(2, 2**13 + 1)
    return (n for n in count(2**26 - 1, -2) if (n % divisors).all())
