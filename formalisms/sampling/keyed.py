"""A hash table for kernels: rows of 32-bit numbers that begin with their key, probed linearly.

A key's first number is never 0, which marks an empty row. The table is kept at most half full.
"""

from typing import Any

import numpy as np

from formalisms.core.arrays import Ids
from formalisms.core.compiler import helper, kernel, mix
from formalisms.core.hashing import GOLDEN
from formalisms.core.instructions import prefetch

_LINE = 16
"""The numbers in a cache line, at which tables are aligned."""


@helper
def digest(key: Ids, width: int) -> Any:
    """Return 64 bits that depend on the first `width` numbers of a key."""
    bits = np.uint64(0)
    for k in range(width):
        bits = ((bits << np.uint64(32) | bits >> np.uint64(32)) + np.uint64(key[k])) * GOLDEN
    return mix(bits)


@helper
def find(table: Ids, key: Ids, width: int) -> int:
    """Return the row that has the first `width` numbers of the key, or the empty row where it belongs."""
    mask = len(table) - 1
    row = int(np.int64(digest(key, width))) & mask
    while table[row, 0]:
        k = 0
        while k < width and table[row, k] == key[k]:
            k += 1
        if k == width:
            break
        row = (row + 1) & mask
    return row


@helper
def foresee(table: Ids, key: Ids, width: int) -> None:
    """Start to fetch the row that `find` will look at first."""
    prefetch(table, (int(np.int64(digest(key, width))) & (len(table) - 1)) * table.shape[1])


@helper
def claim(table: Ids, row: int, key: Ids, width: int) -> None:
    for k in range(width):
        table[row, k] = key[k]


@kernel
def _insert(table: Ids, rows: Ids, width: int) -> None:
    for k in range(len(rows)):
        if rows[k, 0]:
            claim(table, find(table, rows[k], width), rows[k], rows.shape[1])


def hashed(rows: Ids, width: int, room: int) -> Ids:
    """Return a table of the rows that are not empty, with space for `room` rows in all."""
    shape = 2 << room.bit_length(), rows.shape[1]
    flat = np.zeros(shape[0] * shape[1] + _LINE, dtype=np.uint32)
    table = flat[-flat.ctypes.data // flat.itemsize % _LINE :][: shape[0] * shape[1]].reshape(shape)
    if len(rows):
        _insert(table, rows, width)
    return table
