"""The forward pass over an indexed grammar's network: what is demanded at each position, depth after depth.

Dots that wait at a position are kept. A later constituent moves them on, and from there demand flows down. At the
last depth, where weights stop changing, it goes around left recursions until what is left is below rounding. Demand
is also dropped when the same state has so much more at a lesser depth that no words to come could make it count.
"""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bools, Ids, Int, Ints, Records, columns, record
from formalisms.core.compiler import helper, kernel
from formalisms.parsing import heap
from formalisms.parsing.forest import NONE
from formalisms.parsing.network import DOT, MAX_BLOCKS, SYMBOL, Graph
from formalisms.parsing.scaled import BASE, LOG_BASE, SCALED, aligned, normalise

DONE, FULL, STOPPED, ENDLESS = range(4)
COLUMN = record(items="i8", openers="i8", queries="i8", ahead="i8", words="i8", is_first="i8")
"""A position: where its parts of three arrays end, its row of look-ahead, and how many words are still to come.
Column 0 stands for the first position of every sentence."""
ITEM = record(symbol="i8", start="i8", first="i8", last="i8")
"""A constituent: the column where it starts, and its range of entries."""
_KEPT = record(mantissa="f8", exponent="i4", state="u4")
_RUN = record(block="i8", depth="i8", first="i8", last="i8")
_PENDING, _PULLED, _SHALLOW, _FINAL = range(4)
"""Sparse vectors over the states: demand, inside weights, and the totals before the last depth and at it."""
_DEPTH, _LATEST, _KEPTS, _RUNS = range(4, 8)
_BITS = MAX_BLOCKS.bit_length() - 1
_MASK = MAX_BLOCKS - 1
_EMPTY = 1 << 40
_LOG_NEGLIGIBLE = -60 * math.log(2)
_POWERS = BASE ** np.arange(-3.0, 4.0)


class Job(NamedTuple):
    start: int
    columns: Records
    items: Records
    """Sorted by their ends. The empty ones come last."""
    empties: Ints
    """For each symbol, its empty item, or `NONE`."""
    openers: Ints
    """The items' symbols, sorted by their starts."""
    entries: Ints
    """The states that the items may be."""
    inside: Records
    """A row for each depth, and a place for each entry."""
    ahead: Bools
    """Rows that say which symbols can begin a word."""
    queries: Ints
    answers: Records
    """The demand for each state that is queried."""
    stop: Bools


class Work(NamedTuple):
    cells: Records
    members: Ids
    """Each vector's states, listed from the start of their blocks."""
    counts: Ints
    queues: Ints
    """Each vector's blocks, as a heap."""
    tops: Ints
    kept: Records
    runs: Records
    """The kept dots of one block at one depth."""
    spans: Ints
    """Each column's range of runs."""
    cursors: Ints
    opened: Ints
    """For each symbol, the last column where it was seen to start."""


