"""The chart of a context-free grammar: left to right, and bottom up, with one word of look-ahead.

Work is done only for items that are built. At the end of each column, its items *wait* for the right children
of their rules. An item is finished after all shorter ones of its column, and then meets those that wait for it.
"""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bytes, Ids, Int, Ints, Records, record
from formalisms.core.compiler import helper, kernel
from formalisms.core.hashing import mix
from formalisms.core.instructions import prefetch
from formalisms.parsing import heap
from formalisms.parsing.batches import Batch
from formalisms.parsing.forest import EDGE, NONE, or_last
from formalisms.parsing.normal_form import NormalForm, grouped
from formalisms.parsing.scaled import SHIFTS, aligned, normalise

SUM, BEST, RECORD, RESIDUE = range(4)
"""What becomes of an item's edges: they are added, the best is kept, all are, or they are added modulo a prime."""
GROWING = "items", "edges", "lefts", "waits", "cells"
_ITEMS, _EDGES, _LEFTS, _WAITS, _CELLS, _SLOTS = range(6)
ROOM = -1
"""No array is full."""
_ENOUGH = 1 << 15
"""After so many items or edges, `fill` hands back what it has while that is still in the cache."""
_LOOKAHEAD_BYTES = 1 << 26

_ITEM = record(mantissa="f8", exponent="i4", symbol="u4", start="u4", end="u4", next="u4", sibling="u4")
_CELL = record(mantissa="f8", exponent="i4", item="u4")
_LEFT = record(mantissa="f8", exponent="i4", start="u4")
_WAIT = record(position="i4", head="u4", rule="u4", right="u4", first="u4", last="u4", next="u4")
_SLOT = record(symbol="u4", item="u4", cursor="u4")


class Rules(NamedTuple):
    size: int
    unfed: int
    start: int
    statics: int
    lexical_start: Ints
    lexical: Records
    unit_start: Ints
    units: Records
    join_start: Ints
    joins: Records
    classes: Ints
    """Words with the same symbols have the same class. The unknown word is the last."""
    arc_start: Ints
    arcs: Ids
    """Between the facts "A can begin with the next word" (A) and "it can follow A" (size + A)."""


def rules_of(form: NormalForm, words: int) -> Rules:
    lexical, units, joins, size = form.lexical, form.units, form.joins, form.size
    prints = np.zeros(words + 1, dtype=np.uint64)
    np.add.at(prints, lexical["word"], mix(lexical["head"].astype(np.uint64) + np.uint64(1)))
    arcs = [
        (units["left"], units["head"]),
        (joins["left"], joins["head"]),
        (joins["right"], size + joins["left"]),
        (size + units["head"], size + units["left"]),
        (size + joins["head"], size + joins["right"]),
    ]
    tails, heads = (np.concatenate(ends) for ends in zip(*arcs, strict=True))
    return Rules(
        size,
        form.unfed,
        form.start,
        form.static.size,
        *grouped(lexical, lexical["word"], words + 1),
        *grouped(units, units["left"], size),
        *grouped(joins, joins["left"], size),
        np.unique(prints, return_inverse=True)[1],
        *grouped(heads.astype(np.uint32), tails, 2 * size),
    )


class Chart(NamedTuple):
    items: Records
    back: Records
    """Each item's best edge. The first numbers are those of static nodes."""
    edges: Records
    lefts: Records
    left_items: Ids
    waits: Records
    cells: Records
    """This column's items: a row for each *slot*, which is a symbol that has any, and a place for each start."""
    tops: Ints
    slots: Records
    slot_of: Ids
    waiting: Ids
    """For each symbol, the latest of the waits for it."""
    heap: Ints
    lookahead: Bytes
    """A cache of the facts that hold before a class of words. Row 0 allows everything, and row 1 is the end's."""
    cached: Ints


