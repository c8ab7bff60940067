"""A tuple grammar's rules, indexed by the boundaries that their children share."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ints, Records, distinct_rows, record, records
from formalisms.parsing.normal_form import NormalForm, grouped
from formalisms.parsing.tuple_form import Shape

_MOST_COUNTED = 16
_PART = record(child="i4", column="i4", opens="i4")
_PROBE = record(index="i4", key="i4", side="i4", shape="i4", first="i4", last="i4")
"""A way for an item to find siblings: where, by which of its columns, and for which rules."""
_INDEX = record(number="i4", key="i4")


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


def must_exceed(limit: int, rules: Rules, shapes: Sequence[Shape], items: Records) -> bool:
    """Return whether some items alone are sure to meet in more edges than a limit, without making any.

    Only those rules count whose children always fit if they share their boundaries.
    """
    sizes, probes = np.bincount(items[:, 0], minlength=rules.size), rules.probes[rules.probes["side"] == 0]
    joins, uses = rules.joins[probes["first"]], probes["last"] - probes["first"]
    most, total = sizes[joins["left"]] * sizes[joins["right"]] * uses.astype(np.float64), 0
    for k in np.argsort(-most)[:_MOST_COUNTED].tolist():
        shape = shapes[joins["shape"][k]]
        alternates = all(a != b for parts in shape for (a, _), (b, _) in pairwise(parts))
        if (
            most[k] * _MOST_COUNTED > limit
            and alternates
            and all(a[-1][0] == b[0][0] for a, b in pairwise(shape))
        ):
            left, right = (
                items[items[:, 0] == joins[side][k]][:, own]
                for side, own in zip(("left", "right"), _shared_columns(shape), strict=True)
            )
            both = np.concatenate([left, right])
            keys, places = distinct_rows(
                both.astype(np.min_scalar_type(both.max()))
            )  # Short ones sort faster.
            lefts, rights = (np.bincount(own, minlength=len(keys)) for own in np.split(places, [len(left)]))
            total += int(uses[k]) * int(lefts @ rights)
            if total > limit:
                return True
    return False
