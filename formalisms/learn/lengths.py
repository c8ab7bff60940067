"""Inside-outside on all the data of each length at once, whatever their atoms."""

import numpy as np
from attrs import evolve

from formalisms.core.arrays import Floats
from formalisms.learn.forms import Dense

_LEAST = 1e-280
"""A length of less weight than this is taken to have none, since its inverse could overflow."""


def _series(grammar: Dense, longest: int) -> tuple[dict[int, Floats], list[list[Floats]]]:
    """Return series in the number of branching rules used, with a row for each number.

    There is one for each rank, of the inside values, and one for each tail of a shape's parts, of their products.
    """
    form, width = grammar.form, grammar.branching.shape[1]
    inside = {rank: np.zeros((longest, width)) for rank in form.ranks}
    for rank, own in inside.items():
        own[0, : (grammar.ranks == rank).sum()] = grammar.lexical.sum(axis=0)[grammar.ranks == rank]
    tails = [
        [*(np.zeros((longest, width**size)) for size in range(form.arity, 1, -1)), inside[shape[-1]]]
        for shape in form.shapes
    ]
    for n in range(longest - 1):
        for (left, *parts), tail, rules in zip(form.shapes, tails, grammar.branching, strict=True):
            for k in reversed(range(form.arity - 1)):
                tail[k][n] = (inside[parts[k]][: n + 1].T @ tail[k + 1][n::-1]).ravel()
            inside[left][n + 1] += rules.reshape(width, -1) @ tail[0][n]
    return inside, tails


def length_counts(grammar: Dense, seen: Floats) -> tuple[Dense, Floats]:
    """Return the rules' expected counts, given how often each length from 1 was seen, and each length's weight."""
    form, width = grammar.form, grammar.branching.shape[1]
    inside, tails = _series(grammar, len(seen))
    weights = inside[0][:, 0] * (inside[0][:, 0] > _LEAST)
    outside = {rank: np.zeros_like(own) for rank, own in inside.items()}
    outside[0][:, 0] = seen / np.where(weights > 0, weights, np.inf)
    owed = [
        [*map(np.zeros_like, tail[:-1]), outside[shape[-1]]]
        for shape, tail in zip(form.shapes, tails, strict=True)
    ]
    for n in reversed(range(len(seen) - 1)):
        for (left, *parts), tail, own, rules in zip(form.shapes, tails, owed, grammar.branching, strict=True):
            own[0][n] = outside[left][n + 1] @ rules.reshape(width, -1)
            for k in range(form.arity - 1):
                above = own[k][n].reshape(width, -1)
                outside[parts[k]][: n + 1] += tail[k + 1][n::-1] @ above.T
                own[k + 1][n::-1] += inside[parts[k]][: n + 1] @ above
    uses = [outside[shape[0]][1:].T @ tail[0][:-1] for shape, tail in zip(form.shapes, tails, strict=True)]
    atoms = [outside[rank][0, at] for rank, at in zip(grammar.ranks.tolist(), grammar.positions, strict=True)]
    branching = grammar.branching * np.reshape(uses, grammar.branching.shape)
    return evolve(grammar, lexical=grammar.lexical * atoms, branching=branching), weights
