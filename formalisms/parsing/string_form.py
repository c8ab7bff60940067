"""From context-free rules of any length to binary ones."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from formalisms.core.arrays import Bools, Ints, Records, columns, members_of, starts_of
from formalisms.parsing.forest import NONE, by_head, table_of
from formalisms.parsing.normal_form import BINARY, Binary
from formalisms.parsing.readings import UNSEEN
from formalisms.weighted import graph
from formalisms.weighted.table import RuleTable

Spell = Callable[[str], Sequence[str]]
"""The words that a token is read as."""


def _rules(head: Ints, source: ArrayLike = UNSEEN, **fields: ArrayLike) -> Records:
    return columns(
        BINARY, len(head), head=head, source=source, **{"left": NONE, "right": NONE, "word": NONE, **fields}
    )


def binary_form(table: RuleTable, sources: Ints, words: Sequence[Sequence[int]]) -> Binary:
    """Return a table's rules of positive weight, given the words of each rule that emits.

    Long rules share their common beginnings. A pair of symbols that several rules use is also put together once.
    """
    emitting, lengths = np.flatnonzero(table.emits), np.array(list(map(len, words)), dtype=np.int64)
    spoken = np.array([word for own in words for word in own], dtype=np.int64)
    word = np.full(len(table.lhs), NONE)
    word[emitting[lengths == 1]] = spoken[starts_of(lengths)[:-1][lengths == 1]]
    # A token of several words gets a child for each.
    pieces = spoken[members_of(starts_of(lengths), np.flatnonzero(lengths > 1))]
    children = np.append(table.children, table.size + np.arange(len(pieces)))
    firsts, arity = table.edge_start[:-1].copy(), np.diff(table.edge_start)
    arity[emitting[lengths > 1]] = lengths[lengths > 1]
    firsts[emitting[lengths > 1]] = len(table.children) + starts_of(lengths[lengths > 1])[:-1]

    tops = _rules(table.lhs, sources, word=word, log_weight=table.log_weight)
    size, parts = table.size + len(pieces), [_rules(children[len(table.children) :], word=pieces)]
    active = np.flatnonzero((arity > 0) & (table.log_weight > -np.inf))
    tops["left"][active], place = children[firsts[active]], 1
    while len(active := active[arity[active] > place]):
        following = children[firsts[active] + place]
        keys = tops["left"][active].astype(np.int64) << 32 | following
        _, inverse, users = np.unique(keys, return_inverse=True, return_counts=True)
        is_direct = (users[inverse] == 1) & (arity[active] == place + 1)
        tops["right"][active[is_direct]] = following[is_direct]
        pairs, inverse = np.unique(keys[~is_direct], return_inverse=True)
        parts.append(_rules(size + np.arange(len(pairs)), left=pairs >> 32, right=pairs & 0xFFFFFFFF))
        tops["left"][active[~is_direct]] = size + inverse
        size, place = size + len(pairs), place + 1
    return _split(np.concatenate([tops[table.log_weight > -np.inf], *parts]), size)


def _nullable(rules: Records, size: int) -> Bools:
    nullable, silent = np.zeros(size + 1, dtype=np.bool_), by_head(rules[rules["word"] == NONE])
    if (silent["left"] == NONE).any():
        nullable[silent["head"][graph.live_rules(table_of(size, silent, silent["log_weight"]))]] = True
    return nullable


def _split(rules: Records, size: int) -> Binary:
    """Give each symbol that may be empty a twin that always is, and keep it for the rest."""
    nullable = _nullable(rules, size)
    twins = np.where(nullable, size - 1 + np.cumsum(nullable), NONE)
    left, right = rules["left"], rules["right"]

    def with_twins(chosen: Bools, *fields: str) -> Records:
        copies = rules[chosen]
        for field in fields:
            copies[field] = twins[copies[field]]
        return copies

    vanishes = (
        (rules["word"] == NONE) & (nullable[left] | (left == NONE)) & (nullable[right] | (right == NONE))
    )
    parts = [
        rules[(left != NONE) | (rules["word"] != NONE)],
        with_twins(nullable[left] & (right != NONE), "left"),
        with_twins(nullable[right], "right"),
        with_twins(vanishes, "head", "left", "right"),
    ]
    return Binary(np.concatenate(parts), np.arange(size + nullable.sum()) >= size, 0, int(twins[0]))
