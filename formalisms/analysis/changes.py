"""What one node of a derivation may say when it alone takes another value of a feature."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.core.trees import Step
from formalisms.rig.backbone import Backbone
from formalisms.rig.patterns import PatternIndex
from formalisms.rig.speech import Speech

Runs = tuple[tuple[str, ...], ...]
"""A node's own tokens: those before each of its subtrees, and those after the last."""
Change = tuple[int, ...]
"""A node's table rule, a position among its indices, the code to put there, and the codes of its indices."""


class Changes:
    def __init__(self, backbone: Backbone, feature: str) -> None:
        self.backbone, self.feature, self.grammar = backbone, feature, backbone.grammar.applied()
        self.values = self.grammar.features[feature]
        self.speech, rules = Speech(self.grammar, backbone.sorts), self.grammar.rules
        self.patterns = {
            signature: PatternIndex((number, rules[number].lhs.indices) for number in numbers)
            for signature, numbers in backbone.inspection.rules.items()
        }
        self._known: dict[Change, Runs] = {}

    def offered(self, rule: int) -> list[tuple[int, int]]:
        """Return each position and code that may change what the nodes of a table rule say."""
        backbone, origin = self.backbone, self.backbone.origin[rule]
        return [
            (position, code)
            for position, domain in enumerate(
                backbone.sorts.positions.get(backbone.signature(backbone.table.lhs[rule]), ())
            )
            if domain.sort.name == self.feature and domain.values.names
            if origin < 0 or isinstance(self.grammar.rules[origin].lhs.indices[position], str)
            for code, value in enumerate(self.values)
            if value in domain.values
        ]

    def said(self, changes: Sequence[Change]) -> list[Runs]:
        """Return what each node says, or no runs if the grammar has nothing to say there."""
        voiced = defaultdict(list)
        for change in dict.fromkeys(change for change in changes if change not in self._known):
            rule, position, code, *codes = change
            step = self.backbone.step(rule, codes)
            if isinstance(found := self._said(step, position, self.values[code]), Nonterminal):
                voiced[found.signature].append((change, list(map(self.grammar.code, found.indices))))
            else:
                self._known[change] = found or ()
        for signature, asked in voiced.items():
            tokens = self.speech.speak(signature, np.array([codes for _, codes in asked]))
            for (change, _), token in zip(asked, tokens, strict=True):
                self._known[change] = ((token,) * bool(token),)
        return list(map(self._known.__getitem__, changes))

    def _said(self, step: Step, position: int, value: str) -> Runs | Nonterminal | None:
        """Return what a node says with another value, by the rule most like its own; or the symbol to voice."""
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
            is_voiced = grammar.speaker or (voices and voices.matches(new.indices))
            return new if is_voiced and not calls else None
        if not (options := list(map(self._runs, alike(new)))) or step.rule is None:
            return options[0] if options else None
        # Paradigms are mostly written in one order, but a shared stem says more.
        text, partner = str(self._runs(step.rule)), options[alike(old).index(step.rule) % len(options)]
        return max([partner, *options], key=lambda runs: max(shared(text, str(runs)), len("(('a")))

    def _runs(self, number: int) -> Runs:
        runs: list[tuple[str, ...]] = [()]
        for item in self.grammar.rules[number].items:
            if isinstance(item, Terminal):
                runs[-1] += (item.text,) * bool(item.text)
            else:
                runs.append(())
        return tuple(runs)


def shared(first: Sequence[object], second: Sequence[object]) -> int:
    """Return the length of the common beginning."""
    return sum(takewhile(bool, (a == b for a, b in zip(first, second, strict=False))))
