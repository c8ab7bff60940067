"""Drawing a value from the distribution table."""

from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ids, Ints, Records, record
from formalisms.core.compiler import below, helper, mix, unit
from formalisms.core.hashing import GOLDEN
from formalisms.sampling.alias import pick, search
from formalisms.sampling.matching import Matcher, match
from formalisms.sampling.restaurants import CUSTOMERS, TABLES, Restaurants, enter, join, seat

RANGE, ALIAS, QUANTILE, ONCE, PROCESS, NEW_WORD, KEY, JUMP = range(8)
"""The kinds of layer. `ONCE` and `PROCESS` go on to the next layer, `KEY` to the site `start`, and
`JUMP` to the layer `start`."""

LAYER = record(kind="i8", start="i8", size="i8", salt="u8", log_probability="f8")
SITE = record(operands="i8", layer="i8", first_shape="i8", last_shape="i8")
"""A key as it is written somewhere. Its layer is -1 if the row that serves it depends on its values."""


class Draws(NamedTuple):
    sites: Records
    layers: Records
    operands: Ints
    """Registers, which hold the key of the row in use, a rule's variables, and every constant."""
    seatings: int
    """The most customers that one draw can seat."""
    matcher: Matcher
    aliases: Records
    values: Ids
    log_probability: Floats
    cumulative: Floats
    """The last three have an entry for each outcome of each `ALIAS` and `QUANTILE` layer."""


class Scratch(NamedTuple):
    registers: Ids
    """The slot that each register stands for."""
    guarded: Ids
    key: Ids
    """A process's number from 1, then the key's values, then zeros."""
    probe: Ids
    entered: Ints
    """The restaurants that a draw has passed through, or the buckets whose guards hold."""
    log_weights: Floats


@helper
def _locate(draws: Draws, scratch: Scratch, number: int) -> int:
    """Return the first layer of the row that matches the key at a site, or -1."""
    site, key = draws.sites[number], scratch.key
    layer: int = site["layer"]
    for shape in range(site["first_shape"], site["last_shape"]):
        found = match(draws.matcher, shape, key, 1, scratch.probe)
        if found >= 0 and (layer < 0 or found < layer):
            layer = found
    return layer


@helper
def draw(
    draws: Draws, restaurants: Restaurants, scratch: Scratch, slots: Ids, site: int, bits: Any
) -> tuple[int, float]:
    """Draw for the key in `scratch`. Return the value and its log-probability, or ~ a site that has no row."""
    number, entered, joined, value, log_probability = -1, 0, -1, 0, 0.0
    settled = False
    while True:
        if number < 0:
            number = _locate(draws, scratch, site)
            if number < 0:
                return ~site, 0.0
        layer = draws.layers[number]
        kind, start, size = layer["kind"], layer["start"], layer["size"]
        number += 1
        if kind == PROCESS:
            scratch.key[0] = start
            row = enter(restaurants, scratch.key)
            scratch.entered[entered], value = row, join(restaurants, row)
            entered += 1
            if value >= 0:
                joined = entered - 1
                break
        elif kind == KEY:
            for k in range(len(scratch.key) - 1):
                slots[k] = scratch.key[k + 1]
            for k in range(len(scratch.key) - 1):
                scratch.key[k + 1] = slots[draws.operands[draws.sites[start]["operands"] + k]]
            site, number = start, -1
        elif kind == JUMP:
            number = start
        elif kind == ONCE:
            bits, settled = layer["salt"], True
            for k in range(size):
                bits = mix(bits + np.uint64(scratch.key[k + 1] + 1) * GOLDEN)
        elif kind == NEW_WORD:
            value = restaurants.words[start] = restaurants.words[start] + 1
            break
        elif kind == RANGE:
            value = start + np.int64(below(bits, np.uint64(size)))
            log_probability = 0.0 if settled else layer["log_probability"]
            break
        else:
            if kind == ALIAS:
                outcome = pick(draws.aliases, start, size, bits)
                log_probability = draws.log_probability[outcome]
            else:
                outcome = search(draws.cumulative, start, start + size, unit(bits))
            value = int(np.int64(draws.values[outcome]))
            break
    for k in range(entered):
        seat(restaurants, scratch.entered[k], CUSTOMERS if k == joined else TABLES, value)
    return value, log_probability
