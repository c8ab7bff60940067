"""Gap degree, edge degree and well-nestedness of dependency trees (Kuhlmann and Nivre 2006)."""

import numpy as np

from formalisms.core.arrays import Bools, Ints, Records, record
from formalisms.core.compiler import helper, kernel

MEASURES = record(cyclic="i8", gap_degree="i8", edge_degree="i8", first="i8", second="i8")
"""`first` and `second` are two words whose yields interleave, or 0 if the sentence is well-nested."""
_HEAD, _CHILD, _SIBLING, _ENTERED, _LEFT, _BLOCKS, _SEEN, _TOP, _BELOW, _DEPTH, _FIELDS = range(11)


def measures(heads: Ints, starts: Ints) -> Records:
    """Measure sentences, given each word's head from 1, or 0 for a root. Several roots are siblings."""
    found = np.zeros(len(starts) - 1, dtype=MEASURES)
    _measure(heads, starts, _room(starts), found)
    return found


def cycles(heads: Ints, starts: Ints) -> Bools:
    """Return which sentences have a word from which no number of steps up leads to the root."""
    above = np.where(heads > 0, np.repeat(starts[:-1], np.diff(starts)) + heads - 1, -1)
    above = np.append(above, -1)
    for _ in range(int(np.diff(starts).max(initial=0)).bit_length()):
        above = above[above]
    return np.logical_or.reduceat(above >= 0, starts[:-1])


def blocks(heads: Ints, starts: Ints) -> tuple[tuple[Ints, Ints, Bools], Ints]:
    """Find the blocks, or unbroken stretches, of the words' yields, in sentences without cycles.

    Return for each its word, the word that it begins at, and whether it is the yield's first. Return too a number
    for each word, which puts a sentence's in breadth-first order.
    """
    size, times = 2 * len(heads), np.empty_like(heads)
    while True:
        found = np.empty((size, 3), dtype=np.int64)
        if (size := _list_blocks(heads, starts, _room(starts), found, times)) <= len(found):
            return (found[:size, 0], found[:size, 1], found[:size, 2] == 0), times


def _room(starts: Ints) -> Ints:
    return np.empty((np.diff(starts).max(initial=0) + 1, _FIELDS), dtype=np.int64)


@helper
def _dominates(words: Ints, top: int, word: int) -> bool:
    return bool(words[top, _ENTERED] <= words[word, _ENTERED] < words[top, _LEFT])


@helper
def _begins(words: Ints, top: int, k: int) -> bool:
    """Return whether a block of a word's yield begins at k, which is in that yield."""
    return top > 0 and (k == 1 or not _dominates(words, top, k - 1))


@helper
def _number(heads: Ints, first: int, words: Ints, n: int) -> bool:
    """Number a sentence's words in preorder, last child first. Return False if some are on or below a cycle."""
    for k in range(n + 1):
        for field in range(_FIELDS):
            words[k, field] = 0
        words[k, _HEAD] = heads[first + k - 1] if k else 0
    for k in range(1, n + 1):
        words[k, _SIBLING], words[words[k, _HEAD], _CHILD] = words[words[k, _HEAD], _CHILD], k
    word, clock = int(np.int64(0)), 1
    while True:
        child = words[word, _CHILD]
        if child:
            words[word, _CHILD], words[child, _ENTERED] = words[child, _SIBLING], clock
            words[child, _DEPTH] = words[word, _DEPTH] + 1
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
        while _begins(words, word, k):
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
        if not _number(heads, starts[sentence], words, n):
            own["cyclic"] = 1
            continue
        for k in range(1, n + 1):
            word = k
            while _begins(words, word, k):
                own["gap_degree"] = max(own["gap_degree"], words[word, _BLOCKS])
                words[word, _BLOCKS] += 1
                word = words[word, _HEAD]
        if own["gap_degree"]:
            own["edge_degree"] = _edge_degree(words, n)
            own["first"], own["second"] = _interleaved(words, n)


@kernel
def _list_blocks(heads: Ints, starts: Ints, words: Ints, found: Ints, times: Ints) -> int:
    """Return how many blocks there are, which may be more than there is room for."""
    size = 0
    for sentence in range(len(starts) - 1):
        first, n = starts[sentence], starts[sentence + 1] - starts[sentence]
        _number(heads, first, words, n)
        for k in range(1, n + 1):
            word, times[first + k - 1] = k, words[k, _DEPTH] * (n + 1) - words[k, _ENTERED]
            while _begins(words, word, k):
                if size < len(found):
                    found[size, 0], found[size, 1] = first + word - 1, first + k - 1
                    found[size, 2] = words[word, _BLOCKS]
                words[word, _BLOCKS] += 1
                word, size = words[word, _HEAD], size + 1
    return size
