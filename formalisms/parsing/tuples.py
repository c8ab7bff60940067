"""The chart of a tuple grammar, which stores only the items that can be built.

Items are finished in order of how many words they cover. Each is then filed under the boundaries that rules
make it share with a sibling, so that looking for siblings costs no more than the edges that it finds.
A large chart is far from the processor, so pairs of siblings queue up, and what they need is fetched ahead.
"""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Int, Ints, Records, record
from formalisms.core.compiler import helper, kernel
from formalisms.core.instructions import prefetch
from formalisms.parsing import heap
from formalisms.parsing.batches import MAX_EDGES, Batch
from formalisms.parsing.forest import EDGE, NONE, or_last
from formalisms.parsing.normal_form import AS_IT_IS
from formalisms.parsing.scaled import SCALED, aligned, normalise
from formalisms.parsing.spans import BEST, RECORD, ROOM, SUM
from formalisms.parsing.tuple_rules import Rules

ANY_WORD = -2
GROWING = "items", "edges", "files"
_ITEMS, _EDGES, _FILES = range(3)
_PAIRS, _SIZE, _PAUSE = range(3, 6)
PAUSED = -2
_FIRST_PAUSE = 1 << 23
_MIXER = 0x2545F4914F6CDD1D
_INDEX_OF, _NEXT, _FILLED, _FILE_WIDTH = 0, 1, 2, 8
"""The columns of a file, after which come its items."""
_PAIR = record(left="i4", right="i4", probe="i4", fits="i4", bits="i8")
_QUEUE = 64


class Chart(NamedTuple):
    mode: int
    weights: Records
    """For each rule. Under `BEST`, the mantissas of weights and values are logs."""
    items: Records
    values: Records
    """The first are those of static nodes, and the last is that of an absent child."""
    links: Ids
    edges: Records
    """All of them under `RECORD`, and each item's best under `BEST`."""
    files: Records
    table: Ids
    """Open addressing over the items. An entry of an earlier sentence counts as free."""
    drawers: Ids
    """The last file of each hash of an index and a key."""
    filled: Ints
    """For each index, its last file."""
    tops: Ints
    floors: Ints
    """The tops when this sentence began."""
    heap: Ints
    pairs: Records
    drafts: Records
    """The boundaries of what each pair makes. The last row is for words and unit rules."""


def empty_chart(rules: Rules, sizes: dict[str, int], mode: int, weights: Records) -> Chart:
    """Return a chart that is ready once it is cleared, and its static nodes have their values."""
    items = rules.statics + sizes["items"]
    chart = Chart(
        mode,
        weights,
        np.zeros((items, rules.width), np.int32),
        np.empty(items + 1, SCALED),
        np.empty(items, np.uint32),
        np.empty({RECORD: sizes["edges"], BEST: items, SUM: 0}[mode], EDGE),
        np.empty((sizes["files"], _FILE_WIDTH), np.int32),
        np.empty(1 << (2 * sizes["items"] - 1).bit_length(), np.uint32),
        np.empty(1 << (sizes["files"] - 1).bit_length(), np.uint32),
        np.empty(len(rules.indexes), np.int64),
        np.empty(_PAUSE + 1, np.int64),
        np.empty(3, np.int64),
        np.empty(items, np.int64),
        np.empty(_QUEUE, _PAIR),
        np.empty((_QUEUE + 1, rules.width), np.int32),
    )
    chart.values[NONE] = float(mode == SUM), 0
    return chart


def clear(rules: Rules, chart: Chart) -> None:
    chart.table[:], chart.drawers[:], chart.filled[:], chart.tops[:] = 0, 0, 0, (rules.statics, 0, 1, 0, 0, 0)


def latest_items(chart: Chart) -> Records:
    return chart.items[chart.floors[_ITEMS] : chart.tops[_ITEMS]]


def recorded(chart: Chart) -> tuple[Records, Records]:
    return chart.items[: chart.tops[_ITEMS]], chart.edges[: chart.tops[_EDGES]]


