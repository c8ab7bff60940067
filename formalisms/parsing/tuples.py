"""The chart of a tuple grammar, which stores only the items that can be built, and every edge.

Items are finished in order of how many words they cover. Each is then filed under the boundaries that rules
make it share with a sibling, so that looking for siblings costs no more than the edges that it finds.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Int, Ints, Records, record, records
from formalisms.core.compiler import helper, kernel
from formalisms.parsing import heap
from formalisms.parsing.batches import Batch
from formalisms.parsing.forest import EDGE, NONE
from formalisms.parsing.normal_form import AS_IT_IS, NormalForm, grouped
from formalisms.parsing.tuple_form import Shape

ANY_WORD = -2
GROWING = "items", "edges", "files"
_ITEMS, _EDGES, _FILES = range(3)
ROOM = -1
_MIXER = 0x2545F4914F6CDD1D
_PART = record(child="i4", column="i4", opens="i4")
_PROBE = record(index="i4", key="i4", side="i4", shape="i4", first="i4", last="i4")
"""A way for an item to find siblings: where, by which of its columns, and for which rules."""
_INDEX = record(number="i4", key="i4")
_FILE = record(index="i4", item="i4", next="i4")


class Rules(NamedTuple):
    size: int
    unfed: int
    start: int
    statics: int
    width: int
    """Of an item: its symbol, and the start and the end of each component."""
    lexical_start: Ints
    lexical: Records
    unit_start: Ints
    units: Records
    joins: Records
    probe_start: Ints
    probes: Records
    index_start: Ints
    indexes: Records
    keys: Ints
    """Lists of columns, each ended by 0."""
    part_start: Ints
    parts: Records


def rules_of(form: NormalForm, shapes: Sequence[Shape], words: int) -> Rules:
    joins = form.joins[np.lexsort([form.joins[field] for field in ("shape", "right", "left")])]
    heads = np.unique(joins[["left", "right", "shape"]], return_index=True)
    keys, places, indexes = list[int](), dict[tuple[int, ...], int](), dict[tuple[int, int], int]()

    def key(columns: tuple[int, ...]) -> int:
        if columns not in places:
            places[columns] = len(keys)
            keys.extend([*columns, 0])
        return places[columns]

    probes, owners = [], []
    for (*children, shape), span in zip(
        heads[0].tolist(), pairwise([*heads[1].tolist(), len(joins)]), strict=True
    ):
        sides = [key(columns) for columns in _shared_columns(shapes[shape])]
        for side in (0, 1):
            index = indexes.setdefault((children[1 - side], sides[1 - side]), len(indexes))
            probes.append((index, sides[side], side, shape, *span))
            owners.append(children[side])
    parts = [(c, 1 + 2 * k, not at) for shape in shapes for own in shape for at, (c, k) in enumerate(own)]
    filed = np.array([symbol for symbol, _ in indexes], dtype=np.int64)
    return Rules(
        form.size,
        form.unfed,
        form.start,
        form.static.size,
        1 + 2 * max(map(len, shapes), default=1),
        *grouped(form.lexical, form.lexical["word"], words),
        *grouped(form.units, form.units["left"], form.size),
        joins,
        *grouped(records(probes, _PROBE), np.array(owners, dtype=np.int64), form.size),
        *grouped(records([(number, own) for (_, own), number in indexes.items()], _INDEX), filed, form.size),
        np.array(keys, dtype=np.int64),
        np.cumsum([0, *(sum(map(len, shape)) for shape in shapes)]),
        records(parts, _PART),
    )


def _shared_columns(shape: Shape) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return, for each of two children, its columns that must equal the other's."""
    columns: tuple[list[int], list[int]] = [], []
    for (before, j), (after, k) in (pair for parts in shape for pair in pairwise(parts)):
        if before != after:
            columns[before].append(2 + 2 * j)
            columns[after].append(1 + 2 * k)
    return tuple(columns[0]), tuple(columns[1])


class Chart(NamedTuple):
    items: Records
    links: Ids
    edges: Records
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


def empty_chart(rules: Rules, sizes: dict[str, int]) -> Chart:
    items = rules.statics + sizes["items"]
    return Chart(
        np.zeros((items + 1, rules.width), np.int32),
        np.empty(items, np.uint32),
        np.empty(sizes["edges"], EDGE),
        np.empty(sizes["files"], _FILE),
        np.zeros(1 << (2 * sizes["items"] - 1).bit_length(), np.uint32),
        np.zeros(1 << (sizes["files"] - 1).bit_length(), np.uint32),
        np.zeros(len(rules.indexes), np.int64),
        np.array([rules.statics, 0, 1]),
        np.zeros(3, np.int64),
        np.empty(items, np.int64),
    )


def recorded(chart: Chart) -> tuple[Records, Records]:
    return chart.items[: chart.tops[_ITEMS]], chart.edges[: chart.tops[_EDGES]]


@kernel
def fill(
    rules: Rules, chart: Chart, batch: Batch, first: int, unfinished: Ids, roots: Ints
) -> tuple[int, int]:
    """Fill an empty chart with some sentences from `first` on. Return the next, and which array is full if one is.

    `roots` gets, for each position, the start symbol's item up to there.
    """
    for sentence in range(first, len(batch.starts) - 1):
        at, length = batch.starts[sentence], batch.starts[sentence + 1] - batch.starts[sentence]
        for k in range(3):
            chart.floors[k] = chart.tops[k]
        full = _scan(rules, chart, batch, at, length, unfinished)
        for size in range(1, length + 1):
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
        if full != ROOM or batch.stop[0]:
            return sentence, full
        if 4 * chart.tops[_EDGES] > len(chart.edges) or 4 * (chart.tops[_ITEMS] - rules.statics) > len(
            chart.links
        ):
            return sentence + 1, ROOM
    return len(batch.starts) - 1, ROOM


