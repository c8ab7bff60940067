"""How well single words signal a treebank's labels: whether its grammar could be anchored."""

import math
import re
from bisect import bisect_left

import numpy as np
from attrs import frozen

from formalisms.core.arrays import distinct_rows, starts_of
from formalisms.core.flat_trees import LEAF, FlatTrees

_FUNCTION = re.compile(r"(?<=[^-=])[-=](?=[^-=]).*(?<!-)$")
_Z = 1.96
_EMPTY = "-NONE-"


@frozen
class Signal:
    label: str
    count: int
    one_word: float
    """The share of the label's nodes that span one word."""
    anchor: str | None
    anchor_count: int
    """How often the anchor is a whole node of this label."""
    reliability: float
    """The share of the anchor's occurrences in which it is: P(label | word)."""


def _surely(hits: int, tries: int) -> float:
    """Return the lower end of Wilson's 95% interval, by which 99 of 100 beats 1 of 1."""
    return (hits + _Z**2 / 2 - _Z * math.sqrt(hits * (tries - hits) / tries + _Z**2 / 4)) / (tries + _Z**2)


def signals(trees: FlatTrees, functions: bool, min_count: int) -> list[Signal]:
    """Return a row for each label, the most frequent first. An anchor is a word seen at least `min_count` times."""
    texts, nodes = trees.vocabulary, np.flatnonzero(trees.children != LEAF)
    firsts, labels = trees.child(nodes, -1) + 1, trees.ids[nodes]
    is_empty = np.isin(labels, [k for k, text in enumerate(texts) if text == _EMPTY])
    changes = [np.bincount(ends[is_empty], minlength=len(trees.ids)) for ends in (firsts, nodes)]
    is_word = (trees.children == LEAF) & (np.cumsum(changes[0] - changes[1]) == 0)
    is_word &= np.array(list(map(bool, texts)), dtype=np.bool_)[trees.ids]
    words, before = trees.ids[is_word], starts_of(is_word)
    widths, seen = before[nodes] - before[firsts], np.bincount(words, minlength=len(texts)).tolist()
    used, labels = np.unique(labels, return_inverse=True)
    plain = [texts[k] if functions else _FUNCTION.sub("", texts[k]) for k in used.tolist()]
    names = sorted(set(plain))
    labels = np.array([bisect_left(names, name) for name in plain], dtype=np.int64)[labels]
    counts, narrow = (
        np.bincount(labels[kept], minlength=len(names)).tolist() for kept in (widths > 0, widths == 1)
    )
    # A word that one label spans twice over counts once.
    spans = distinct_rows(np.column_stack([labels, before[firsts]])[widths == 1])[0]
    pairs, places = distinct_rows(np.column_stack([spans[:, 0], words[spans[:, 1]]]))
    best: dict[int, tuple[float, str | None, int, float]] = {}
    for (label, word), hits in zip(pairs.tolist(), np.bincount(places).tolist(), strict=True):
        if seen[word] >= min_count:
            entry = -_surely(hits, seen[word]), texts[word], hits, hits / seen[word]
            best[label] = min(best.get(label, entry), entry)
    rows = [
        Signal(name, n, narrow[k] / n, *best.get(k, (0.0, None, 0, 0.0))[1:])
        for k, (name, n) in enumerate(zip(names, counts, strict=True))
        if n
    ]
    return sorted(rows, key=lambda row: -row.count)
