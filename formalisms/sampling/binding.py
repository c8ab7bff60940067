"""Giving every node the slots of its indices: depth first, in written order, one sentence after another."""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints, Records, record
from formalisms.core.compiler import helper, kernel, log_add, mix, unit
from formalisms.core.instructions import prefetch
from formalisms.sampling.budgets import Budgets
from formalisms.sampling.draws import Draws, Scratch
from formalisms.sampling.expansion import Expansion, choose, descend, grow
from formalisms.sampling.forest import DEPTH, MAX_NODES, SENTENCE, SENTENCE_TOP, TOP, Forest
from formalisms.sampling.matching import Matcher, match
from formalisms.sampling.requests import (
    DEAD_END,
    DONE,
    KEY,
    NEEDS_NODES,
    NEEDS_REQUESTS,
    NODE,
    SITE,
    TOO_LARGE,
    Requests,
    enqueue,
    fulfil_listed,
)
from formalisms.sampling.restaurants import Restaurants

_AHEAD = 16
PLAN = record(arity="i4", first_draw="i4", last_draw="i4", first_call="i4", last_call="i4")
"""What a written rule does. Its left side's values and then its draws fill the first registers."""
DRAW = record(site="u4", queue="u4", grounded="u4", place="u4", position="u4")
"""A grounded draw's value is in a position of the child in a place."""
CALL = record(place="u4", operands="i4", arity="i4", visit="i4")
"""An item. The calls of a rule stand in reverse written order."""
DISPATCH = record(first_shape="i4", last_shape="i4", fallback="i4", log_weight="f8", log_total="f8")
"""For a nonterminal, the shapes of its guards and its voiced bucket, or -1. For a bucket, its weight
with and without its inside value."""


class Binding(NamedTuple):
    plan_of: Ints
    """For each table rule, its place in `plans`."""
    plans: Records
    draws: Records
    calls: Records
    grounded: Ids
    """A row of values for each table nonterminal, if any draw is grounded."""


class Dispatching(NamedTuple):
    """What a dynamic grammar needs to choose rules as it binds."""

    states: Records
    guards: Matcher


@helper
def _bucket(
    dispatching: Dispatching, budgets: Budgets | None, forest: Forest, scratch: Scratch, node: int, state: int
) -> int:
    """Choose among the buckets whose guards hold of a node. Return -1 if none does."""
    dispatch, forest.log_dispatched[node] = dispatching.states[state], 0.0
    if dispatch["first_shape"] == dispatch["last_shape"]:
        return state
    count, peak, log_total, matched = 0, -np.inf, -np.inf, False
    for shape in range(dispatch["first_shape"], dispatch["last_shape"]):
        bucket = match(dispatching.guards, shape, scratch.guarded, 0, scratch.probe)
        if bucket >= 0:
            matched, log_total = True, log_add(log_total, dispatching.states[bucket]["log_total"])
            log_weight = dispatching.states[bucket]["log_weight"]
            if budgets is not None:
                log_weight += budgets.log[bucket, forest.budget[node]]
            if log_weight > -np.inf:
                scratch.entered[count], scratch.log_weights[count] = bucket, log_weight
                count, peak = count + 1, max(peak, log_weight)
    if not count:
        return -1 if matched else int(np.int64(dispatch["fallback"]))
    total = 0.0
    for k in range(count):
        total += math.exp(scratch.log_weights[k] - peak)
        scratch.log_weights[k] = total
    point, k = unit(mix(~forest.seed[node])) * total, 0
    while k < count - 1 and scratch.log_weights[k] <= point:
        k += 1
    forest.log_dispatched[node] = dispatching.states[scratch.entered[k]]["log_total"] - log_total
    return int(scratch.entered[k])


@helper
def _look_ahead(forest: Forest, node: int) -> None:
    """Fetch the nodes that later sentences have at this depth: there are too many depths for the hardware."""
    ahead = node + _AHEAD
    prefetch(forest.rule, ahead)
    prefetch(forest.first, ahead)
    prefetch(forest.seed, ahead)
    prefetch(forest.values, ahead * forest.values.shape[1])


