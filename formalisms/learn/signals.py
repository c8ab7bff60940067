"""How well single words signal a treebank's labels: whether its grammar could be anchored."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from attrs import frozen

from formalisms.core.trees import Tree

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


def signals(trees: Iterable[Tree[str]], functions: bool, min_count: int) -> list[Signal]:
    """Return a row for each label, the most frequent first. An anchor is a word seen at least `min_count` times."""
    nodes, words, alone = Counter[str](), Counter[str](), defaultdict[str, Counter[str]](Counter)
    narrow = Counter[str]()

    def node(label: str, below: list[list[tuple[str, set[str]]]]) -> list[tuple[str, set[str]]]:
        """Pass up at most two words, each with the labels that have spanned it alone."""
        found = [word for child in below for word in child][:2]
        if label == _EMPTY:
            words.subtract(word for word, _ in found)
            return []
        label = label if functions else _FUNCTION.sub("", label)
        nodes[label] += bool(found)
        if len(found) == 1:
            word, labels = found[0]
            narrow[label] += 1
            alone[label][word] += label not in labels
            labels.add(label)
        return found

    def leaf(word: str) -> list[tuple[str, set[str]]]:
        words[word] += 1
        return [(word, set())] if word else []

    for tree in trees:
        tree.fold(node, leaf)
    rows = []
    for label, count in sorted((+nodes).items(), key=lambda entry: (-entry[1], entry[0])):
        own = alone[label]
        frequent = sorted(word for word in own if words[word] >= min_count)
        best = max(frequent, key=lambda word: _surely(own[word], words[word]), default=None)
        hits = own[best] if best else 0
        rows.append(
            Signal(label, count, narrow[label] / count, best, hits, hits / words[best] if best else 0.0)
        )
    return rows