@kernel
def fill(
    rules: Rules, chart: Chart, batch: Batch, first: int, unfinished: Ids, roots: Ints
) -> tuple[int, int]:
    """Fill a clear chart with some sentences from `first` on. Return the next, and which array is full if one is.

    `roots` gets, for each position, the start symbol's item up to there. In a large sentence, it returns `PAUSED`
    now and then, and goes on if it is called again with that sentence.
    """
    for sentence in range(first, len(batch.starts) - 1):
        at, length = batch.starts[sentence], batch.starts[sentence + 1] - batch.starts[sentence]
        done, full = chart.tops[_SIZE], ROOM
        if not done:
            for k in range(3):
                chart.floors[k] = chart.tops[k]
            chart.tops[_PAUSE] = _FIRST_PAUSE
            full = _scan(rules, chart, batch, at, length, unfinished)
        chart.tops[_SIZE] = 0
        for size in range(done + 1, length + 1):
            waiting = 0
            while full == ROOM and not batch.stop[0] and (waiting or unfinished[size]):
                number = np.int64(unfinished[size])
                if number:
                    unfinished[size] = chart.links[number]
                    if chart.items[number, 0] >= rules.unfed:
                        heap.push(chart.heap, waiting, np.int64(chart.items[number, 0]) << 32 | number)
                        waiting += 1
                        continue
                else:
                    number = np.int64(heap.pop(chart.heap, waiting) & 0xFFFFFFFF)
                    waiting -= 1
                if chart.items[number, 0] == rules.start and chart.items[number, 1] == 0:
                    roots[at + sentence + size] = number
                full = _finish(rules, chart, number, unfinished)
            if full == ROOM:
                full = _join(rules, chart, unfinished)
            if full == ROOM and chart.tops[_EDGES] - chart.floors[_EDGES] > chart.tops[_PAUSE]:
                chart.tops[_SIZE], chart.tops[_PAUSE] = (
                    size,
                    3 * (chart.tops[_EDGES] - chart.floors[_EDGES]) // 2,
                )
                return sentence, PAUSED
        if full != ROOM or batch.stop[0]:
            return sentence, full
        if (
            4 * (chart.tops[_ITEMS] - rules.statics) > len(chart.links)
            or 4 * chart.tops[_FILES] > len(chart.files)
            or (chart.mode == RECORD and 4 * chart.tops[_EDGES] > len(chart.edges))
        ):
            return sentence + 1, ROOM
    return len(batch.starts) - 1, ROOM


@helper
def _shortage(chart: Chart, edges: Int) -> int:
    if chart.tops[_ITEMS] + edges > len(chart.links):
        return _ITEMS
    room = len(chart.edges) if chart.mode == RECORD else chart.floors[_EDGES] + MAX_EDGES
    return _EDGES if chart.tops[_EDGES] + edges > room else ROOM


@helper
def _scan(rules: Rules, chart: Chart, batch: Batch, at: int, length: int, unfinished: Ids) -> int:
    draft = chart.drafts[_QUEUE]
    for start in range(length):
        word, partner = batch.words[at + start], batch.partners[at + start]
        if word == NONE:
            continue
        low, high = (
            (0, len(rules.lexical))
            if word == ANY_WORD
            else (rules.lexical_start[word], rules.lexical_start[word + 1])
        )
        full = _shortage(chart, high - low)
        if full != ROOM:
            return full
        for column in range(rules.width):
            draft[column] = 0
        draft[1], draft[2] = start, start + 1
        if partner:
            draft[3], draft[4] = start + partner, start + partner + 1
        for k in range(low, high):
            _add(chart, unfinished, draft, _hashed(draft), rules.lexical[k], np.int64(NONE), np.int64(NONE))
    return ROOM


@helper
def _hashed(draft: Records) -> Int:
    bits = np.int64(0)
    for column in range(1, len(draft)):
        bits = (bits + draft[column]) * _MIXER
    return bits


