"""How well single words signal a treebank's labels: whether its grammar could be anchored."""

import re
from collections.abc import Iterable

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints, starts_of
from formalisms.core.flat_trees import LEAF, FlatTrees, renumbered
from formalisms.core.numbering import Numbering
from formalisms.learn.runs import Runs, tallied

_FUNCTION = re.compile(r"(?<=[^-=])[-=](?=[^-=]).*(?<!-)$")
_Z = 1.96
_EMPTY = "-NONE-"
_LOW = (1 << 32) - 1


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


def _surely(hits: Ints, tries: Ints) -> Floats:
    """Return the lower end of Wilson's 95% interval, by which 99 of 100 beats 1 of 1."""
    return np.asarray(
        (hits + _Z**2 / 2 - _Z * np.sqrt(hits * (tries - hits) / tries + _Z**2 / 4)) / (tries + _Z**2)
    )


class _Tally:
    """Counts by the numbers of the texts."""

    def __init__(self, functions: bool) -> None:
        self.functions, self.number = functions, Numbering(["", _EMPTY])
        self.words, self.labels, self.narrow = np.zeros((3, 0), dtype=np.int64)
        self._plain = dict[int, int]()

    def _names(self, labels: Ints) -> Ints:
        used = np.flatnonzero(np.bincount(labels)).tolist()
        for label in () if self.functions else set(used).difference(self._plain):
            self._plain[label] = self.number([_FUNCTION.sub("", self.number.texts[label])])[0]
        names = np.zeros(len(self.number.texts), dtype=np.int64)
        names[used] = list(map(self._plain.get, used, used))
        return names[labels]

    def add(self, trees: FlatTrees) -> Runs:
        """Count a block, and return its pairs of a label and a word that it spans alone."""
        ids, is_word = trees.ids, (trees.children == LEAF) & (trees.ids > 0)
        nodes = np.flatnonzero(trees.children != LEAF)
        firsts, labels = trees.firsts[nodes], ids[nodes]
        if (is_empty := labels == 1).any():
            opened, closed = (np.bincount(ends[is_empty], minlength=len(ids)) for ends in (firsts, nodes))
            is_word &= np.cumsum(opened - closed) == 0
        words, before, labels = ids[is_word], starts_of(is_word), self._names(labels)
        widths = before[nodes] - before[firsts]
        narrow, places = labels[widths == 1], before[firsts[widths == 1]]
        self.words, self.labels, self.narrow = (
            np.pad(old, (0, len(self.number.texts) - len(old)))
            + np.bincount(new, minlength=len(self.number.texts))
            for old, new in ((self.words, words), (self.labels, labels[widths > 0]), (self.narrow, narrow))
        )
        # A word that one label spans twice over counts once.
        spans = np.unique((places << 32) + narrow, return_counts=True)[0]
        keys, counts = np.unique(((spans & _LOW) << 32) + words[spans >> 32], return_counts=True)
        return Runs.of(keys, np.arange(len(keys) + 1))._replace(counts=counts)


def signals(blocks: Iterable[FlatTrees], functions: bool, min_count: int) -> list[Signal]:
    """Return a row for each label, the most frequent first. An anchor is a word seen at least `min_count` times."""
    tally = _Tally(functions)
    (pairs, _, _, hits), texts = tallied(map(tally.add, renumbered(blocks, tally.number))), tally.number.texts
    kept = tally.words[pairs & _LOW] >= min_count
    labels, words, hits = pairs[kept] >> 32, pairs[kept] & _LOW, hits[kept]
    seen, bounds = tally.words[words], np.full(len(texts), -np.inf)
    np.maximum.at(bounds, labels, sure := _surely(hits, seen))
    best: dict[int, tuple[str | None, int, float]] = {}
    for label, word, n, tries in np.column_stack([labels, words, hits, seen])[
        sure == bounds[labels]
    ].tolist():
        best[label] = min(best.get(label, entry := (texts[word], n, n / tries)), entry)
    rows = [
        Signal(
            texts[k],
            int(tally.labels[k]),
            float(tally.narrow[k] / tally.labels[k]),
            *best.get(k, (None, 0, 0.0)),
        )
        for k in np.flatnonzero(tally.labels).tolist()
    ]
    return sorted(rows, key=lambda row: (-row.count, row.label))
