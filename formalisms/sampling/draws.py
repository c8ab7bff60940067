"""Drawing a value from the distribution table."""

from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ids, Ints, Records, record
from formalisms.core.compiler import below, helper, mix, unit
from formalisms.core.hashing import GOLDEN
from formalisms.sampling.alias import pick, search
from formalisms.sampling.matching import Matcher, match
from formalisms.sampling.restaurants import CUSTOMERS, TABLES, Restaurants, append, enter, join

RANGE, ALIAS, QUANTILE, ONCE, PROCESS, NEW_WORD, KEY, JUMP = range(8)
"""The kinds of layer. `ONCE` and `PROCESS` go on to the next layer, `KEY` to the site `start`, and
`JUMP` to the layer `start`."""

LAYER = record(
    kind="i8", start="i8", size="i8", salt="u8", discount="f8", strength="f8", log_probability="f8"
)
SITE = record(operands="i8", arity="i8", layer="i8", first_shape="i8", last_shape="i8")
"""A key as it is written somewhere. Its layer is -1 if the row that serves it depends on its values."""


class Draws(NamedTuple):
    sites: Records
    layers: Records
    operands: Ints
    """Registers, which hold a rule's variables, the key of the row in use, and every constant."""
    key_register: int
    matcher: Matcher
    aliases: Records
    values: Ids
    log_probability: Floats
    cumulative: Floats
    """The last three have an entry for each outcome of each `ALIAS` and `QUANTILE` layer."""


class Scratch(NamedTuple):
    registers: Ids
    key: Ids
    """A layer's number from 1, then the key's values, then zeros."""
    probe: Ids
    opened: Ints
    """The restaurants that wait for the value of a new table."""
    log_weights: Floats


@helper
def _locate(draws: Draws, scratch: Scratch, number: int) -> int:
    """Put a site's values in the key, and return the first layer of the row that matches, or -1."""
    site, key = draws.sites[number], scratch.key
    for k in range(len(key) - 1):
        known = k < site["arity"]
        key[k + 1] = scratch.registers[draws.operands[site["operands"] + k]] if known else np.uint32(0)
    layer: int = site["layer"]
    for shape in range(site["first_shape"], site["last_shape"]):
        found = match(draws.matcher, shape, key, 1, scratch.probe)
        if found >= 0 and (layer < 0 or found < layer):
            layer = found
    return layer


@helper
def draw(draws: Draws, restaurants: Restaurants, scratch: Scratch, site: int, bits: Any) -> tuple[int, float]:
    """Return a value and its log-probability, if fixed. If no row matches a key, return ~ its site."""
    number, opened, value, log_probability = -1, 0, 0, 0.0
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
            scratch.key[0] = number
            row = enter(restaurants, scratch.key)
            value = join(restaurants, row, layer["discount"], layer["strength"], bits)
            if value >= 0:
                append(restaurants, row, int(np.int64(CUSTOMERS)), value)
                break
            scratch.opened[opened] = row
            opened += 1
            bits = mix(bits + GOLDEN)
        elif kind == KEY:
            for k in range(len(scratch.key) - 1):
                scratch.registers[draws.key_register + k] = scratch.key[k + 1]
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
    for k in range(opened):
        append(restaurants, scratch.opened[k], int(np.int64(TABLES)), value)
    return value, log_probability