@helper
def _place(chart: Chart, bits: Int, head: Int) -> Int:
    """Symbols with the same boundaries are neighbours, as they are often made together."""
    return ((bits >> 32) + 3 * np.int64(head)) & (len(chart.table) - 1)


@helper
def _add(
    chart: Chart, unfinished: Ids, draft: Records, bits: Int, step: Records, left: Int, right: Int
) -> None:
    """Give an edge to the item with the step's head and the draft's boundaries, and make that if need be."""
    head = np.int64(step["head"])
    place = _place(chart, bits, head)
    while chart.table[place] >= chart.floors[_ITEMS]:
        number = chart.table[place]
        difference = chart.items[number, 0] ^ head
        for column in range(1, len(draft)):
            difference |= chart.items[number, column] ^ draft[column]
        if not difference:
            break
        place = (place + 1) & (len(chart.table) - 1)
    else:
        number, size = np.uint32(chart.tops[_ITEMS]), 0
        chart.table[place], chart.items[number, 0] = number, head
        chart.tops[_ITEMS] += 1
        for column in range(1, len(draft), 2):
            chart.items[number, column], chart.items[number, column + 1] = draft[column], draft[column + 1]
            size += draft[column + 1] - draft[column]
        chart.links[number], unfinished[size] = unfinished[size], number
        chart.values[number]["mantissa"] = 0.0 if chart.mode == SUM else -math.inf
        chart.values[number]["exponent"] = 0
    chart.tops[_EDGES] += 1
    value, weight = chart.values[number], chart.weights[step["rule"]]
    first, second = chart.values[or_last(left, chart.values)], chart.values[or_last(right, chart.values)]
    if chart.mode == SUM:
        term = weight["mantissa"] * first["mantissa"] * second["mantissa"]
        term = aligned(value, term, weight["exponent"] + first["exponent"] + second["exponent"])
        value["mantissa"] += term
        return
    if chart.mode == BEST:
        term = weight["mantissa"] + first["mantissa"] + second["mantissa"]
        if term <= value["mantissa"]:
            return
        value["mantissa"] = term
    edge = chart.edges[np.int64(number) if chart.mode == BEST else chart.tops[_EDGES] - 1]
    edge["head"], edge["rule"], edge["left"], edge["right"] = number, step["rule"], left, right


@helper
def _arrange(rules: Rules, chart: Chart, draft: Records, shape: int, left: Int, right: Int) -> bool:
    """Draft the boundaries that a shape makes of its children's, and return whether they fit it."""
    end, at = 0, 0
    for k in range(rules.part_start[shape], rules.part_start[shape + 1]):
        part = rules.parts[k]
        child, column = right if part["child"] else left, np.int64(part["column"])
        start = chart.items[child, column]
        if start < end or (start > end and not part["opens"]):
            return False
        if part["opens"]:
            draft[at + 1] = start
            at += 2
        end = chart.items[child, column + 1]
        draft[at] = end
    for rest in range(at + 1, rules.width):
        draft[rest] = 0
    return True


@helper
def _drawer(rules: Rules, chart: Chart, index: int, key: Int, number: Int) -> int:
    bits = (np.int64(index) + 1) * _MIXER  # From 0, a boundary would hash as the index of that number.
    while rules.keys[key]:
        bits = (bits + chart.items[number, rules.keys[key]]) * _MIXER
        key += 1
    return int((bits >> 32) & (len(chart.drawers) - 1))


