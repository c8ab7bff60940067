"""Twins of a sentence: what its derivation says when one node alone takes another value of a feature."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import takewhile

import numpy as np
from attrs import define, frozen

from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.core.trees import Step, Tree
from formalisms.rig.backbone import Backbone
from formalisms.rig.patterns import PatternIndex
from formalisms.rig.speech import Speech

Runs = tuple[tuple[str, ...], ...]
"""A node's own tokens: those before each of its subtrees, and those after the last."""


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


@define(eq=False)
class Site:
    """A node of a derivation."""

    step: Step
    parent: "Site | None"
    depth: int
    turns: int
    """How many nodes from the root down to here are not the heads of their rules."""
    origins: tuple[Hashable, ...]
    """For each index, the node and the term that it was first written with."""
    runs: list[list[int]]


Change = tuple[Site, int, str]
"""A node, a position among its indices, and the value to put there."""


class Twins:
    def __init__(self, backbone: Backbone, feature: str) -> None:
        self.grammar, self.values = backbone.grammar.applied(), backbone.grammar.features[feature]
        self.speech, rules = Speech(self.grammar, backbone.sorts), self.grammar.rules
        self.patterns = {
            signature: PatternIndex((number, rules[number].lhs.indices) for number in numbers)
            for signature, numbers in backbone.inspection.rules.items()
        }
        self.positions = {
            signature: [
                k for k, domain in enumerate(domains) if domain.sort.name == feature and domain.values.names
            ]
            for signature, domains in backbone.sorts.positions.items()
        }
        self.domains = backbone.sorts.positions
        self.said, self.links = cache(self._said), cache(self._links)

    def _links(self, number: int) -> list[tuple[bool, list[Hashable]]]:
        """For each subtree of a rule: whether it is no head, and for each index its position above, or its term."""
        rule = self.grammar.rules[number]
        above = rule.lhs.indices
        return [
            (k != rule.head, [above.index(term) if term in above else (term,) for term in item.indices])
            for k, item in enumerate(rule.items)
            if isinstance(item, Nonterminal)
        ]

    def sites(self, derivation: Tree[Step]) -> tuple[tuple[str, ...], list[Site]]:
        """Return the sentence, and the nodes that have the feature."""
        tokens, found = list[str](), []
        root = Site(derivation.label, None, 0, 0, tuple(derivation.label.nonterminal.indices), [[]])
        pending = [(root, iter(derivation.children))]
        while pending:
            site, children = pending[-1]
            if (child := next(children, None)) is None:
                found += [site] * bool(self.positions.get(site.step.nonterminal.signature))
                site.runs[-1].append(len(tokens))
                pending.pop()
            elif isinstance(child, str):
                site.runs[-1].append(len(tokens))
                tokens.append(child)
            else:
                assert site.step.rule is not None
                turns, links = self.links(site.step.rule)[len(site.runs) - 1]
                origins = tuple([site.origins[k] if isinstance(k, int) else (site, k) for k in links])
                pending.append(
                    (
                        Site(child.label, site, site.depth + 1, site.turns + turns, origins, [[]]),
                        iter(child.children),
                    )
                )
                site.runs[-1].append(len(tokens))
                site.runs.append([])
        return tuple(tokens), found

    def changes(self, sites: Sequence[Site]) -> list[Change]:
        """Return each way to change one value that may change what its node says."""
        return [
            (site, position, value)
            for site in sites
            for symbol in [site.step.nonterminal]
            for position in self.positions[symbol.signature]
            if self._shows(site.step, position)
            for value in self.values
            if value != symbol.indices[position] and value in self.domains[symbol.signature][position].values
        ]

    def _shows(self, step: Step, position: int) -> bool:
        return step.rule is None or isinstance(self.grammar.rules[step.rule].lhs.indices[position], str)

    def _said(self, step: Step, position: int, value: str) -> Runs | None:
        """Return what a node says with another value, by the rule or the voice most like its own."""
        grammar, old = self.grammar, step.nonterminal
        new = old.with_indices(value if k == position else index for k, index in enumerate(old.indices))
        calls = (
            [] if step.rule is None else [item.signature for item in grammar.rules[step.rule].nonterminals]
        )

        def alike(symbol: Nonterminal) -> list[int]:
            numbers = self.patterns[symbol.signature].matches(symbol.indices)
            return [
                n
                for n in numbers
                if grammar.rules[n].weight and [i.signature for i in grammar.rules[n].nonterminals] == calls
            ]

        if not self.patterns[new.signature].matches(new.indices):
            voices = grammar.voice_index.get(new.signature)
            if calls or not (grammar.speaker or (voices and voices.matches(new.indices))):
                return None
            (token,) = self.speech.speak(new.signature, np.array([list(map(grammar.code, new.indices))]))
            return ((token,) * bool(token),)
        if not (options := list(map(self._runs, alike(new)))) or step.rule is None:
            return options[0] if options else None
        # Paradigms are mostly written in one order, but a shared stem says more.
        text, partner = str(self._runs(step.rule)), options[alike(old).index(step.rule) % len(options)]
        return max([partner, *options], key=lambda runs: max(_shared(text, str(runs)), len("(('a")))

    def _runs(self, number: int) -> Runs:
        runs: list[tuple[str, ...]] = [()]
        for item in self.grammar.rules[number].items:
            if isinstance(item, Terminal):
                runs[-1] += (item.text,) * bool(item.text)
            else:
                runs.append(())
        return tuple(runs)

    def twin(self, sentence: tuple[str, ...], change: Change) -> tuple[str, ...]:
        """Return the sentence with a change made, or as it is if the grammar has nothing to say there."""
        site, position, value = change
        for places, run in reversed(
            list(zip(site.runs, self.said(site.step, position, value) or (), strict=False))
        ):
            sentence = sentence[: places[0]] + run + sentence[places[-1] :]
        return sentence

    def pair(self, sentence: tuple[str, ...], sites: Sequence[Site], change: Change) -> Pair:
        (site, position, value), twin = change, self.twin(sentence, change)
        here, there = _differences(sentence, twin)
        at = here[0] if here else there[0]
        partner = min(self._partners(sites, site, site.origins[position], at), default=None)
        agrees_with = partner[-1] if partner else None
        # Where the twin only adds tokens, the distance is that in the twin.
        distance = partner[-2] + len(there) * (not here and partner[-1] >= at) if partner else None
        return Pair(
            sentence,
            twin,
            str(site.step.nonterminal.indices[position]),
            value,
            here,
            there,
            agrees_with,
            distance,
        )

    def _partners(
        self, sites: Sequence[Site], site: Site, origin: Hashable, at: int
    ) -> Iterator[tuple[int, ...]]:
        """Rank the words that share a value: nearest in the tree, then heads, then nearest in the sentence."""
        for other in sites:
            places = [place for run in other.runs for place in run[:-1]]
            if (
                other is not site
                and places
                and origin in other.origins
                and self._shows(other.step, other.origins.index(origin))
            ):
                first, second = site, other
                while first is not second:
                    deeper, second = (first, second) if first.depth >= second.depth else (second, first)
                    assert deeper.parent is not None
                    first = deeper.parent
                yield -first.depth, other.turns - first.turns, abs(places[0] - at), places[0]


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """Return the length of the common beginning."""
    return sum(takewhile(bool, (a == b for a, b in zip(first, second, strict=False))))


def _differences(sentence: Sequence[str], twin: Sequence[str]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if len(sentence) == len(twin):
        return (places := tuple(k for k, token in enumerate(sentence) if token != twin[k])), places
    before = _shared(sentence, twin)
    after = _shared(sentence[before:][::-1], twin[before:][::-1])
    return tuple(range(before, len(sentence) - after)), tuple(range(before, len(twin) - after))
