"""Finding anchors. A word's contexts mix those of its nonterminals, so anchors are corners of a convex hull."""

import numpy as np
from attrs import frozen
from scipy import sparse

from formalisms.core.arrays import Floats, Ints, owners_of
from formalisms.core.errors import WrigError
from formalisms.learn.neighbours import Neighbours

FEWEST = 10
"""How often an anchor must be seen, other than alone."""
_MOST_CANDIDATES = 2000
_CAUTION = 2.0
"""How many times its sampling error is taken off a candidate's distance."""
_COMMON = 0.003
"""An atom with less than this share of the tokens must lie further out, so that idioms do not crowd out classes."""
_PURE = 0.9
_MIXING_STEPS = 30


@frozen(eq=False)
class Hull:
    """The frequent atoms of one rank as points, in the chi-squared metric."""

    atoms: Ints
    points: Floats
    corners: Ints
    """Positions in `atoms`, each the furthest from the span of those before it."""
    clarity: Floats
    """Each corner's distance from that span, over its sampling error. Noise alone gives about 1."""


def hull(neighbours: Neighbours, rank: int, most: int) -> Hull:
    """Find up to so many corners by successive projection (Arora and others 2013)."""
    sample = neighbours.sample
    own = sample.ranks == rank
    atoms = np.flatnonzero(own & (neighbours.totals >= FEWEST))[:_MOST_CANDIDATES]
    if not len(atoms):
        what = sample.form.atom + (f" of rank {rank}" if len(sample.form.ranks) > 1 else "")
        raise WrigError(
            f"no {what} is frequent enough for an anchor: one must occur {FEWEST} times beside others, and the "
            f"most that any of {own.sum():,} does is {neighbours.totals[own].max(initial=0):,.0f}, "
            f"in {sample.total:,.0f} {sample.form.item}s"
        )
    totals, seen = neighbours.totals[atoms], neighbours.counts[np.flatnonzero(own)].sum(axis=0)
    used = np.flatnonzero(seen)
    # A feature that is hardly ever seen would otherwise make a corner of any atom that has it once.
    mean = (seen[used] + FEWEST) / neighbours.totals[own].sum()
    shares = neighbours.counts[atoms][:, used].toarray() / totals[:, None]
    points = shares / np.sqrt(mean)
    error = np.sqrt(shares @ (1 / mean) / totals)
    weight = np.sqrt(totals / (totals + _COMMON * neighbours.totals[own].sum()))
    rest, corners, clarity, noise = points.copy(), list[int](), list[float](), error**2
    for _ in range(min(most, len(atoms))):
        distance = np.linalg.norm(rest, axis=1)
        sure = (distance - _CAUTION * np.sqrt(noise)) * weight
        ratio = distance / np.sqrt(noise)
        sure[corners] = ratio[corners] = -np.inf
        best = int(sure.argmax() if sure.max() > 0 else ratio.argmax())
        corners.append(best)
        clarity.append(ratio[best])
        if distance[best] > 1e-9:
            along = rest @ rest[best] / distance[best] ** 2
            rest -= np.outer(along, rest[best])
            noise = noise + along**2 * error[best] ** 2
    return Hull(atoms, points, np.array(corners), np.array(clarity))


def _mixed(counts: sparse.csr_array, profiles: Floats) -> Floats:
    """Return the mixture of the profiles that makes each row of counts likeliest."""
    mixtures, rows = np.ones((counts.shape[0], len(profiles))), owners_of(counts.indptr)
    ratios, seen = counts.copy(), profiles.T[counts.indices]
    for _ in range(_MIXING_STEPS):
        ratios.data = counts.data / np.einsum("ij,ij->i", mixtures[rows], seen)
        mixtures *= ratios @ profiles.T
        mixtures /= np.maximum(mixtures.sum(axis=1, keepdims=True), 1e-300)
    return mixtures


def mixtures(neighbours: Neighbours, anchors: Ints) -> tuple[Floats, Floats]:
    """Return each atom's share in each anchor's nonterminal, and each nonterminal's distribution of features.

    A nonterminal's distribution is first its anchor's, and then that of all the atoms that are nearly its own.
    """
    ranks, counts = neighbours.sample.ranks, neighbours.counts
    shares, profiles = np.zeros((len(ranks), len(anchors))), np.zeros((len(anchors), counts.shape[1]))
    for rank in np.unique(ranks[anchors]):
        atoms, own = np.flatnonzero(ranks == rank), np.flatnonzero(ranks[anchors] == rank)
        rows, corners = counts[atoms], np.searchsorted(atoms, anchors[own])
        background = rows.sum(axis=0) / rows.sum()
        members = np.zeros((len(atoms), len(own)))
        for _ in range(2):
            members[corners] = np.eye(len(own))
            pooled = (rows.T @ members).T + background
            profiles[own] = pooled * neighbours.views / pooled.sum(axis=1, keepdims=True)
            found = _mixed(rows, profiles[own])
            members = (found > _PURE).astype(float)
        found[corners] = np.eye(len(own))
        shares[np.ix_(atoms, own)] = found
    return shares, profiles