@helper
def _join(rules: Rules, chart: Chart, unfinished: Ids) -> int:
    """Empty the queue of pairs. Each pass asks for the memory that the next one reads."""
    count, chart.tops[_PAIRS] = chart.tops[_PAIRS], 0
    for k in range(count):
        pair, draft = chart.pairs[k], chart.drafts[k]
        probe = rules.probes[pair["probe"]]
        pair["fits"] = _arrange(rules, chart, draft, probe["shape"], pair["left"], pair["right"])
        if pair["fits"]:
            pair["bits"] = _hashed(draft)
            prefetch(chart.table, _place(chart, pair["bits"], rules.joins[probe["first"]]["head"]))
    for k in range(count):
        pair = chart.pairs[k]
        if pair["fits"]:
            head = rules.joins[rules.probes[pair["probe"]]["first"]]["head"]
            number = np.int64(chart.table[_place(chart, pair["bits"], head)])
            prefetch(chart.items, number * rules.width)
            prefetch(chart.values, number)
    for k in range(count):
        pair = chart.pairs[k]
        if pair["fits"]:
            probe, left, right = rules.probes[pair["probe"]], np.int64(pair["left"]), np.int64(pair["right"])
            full = _shortage(chart, probe["last"] - probe["first"])
            if full != ROOM:
                return full
            for j in range(probe["first"], probe["last"]):
                _add(chart, unfinished, chart.drafts[k], pair["bits"], rules.joins[j], left, right)
    return ROOM


@helper
def _finish(rules: Rules, chart: Chart, number: Int, unfinished: Ids) -> int:
    symbol, draft = chart.items[number, 0], chart.drafts[_QUEUE]
    if chart.mode == SUM:
        normalise(chart.values[number])
    low, high = rules.unit_start[symbol], rules.unit_start[symbol + 1]
    full = _join(rules, chart, unfinished) if high > low else ROOM
    if full != ROOM or _shortage(chart, high - low) != ROOM:
        return full if full != ROOM else _shortage(chart, high - low)
    for k in range(low, high):
        step, static = rules.units[k], np.int64(rules.units[k]["static"])
        if step["shape"] == AS_IT_IS:
            for column in range(rules.width):
                draft[column] = chart.items[number, column]
        if step["shape"] == AS_IT_IS or _arrange(rules, chart, draft, step["shape"], number, number):
            left, right = (static, number) if step["static_first"] else (number, static)
            _add(chart, unfinished, draft, _hashed(draft), step, left, right)
    for k in range(rules.probe_start[symbol], rules.probe_start[symbol + 1]):
        probe = rules.probes[k]
        if chart.filled[probe["index"]] < chart.floors[_FILES]:
            continue
        at = np.int64(chart.drawers[_drawer(rules, chart, probe["index"], probe["key"], number)])
        while at >= chart.floors[_FILES]:
            file = chart.files[at]
            at = np.int64(file[_NEXT])
            for place in range(file[_FILLED] if file[_INDEX_OF] == probe["index"] else _FILLED, _FILLED, -1):
                sibling, pair = np.int64(file[place]), chart.pairs[chart.tops[_PAIRS]]
                prefetch(chart.items, sibling * rules.width)
                prefetch(chart.values, sibling)
                pair["left"], pair["right"] = (sibling, number) if probe["side"] else (number, sibling)
                pair["probe"] = k
                chart.tops[_PAIRS] += 1
                full = _join(rules, chart, unfinished) if chart.tops[_PAIRS] == _QUEUE else ROOM
                if full != ROOM:
                    return full
    return _file(rules, chart, number)


@helper
def _file(rules: Rules, chart: Chart, number: Int) -> int:
    symbol = chart.items[number, 0]
    if chart.tops[_FILES] + rules.index_start[symbol + 1] - rules.index_start[symbol] > len(chart.files):
        return _FILES
    for k in range(rules.index_start[symbol], rules.index_start[symbol + 1]):
        index = rules.indexes[k]["number"]
        drawer = _drawer(rules, chart, index, rules.indexes[k]["key"], number)
        at = np.int64(chart.drawers[drawer])
        file = chart.files[at]
        if at < chart.floors[_FILES] or file[_INDEX_OF] != index or file[_FILLED] == _FILE_WIDTH - 1:
            file = chart.files[chart.tops[_FILES]]
            file[_INDEX_OF], file[_NEXT], file[_FILLED] = index, at, _FILLED
            chart.drawers[drawer], chart.filled[index] = chart.tops[_FILES], chart.tops[_FILES]
            chart.tops[_FILES] += 1
        file[_FILLED] += 1
        file[file[_FILLED]] = number
    return ROOM