@helper
def _shortage(chart: Chart, edges: Int) -> int:
    if chart.tops[_ITEMS] + edges > len(chart.links):
        return _ITEMS
    return _EDGES if chart.tops[_EDGES] + edges > len(chart.edges) else ROOM


@helper
def _scan(rules: Rules, chart: Chart, batch: Batch, at: int, length: int, unfinished: Ids) -> int:
    draft = chart.items[-1]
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
            _add(rules, chart, unfinished, rules.lexical[k], NONE, NONE)
    return ROOM


@helper
def _add(rules: Rules, chart: Chart, unfinished: Ids, step: Records, left: Int, right: Int) -> None:
    """Record an edge to the item with the step's head and the draft's boundaries, and make that if need be."""
    draft, bits, size = chart.items[-1], 0, 0
    draft[0] = step["head"]
    for column in range(rules.width):
        bits = (bits + draft[column]) * _MIXER
    place = (bits >> 32) & (len(chart.table) - 1)
    while chart.table[place] >= chart.floors[_ITEMS]:
        number = np.int64(chart.table[place])
        difference = 0
        for column in range(rules.width):
            difference |= chart.items[number, column] ^ draft[column]
        if not difference:
            break
        place = (place + 1) & (len(chart.table) - 1)
    else:
        number = chart.tops[_ITEMS]
        chart.table[place] = number
        chart.tops[_ITEMS] += 1
        for column in range(rules.width):
            chart.items[number, column] = draft[column]
        for column in range(1, rules.width, 2):
            size += draft[column + 1] - draft[column]
        chart.links[number], unfinished[size] = unfinished[size], number
    edge = chart.edges[chart.tops[_EDGES]]
    edge["head"], edge["rule"], edge["left"], edge["right"] = number, step["rule"], left, right
    chart.tops[_EDGES] += 1


@helper
def _arrange(rules: Rules, chart: Chart, shape: int, left: Int, right: Int) -> bool:
    """Draft the boundaries that a shape makes of its children's, and return whether they fit it."""
    draft, end, at = chart.items[-1], 0, 0
    for k in range(rules.part_start[shape], rules.part_start[shape + 1]):
        part = rules.parts[k]
        child = chart.items[right if part["child"] else left]
        start = child[part["column"]]
        if start < end or (start > end and not part["opens"]):
            return False
        if part["opens"]:
            draft[at + 1] = start
            at += 2
        end = child[part["column"] + 1]
        draft[at] = end
    for column in range(at + 1, rules.width):
        draft[column] = 0
    return True


@helper
def _drawer(rules: Rules, chart: Chart, index: int, key: Int, number: Int) -> int:
    bits = np.int64(index) * _MIXER
    while rules.keys[key]:
        bits = (bits + chart.items[number, rules.keys[key]]) * _MIXER
        key += 1
    return int((bits >> 32) & (len(chart.drawers) - 1))


@helper
def _finish(rules: Rules, chart: Chart, number: Int, unfinished: Ids) -> int:
    symbol = chart.items[number, 0]
    full = _shortage(chart, rules.unit_start[symbol + 1] - rules.unit_start[symbol])
    if full != ROOM:
        return full
    for k in range(rules.unit_start[symbol], rules.unit_start[symbol + 1]):
        step, static = rules.units[k], np.int64(rules.units[k]["static"])
        if step["shape"] == AS_IT_IS:
            for column in range(rules.width):
                chart.items[-1, column] = chart.items[number, column]
        if step["shape"] == AS_IT_IS or _arrange(rules, chart, step["shape"], number, number):
            left, right = (static, number) if step["static_first"] else (number, static)
            _add(rules, chart, unfinished, step, left, right)
    for k in range(rules.probe_start[symbol], rules.probe_start[symbol + 1]):
        probe = rules.probes[k]
        if chart.filled[probe["index"]] < chart.floors[_FILES]:
            continue
        at = np.int64(chart.drawers[_drawer(rules, chart, probe["index"], probe["key"], number)])
        while at >= chart.floors[_FILES]:
            file = chart.files[at]
            at, sibling = np.int64(file["next"]), np.int64(file["item"])
            left, right = (sibling, number) if probe["side"] else (number, sibling)
            if file["index"] == probe["index"] and _arrange(rules, chart, probe["shape"], left, right):
                full = _shortage(chart, probe["last"] - probe["first"])
                if full != ROOM:
                    return full
                for j in range(probe["first"], probe["last"]):
                    _add(rules, chart, unfinished, rules.joins[j], left, right)
    if chart.tops[_FILES] + rules.index_start[symbol + 1] - rules.index_start[symbol] > len(chart.files):
        return _FILES
    for k in range(rules.index_start[symbol], rules.index_start[symbol + 1]):
        index, file = rules.indexes[k], chart.files[chart.tops[_FILES]]
        drawer = _drawer(rules, chart, index["number"], index["key"], number)
        file["index"], file["item"], file["next"] = index["number"], number, chart.drawers[drawer]
        chart.drawers[drawer], chart.filled[index["number"]] = chart.tops[_FILES], chart.tops[_FILES]
        chart.tops[_FILES] += 1
    return ROOM
