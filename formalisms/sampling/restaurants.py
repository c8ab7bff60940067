"""Pitman-Yor processes in constant time a draw, and about four bytes a customer.

Table k weighs count - d, which is (count - 1) + (1 - d). So a restaurant keeps two lists of values, one for
its tables and one for its later customers, and one uniform number picks from either or opens a table.
"""

from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import helper, unit
from formalisms.core.errors import WrigError
from formalisms.sampling.keyed import claim, find, hashed

_PAGE_BITS = 8
_PAGE = 1 << _PAGE_BITS
"""A list lies in one chunk that doubles up to this size; beyond it, the chunk lists the list's pages."""
_MAX_POOL = 2**32 - 1

TABLES, CUSTOMERS = -4, -2
"""Where a restaurant's row has the size of each list. The list's chunk follows."""
_USED, _OPEN, _FREE = 0, 1, 2
"""Places in `Restaurants.counts`. From `_FREE` on come the first free chunk of each power of two."""


class Restaurants(NamedTuple):
    rows: Ids
    """A hash table from a process and its key to its two lists."""
    pool: Ids
    counts: Ints
    words: Ints
    """The number of words in each open class."""


def no_restaurants(key_width: int, classes: int) -> Restaurants:
    counts = np.zeros(_FREE + 32, dtype=np.int64)
    counts[_USED] = 1  # Chunk 0 stands for none.
    rows = hashed(np.zeros((0, key_width + 4), dtype=np.uint32), key_width, 0)
    return Restaurants(rows, np.zeros(1, dtype=np.uint32), counts, np.zeros(classes, dtype=np.int64))


@helper
def has_room(restaurants: Restaurants, seatings: int) -> bool:
    """Return whether so many more customers surely fit, each in a new restaurant."""
    used = restaurants.counts[_USED]
    if used + seatings * (2 * _PAGE + (used >> (_PAGE_BITS - 1))) > len(restaurants.pool):
        return False
    return bool(2 * (restaurants.counts[_OPEN] + seatings) <= len(restaurants.rows))


def with_room(restaurants: Restaurants, seatings: int) -> Restaurants:
    """Return the restaurants with room to spare. The pool grows in place, so that it is never held twice."""
    rows, pool, counts, _ = restaurants
    used, wanted = int(counts[_USED]), int(counts[_OPEN]) + seatings
    needed = used + seatings * (2 * _PAGE + (used >> (_PAGE_BITS - 1)))
    if needed > _MAX_POOL:
        raise WrigError(f"the Pitman-Yor processes have reached their limit of {_MAX_POOL:,} stored values")
    if needed > len(pool):
        pool.resize(min(_MAX_POOL, needed + needed // 16 + (1 << 16)), refcheck=False)
    if 2 * wanted > len(rows):
        rows = hashed(rows, rows.shape[1] - 4, max(wanted, 1000))
    return restaurants._replace(rows=rows)


@helper
def _take(restaurants: Restaurants, power: int) -> int:
    counts = restaurants.counts
    chunk: int = counts[_FREE + power]
    if chunk:
        counts[_FREE + power] = restaurants.pool[chunk]
    else:
        chunk = counts[_USED]
        counts[_USED] += 1 << power
    return chunk


@helper
def _push(restaurants: Restaurants, chunk: int, size: int, value: int) -> int:
    """Put a value after the `size` values in a chunk, moving them if it is full. Return the chunk."""
    pool = restaurants.pool
    if size & (size - 1) == 0:
        power = 0
        while size >> power:
            power += 1
        old, chunk = chunk, _take(restaurants, power)
        for k in range(size):
            pool[chunk + k] = pool[old + k]
        if size:
            pool[old] = restaurants.counts[_FREE + power - 1]
            restaurants.counts[_FREE + power - 1] = old
    pool[chunk + size] = value
    return chunk


@helper
def append(restaurants: Restaurants, row: int, field: int, value: int) -> None:
    """Add a value to a restaurant's `TABLES` or `CUSTOMERS`."""
    rows, pool = restaurants.rows, restaurants.pool
    size, chunk = int(np.int64(rows[row, field])), int(np.int64(rows[row, field + 1]))
    rows[row, field] = size + 1
    if size >= _PAGE:
        if size & (_PAGE - 1):
            pool[pool[chunk + (size >> _PAGE_BITS)] + (size & (_PAGE - 1))] = value
            return
        if size == _PAGE:
            chunk = _push(restaurants, chunk, size - _PAGE, chunk)
        page = _take(restaurants, int(np.int64(_PAGE_BITS)))
        pool[page] = value
        size, value = size >> _PAGE_BITS, page
    rows[row, field + 1] = _push(restaurants, chunk, size, value)


@helper
def entry(restaurants: Restaurants, row: int, field: int, k: int) -> int:
    """Return value k of a restaurant's `TABLES` or `CUSTOMERS`."""
    chunk = restaurants.rows[row, field + 1]
    if restaurants.rows[row, field] > _PAGE:
        chunk, k = restaurants.pool[chunk + (k >> _PAGE_BITS)], k & (_PAGE - 1)
    return int(np.int64(restaurants.pool[chunk + k]))


@helper
def enter(restaurants: Restaurants, key: Ids) -> int:
    """Return the row of a key's restaurant, opening it on first use."""
    rows, width = restaurants.rows, restaurants.rows.shape[1] - 4
    row = find(rows, key, width)
    if not rows[row, 0]:
        claim(rows, row, key, width)
        restaurants.counts[_OPEN] += 1
    return row


@helper
def join(restaurants: Restaurants, row: int, discount: float, strength: float, bits: Any) -> int:
    """Return the value of the table that a new customer joins, or -1 for a new table."""
    tables = int(np.int64(restaurants.rows[row, TABLES]))
    customers = int(np.int64(restaurants.rows[row, CUSTOMERS]))
    if not tables:
        return -1
    point = unit(bits) * (strength + tables + customers)
    if point < customers:
        return entry(restaurants, row, CUSTOMERS, int(point))
    table = (point - customers) / (1 - discount)
    return entry(restaurants, row, TABLES, int(table)) if table < tables else -1