def empty_work(graph: Graph, job: Job, room: int) -> Work:
    size, blocks = len(graph.states), len(graph.blocks)
    return Work(
        columns(SCALED, 4 * size, exponent=_EMPTY).reshape(4, size),
        np.empty((4, size), np.uint32),
        np.zeros((4, blocks), np.int64),
        np.empty((4, blocks + 1), np.int64),
        np.zeros(_RUNS + 1, np.int64),
        np.empty(room, _KEPT),
        np.empty(room // 8, _RUN),
        np.zeros((len(job.columns), 2), np.int64),
        np.empty(len(job.items), np.int64),
        np.zeros(len(job.empties), np.int64),
    )


@kernel
def follow(graph: Graph, job: Job, work: Work) -> int:
    """Answer the queries, and return how that ended."""
    tops, deepest, shared = work.tops, len(graph.factors) - 1, 0
    for at in range(len(job.columns) - 1):
        before, column = job.columns[at], job.columns[at + 1]
        if at == 0:
            tops[_DEPTH] = -1
            _add(graph, work, _PENDING, np.uint32(job.start), 1.0, 0)
        elif column["is_first"]:
            tops[_KEPTS], tops[_RUNS] = shared, work.spans[0, 1]
        if at and (column["is_first"] or not column["words"]):
            continue
        for k in range(before["openers"], column["openers"]):
            work.opened[job.openers[k]] = at
        for k in range(before["items"], column["items"]):
            work.cursors[k] = work.spans[job.items[k]["start"], 0]
        work.spans[at, 0], growth = tops[_RUNS], -1.0
        for depth in range(deepest + 1):
            tops[_DEPTH] = depth
            for k in range(before["items"], column["items"]):
                item = job.items[k]
                while work.cursors[k] < work.spans[item["start"], 1]:
                    run = work.runs[work.cursors[k]]
                    if run["depth"] > depth:
                        break
                    work.cursors[k] += 1
                    if graph.blocks[run["block"]]["symbol"] == item["symbol"]:
                        _move_on(graph, job, work, run, item)
            while tops[_PENDING] and (depth == deepest or work.queues[_PENDING, 0] >> _BITS == depth):
                key = _next_key(work, _PENDING)
                number = key & _MASK
                if depth == deepest:
                    tops[_LATEST], number = key, graph.sweep[number]
                if job.stop[0] or (key >> _BITS) & _MASK == _MASK:
                    return STOPPED if job.stop[0] else ENDLESS
                if growth < 0:
                    growth = graph.growth[depth] * column["words"]
                if graph.blocks[number]["kind"] != DOT:
                    _flow(graph, job, work, number, depth, column["ahead"], growth)
                elif not _wait(graph, job, work, number, depth, at):
                    return FULL
        tops[_LATEST] = 0
        for k in range(before["queries"], column["queries"]):
            answer = job.answers[k]
            for vector in range(_SHALLOW, _FINAL + 1):
                cell = work.cells[vector, job.queries[k]]
                if cell["exponent"] != _EMPTY:
                    term = aligned(answer, cell["mantissa"], cell["exponent"])
                    answer["mantissa"] += term
        for vector in range(_SHALLOW, _FINAL + 1):
            while tops[vector]:
                number = _next_key(work, vector)
                if graph.blocks[number]["kind"] != DOT:
                    _clear(graph, work, vector, number)
                elif _take(graph, work, vector, number, deepest):
                    tops[_KEPTS] = work.runs[tops[_RUNS]]["last"]
                    tops[_RUNS] += 1
                else:
                    return FULL
        work.spans[at, 1] = tops[_RUNS]
        if at == 0:
            shared = tops[_KEPTS]
    return DONE


@helper
def _add(graph: Graph, work: Work, vector: int, state: np.uint32, mantissa: float, exponent: Int) -> None:
    cell = work.cells[vector, state]
    if cell["exponent"] == exponent:
        cell["mantissa"] += mantissa
    elif cell["exponent"] != _EMPTY:
        term = aligned(cell, mantissa, int(exponent))
        cell["mantissa"] += term
    else:
        cell["mantissa"], cell["exponent"] = mantissa, exponent
        number = graph.states[state]["block"]
        block, count = graph.blocks[number], work.counts[vector, number]
        work.members[vector, block["first"] + count] = state
        work.counts[vector, number] = count + 1
        if not count:
            key = _turn(graph, work, number) if vector == _PENDING else np.int64(number)
            heap.push(work.queues[vector], work.tops[vector], key)
            work.tops[vector] += 1


@helper
def _turn(graph: Graph, work: Work, number: Int) -> Int:
    """Return the key of a block that is now demanded: its depth and number, or else its cycle, sweep and place.

    The second kind is for the last depth, and for what has no depth. So a cycle is done before all that it feeds.
    """
    block, latest = graph.blocks[number], work.tops[_LATEST]
    depth = work.tops[_DEPTH] + (block["kind"] == SYMBOL)
    if block["deep"] and depth < len(graph.factors) - 1:
        key: Int = depth << _BITS | np.int64(number)
        return key
    key = (np.int64(block["cycle"]) + 1) << 2 * _BITS | np.int64(block["place"])
    if key >> 2 * _BITS == latest >> 2 * _BITS:
        key |= latest & _MASK << _BITS
        key += (key <= latest) << _BITS
    return key


@helper
def _next_key(work: Work, vector: int) -> int:
    key = heap.pop(work.queues[vector], work.tops[vector])
    work.tops[vector] -= 1
    return key


@helper
def _listed(graph: Graph, work: Work, vector: int, number: Int) -> tuple[Int, Int]:
    """Return where a block's states are listed, and forget the list. Many are put in order, to suit the cache."""
    block, count = graph.blocks[number], work.counts[vector, number]
    members, work.counts[vector, number] = work.members[vector, block["first"] : block["first"] + count], 0
    if 4 * count > block["size"]:
        found, state = 0, np.int64(block["first"])
        while found < count:
            members[found] = state
            found += work.cells[vector, state]["exponent"] != _EMPTY
            state += 1
    return np.int64(block["first"]), block["first"] + count


@helper
def _clear(graph: Graph, work: Work, vector: int, number: Int) -> None:
    first = graph.blocks[number]["first"]
    for state in work.members[vector, first : first + work.counts[vector, number]]:
        work.cells[vector, state]["exponent"] = _EMPTY
    work.counts[vector, number] = 0


@helper
def _take(graph: Graph, work: Work, vector: int, number: Int, depth: int) -> bool:
    """Move a block's part of a vector to a run just above those that are kept, if there is room."""
    at = work.tops[_KEPTS]
    if at + work.counts[vector, number] > len(work.kept) or work.tops[_RUNS] == len(work.runs):
        return False
    run = work.runs[work.tops[_RUNS]]
    run["block"], run["depth"], run["first"] = number, depth, at
    low, high = _listed(graph, work, vector, number)
    for state in work.members[vector, low:high]:
        cell, kept = work.cells[vector, state], work.kept[at]
        normalise(cell)
        kept["mantissa"], kept["exponent"], kept["state"] = cell["mantissa"], cell["exponent"], state
        cell["exponent"] = _EMPTY
        at += 1
    run["last"] = at
    return True


@helper
def _flow(graph: Graph, job: Job, work: Work, number: Int, depth: int, ahead: int, growth: float) -> None:
    """Pass the demand for some symbols or choices along their arcs."""
    block, factors = graph.blocks[number], graph.factors[depth]
    if not (job.ahead[ahead, block["symbol"]] or block["passes"]):
        _clear(graph, work, _PENDING, number)
        return
    is_final, is_symbol = depth == len(graph.factors) - 1, block["kind"] == SYMBOL
    totals, log_least = _FINAL if is_final else _SHALLOW, _LOG_NEGLIGIBLE - (0.0 if is_final else growth)
    shift = math.floor(log_least / LOG_BASE)
    least = math.exp(log_least - shift * LOG_BASE)
    low, high = _listed(graph, work, _PENDING, number)
    for state in work.members[_PENDING, low:high]:
        cell = work.cells[_PENDING, state]
        normalise(cell)
        mantissa, exponent = cell["mantissa"], cell["exponent"]
        first, last = graph.arc_start[state], graph.arc_start[state + 1]
        if is_symbol:
            total, factor = work.cells[totals, state], factors[graph.states[state]["factor"]]
            gap = max(-3, min(3, exponent - total["exponent"] - shift))
            if total["exponent"] == _EMPTY or mantissa * _POWERS[gap + 3] > total["mantissa"] * least:
                _add(graph, work, totals, state, mantissa, exponent)
                cell["mantissa"] *= factor["mantissa"]
                cell["exponent"] += factor["exponent"]
                normalise(cell)
                for k in range(first, last if cell["mantissa"] else first):
                    arc, decay = graph.arcs[k], factors[graph.decays[k]]
                    mantissa = cell["mantissa"] * arc["mantissa"] * decay["mantissa"]
                    exponent = cell["exponent"] + arc["exponent"] + decay["exponent"]
                    _add(graph, work, _PENDING, arc["state"], mantissa, exponent)
        else:
            for k in range(first, last):
                arc = graph.arcs[k]
                _add(
                    graph,
                    work,
                    _PENDING,
                    arc["state"],
                    mantissa * arc["mantissa"],
                    exponent + arc["exponent"],
                )
        cell["exponent"] = _EMPTY


@helper
def _wait(graph: Graph, job: Job, work: Work, number: Int, depth: int, at: int) -> bool:
    """Let some dots demand their items, pass over empty ones, and be kept. Return whether there was room."""
    block, factors = graph.blocks[number], graph.factors[depth]
    begins = job.ahead[job.columns[at + 1]["ahead"], block["symbol"]]
    if not (begins or block["passes"]):
        _clear(graph, work, _PENDING, number)
        return True
    if not _take(graph, work, _PENDING, number, depth):
        return False
    run = work.runs[work.tops[_RUNS]]
    is_kept = work.opened[block["symbol"]] == at and graph.states[block["first"]]["next"] != NONE
    is_final = depth == len(graph.factors) - 1
    for k in range(run["first"], run["last"] if begins else 0):
        kept = work.kept[k]
        state = graph.states[kept["state"]]
        factor = factors[state["factor"]]
        if factor["mantissa"]:
            mantissa, exponent = kept["mantissa"] * factor["mantissa"], kept["exponent"] + factor["exponent"]
            _add(graph, work, _PENDING, state["item"], mantissa, exponent)
            if is_kept and is_final:
                _add(graph, work, _FINAL, kept["state"], kept["mantissa"], np.int64(kept["exponent"]))
    if block["passes"] and job.empties[block["symbol"]] != NONE:
        _move_on(graph, job, work, run, job.items[job.empties[block["symbol"]]])
    if is_kept and not is_final:
        work.tops[_KEPTS] = run["last"]
        work.tops[_RUNS] += 1
    return True


@helper
def _move_on(graph: Graph, job: Job, work: Work, run: Records, item: Records) -> None:
    """Move some dots over a constituent, whose weights are first drawn up through the dots' own choices."""
    block, inside = graph.blocks[run["block"]], job.inside[min(run["depth"] + 1, len(job.inside) - 1)]
    for k in range(item["first"], item["last"]):
        if inside[k]["mantissa"]:
            _add(
                graph, work, _PULLED, np.uint32(job.entries[k]), inside[k]["mantissa"], inside[k]["exponent"]
            )
    # The item's symbol goes first, and then the choices from the last.
    last = np.int64(run["block"]) + 1
    while last < len(graph.blocks) and graph.blocks[last]["first"] < block["choices"]:
        last += 1
    for turn in range(last, run["block"], -1):
        number = item["symbol"] if turn == last else turn
        first = graph.blocks[number]["first"]
        for state in work.members[_PULLED, first : first + work.counts[_PULLED, number]]:
            cell = work.cells[_PULLED, state]
            normalise(cell)
            for k in range(graph.back_start[state], graph.back_start[state + 1]):
                arc = graph.backs[k]
                if block["first"] <= arc["state"] < block["choices"]:
                    mantissa, exponent = (
                        cell["mantissa"] * arc["mantissa"],
                        cell["exponent"] + arc["exponent"],
                    )
                    _add(graph, work, _PULLED, arc["state"], mantissa, exponent)
    for k in range(run["first"], run["last"]):
        kept = work.kept[k]
        dot = graph.states[kept["state"]]
        cell = work.cells[_PULLED, dot["item"]]
        if cell["exponent"] != _EMPTY:
            mantissa, exponent = kept["mantissa"] * cell["mantissa"], kept["exponent"] + cell["exponent"]
            _add(graph, work, _PENDING, np.uint32(dot["next"]), mantissa, exponent)
    while work.tops[_PULLED]:
        _clear(graph, work, _PULLED, _next_key(work, _PULLED))
