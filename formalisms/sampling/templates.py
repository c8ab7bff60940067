"""Reading a forest by templates, for tree and tuple grammars. An explicit stack takes any depth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints, Records, record, records
from formalisms.core.compiler import kernel
from formalisms.core.instructions import prefetch
from formalisms.core.templates import Component, Leaf, Mark, Segment, Template
from formalisms.rig.backbone import Backbone
from formalisms.sampling import ordering
from formalisms.sampling.forest import TOP, Forest

_END, _MARK, _OWN, _LEAF, _COMPONENT, _ARGUMENT = range(6)
_ENTRY = record(kind="u4", item="u4", number="u4")


class _Program(NamedTuple):
    entries: Records
    starts: Ids
    """Where each segment starts."""
    components: Ids
    """Each table rule's first segment."""
    arguments: Ids
    """The first segment that is passed along each edge."""


class Reader:
    """Gives each sentence's leaves as nodes, or its marks by their numbers in `marks`."""

    def __init__(self, backbone: Backbone, templates: Sequence[Template], width: Ids) -> None:
        self.marks: dict[Mark, int] = {}
        self._width, self._entries, self._starts = width, list[tuple[int, int, int]](), list[int]()
        table = backbone.table
        components, self._own = np.zeros_like(width), np.zeros_like(width)
        arguments = np.zeros(len(table.children) + 1, dtype=np.uint32)
        self._most_segments = 1
        for row in np.flatnonzero(backbone.origin >= 0).tolist():
            template, before = templates[backbone.origin[row]], (len(self._entries), len(self._starts))
            components[row] = self._add(template.components, width[row])
            for item, segments in template.arguments.items():
                arguments[table.edge_start[row] + item] = self._add(segments, width[row])
            self._own[row] = sum(_END < kind < _COMPONENT for kind, _, _ in self._entries[before[0] :])
            self._most_segments = max(self._most_segments, len(self._starts) - before[1])
        starts = np.array(self._starts, dtype=np.uint32)
        self._program = _Program(records(self._entries, _ENTRY), starts, components, arguments)

    def _add(self, segments: Sequence[Segment], width: int) -> int:
        for segment in segments:
            self._starts.append(len(self._entries))
            for entry in segment:
                if isinstance(entry, Mark):
                    self._entries.append((_MARK, 0, self.marks.setdefault(entry, len(self.marks))))
                elif isinstance(entry, Leaf):
                    self._entries.append((_LEAF if width else _OWN, entry.item, 0))
                elif isinstance(entry, Component):
                    self._entries.append((_COMPONENT, *entry))
                else:
                    self._entries.append((_ARGUMENT, 0, entry.number))
            self._entries.append((_END, 0, 0))
        return len(self._starts) - len(segments)

    def read(self, forest: Forest, count: int) -> tuple[Ids, Ints]:
        """Return the sentences' entries, and where each sentence starts."""
        starts = np.empty(count + 1, dtype=np.int64)
        ordering.measure(forest, self._width, self._own, starts)
        found, depth = np.empty(starts[-1], dtype=np.uint32), 1024
        while not _read(self._program, forest, count, np.empty((depth, 2), dtype=np.uint32), found):
            depth = min(64 * depth, int(forest.cursor[TOP]) * self._most_segments + 1)
        return found, starts


@kernel
def _read(program: _Program, forest: Forest, count: int, stack: Ids, found: Ids) -> bool:
    """Return False if the stack is too small. An argument is read in the rule above, so it needs no closure."""
    at = 0
    for root in range(count):
        node, depth = np.uint64(forest.first[root]), 0
        place = np.uint64(program.starts[program.components[forest.rule[node]]])
        while True:
            entry = program.entries[place]
            kind = entry["kind"]
            place += np.uint64(1)
            if kind == _END:
                if not depth:
                    break
                depth -= 1
                node, place = np.uint64(stack[depth, 0]), np.uint64(stack[depth, 1])
            elif kind < _COMPONENT:
                leaf = forest.first[node] + entry["item"] if kind == _LEAF else node
                found[at] = np.uint64(entry["number"]) if kind == _MARK else leaf
                at += 1
            else:
                if depth == len(stack):
                    return False
                stack[depth, 0], stack[depth, 1] = node, place
                depth += program.entries[place]["kind"] != _END
                if kind == _COMPONENT:
                    node = forest.first[node] + entry["item"]
                    segment = program.components[forest.rule[node]]
                    prefetch(forest.rule, node + np.uint64(16))
                    prefetch(forest.first, node + np.uint64(16))
                else:
                    node, segment = np.uint64(forest.parent[node]), program.arguments[forest.edge[node]]
                place = np.uint64(program.starts[segment + entry["number"]])
    return True
