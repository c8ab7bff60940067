"""Reading the parses of a tree or tuple grammar by templates, as the sampler reads what it grows."""

from collections.abc import Sequence

import numpy as np

from formalisms.core.arrays import Ids, Ints, starts_of
from formalisms.core.templates import Template
from formalisms.parsing.readings import Legend, Readings
from formalisms.rig.backbone import Backbone
from formalisms.sampling.forest import TOP, empty_forest
from formalisms.sampling.templates import Reader


class ParseReader:
    def __init__(self, backbone: Backbone, legend: Legend, templates: Sequence[Template]) -> None:
        """The legend has layouts, and the templates hold no leaves."""
        layouts, table, is_written = legend.layouts or (), backbone.table, backbone.origin >= 0
        rows = np.zeros(len(templates), dtype=np.int64)
        rows[backbone.origin[is_written]] = np.flatnonzero(is_written)
        # The last two rules are those of a root and of a token.
        self._rows, self._width = rows[legend.written], np.append(np.diff(table.edge_start), [1, 0])
        self._reader, self._edge_start = (
            Reader(backbone, templates, self._width.astype(np.uint32)),
            table.edge_start,
        )
        self.marks = list(self._reader.marks)
        items = [sorted((p, k) for k, p in enumerate(own) if isinstance(p, int)) for own in layouts]
        self._item_start = starts_of(list(map(len, items)))
        self._items = np.array([item for own in items for _, item in own], dtype=np.int64)

    def read(self, readings: Readings) -> tuple[Ids, Ints]:
        """Return the numbers of the derivations' marks, and where each derivation starts."""
        events, count = readings.events, len(readings.starts) - 1
        opens = np.flatnonzero(events >= 0)
        sources, size, depths = events[opens], len(opens), 2 * np.arange(len(opens)) - opens
        # Sorted by depth, siblings are neighbours, and the first of them follows its parent in preorder.
        below = np.argsort(depths, kind="stable")[count:]
        eldest = np.maximum.accumulate(np.arange(len(below)) * (depths[below - 1] < depths[below]))
        parents, rows = below[eldest] - 1, self._rows[sources]
        items = self._items[self._item_start[sources[parents]] + np.arange(len(below)) - eldest]
        firsts, nodes = 2 * count + starts_of(self._width[rows]), np.empty(size, dtype=np.int64)
        nodes[depths == 0], nodes[below] = count + np.arange(count), firsts[parents] + items
        forest = empty_forest(firsts[-1] + 1, 0, 0)
        forest.rule[:], forest.first[:], forest.cursor[TOP] = len(self._width) - 1, 0, firsts[-1]
        forest.rule[:count], forest.first[:count] = len(self._width) - 2, count + np.arange(count)
        forest.rule[nodes], forest.first[nodes] = rows, firsts[:-1]
        forest.parent[nodes[below]] = nodes[parents]
        forest.edge[nodes[below]] = self._edge_start[rows[parents]] + items
        return self._reader.read(forest, count)
