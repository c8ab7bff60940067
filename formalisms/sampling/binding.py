"""Giving every node its indices: depth first, in written order, one sentence after another."""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints, Records, record
from formalisms.core.compiler import helper, kernel, mix, unit
from formalisms.sampling.budgets import Budgets
from formalisms.sampling.draws import Draws, Scratch, draw
from formalisms.sampling.expansion import Expansion, descend, grow
from formalisms.sampling.forest import DEPTH, MAX_NODES, SENTENCE, SENTENCE_TOP, TOP, Forest
from formalisms.sampling.matching import Matcher, match
from formalisms.sampling.restaurants import Restaurants, has_room

DONE, NEEDS_SEATS, NEEDS_NODES, TOO_LARGE, DEAD_END, UNCOVERED = range(6)
"""How a binding ends. After the two that need room, it can be called again."""

PLAN = record(arity="i4", first_draw="i4", last_draw="i4", first_call="i4", last_call="i4")
"""What a written rule does. Its left side's values and then its draws fill the first registers."""
DRAW = record(site="i4", place="i4", position="i4")
"""With site -1, a grounded draw: its value is in a position of the child in a place."""
CALL = record(place="i4", operands="i4", arity="i4", visit="i4")
"""A nonterminal item. The calls of a rule stand in reverse written order."""
DISPATCH = record(first_shape="i4", last_shape="i4", fallback="i4", log_weight="f8")
"""For a nonterminal, the shapes of its guards and its voiced bucket, or -1. For a bucket, its weight."""


class Binding(NamedTuple):
    plan_of: Ints
    """For each table rule, its place in `plans`."""
    plans: Records
    draws: Records
    calls: Records
    grounded: Ids
    """A row of values for each table nonterminal, if any draw is grounded."""
    seatings: int
    """The most customers that one rule can seat."""


class Dispatching(NamedTuple):
    """What a dynamic grammar needs to choose rules as it binds."""

    states: Records
    guards: Matcher


@helper
def _bucket(
    dispatching: Dispatching, budgets: Budgets | None, forest: Forest, scratch: Scratch, node: int, state: int
) -> int:
    """Choose among the buckets whose guards hold of a node. Return -1 if none does."""
    dispatch = dispatching.states[state]
    if dispatch["first_shape"] == dispatch["last_shape"]:
        return state
    count, peak, matched = 0, -np.inf, False
    for shape in range(dispatch["first_shape"], dispatch["last_shape"]):
        bucket = match(dispatching.guards, shape, forest.values[node], 0, scratch.probe)
        if bucket >= 0:
            matched = True
            log_weight = dispatching.states[bucket]["log_weight"]
            if budgets is not None:
                log_weight += budgets.log[bucket, forest.budget[node]]
            if log_weight > -np.inf:
                scratch.opened[count], scratch.log_weights[count] = bucket, log_weight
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
    return int(scratch.opened[k])


@kernel
def bind(
    tables: Expansion,
    binding: Binding,
    draws: Draws,
    dispatching: Dispatching | None,
    budgets: Budgets | None,
    restaurants: Restaurants,
    forest: Forest,
    scratch: Scratch,
    count: int,
) -> tuple[int, int]:
    """Bind the sentences, and with `dispatching` grow them too. Return how it ended, and the node or site."""
    cursor, stack, registers = forest.cursor, forest.work, scratch.registers
    depth, status, culprit = cursor[DEPTH], DONE, 0
    while depth or cursor[SENTENCE] < count:
        if not depth:
            stack[0], depth = cursor[SENTENCE], 1
            cursor[SENTENCE] += 1
            cursor[SENTENCE_TOP] = cursor[TOP]
        node = int(np.int64(stack[depth - 1]))
        if binding.seatings and not has_room(restaurants, binding.seatings):
            status = NEEDS_SEATS
            break
        if dispatching is not None:  # noqa: SIM102  Numba drops a branch only on a bare test for None.
            if node >= count:
                if cursor[TOP] - cursor[SENTENCE_TOP] > MAX_NODES:
                    return TOO_LARGE, cursor[SENTENCE] - 1
                if cursor[TOP] + tables.widest >= len(forest.rule):
                    status = NEEDS_NODES
                    break
                edge = forest.edge[node]
                forest.seed[node] = descend(forest.seed[forest.parent[node]], edge)
                state = int(np.int64(tables.edges[edge]["state"]))
                state = _bucket(dispatching, budgets, forest, scratch, node, state)
                if state < 0:
                    return DEAD_END, node
                cursor[TOP] = grow(tables, budgets, forest, node, state, cursor[TOP])
                if forest.rule[node] == len(tables.width) - 1:
                    return DEAD_END, node
        depth -= 1
        plan, first = binding.plans[binding.plan_of[forest.rule[node]]], forest.first[node]
        for k in range(plan["arity"]):
            registers[k] = forest.values[node, k]
        for k in range(plan["last_draw"] - plan["first_draw"]):
            step = binding.draws[plan["first_draw"] + k]
            if step["site"] < 0:
                state = int(np.int64(tables.edges[forest.edge[first + step["place"]]]["state"]))
                value = int(np.int64(binding.grounded[state, step["position"]]))
            else:
                bits = descend(forest.seed[node], -2 - k)
                value, log_probability = draw(draws, restaurants, scratch, int(np.int64(step["site"])), bits)
                if value < 0:
                    return UNCOVERED, ~value
                forest.log_drawn[node] += log_probability
            registers[plan["arity"] + k] = value
        for k in range(plan["first_call"], plan["last_call"]):
            call = binding.calls[k]
            child = first + call["place"]
            for position in range(call["arity"]):
                forest.values[child, position] = registers[draws.operands[call["operands"] + position]]
            stack[depth] = child
            depth += call["visit"]
    cursor[DEPTH] = depth
    return status, culprit
