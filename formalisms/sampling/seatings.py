"""Reading the counts out of a run's restaurants."""

import numpy as np

from formalisms.core.arrays import Bits, Ids, Ints, starts_of
from formalisms.core.compiler import kernel
from formalisms.rig.frozen import Process, Seating
from formalisms.rig.sorts import Kind
from formalisms.sampling import lists
from formalisms.sampling.layers import Layers
from formalisms.sampling.restaurants import CUSTOMERS, TABLES, Restaurants


@kernel
def _list_values(pool: lists.Pool, rows: Ids, field: int, found: Bits) -> None:
    """List the values in one list of each row, each under its row's number."""
    at = 0
    for row in range(len(rows)):
        size, chunk = int(np.int64(rows[row, field])), int(np.int64(rows[row, field + 1]))
        for k in range(size):
            found[at + k] = (row << 32) | pool.values[lists.place(pool, size, chunk, k)]
        at += size


def _counted(restaurants: Restaurants, rows: Ids, field: int) -> tuple[Bits, Ints]:
    found = np.empty(rows[:, field].sum(), dtype=np.uint64)
    _list_values(restaurants.pool, rows, field, found)
    return np.unique(found, return_counts=True)


def seatings(layers: Layers, restaurants: Restaurants) -> dict[Process, Seating]:
    """Return the counts of each process that has been drawn from."""
    grammar, found = layers.grammar, {}
    for number, process in enumerate(layers.processes, 1):
        own = np.flatnonzero(restaurants.rows[:, 0] == number)
        if not len(own):
            continue
        arity = len(grammar.distributions[process[0]].key.indices)
        own = own[np.lexsort(restaurants.rows[own, arity::-1].T)]
        entries, tables = _counted(restaurants, restaurants.fields[own], TABLES)
        later, counts = _counted(restaurants, restaurants.fields[own], CUSTOMERS)
        customers = tables.copy()
        customers[np.searchsorted(entries, later)] += counts
        owners, values = (part.astype(np.int64) for part in np.divmod(entries, 1 << 32))
        sort = layers.sorts.rows[process[0]]
        names = grammar.features[sort.name] if sort.kind is Kind.FEATURE else None
        keys = restaurants.rows[own, 1 : 1 + arity].astype(np.int64)
        found[process] = Seating(keys, starts_of(np.bincount(owners)), values, customers, tables, names)
    return dict(sorted(found.items()))
