"""The draws that a block's derivations ask for, listed in the order in which they must be made.

Listing them needs no Pitman-Yor state, so only `fulfil` waits for its turn. Until then a node's indices are
the numbers of *slots*: first those of the grammar's registers, then one for each request.
"""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bits, Floats, Ids, Ints
from formalisms.core.compiler import helper, kernel
from formalisms.sampling.draws import Draws, Scratch, draw
from formalisms.sampling.restaurants import Restaurants, has_room

DONE, NEEDS_SEATS, NEEDS_NODES, NEEDS_REQUESTS, TOO_LARGE, DEAD_END, UNCOVERED = range(7)
"""How a kernel ends. After the three that need space, it can be called again."""

SITE, NODE, KEY = range(3)
"""The columns of a request. From `KEY` on come the slots of its key."""
SETTLED = 2**32 - 1
"""The site of a request whose slot is already filled."""
LISTED, FULFILLED = range(2)


class Requests(NamedTuple):
    rows: Ids
    bits: Bits
    log_probability: Floats
    slots: Ids
    counts: Ints


def no_requests(capacity: int, key_arity: int, registers: Ids) -> Requests:
    slots = np.empty(len(registers) + capacity, dtype=np.uint32)
    slots[: len(registers)] = registers
    rows = np.empty((capacity, KEY + key_arity), dtype=np.uint32)
    return Requests(
        rows, np.empty(capacity, dtype=np.uint64), np.empty(capacity), slots, np.zeros(2, dtype=np.int64)
    )


def doubled(requests: Requests) -> Requests:
    """Return the same requests with twice the room."""
    more = len(requests.rows)
    rows, bits, logs, slots = (np.pad(a, [(0, more)] + [(0, 0)] * (a.ndim - 1)) for a in requests[:4])
    return Requests(rows, bits, logs, slots, requests.counts)


@helper
def fulfil_listed(
    draws: Draws, restaurants: Restaurants, requests: Requests, scratch: Scratch
) -> tuple[int, int]:
    """Make the draws that are listed. Return how it ended, and the site of a key that has no row."""
    rows, slots, first_slot = requests.rows, requests.slots, len(requests.slots) - len(requests.rows)
    for number in range(requests.counts[FULFILLED], requests.counts[LISTED]):
        request = rows[np.uint64(number)]
        if request[SITE] == SETTLED:
            requests.log_probability[np.uint64(number)] = 0.0
            continue
        if draws.seatings and not has_room(restaurants, draws.seatings):
            requests.counts[FULFILLED] = number
            return NEEDS_SEATS, 0
        for k in range(len(scratch.key) - 1):
            scratch.key[k + 1] = slots[request[KEY + k]]
        site = int(np.int64(request[SITE]))
        value, log_probability = draw(
            draws, restaurants, scratch, slots, site, requests.bits[np.uint64(number)]
        )
        if value < 0:
            return UNCOVERED, ~value
        slots[np.uint64(first_slot + number)] = value
        requests.log_probability[np.uint64(number)] = log_probability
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
