"""Gap degree, edge degree and well-nestedness of dependency trees (Kuhlmann and Nivre 2006)."""

import numpy as np

from formalisms.core.arrays import Ints, Records, record
from formalisms.core.compiler import helper, kernel

MEASURES = record(cyclic="i8", gap_degree="i8", edge_degree="i8", first="i8", second="i8")
"""`first` and `second` are two words whose yields interleave, or 0 if the sentence is well-nested."""
_HEAD, _CHILD, _SIBLING, _ENTERED, _LEFT, _BLOCKS, _SEEN, _TOP, _BELOW, _FIELDS = range(10)


def measures(heads: Ints, starts: Ints) -> Records:
    """Measure sentences, given each word's head from 1, or 0 for a root. Several roots are siblings."""
    found = np.zeros(len(starts) - 1, dtype=MEASURES)
    _measure(heads, starts, np.empty((np.diff(starts).max(initial=0) + 1, _FIELDS), dtype=np.int64), found)
    return found


@helper
def _dominates(words: Ints, top: int, word: int) -> bool:
    return bool(words[top, _ENTERED] <= words[word, _ENTERED] < words[top, _LEFT])


@helper
def _number(words: Ints, n: int) -> bool:
    """Number the words in preorder. Return False if some are on or below a cycle."""
    for k in range(1, n + 1):
        words[k, _SIBLING], words[words[k, _HEAD], _CHILD] = words[words[k, _HEAD], _CHILD], k
    word, clock = int(np.int64(0)), 1
    while True:
        child = words[word, _CHILD]
        if child:
            words[word, _CHILD], words[child, _ENTERED] = words[child, _SIBLING], clock
            word, clock = child, clock + 1
        else:
            words[word, _LEFT] = clock
            if not word:
                return clock == n + 1
            word = words[word, _HEAD]


@helper
def _edge_degree(words: Ints, n: int) -> int:
    degree = 0
    for k in range(1, n + 1):
        head, pieces = words[k, _HEAD], 0
        low, high = min(k, head), max(k, head)
        for between in range(low + 1, high if head else 0):
            pieces += not low < words[between, _HEAD] < high and not _dominates(words, head, between)
        degree = max(degree, pieces)
    return degree


@helper
def _interleaved(words: Ints, n: int) -> tuple[int, int]:
    """Run the stack test on the blocks of each word's dependents."""
    for k in range(1, n + 1):
        word = k
        while word and (k == 1 or not _dominates(words, word, k - 1)):
            head = words[word, _HEAD]
            if not words[word, _SEEN]:
                words[word, _BELOW], words[head, _TOP] = words[head, _TOP], word
            elif words[head, _TOP] != word:
                return word, words[head, _TOP]
            words[word, _SEEN] += 1
            if words[word, _SEEN] == words[word, _BLOCKS]:
                words[head, _TOP] = words[word, _BELOW]
            word = head
    return 0, 0


@kernel
def _measure(heads: Ints, starts: Ints, words: Ints, found: Records) -> None:
    for sentence in range(len(found)):
        n, own = starts[sentence + 1] - starts[sentence], found[sentence]
        for k in range(n + 1):
            for field in range(_FIELDS):
                words[k, field] = 0
            words[k, _HEAD] = heads[starts[sentence] + k - 1] if k else 0
        if not _number(words, n):
            own["cyclic"] = 1
            continue
        for k in range(1, n + 1):
            word = k
            while word and (k == 1 or not _dominates(words, word, k - 1)):
                own["gap_degree"] = max(own["gap_degree"], words[word, _BLOCKS])
                words[word, _BLOCKS] += 1
                word = words[word, _HEAD]
        if own["gap_degree"]:
            own["edge_degree"] = _edge_degree(words, n)
            own["first"], own["second"] = _interleaved(words, n)
