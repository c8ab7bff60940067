"""Array types, and operations on runs of a flat array."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ids = NDArray[np.uint32]
Bits = NDArray[np.uint64]
Records = NDArray[Any]
Int = int | np.int64
"""An integer in a kernel, where a cast is spelled as numpy's type."""


def starts_of(sizes: ArrayLike) -> Ints:
    """Return the offsets of consecutive runs with these sizes, and the end of the last."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def owners_of(starts: NDArray[Any]) -> Ints:
    """Return, for each element, the number of the run that holds it."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def ranges(firsts: Ints, sizes: Ints) -> Ints:
    """Return so many consecutive numbers from each first, range after range."""
    return np.repeat(firsts - starts_of(sizes)[:-1], sizes) + np.arange(sizes.sum())


def members_of(starts: Ints, runs: Ints) -> Ints:
    """Return the elements of the given runs, run after run."""
    return ranges(firsts := starts[runs], starts[runs + 1] - firsts)


def sum_by(groups: Ints, values: NDArray[Any], size: int) -> Floats:
    """Return the sum of the values in each of `size` groups."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def log_sum_by(groups: Ints, log_values: Floats, size: int) -> Floats:
    """Return the log of each group's sum, given the logs of its members. An empty group gives -inf."""
    peak = np.full(size, -np.inf)
    np.maximum.at(peak, groups, log_values)
    shift = np.where(np.isfinite(peak), peak, 0.0)
    with np.errstate(divide="ignore", over="ignore"):
        return np.log(sum_by(groups, np.exp(log_values - shift[groups]), size)) + shift


def distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Return the distinct rows, and the place of each row among them."""
    order = np.lexsort(rows.T)
    rows = rows[order]
    is_new = np.append(True, (rows[1:] != rows[:-1]).any(axis=1))[: len(rows)]
    places = np.empty(len(rows), dtype=np.int64)
    places[order] = np.cumsum(is_new) - 1
    return rows[is_new], places


def records(rows: Iterable[tuple[Any, ...]], dtype: np.dtype[np.void]) -> Records:
    """Return the rows as an array of records."""
    return np.array(list(rows), dtype=dtype)


def columns(dtype: np.dtype[np.void], size: int, **fields: ArrayLike) -> Records:
    """Return an array of records with the given fields, and zeros in the others."""
    result = np.zeros(size, dtype=dtype)
    for name, values in fields.items():
        result[name] = values
    return result


def record(**fields: str) -> np.dtype[np.void]:
    """Return the type of a record with these fields."""
    return np.dtype(list(fields.items()), align=True)
