"""Contexts made coarse enough to count: the classes of the atoms next to a piece."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from formalisms.core.arrays import Floats, Ints, sum_by
from formalisms.learn.samples import Places, Sample

CLASSES = 20
_ROUNDS = 8


def _cluster(sample: Sample) -> Ints:
    """Return a class for each atom, and the last class for the edge of the data.

    This is exchange clustering (Ney, Essen and Kneser 1994) with all the moves of a round made at once. The most
    frequent atoms of each rank start the classes, so no seed is needed.
    """
    size, places, ranks = len(sample.atoms), sample.singles(), sample.ranks
    weights = sample.weights(places)
    tables = [
        sparse.csr_array((weights, (sample.ids, 2 * near + side)), shape=(size, 2 * size + 2))
        for *pair, side in sample.views(places)
        for near in pair
    ]
    each = CLASSES // len(sample.form.ranks)
    seeds = np.concatenate([np.flatnonzero(ranks == rank)[:each] for rank in sample.form.ranks])
    classes, edge = np.full(size + 1, len(seeds)), len(seeds)
    classes[seeds] = np.arange(edge)
    for _ in range(_ROUNDS):
        members = sparse.eye_array(edge + 1, format="csr")[classes]
        sided = sparse.kron(members, sparse.eye_array(2), format="csr")
        profiles = sparse.hstack([table @ sided for table in tables], format="csr")
        centres = (members[:-1].T @ profiles).toarray()[:-1] + 0.1
        fits = profiles @ np.log(centres / centres.sum(axis=1, keepdims=True)).T
        classes[:-1] = np.where(ranks[:, None] == ranks[seeds], fits, -np.inf).argmax(axis=1)
    return np.unique(classes, return_inverse=True)[1]


class Neighbours:
    """A *feature* is a view's two classes together, with its side. Each place has one feature for each view."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.classes = sample, _cluster(sample)
        places = sample.singles()
        inner = ~sample.is_whole(places)
        places, atoms, size = places.where(inner), sample.ids[inner], len(sample.atoms)
        self.width = 2 * (int(self.classes[-1]) + 1) ** 2
        """The number of features of a view."""
        weights = sample.weights(places)
        self.counts: sparse.csr_array = sparse.hstack(
            [
                sparse.csr_array((weights, (atoms, seen)), shape=(size, self.width))
                for seen in self.features(places)
            ],
            format="csr",
        )
        """By atom, then feature. An atom that is a whole datum is not counted there."""
        self.views = self.counts.shape[1] // self.width
        self.totals: Floats = sum_by(atoms, weights, size)

    def features(self, places: Places) -> Iterator[Ints]:
        classes = self.classes
        for first, second, side in self.sample.views(places):
            yield (classes[first] * (classes[-1] + 1) + classes[second]) * 2 + side