def empty_chart(rules: Rules, sizes: dict[str, int]) -> Chart:
    rows = 2 + min(int(rules.classes.max()) + 1, 1 + _LOOKAHEAD_BYTES // (2 * rules.size))
    lookahead = np.empty((rows, 2 * rules.size), dtype=np.uint8)
    lookahead[0] = 1
    return Chart(
        np.empty(rules.statics + sizes["items"], _ITEM),
        np.empty(rules.statics + sizes["items"], EDGE),
        np.empty(sizes["edges"], EDGE),
        np.empty(sizes["lefts"], _LEFT),
        np.empty(sizes["lefts"], np.uint32),
        np.empty(sizes["waits"], _WAIT),
        np.zeros(sizes["cells"], _CELL),
        np.zeros(_SLOTS + 1, np.int64),
        np.empty(rules.size + 1, _SLOT),
        np.zeros(rules.size, np.uint32),
        np.zeros(rules.size, np.uint32),
        np.empty(2 * rules.size, np.int64),
        lookahead,
        np.full(rows, -1),
    )


class Job(NamedTuple):
    mode: int
    weights: Records
    modulus: float
    looks_ahead: bool
    unfinished: Ids
    """For each start, a list of the column's items that are still being added to."""
    roots: Ints
    """For each position of each sentence, the start symbol's item up to there, or 0."""
    wait_ends: Ints
    """For each position, where its waits end."""
    item_ends: Ints


def recorded(chart: Chart) -> tuple[Records, Records]:
    return chart.items[: chart.tops[_ITEMS]], chart.edges[: chart.tops[_EDGES]]


@kernel
def fill(rules: Rules, chart: Chart, job: Job, batch: Batch, first: int) -> tuple[int, int]:
    """Parse some sentences from `first` on. Return the next, and which array is full if one is."""
    tops, starts = chart.tops, batch.starts
    tops[_ITEMS], tops[_EDGES], tops[_LEFTS], tops[_WAITS] = rules.statics, 0, 0, 1
    chart.waits[0]["position"] = -1
    for sentence in range(first, len(starts) - 1):
        at, length, waits = starts[sentence], starts[sentence + 1] - starts[sentence], tops[_WAITS]
        job.wait_ends[at + sentence], job.item_ends[at + sentence] = waits, tops[_ITEMS]
        for end in range(1, length + 1):
            row = _look_ahead(rules, chart, batch.words, at + end, end == length) if job.looks_ahead else 0
            ahead, word = chart.lookahead[row], batch.words[at + end - 1]
            tops[_SLOTS] = 0
            full = _build_column(rules, chart, job, ahead, word, end)
            if full == ROOM:
                slot = chart.slot_of[rules.start]
                job.roots[at + sentence + end] = chart.cells[(slot - 1) * end]["item"] if slot else 0
                full = _close_column(rules, chart, ahead, end)
            if full != ROOM or batch.stop[0]:
                return sentence, full
            job.wait_ends[at + sentence + end], job.item_ends[at + sentence + end] = (
                tops[_WAITS],
                tops[_ITEMS],
            )
        for wait in range(waits, tops[_WAITS]):
            chart.waiting[chart.waits[wait]["right"]] = 0
        if max(tops[_ITEMS] - rules.statics, tops[_EDGES]) > _ENOUGH:
            return sentence + 1, ROOM
    return len(starts) - 1, ROOM


@helper
def lexical_range(rules: Rules, word: int) -> tuple[int, int]:
    return (rules.lexical_start[word], rules.lexical_start[word + 1]) if word != NONE else (0, 0)


@helper
def _look_ahead(rules: Rules, chart: Chart, words: Ints, at: int, is_end: bool) -> int:
    """Return the row of the facts that hold before a word, and search the arcs if it is not cached."""
    word = NONE if is_end else words[at]
    kind = 0 if is_end else rules.classes[or_last(word, rules.classes)]
    row: int = 1 if is_end else 2 + kind % (len(chart.cached) - 2)
    if chart.cached[row] != kind:
        chart.cached[row] = kind
        holds, pending, top = chart.lookahead[row], chart.heap, 0
        for fact in range(len(holds)):
            holds[fact] = 0
        if is_end:
            pending[0], top = rules.size + rules.start, 1
            holds[pending[0]] = 1
        low, high = lexical_range(rules, word)
        for k in range(low, high):
            pending[top] = rules.lexical[k]["head"]
            top += 1 - holds[pending[top]]
            holds[rules.lexical[k]["head"]] = 1
        while top:
            top -= 1
            fact = pending[top]
            for k in range(rules.arc_start[fact], rules.arc_start[fact + 1]):
                if not holds[rules.arcs[k]]:
                    holds[rules.arcs[k]], pending[top] = 1, rules.arcs[k]
                    top += 1
    return row


@helper
def _shortage(chart: Chart, edges: Int, slots: int, end: int) -> int:
    tops = chart.tops
    if tops[_ITEMS] + edges > len(chart.items):
        return _ITEMS
    if tops[_EDGES] + edges > len(chart.edges):
        return _EDGES
    return _CELLS if (tops[_SLOTS] + slots) * end > len(chart.cells) else ROOM


@helper
def _slot(chart: Chart, symbol: int) -> int:
    if not chart.slot_of[symbol]:
        chart.tops[_SLOTS] += 1
        chart.slot_of[symbol] = chart.tops[_SLOTS]
        slot = chart.slots[chart.slot_of[symbol]]
        slot["symbol"], slot["item"], slot["cursor"] = symbol, 0, chart.waiting[symbol]
    number: int = chart.slot_of[symbol]
    return number


@helper
def _add(
    chart: Chart,
    job: Job,
    slot: int,
    span: tuple[Int, Int],
    term: tuple[float, int],
    edge: tuple[Int, Int, Int],
) -> None:
    """Give an item, which is made if need be, one more edge: a rule, two children, and their product."""
    (start, end), (mantissa, exponent) = span, term
    cell = chart.cells[(slot - 1) * end + start]
    if not cell["item"]:
        cell["mantissa"], cell["exponent"], cell["item"] = 0.0, exponent, chart.tops[_ITEMS]
        chart.tops[_ITEMS] += 1
        item, row = chart.items[cell["item"]], chart.slots[slot]
        item["symbol"], item["start"], item["end"] = row["symbol"], start, end
        item["next"], item["sibling"] = job.unfinished[start], row["item"]
        job.unfinished[start], row["item"] = cell["item"], cell["item"]
    mantissa, number = aligned(cell, mantissa, exponent), cell["item"]
    if job.mode == SUM:
        cell["mantissa"] += mantissa
    elif job.mode == RESIDUE:
        cell["mantissa"] += _residue(mantissa, job.modulus)
    elif job.mode == RECORD or mantissa > cell["mantissa"]:
        cell["mantissa"] = mantissa
        kept = chart.edges[chart.tops[_EDGES]] if job.mode == RECORD else chart.back[number]
        kept["head"], kept["rule"], kept["left"], kept["right"] = number, edge[0], edge[1], edge[2]
        chart.tops[_EDGES] += job.mode == RECORD


@helper
def _residue(value: float, modulus: float) -> float:
    return value - math.floor(value / modulus) * modulus


@helper
def _times(job: Job, rule: Int, item: Records) -> tuple[float, int]:
    mantissa = job.weights[rule]["mantissa"] * item["mantissa"]
    if job.mode == RESIDUE:
        mantissa = _residue(mantissa, job.modulus)
    return mantissa, job.weights[rule]["exponent"] + item["exponent"]


@helper
def _build_column(rules: Rules, chart: Chart, job: Job, ahead: Bytes, word: int, end: int) -> int:
    low, high = lexical_range(rules, word)
    full = _shortage(chart, high - low, high - low, end)
    if full != ROOM:
        return full
    for k in range(low, high):
        step = rules.lexical[k]
        if ahead[rules.size + step["head"]]:
            weight = job.weights[step["rule"]]
            term, edge = (
                (weight["mantissa"], weight["exponent"]),
                (np.int64(step["rule"]), np.int64(NONE), np.int64(NONE)),
            )
            _add(chart, job, _slot(chart, step["head"]), (end - 1, end), term, edge)
    for start in range(end - 1, -1, -1):
        size = 0
        while size or job.unfinished[start]:
            number = job.unfinished[start]
            if number:
                job.unfinished[start] = chart.items[number]["next"]
                prefetch(chart.items, job.unfinished[start])
                # What unit rules lead to must wait for all lower symbols.
                if chart.items[number]["symbol"] >= rules.unfed:
                    heap.push(chart.heap, size, np.int64(chart.items[number]["symbol"]) << 32 | number)
                    size += 1
                    continue
            else:
                number = np.uint32(heap.pop(chart.heap, size))
                size -= 1
            full = _finish(rules, chart, job, ahead, number, start, end)
            if full != ROOM:
                return full
    return ROOM


@helper
def _finish(rules: Rules, chart: Chart, job: Job, ahead: Bytes, number: Int, start: int, end: int) -> int:
    """Use an item that has all its edges: in unit rules, and as the right child of what waits for it."""
    item = chart.items[number]
    cell = chart.cells[(chart.slot_of[item["symbol"]] - 1) * end + start]
    item["mantissa"] = _residue(cell["mantissa"], job.modulus) if job.mode == RESIDUE else cell["mantissa"]
    item["exponent"] = cell["exponent"]
    normalise(item)
    low, high = rules.unit_start[item["symbol"]], rules.unit_start[item["symbol"] + 1]
    full = _shortage(chart, high - low, high - low, end)
    if full != ROOM:
        return full
    for k in range(low, high):
        step = rules.units[k]
        if ahead[rules.size + step["head"]]:
            rule, child, static = np.int64(step["rule"]), np.int64(number), np.int64(step["static"])
            edge = (rule, static, child) if step["static_first"] else (rule, child, static)
            _add(chart, job, _slot(chart, step["head"]), (start, end), _times(job, rule, item), edge)
    own = chart.slots[chart.slot_of[item["symbol"]]]
    wait = chart.waits[own["cursor"]]
    while wait["position"] >= start:
        following = chart.waits[wait["next"]]
        for line in range(3):
            prefetch(chart.lefts, following["first"] + 4 * line)
        prefetch(chart.waits, following["next"])
        if wait["position"] == start and ahead[rules.size + wait["head"]]:
            full = _shortage(chart, np.int64(wait["last"] - wait["first"]), 1, end)
            if full != ROOM:
                return full
            slot, (mantissa, exponent) = _slot(chart, wait["head"]), _times(job, wait["rule"], item)
            for k in range(wait["first"], wait["last"]):
                left = chart.lefts[k]
                term = mantissa * left["mantissa"], exponent + left["exponent"]
                cell = chart.cells[(slot - 1) * end + left["start"]]
                gap = cell["exponent"] - term[1]
                # Nearly every edge of a long sentence ends here, with no branch on its exponent.
                if cell["item"] and 0 <= gap < len(SHIFTS):
                    if job.mode == SUM:
                        cell["mantissa"] += term[0] * SHIFTS[gap]
                        continue
                    if job.mode == BEST and term[0] * SHIFTS[gap] <= cell["mantissa"]:
                        continue
                edge = np.int64(wait["rule"]), np.int64(chart.left_items[k]), np.int64(number)
                _add(chart, job, slot, (np.int64(left["start"]), end), term, edge)
        own["cursor"] = wait["next"]
        wait = following
    return ROOM


@helper
def _close_column(rules: Rules, chart: Chart, ahead: Bytes, end: int) -> int:
    """Let each symbol's items wait for the right children that the next word can begin, and free the slots."""
    tops = chart.tops
    for slot in range(1, tops[_SLOTS] + 1):
        symbol, number = chart.slots[slot]["symbol"], chart.slots[slot]["item"]
        low, high, first, waits = (
            rules.join_start[symbol],
            rules.join_start[symbol + 1],
            tops[_LEFTS],
            tops[_WAITS],
        )
        if first + end > len(chart.lefts) or waits + high - low > len(chart.waits):
            return _LEFTS if first + end > len(chart.lefts) else _WAITS
        chart.slot_of[symbol], last = 0, first
        while number:
            item, left = chart.items[number], chart.lefts[last]
            left["mantissa"], left["exponent"], left["start"] = (
                item["mantissa"],
                item["exponent"],
                item["start"],
            )
            chart.left_items[last], number, last = number, item["sibling"], last + 1
            chart.cells[(slot - 1) * end + item["start"]]["item"] = 0
        for k in range(low, high):
            step = rules.joins[k]
            if ahead[step["right"]]:
                wait = chart.waits[tops[_WAITS]]
                wait["position"], wait["head"], wait["rule"] = end, step["head"], step["rule"]
                wait["right"], wait["first"], wait["last"] = step["right"], first, last
                wait["next"], chart.waiting[step["right"]] = chart.waiting[step["right"]], tops[_WAITS]
                tops[_WAITS] += 1
        tops[_LEFTS] = last if tops[_WAITS] > waits else first
    return ROOM
