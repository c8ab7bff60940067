"""An n-gram model with interpolated Kneser-Ney smoothing (Chen and Goodman 1998)."""

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints, owners_of
from wrig.lab.data import Sentences


@frozen(eq=False)
class _Level:
    """The contexts of one length. A context's key is its suffix's number and its first token."""

    contexts: Ints
    grams: Ints
    own: Floats
    """Each gram's discounted share of its context."""
    rest: Floats
    """The share that each context leaves to its suffix."""


class _Histories:
    """The tokens before each token. One start mark, with the id after the last word's, precedes a sentence."""

    def __init__(self, sentences: Sentences) -> None:
        self.ids, self.start = sentences.ids, len(sentences.vocabulary)
        self.positions = np.arange(len(self.ids)) - sentences.offsets[owners_of(sentences.offsets)]

    def lengthened(self, places: Ints, contexts: Ints, length: int) -> tuple[Ints, Ints]:
        """Return the places that have a context of this length, and its key, given its suffix's number."""
        if not length:
            return places, contexts
        has = self.positions[places] >= length - 1
        places = places[has]
        first = np.where(self.positions[places] < length, self.start, self.ids[places - length])
        return places, contexts[has] * (self.start + 1) + first


def _find(table: Ints, keys: Ints) -> Ints:
    """Return where each key is in a sorted table, or -1."""
    found = np.searchsorted(table, keys).clip(max=len(table) - 1)
    return np.where(table[found] == keys, found, -1)


class KneserNey:
    """Each length has one discount, n1 / (n1 + 2 n2) from its counts of counts, each raised by one."""

    def __init__(self, train: Sentences, order: int) -> None:
        histories, size = _Histories(train), len(train.vocabulary)
        places, numbers = np.arange(len(train.ids)), np.zeros(len(train.ids), dtype=np.int64)
        tables: list[tuple[Ints, Ints, Ints]] = []
        gram_at = np.empty_like(places)
        for length in range(order):
            places, keys = histories.lengthened(places, numbers, length)
            if not len(places):
                break
            contexts, numbers = np.unique(keys, return_inverse=True)
            grams, which = np.unique(numbers * size + train.ids[places], return_inverse=True)
            if tables:
                # A shorter gram counts the tokens that precede it, unless it begins with the start mark.
                suffixes = np.empty_like(grams)
                suffixes[which] = gram_at[places]
                preceded, counts = np.unique(suffixes, return_counts=True)
                tables[-1][2][preceded] = counts
            gram_at[places] = which
            tables.append((contexts, grams, np.bincount(which)))
        self.levels = [self._level(*table, size) for table in tables]

    @staticmethod
    def _level(contexts: Ints, grams: Ints, counts: Ints, size: int) -> _Level:
        once, twice = ((counts == count).sum() + 1 for count in (1, 2))
        discount, owners = once / (once + 2 * twice), grams // size
        totals = np.bincount(owners, counts)
        return _Level(
            contexts, grams, (counts - discount) / totals[owners], discount * np.bincount(owners) / totals
        )

    def __call__(self, sentences: Sentences) -> Floats:
        histories, size, ids = _Histories(sentences), len(sentences.vocabulary), sentences.ids
        places, numbers = np.arange(len(ids)), np.zeros(len(ids), dtype=np.int64)
        shares = np.full(len(ids), 1 / size)
        for length, level in enumerate(self.levels):
            places, keys = histories.lengthened(places, numbers, length)
            numbers = _find(level.contexts, keys)
            places, numbers = places[numbers >= 0], numbers[numbers >= 0]
            grams = _find(level.grams, numbers * size + ids[places])
            shares[places] = np.where(grams >= 0, level.own[grams], 0) + level.rest[numbers] * shares[places]
        return np.add.reduceat(np.log(shares), sentences.offsets[:-1])
