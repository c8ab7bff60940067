"""Pitman-Yor processes in constant time a draw, and about four bytes a customer.

Table k weighs count - d, which is (count - 1) + (1 - d). So a restaurant keeps two lists of values, one for
its tables and one for its later customers, and one uniform number picks from either or opens a table.

That number depends only on the restaurant and on how many it has seated. So the next customer's value can be
fetched from memory while other work goes on, and waits in the restaurant's own row.
"""

from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ids, Ints
from formalisms.core.compiler import helper, mix, unit
from formalisms.core.hashing import GOLDEN
from formalisms.core.instructions import prefetch
from formalisms.sampling import lists
from formalisms.sampling.keyed import claim, digest, find, hashed

TABLES, CUSTOMERS, _NEXT = 0, 2, 4
"""A restaurant's fields: each list's size and chunk, and 0 or 2 more than `join` will return."""
_FIELDS = 5
_FETCHES = 8
_NO_FETCH = 0, -1, 0
_OPEN, _SEATED = 0, 1


class Restaurants(NamedTuple):
    rows: Ids
    """A hash table, keyed by a process's number from 1 and the values of its key."""
    fields: Ids
    """A view of the rows without their keys."""
    pool: lists.Pool
    parameters: Floats
    """Each process's discount and strength."""
    seed: Any
    fetches: Ints
    """A ring of fetches under way: the row, the customers that it had or -1, and a `_next_place`."""
    counts: Ints
    words: Ints
    """The number of words in each open class."""


def no_restaurants(parameters: Floats, key_width: int, classes: int, seed: np.uint64) -> Restaurants:
    rows = hashed(np.zeros((0, key_width + _FIELDS), dtype=np.uint32), key_width, 0)
    fetches, counts, words = (
        np.array([_NO_FETCH] * _FETCHES),
        np.zeros(2, np.int64),
        np.zeros(classes, np.int64),
    )
    return Restaurants(rows, rows[:, -_FIELDS:], lists.empty_pool(), parameters, seed, fetches, counts, words)


@helper
def has_room(restaurants: Restaurants, seatings: int) -> bool:
    """Return whether so many more customers surely fit, each in a new restaurant."""
    open_rows = restaurants.counts[_OPEN] + seatings
    return lists.can_append(restaurants.pool, seatings) and bool(2 * open_rows <= len(restaurants.rows))


def with_room(restaurants: Restaurants, seatings: int, growth: float) -> Restaurants:
    rows, wanted = restaurants.rows, int(restaurants.counts[_OPEN]) + seatings
    if 2 * wanted > len(rows):
        rows = hashed(rows, rows.shape[1] - _FIELDS, max(wanted, 1000))
        restaurants.fetches[:] = _NO_FETCH
    pool = lists.enlarged(restaurants.pool, seatings, growth)
    return restaurants._replace(rows=rows, fields=rows[:, -_FIELDS:], pool=pool)


@helper
def enter(restaurants: Restaurants, key: Ids) -> int:
    """Return the row of a key's restaurant, opening it on first use."""
    rows, width = restaurants.rows, restaurants.rows.shape[1] - _FIELDS
    row = find(rows, key, width)
    if not rows[row, 0]:
        claim(rows, row, key, width)
        restaurants.counts[_OPEN] += 1
    return row


@helper
def _seated(fields: Ids) -> int:
    return int(np.int64(fields[TABLES]) + np.int64(fields[CUSTOMERS]))


@helper
def _next_place(restaurants: Restaurants, row: int) -> int:
    """Return where in the pool the next customer's value is, or 0 if that customer opens a table.

    Masks stand in for branches, which chance would decide, so the processor need not wait for the answer.
    """
    key, fields = restaurants.rows[row], restaurants.fields[row]
    discount, strength = restaurants.parameters[key[0], 0], restaurants.parameters[key[0], 1]
    seated = _seated(fields)
    bits = mix(digest(key, len(key) - _FIELDS) + restaurants.seed + np.uint64(seated) * GOLDEN)
    point = unit(bits) * max(strength + seated, 0.0)
    table = int(min((point - fields[CUSTOMERS]) / (1 - discount), 2.0**32))
    at_table = -np.int64(point >= fields[CUSTOMERS])
    k = (table & at_table) | (int(min(point, 2.0**32)) & ~at_table)
    field = CUSTOMERS + ((TABLES - CUSTOMERS) & at_table)
    size, chunk = int(np.int64(fields[field])), int(np.int64(fields[field + 1]))
    joins = -np.int64(k < size)
    return int(lists.place(restaurants.pool, size, chunk, int(k & joins)) & joins)


@helper
def join(restaurants: Restaurants, row: int) -> int:
    """Return the value of the table that the next customer joins, or -1 for a new table."""
    fetched = restaurants.fields[row, _NEXT]
    if fetched:
        return int(np.int64(fetched)) - 2
    place = _next_place(restaurants, row)
    return int(np.int64(restaurants.pool.values[place])) if place else -1


@helper
def seat(restaurants: Restaurants, row: int, field: int, value: int) -> None:
    """Add a value to a restaurant's `TABLES` or `CUSTOMERS`, and start to fetch its next customer's."""
    fields, pool = restaurants.fields[row], restaurants.pool
    size = int(np.int64(fields[field]))
    fields[field + 1] = lists.append(pool, size, int(np.int64(fields[field + 1])), value)
    fields[field], fields[_NEXT] = size + 1, 0
    place = _next_place(restaurants, row)
    prefetch(pool.values, place)
    restaurants.counts[_SEATED] += 1
    fetch = restaurants.fetches[restaurants.counts[_SEATED] & (_FETCHES - 1)]
    waiting = restaurants.fields[fetch[0]]
    found = 1 + ((np.int64(pool.values[fetch[2]]) + 1) & -np.int64(fetch[2] > 0))
    waiting[_NEXT] |= found & -np.int64((_seated(waiting) == fetch[1]) & (found < 2**32))
    fetch[0], fetch[1], fetch[2] = row, _seated(fields), place
