"""Twins of sentences: what their derivations say after one change, if that is outside the language."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from attrs import frozen

from formalisms.analysis.agreement import NOBODY, Agreement
from formalisms.analysis.changes import Changes, shared
from formalisms.core.arrays import Bools, Ints, members_of, starts_of
from formalisms.sampling.nodes import Nodes
from formalisms.sampling.reading import sentences_of

Sentence = tuple[str, ...]


@frozen
class Pair:
    """Positions count tokens from 0."""

    sentence: tuple[str, ...]
    twin: tuple[str, ...]
    value: str
    twin_value: str
    positions: tuple[int, ...]
    """Where the sentence differs from its twin. It is empty if the twin only adds tokens."""
    twin_positions: tuple[int, ...]
    agrees_with: int | None
    """The word of the sentence that has the same value from the same draw or rule, if any."""
    distance: int | None


class Twins:
    """The sentences of a block, numbered from 0, and every change of one value in them."""

    def __init__(self, changes: Changes, nodes: Nodes) -> None:
        self.changes, self.nodes = changes, nodes
        self.sentences = list(sentences_of((nodes.tokens, nodes.token_starts, nodes.vocabulary)))
        rules, kind = np.unique(nodes.rule, return_inverse=True)
        offers = list(map(changes.offered, rules.tolist()))
        offer_starts = starts_of(list(map(len, offers)))
        site = np.repeat(np.arange(len(nodes)), np.diff(offer_starts)[kind])
        listed = np.array([offer for own in offers for offer in own], dtype=np.int64).reshape(-1, 2)
        position, code = listed[members_of(offer_starts, kind)].T
        self.shown = np.zeros(nodes.values.shape, dtype=np.bool_)
        self.shown[site, position] = True
        differs = nodes.values[site, position] != code
        self.site, self.position, self.code = site[differs], position[differs], code[differs]
        self.change_starts = np.searchsorted(self.site, nodes.starts).tolist()
        arities = [
            changes.backbone.signature(state)[1] for state in changes.backbone.table.lhs[rules].tolist()
        ]
        self.arity = np.array(arities)[kind]

    @cached_property
    def _agreement(self) -> Agreement:
        return Agreement(self.changes.backbone, self.changes.grammar, self.nodes, self.shown)

    def pairs(self, numbers: range, seed: int, outside: Callable[[list[Sentence]], Bools]) -> list[Pair]:
        """Try each sentence's changes in a random order, until one leads outside the language."""
        trying, found = {}, {}
        for number in numbers:
            trying[number] = list(range(self.change_starts[number], self.change_starts[number + 1]))
            if len(trying[number]) > 1:
                random.Random(f"{seed} {self.nodes.first + number}").shuffle(trying[number])
        while trying := {number: left for number, left in trying.items() if left and number not in found}:
            chosen = [left.pop() for left in trying.values()]
            made = zip(trying, chosen, self._twins(list(trying), np.array(chosen)), strict=True)
            asked = [
                (number, change, twin) for number, change, twin in made if twin != self.sentences[number]
            ]
            for k in np.flatnonzero(outside([twin for _, _, twin in asked])).tolist():
                found[asked[k][0]] = asked[k]
        return self._described(*zip(*sorted(found.values()), strict=True)) if found else []

    def _twins(self, numbers: list[int], chosen: Ints) -> list[Sentence]:
        nodes, sites = self.nodes, self.site[chosen]
        codes = nodes.values[sites] * (np.arange(nodes.values.shape[1]) < self.arity[sites, None])
        changes = np.column_stack((nodes.rule[sites], self.position[chosen], self.code[chosen], codes))
        said = self.changes.said(list(map(tuple, changes.tolist())))
        *bounds, starts = nodes.gaps(sites)
        gaps = (np.array(bounds) - np.repeat(nodes.token_starts[numbers], np.diff(starts))).T.tolist()
        twins = []
        for number, runs, (first, last) in zip(numbers, said, pairwise(starts.tolist()), strict=True):
            twin = self.sentences[number]
            for (low, high), run in zip(reversed(gaps[first:last]), reversed(runs), strict=False):
                twin = twin[:low] + run + twin[high:]
            twins.append(twin)
        return twins

    def _described(
        self, numbers: Sequence[int], changes: Sequence[int], twins: Sequence[Sentence]
    ) -> list[Pair]:
        sentences, chosen = [self.sentences[number] for number in numbers], np.array(changes)
        differences = list(map(_differences, sentences, twins))
        sites, positions, offsets = (
            self.site[chosen],
            self.position[chosen],
            self.nodes.token_starts[list(numbers)],
        )
        places = offsets + np.array([(here or there)[0] for here, there in differences], dtype=np.int64)
        partners = self._agreement.partners(np.array(numbers), sites, positions, places)
        # Where the twin only adds tokens, the distance is that in the twin.
        added = np.array([0 if here else len(there) for here, there in differences]) * (partners >= places)
        agreeing = np.array([partners - offsets, abs(partners - places) + added], dtype=object)
        agreeing[:, partners == NOBODY] = None
        values = np.array(self.changes.values, dtype=object)
        old, new = values[self.nodes.values[sites, positions]], values[self.code[chosen]]
        return list(
            map(Pair, sentences, twins, old, new, *zip(*differences, strict=True), *agreeing.tolist())
        )


def _differences(sentence: Sequence[str], twin: Sequence[str]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if len(sentence) == len(twin):
        return (places := tuple(k for k, token in enumerate(sentence) if token != twin[k])), places
    before = shared(sentence, twin)
    after = shared(sentence[before:][::-1], twin[before:][::-1])
    return tuple(range(before, len(sentence) - after)), tuple(range(before, len(twin) - after))
