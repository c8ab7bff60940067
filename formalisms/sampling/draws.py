"""Drawing a value from the distribution table, and finding a value's probability."""

import math
from typing import Any, NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ids, Ints, Records, record
from formalisms.core.compiler import below, helper, log_add, mix, unit
from formalisms.core.hashing import GOLDEN
from formalisms.sampling.alias import pick, search
from formalisms.sampling.keyed import find, foresee
from formalisms.sampling.matching import Matcher, match
from formalisms.sampling.restaurants import CUSTOMERS, TABLES, Restaurants, enter, join, seat

KEY, JUMP, PROCESS, FROZEN, ONCE, NEW_WORD, RANGE, ALIAS, QUANTILE = range(9)
"""The kinds of layer. `KEY` goes on to the site `start`, and `JUMP` to the layer `start`. The next three may
go on to the next layer. `start` is also the number of a process, an open class or a table."""

LAYER = record(kind="i8", start="i8", size="i8", salt="u8")
SITE = record(operands="i8", layer="i8", first_shape="i8", last_shape="i8")
"""A key as it is written somewhere. Its layer is -1 if the row that serves it depends on its values."""
TABLE = record(first="i8", last="i8", start="i8", shift="i8")
"""A run of outcomes, and its alias table. Only a `QUANTILE` layer's values are not in ascending order."""
BASE = 2**32
"""The value of a frozen restaurant's last outcome, which hands the draw to its base."""


class Draws(NamedTuple):
    sites: Records
    layers: Records
    operands: Ints
    """Registers, which hold the key of the row in use, a rule's variables, and every constant."""
    seatings: int
    """The most customers that one draw can seat."""
    matcher: Matcher
    frozen: Ids
    """A hash table from a frozen process and its key to a table."""
    tables: Records
    aliases: Records
    values: Ints
    log_probability: Floats
    cumulative: Floats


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
def _settle(draws: Draws, scratch: Scratch, slots: Ids, site: int, number: int) -> tuple[int, int]:
    """Follow keys from a layer, or from a site if that is -1. Return the site, and the layer or -1."""
    key = scratch.key
    while True:
        if number < 0:
            number = draws.sites[site]["layer"]
            for shape in range(draws.sites[site]["first_shape"], draws.sites[site]["last_shape"]):
                found = match(draws.matcher, shape, key, 1, scratch.probe)
                if found >= 0 and (number < 0 or found < number):
                    number = found
        if number < 0 or draws.layers[number]["kind"] > JUMP:
            return site, number
        if draws.layers[number]["kind"] == JUMP:
            number = draws.layers[number]["start"]
        else:
            site, number = draws.layers[number]["start"], -1
            for k in range(len(key) - 1):
                slots[k] = key[k + 1]
            for k in range(len(key) - 1):
                key[k + 1] = slots[draws.operands[draws.sites[site]["operands"] + k]]


@helper
def _frozen_table(draws: Draws, key: Ids, process: int) -> int:
    """Return the table of a frozen restaurant, or -1 if its key was never seen."""
    key[0] = process
    row = find(draws.frozen, key, len(key))
    return int(np.int64(draws.frozen[row, len(key)])) if draws.frozen[row, 0] else -1


@helper
def _once_bits(layer: Any, key: Ids) -> Any:
    bits = layer["salt"]
    for k in range(layer["size"]):
        bits = mix(bits + np.uint64(key[k + 1] + 1) * GOLDEN)
    return bits


@helper
def _picked(draws: Draws, table: int, bits: Any) -> int:
    return int(
        draws.values[pick(draws.aliases, draws.tables[table]["start"], draws.tables[table]["shift"], bits)]
    )


@helper
def _fixed_value(draws: Draws, layer: Any, bits: Any) -> int:
    if layer["kind"] == RANGE:
        return int(layer["start"] + np.int64(below(bits, np.uint64(layer["size"]))))
    if layer["kind"] == ALIAS:
        return _picked(draws, layer["start"], bits)
    table = draws.tables[layer["start"]]
    return int(draws.values[search(draws.cumulative, table["first"], table["last"], unit(bits))])


@helper
def draw(draws: Draws, restaurants: Restaurants, scratch: Scratch, slots: Ids, site: int, bits: Any) -> int:
    """Draw for the key in `scratch`. Return the value, or ~ a site at which no row matches."""
    number, entered, joined, value = -1, 0, -1, -1
    while not 0 <= value < BASE:
        site, number = _settle(draws, scratch, slots, site, number)
        if number < 0:
            return ~site
        layer = draws.layers[number]
        kind, start = layer["kind"], layer["start"]
        number += 1
        if kind == PROCESS:
            scratch.key[0] = start
            row = enter(restaurants, scratch.key)
            scratch.entered[entered], value = row, join(restaurants, row)
            joined, entered = entered if value >= 0 else -1, entered + 1
        elif kind == FROZEN:
            table = _frozen_table(draws, scratch.key, start)
            value, bits = _picked(draws, table, bits) if table >= 0 else -1, mix(bits + GOLDEN)
        elif kind == ONCE:
            bits = _once_bits(layer, scratch.key)
        elif kind == NEW_WORD:
            value = restaurants.words[start] = restaurants.words[start] + 1
        else:
            value = _fixed_value(draws, layer, bits)
    for k in range(entered):
        seat(restaurants, scratch.entered[k], CUSTOMERS if k == joined else TABLES, value)
    return value


@helper
def foresee_draw(draws: Draws, restaurants: Restaurants, key: Ids, site: int) -> None:
    """Start to fetch the restaurant at which a later draw begins."""
    number = draws.sites[site]["layer"]
    if number >= 0 and draws.layers[number]["kind"] == PROCESS:
        key[0] = draws.layers[number]["start"]
        foresee(restaurants.rows, key, restaurants.rows.shape[1] - restaurants.fields.shape[1])


@helper
def _log_share(draws: Draws, table: int, value: int) -> float:
    outcome = search(draws.values, draws.tables[table]["first"], draws.tables[table]["last"], value - 1)
    return float(draws.log_probability[outcome]) if draws.values[outcome] == value else -np.inf


@helper
def log_chance(draws: Draws, scratch: Scratch, slots: Ids, site: int, value: int) -> float:
    """Return a value's log-probability for the key in `scratch`, by all ways of drawing it."""
    number, log_found, log_left, once, bits = -1, -np.inf, 0.0, False, GOLDEN
    while log_left > -np.inf:
        site, number = _settle(draws, scratch, slots, site, number)
        layer, log_share = draws.layers[number], -np.inf
        kind, start = layer["kind"], layer["start"]
        number += 1
        if kind == FROZEN:
            table = _frozen_table(draws, scratch.key, start)
            if table >= 0:
                log_found = log_add(log_found, log_left + _log_share(draws, table, value))
                log_left += _log_share(draws, table, int(np.int64(BASE)))
            continue
        if kind == ONCE:
            once, bits = True, _once_bits(layer, scratch.key)
            continue
        if once:
            log_share = 0.0 if _fixed_value(draws, layer, bits) == value else -np.inf
        elif kind == ALIAS:
            log_share = _log_share(draws, start, value)
        elif start <= value < start + layer["size"]:
            log_share = -math.log(layer["size"])
        return log_add(log_found, log_left + log_share)
    return log_found
