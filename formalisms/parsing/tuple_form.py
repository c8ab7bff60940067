"""From the rules of a tuple grammar to binary ones without empty components."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import records
from formalisms.parsing.forest import NONE, by_head, table_of
from formalisms.parsing.normal_form import BINARY, Binary
from formalisms.parsing.readings import UNSEEN
from formalisms.weighted.partition import partition

Part = tuple[int, int]
"""A child, and one of its components."""
Shape = tuple[tuple[Part, ...], ...]
"""The parts of each component. Each child's components come in their order."""


class Piece(NamedTuple):
    """A rule with a word or with children. Every symbol has one number of components."""

    head: Hashable
    children: tuple[Hashable, ...]
    shape: Shape
    word: int = NONE
    source: int = UNSEEN
    log_weight: float = 0.0


def binarised(rule: Piece, made: dict[Hashable, Piece]) -> tuple[Piece, list[int]]:
    """Return a rule's top piece, and the order in which it then has its children. The others go into `made`.

    Neighbours are joined greedily, fewest components first. If a rule can be binarised within two components,
    as a TAG's can, this finds a way (Gomez-Rodriguez and Satta 2009), and so parsing takes O(n^6).
    """
    symbols, shape = dict(enumerate(rule.children)), rule.shape
    covered = {k: [k] for k in symbols}
    while len(symbols) > 2:
        owners = [child for parts in shape for child, _ in parts]
        pairs = dict.fromkeys(pair for pair in pairwise(owners) if pair[0] != pair[1])
        options = [(pair, *_joined(shape, *pair)) for pair in pairs]
        (first, second), inner, shape = min(options, key=lambda o: (len(o[1]), -sum(map(len, o[1]))))
        children = symbols[first], symbols.pop(second)
        # Numbers keep the keys flat, however long the rule.
        symbols[first] = made.setdefault((children, inner), Piece(len(made), children, inner)).head
        covered[first] += covered.pop(second)
    places = {child: k for k, child in enumerate(symbols)}
    shape = tuple(tuple((places[child], k) for child, k in parts) for parts in shape)
    order = [child for own in covered.values() for child in own]
    return rule._replace(children=tuple(symbols.values()), shape=shape), order


def _joined(shape: Shape, first: int, second: int) -> tuple[Shape, Shape]:
    """Return the shape that joins two children, and the one that uses the result as the first of them."""
    inner, outer = list[tuple[Part, ...]](), []
    for parts in shape:
        own = []
        for is_inner, run in groupby(parts, lambda part: part[0] in (first, second)):
            if is_inner:
                own.append((first, len(inner)))
                inner.append(tuple((int(child == second), k) for child, k in run))
            else:
                own += run
        outer.append(tuple(own))
    return tuple(inner), tuple(outer)


_Filled = tuple[bool, ...]
"""Which components are not empty."""


def without_empties(pieces: Iterable[Piece]) -> list[Piece]:
    """Split each symbol into pairs of it and a way to be filled, which keep only the filled components."""
    users: dict[Hashable, list[tuple[Piece, int]]] = {}
    fillings: dict[Hashable, list[_Filled]] = {}
    found, pending = list[Piece](), dict[tuple[Hashable, _Filled], None]()

    def add(piece: Piece, below: Sequence[_Filled]) -> None:
        shape = [tuple((c, sum(below[c][:k])) for c, k in parts if below[c][k]) for parts in piece.shape]
        head = piece.head, tuple(piece.word != NONE or bool(parts) for parts in shape)
        children, kept = (
            tuple(zip(piece.children, below, strict=True)),
            [p for p in shape if p or piece.word != NONE],
        )
        found.append(piece._replace(head=head, children=children, shape=tuple(kept)))
        if head[1] not in fillings.get(piece.head, ()):
            pending[head] = None

    for piece in pieces:
        for place, child in enumerate(piece.children):
            users.setdefault(child, []).append((piece, place))
        if not piece.children:
            add(piece, ())
    while pending:
        (symbol, filled), _ = pending.popitem()
        fillings.setdefault(symbol, []).append(filled)
        for piece, place in users.get(symbol, ()):
            options = [
                [filled] if k == place else list(fillings.get(c, ())) for k, c in enumerate(piece.children)
            ]
            for below in product(*options):
                if not (place and piece.children[0] == symbol and below[0] == filled):
                    add(piece, below)
    return found


class Numbered(NamedTuple):
    binary: Binary
    shapes: list[Shape]
    """Over the children that are not null."""
    numbers: dict[Hashable, int]


def numbered(pieces: Sequence[Piece], start: Hashable, null_start: Hashable = None) -> Numbered:
    numbers, shapes = {start: 0}, dict[Shape, int]()
    for piece in pieces:
        for symbol in (piece.head, *piece.children):
            numbers.setdefault(symbol, len(numbers))
    is_null, rows = np.zeros(len(numbers), dtype=np.bool_), []
    is_null[[numbers[piece.head] for piece in pieces if not piece.shape]] = True
    for head, children, shape, word, source, log_weight in pieces:
        left, right, *_ = *map(numbers.__getitem__, children), NONE, NONE
        if children and is_null[left]:
            shape = tuple(tuple((0, k) for _, k in parts) for parts in shape)
        rows.append(
            (numbers[head], left, right, word, shapes.setdefault(shape, len(shapes)), source, log_weight)
        )
    return Numbered(
        Binary(records(rows, BINARY), is_null, 0, numbers.get(null_start, NONE)), list(shapes), numbers
    )


def prefix_grammar(pieces: Sequence[Piece], whole: Numbered) -> Numbered:
    """Return the grammar that gives each string the probability of being a prefix.

    Its symbol (A, k, True) has the first k components of A, up to the prefix's last word, which is in the k-th.
    (A, k, False) has those components whole. A child that lies wholly beyond the prefix is summed out.
    """
    rules = by_head(whole.binary.rules)
    log_totals = partition(table_of(len(whole.numbers), rules, rules["log_weight"])).log_inside.tolist()
    own: dict[Hashable, list[Piece]] = {}
    for piece in pieces:
        own.setdefault(piece.head, []).append(piece)
    start = next(iter(whole.numbers)), 1, True
    symbols, seen, found = [start], {start}, []
    for symbol in symbols:
        for piece in own.get(symbol[0], ()):
            for shape, cut in _visible(piece.shape, *symbol[1:]):
                counts = {child: k + 1 for parts in shape for child, k in parts}
                children = tuple((piece.children[child], k, child == cut) for child, k in counts.items())
                beyond = [
                    log_totals[whole.numbers[c]] for k, c in enumerate(piece.children) if k not in counts
                ]
                shape = tuple(tuple((list(counts).index(child), k) for child, k in parts) for parts in shape)
                found.append(
                    Piece(symbol, children, shape, piece.word, log_weight=piece.log_weight + sum(beyond))
                )
                symbols += [child for child in dict.fromkeys(children) if child not in seen]
                seen.update(children)
    return numbered(found, start)


def _visible(shape: Shape, count: int, is_cut: bool) -> Iterator[tuple[Shape, int]]:
    """Yield each way for a prefix to show part of a shape, with the child that has its last word."""
    last = shape[count - 1]
    if not (is_cut and last):
        yield shape[:count], NONE
    for k, (child, _) in enumerate(last if is_cut else ()):
        yield (*shape[: count - 1], last[: k + 1]), child
