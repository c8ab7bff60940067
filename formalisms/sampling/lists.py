"""Many growing lists of 32-bit values in one pool, with little waste whether they are short or long.

A list is a size and a chunk. It lies in its chunk, which doubles, up to the size of a page; beyond that the
chunk lists the list's pages.
"""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import helper
from formalisms.core.errors import WrigError

_PAGE_BITS = 14
_PAGE = 1 << _PAGE_BITS
"""Lists this long are few and busy, so the lists of their pages stay in cache."""
_MAX_POOL = 2**32 - 1
_USED = 32


class Pool(NamedTuple):
    values: Ids
    free: Ints
    """For each power of two, the first free chunk of that size or 0; and last, how much is used."""


def empty_pool() -> Pool:
    return Pool(np.zeros(1, dtype=np.uint32), np.array([0] * _USED + [1]))


def _needed(used: int, appends: int) -> int:
    return used + appends * (2 * min(_PAGE, used + appends) + (used >> (_PAGE_BITS - 1)))


_compiled_needed = helper(_needed)


@helper
def can_append(pool: Pool, appends: int) -> bool:
    return _compiled_needed(pool.free[_USED], appends) <= len(pool.values)


def enlarged(pool: Pool, appends: int, growth: float) -> Pool:
    """Return a pool with room for some appends, given by what factor its contents may yet grow.

    A page that is never written costs nothing. So the last enlargement comes early, and copies little.
    """
    used = int(pool.free[_USED])
    needed = _needed(used, appends)
    if needed <= len(pool.values):
        return pool
    if needed > _MAX_POOL:
        raise WrigError(f"the Pitman-Yor processes have reached their limit of {_MAX_POOL:,} stored values")
    size = int(needed * (1.25 * growth if growth <= 32 else 4)) + 4096
    values = np.empty(min(size, _MAX_POOL), dtype=np.uint32)
    values[:used] = pool.values[:used]
    return Pool(values, pool.free)


@helper
def _take(pool: Pool, power: int) -> int:
    chunk: int = pool.free[power]
    if chunk:
        pool.free[power] = pool.values[chunk]
    else:
        chunk = pool.free[_USED]
        pool.free[_USED] += 1 << power
    return chunk


@helper
def _push(pool: Pool, chunk: int, size: int, value: int) -> int:
    """Put a value after the `size` values in a chunk, moving them if it is full. Return the chunk."""
    if size & (size - 1) == 0:
        power = 0
        while size >> power:
            power += 1
        old, chunk = chunk, _take(pool, power)
        for k in range(size):
            pool.values[chunk + k] = pool.values[old + k]
        if size:
            pool.values[old], pool.free[power - 1] = pool.free[power - 1], old
    pool.values[chunk + size] = value
    return chunk


@helper
def place(pool: Pool, size: int, chunk: int, k: int) -> int:
    """Return where value k of a list is, without a branch."""
    paged = -np.int64(size > _PAGE)
    page = np.int64(pool.values[(chunk + (k >> _PAGE_BITS)) & paged])
    return int((page & paged) + (chunk & ~paged) + (k & (_PAGE - 1)))


@helper
def append(pool: Pool, size: int, chunk: int, value: int) -> int:
    """Add a value to a list, and return the list's chunk."""
    if size >= _PAGE:
        if size & (_PAGE - 1):
            pool.values[place(pool, size, chunk, size)] = value
            return chunk
        if size == _PAGE:
            chunk = _push(pool, chunk, size - _PAGE, chunk)
        page = _take(pool, int(np.int64(_PAGE_BITS)))
        pool.values[page] = value
        size, value = size >> _PAGE_BITS, page
    return _push(pool, chunk, size, value)