@helper
def _rewrite(
    tables: Expansion,
    dispatching: Dispatching,
    budgets: Budgets | None,
    forest: Forest,
    slots: Ids,
    scratch: Scratch,
    node: int,
) -> bool:
    """Grow one node of a dynamic grammar, whose slots are filled. Return False at a dead end."""
    edge = forest.edge[node]
    forest.seed[node] = descend(forest.seed[forest.parent[node]], edge)
    for k in range(forest.values.shape[1]):
        scratch.guarded[k] = slots[min(int(np.int64(forest.values[node, k])), len(slots) - 1)]
    state = _bucket(dispatching, budgets, forest, scratch, node, int(np.int64(tables.edges[edge]["state"])))
    if state < 0:
        return False
    rule = choose(tables, budgets, state, int(np.int64(forest.budget[node])), forest.seed[node])
    forest.rule[node], forest.first[node] = rule, forest.cursor[TOP]
    forest.cursor[TOP] += tables.width[rule]
    grow(tables, budgets, forest, node)
    return bool(forest.rule[node] != len(tables.width) - 1)


@helper
def _request(
    tables: Expansion,
    binding: Binding,
    draws: Draws,
    forest: Forest,
    asked: Requests,
    registers: Ids,
    node: int,
) -> None:
    """List a node's draws, and put the slots of all its variables in their registers."""
    plan, key_arity = binding.plans[binding.plan_of[forest.rule[node]]], asked.rows.shape[1] - KEY
    first_slot = len(asked.slots) - len(asked.rows)
    for k in range(plan["arity"]):
        registers[key_arity + k] = forest.values[node, k]
    for k in range(plan["last_draw"] - plan["first_draw"]):
        step, number = binding.draws[plan["first_draw"] + k], asked.listed[0]
        request = asked.rows[number]
        request[SITE], request[NODE] = step["site"], node
        asked.bits[number] = descend(forest.seed[node], -2 - k)
        for j in range(key_arity):
            request[KEY + j] = registers[draws.operands[draws.sites[step["site"]]["operands"] + j]]
        if step["grounded"]:
            state = tables.edges[forest.edge[forest.first[node] + step["place"]]]["state"]
            asked.slots[first_slot + number] = binding.grounded[state, step["position"]]
        else:
            enqueue(asked, step["queue"], number)
        registers[key_arity + plan["arity"] + k] = first_slot + number
        asked.listed[0] = number + 1


@kernel
def bind(
    tables: Expansion,
    binding: Binding,
    draws: Draws,
    dispatching: Dispatching | None,
    budgets: Budgets | None,
    restaurants: Restaurants,
    forest: Forest,
    asked: Requests,
    scratch: Scratch,
    count: int,
) -> tuple[int, int]:
    """Give the nodes their slots. With `dispatching`, also draw and grow. Return how it ended, and where."""
    cursor, stack, registers = forest.cursor, forest.work, scratch.registers
    while cursor[DEPTH] or cursor[SENTENCE] < count:
        if not cursor[DEPTH]:
            stack[0], cursor[DEPTH], cursor[SENTENCE_TOP] = cursor[SENTENCE], 1, cursor[TOP]
            cursor[SENTENCE] += 1
        depth = cursor[DEPTH] - 1
        node = int(np.int64(stack[depth]))
        if asked.listed[0] + len(registers) > len(asked.rows):
            return NEEDS_REQUESTS, 0
        if dispatching is not None:
            status, site = fulfil_listed(draws, restaurants, asked, scratch)
            if status != DONE:
                return status, site
            if cursor[TOP] - cursor[SENTENCE_TOP] > MAX_NODES:
                return TOO_LARGE, cursor[SENTENCE] - 1
            if cursor[TOP] + tables.slack >= len(forest.rule):
                return NEEDS_NODES, 0
            if node >= count and not _rewrite(
                tables, dispatching, budgets, forest, asked.slots, scratch, node
            ):
                return DEAD_END, node
        plan, first = binding.plans[binding.plan_of[forest.rule[node]]], forest.first[node]
        _look_ahead(forest, first)
        _request(tables, binding, draws, forest, asked, registers, node)
        for k in range(plan["first_call"], plan["last_call"]):
            call = binding.calls[k]
            child = first + call["place"]
            for position in range(call["arity"]):
                forest.values[child, position] = registers[draws.operands[call["operands"] + position]]
            stack[depth] = child
            depth += call["visit"]
        cursor[DEPTH] = depth
    return DONE, 0
