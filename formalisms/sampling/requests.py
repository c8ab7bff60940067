"""The draws that a block's derivations ask for, listed in the order in which they must be made.

Listing them needs no Pitman-Yor state, so only `fulfil` waits for its turn. Until then a node's indices are
the numbers of *slots*: first those of the grammar's registers, then one for each request.
"""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bits, Floats, Ids, Ints
from formalisms.core.compiler import helper, kernel
from formalisms.sampling.draws import Draws, Scratch, draw, log_chance
from formalisms.sampling.restaurants import Restaurants, has_room

DONE, NEEDS_SEATS, NEEDS_NODES, NEEDS_REQUESTS, TOO_LARGE, DEAD_END, UNCOVERED = range(7)
"""How a kernel ends. After the three that need space, it can be called again."""

SITE, NODE, GROUNDED, KEY = range(4)
"""The columns of a request. A grounded one has its slot filled already. From `KEY` on are its key's slots."""
LISTED, FULFILLED = range(2)


class Requests(NamedTuple):
    rows: Ids
    bits: Bits
    slots: Ids
    counts: Ints


def no_requests(capacity: int, key_arity: int, registers: Ids) -> Requests:
    slots = np.empty(len(registers) + capacity, dtype=np.uint32)
    slots[: len(registers)] = registers
    rows = np.empty((capacity, KEY + key_arity), dtype=np.uint32)
    return Requests(rows, np.empty(capacity, dtype=np.uint64), slots, np.zeros(2, dtype=np.int64))


def doubled(requests: Requests) -> Requests:
    """Return the same requests with twice the room."""
    rows, bits, slots, counts = requests
    more = 0, len(rows)
    return Requests(np.pad(rows, (more, (0, 0))), np.pad(bits, more), np.pad(slots, more), counts)


@helper
def _load_key(request: Ids, slots: Ids, key: Ids) -> int:
    """Put a request's key in place, and return its site."""
    for k in range(len(key) - 1):
        key[k + 1] = slots[request[KEY + k]]
    return int(np.int64(request[SITE]))


@helper
def fulfil_listed(
    draws: Draws, restaurants: Restaurants, requests: Requests, scratch: Scratch
) -> tuple[int, int]:
    """Make the draws that are listed. Return how it ended, and the site of a key that has no row."""
    rows, slots, first_slot = requests.rows, requests.slots, len(requests.slots) - len(requests.rows)
    for number in range(requests.counts[FULFILLED], requests.counts[LISTED]):
        request = rows[np.uint64(number)]
        if request[GROUNDED]:
            continue
        if draws.seatings and not has_room(restaurants, draws.seatings):
            requests.counts[FULFILLED] = number
            return NEEDS_SEATS, 0
        site = _load_key(request, slots, scratch.key)
        value = draw(draws, restaurants, scratch, slots, site, requests.bits[np.uint64(number)])
        if value < 0:
            return UNCOVERED, ~value
        slots[np.uint64(first_slot + number)] = value
    requests.counts[FULFILLED] = requests.counts[LISTED]
    return DONE, 0


@kernel
def fulfil(draws: Draws, restaurants: Restaurants, requests: Requests, scratch: Scratch) -> tuple[int, int]:
    return fulfil_listed(draws, restaurants, requests, scratch)


@kernel
def resolve(slots: Ids, values: Ids) -> None:
    """Replace slots' numbers by their values. Entries beyond a node's arity are scrap, and stay so."""
    last = np.uint32(len(slots) - 1)
    for k in range(len(values)):
        values[k] = slots[min(values[k], last)]


@kernel
def score(draws: Draws, requests: Requests, scratch: Scratch, totals: Floats) -> None:
    """Add the log-probability of each fulfilled request's value to its node's total."""
    rows, slots = requests.rows, requests.slots
    for number in range(requests.counts[LISTED]):
        site, value = (
            _load_key(rows[number], slots, scratch.key),
            np.int64(slots[len(slots) - len(rows) + number]),
        )
        totals[rows[number, NODE]] += log_chance(draws, scratch, slots, site, int(value))
