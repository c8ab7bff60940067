"""The draws that a block's derivations ask for, listed in the order in which they must be made.

Listing them needs no Pitman-Yor state, so only `fulfil` waits for its turn. Until then a node's indices are
the numbers of *slots*: first those of the grammar's registers, then one for each request.

Draws of different sorts share no state. So those of a sort that is in no key wait in a *queue* of their own, until
the first queue is done. Their keys are then all known, and their restaurants can be fetched well ahead.
"""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bits, Floats, Ids, Ints
from formalisms.core.compiler import helper, kernel
from formalisms.sampling.draws import Draws, Scratch, draw, foresee_draw, log_chance
from formalisms.sampling.restaurants import Restaurants, has_room

DONE, NEEDS_SEATS, NEEDS_NODES, NEEDS_REQUESTS, TOO_LARGE, DEAD_END, UNCOVERED = range(7)
"""How a kernel ends. After the three that need space, it can be called again."""

SITE, NODE, KEY = range(3)
"""The columns of a request. From `KEY` on are its key's slots."""
_QUEUED, _FULFILLED = range(2)
_AHEAD = 8


class Requests(NamedTuple):
    rows: Ids
    bits: Bits
    slots: Ids
    listed: Ints
    """The number of requests. A grounded one has its slot filled already, and is in no queue."""
    queues: Ids
    counts: Ints
    """For each queue, how many requests it holds, and how many of them are fulfilled."""

    def clear(self) -> None:
        self.listed.fill(0)
        self.counts.fill(0)


def no_requests(capacity: int, key_arity: int, registers: Ids, queues: int) -> Requests:
    slots = np.empty(len(registers) + capacity, dtype=np.uint32)
    slots[: len(registers)] = registers
    return Requests(
        np.empty((capacity, KEY + key_arity), dtype=np.uint32),
        np.empty(capacity, dtype=np.uint64),
        slots,
        np.zeros(1, dtype=np.int64),
        np.empty((queues, capacity), dtype=np.uint32),
        np.zeros((queues, 2), dtype=np.int64),
    )


def doubled(requests: Requests) -> Requests:
    """Return the same requests with twice the room."""
    rows, bits, slots, listed, queues, counts = requests
    more, same = (0, len(rows)), (0, 0)
    return Requests(
        np.pad(rows, (more, same)),
        np.pad(bits, more),
        np.pad(slots, more),
        listed,
        np.pad(queues, (same, more)),
        counts,
    )


@helper
def enqueue(requests: Requests, queue: int, number: int) -> None:
    requests.queues[queue, requests.counts[queue, _QUEUED]] = number
    requests.counts[queue, _QUEUED] += 1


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
    for queue in range(len(requests.queues)):
        numbers, counts = requests.queues[queue], requests.counts[queue]
        for k in range(counts[_FULFILLED], counts[_QUEUED]):
            if draws.seatings and not has_room(restaurants, draws.seatings):
                counts[_FULFILLED] = k
                return NEEDS_SEATS, 0
            if queue and k + _AHEAD < counts[_QUEUED]:
                later = _load_key(rows[numbers[k + _AHEAD]], slots, scratch.key)
                foresee_draw(draws, restaurants, scratch.key, later)
            site = _load_key(rows[numbers[k]], slots, scratch.key)
            value = draw(draws, restaurants, scratch, slots, site, requests.bits[numbers[k]])
            if value < 0:
                return UNCOVERED, ~value
            slots[first_slot + numbers[k]] = value
        counts[_FULFILLED] = counts[_QUEUED]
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
    for number in range(requests.listed[0]):
        site, value = (
            _load_key(rows[number], slots, scratch.key),
            np.int64(slots[len(slots) - len(rows) + number]),
        )
        totals[rows[number, NODE]] += log_chance(draws, scratch, slots, site, int(value))
