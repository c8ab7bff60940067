"""The layout of a dense chart. It depends on a datum's *skeleton* alone: a length, or a tree without labels."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formalisms.core.arrays import Ints, members_of, owners_of, starts_of
from formalisms.core.errors import WrigError
from formalisms.learn.forms import Form

MOST_EDGES = 20_000_000


class Plans(NamedTuple):
    """Cells in bottom-up order, each skeleton's ending in its root. An edge builds a cell from others."""

    first: Ints
    """For each skeleton, its first cell. Edges count cells from there."""
    size: Ints
    place: Ints
    """For a cell that is one atom, the atom's position in the datum. Else -1."""
    edge_start: Ints
    """Where the edges of each cell and shape begin, at `cell * shapes + shape`."""
    edges: NDArray[np.int32]
    """The cells of each edge's parts. Of two parts, the last is given twice."""


def _plans(first: Ints, size: Ints, place: Ints, shapes: int, slots: Ints, parts: Ints) -> Plans:
    edges = np.ascontiguousarray(parts[np.argsort(slots, kind="stable")][:, [0, 1, -1]], dtype=np.int32)
    return Plans(first, size, place, starts_of(np.bincount(slots, minlength=len(place) * shapes)), edges)


def _ranges(sizes: Ints) -> tuple[Ints, Ints]:
    """Return each i and j with j below `sizes[i]`."""
    starts = starts_of(sizes)
    if starts[-1] > MOST_EDGES:
        raise WrigError(
            f"the charts of these data need over {MOST_EDGES:,} edges; leave out the longest with `--max-length`"
        )
    owners = owners_of(starts)
    return owners, np.arange(len(owners)) - starts[owners]


def string_plans(longest: int) -> Plans:
    """Skeleton n is for n words. Spans are ordered by their end, so each plan begins with the one before."""
    size = starts_of(np.arange(1, longest + 1))
    last, extra = _ranges(np.arange(1, longest + 1))
    cell, right = _ranges(extra)
    parts = np.stack(
        [size[last[cell] - right - 1] + extra[cell] - right - 1, size[last[cell]] + right], axis=1
    )
    return _plans(np.zeros_like(size), size, np.where(extra == 0, last, -1), 1, cell, parts)


def tree_plans(sizes: Ints, starts: Ints) -> Plans:
    """Lay out trees, given the size of each subtree in postorder, and where each tree begins.

    A node has a cell for the stub down to each foot at or below it, nearest first, and then one for its subtree.
    """
    inner = sizes // 2
    base = starts_of(inner + 1)
    whole, branching, number = base[1:] - 1, np.flatnonzero(inner), np.cumsum(inner > 0) - 1
    top, drop = _ranges(inner)
    middle, upper = branching[number[top] - drop], base[top] + drop
    left, right = middle - 1 - sizes[middle - 1], middle - 1
    slots, parts = [whole[top] * 3], [np.stack([upper, whole[left], whole[right]], axis=1)]
    for shape, child, column in ((1, right, 2), (2, left, 1)):
        stub, below = _ranges(inner[child])
        slots.append((base[top] + number[top] - number[child])[stub] * 3 + below * 3 + shape)
        parts.append(parts[0][stub])
        parts[-1][:, column] = base[child][stub] + below
    tree_of = owners_of(starts)
    place = np.full(base[-1], -1)
    place[base[:-1]] = np.arange(len(sizes)) - starts[tree_of]
    first, slot = base[starts], np.concatenate(slots)
    local = np.concatenate(parts) - first[owners_of(first)[slot // 3], None]
    return _plans(first[:-1], np.diff(first), place, 3, slot, local)


def length_plans(form: Form, longest: int) -> Plans:
    """Skeleton n is for all the data of n + 1 leaves at once, where atom k stands for every atom of rank k."""
    ranks = form.ranks[::-1]
    cells = {key: k for k, key in enumerate(product(range(longest), ranks))}
    slots, parts = [], []
    for shape, (left, *right) in enumerate(form.shapes):
        for uses in product(range(longest - 1), repeat=form.arity):
            if (total := sum(uses) + 1) < longest:
                slots.append(cells[total, left] * len(form.shapes) + shape)
                parts.append([cells[key] for key in zip(uses, right, strict=True)])
    place = np.array([-1 if uses else form.ranks.index(rank) for uses, rank in cells])
    size = np.arange(1, longest + 1) * len(ranks)
    return _plans(np.zeros_like(size), size, place, len(form.shapes), np.array(slots), np.array(parts))


def gathered(starts: Ints, items: Ints) -> tuple[Ints, Ints]:
    """Return the elements of some runs, and where each run begins among them."""
    return members_of(starts, items), starts_of(np.diff(starts)[items])
