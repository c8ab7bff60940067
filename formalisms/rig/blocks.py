"""Blocks: the table rules of one state, without their children. States that differ only in values share one."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import compress

from formalisms.core.numbers import ONE, log, log_sum
from formalisms.core.symbols import Index, Terminal
from formalisms.rig.backbone import HIDDEN
from formalisms.rig.distributions import Fixed
from formalisms.rig.frozen import Backoff
from formalisms.rig.rules import Rule

UNSHOWN = -3
"""The item of a successor that is no child: a bucket that is not in its dispatch's first option."""


class Block:
    """By itself, the block of a state with one childless rule, or with none."""

    step = 0
    """How much deeper than the state its successors are."""
    decays = False
    blamed = -1
    """The written rule that answers for the block's size, if any does."""

    def __init__(self, origins: Sequence[int] = (), emits: bool = False) -> None:
        size = len(origins)
        self.origins, self.emits, self.widths = origins, [emits] * size, [0] * size
        self.values: Sequence[Index | None] = [None] * size
        self.items: list[int] = []
        """For each successor, the position of its item in the written rule, `HIDDEN` or `UNSHOWN`."""

    def weights(self, depth: int) -> tuple[Sequence[float], bool]:
        """Return the rules' log weights, and whether the weights sum to 1."""
        return [0.0] * len(self.origins), bool(self.origins)

    def exact_weights(self, depth: int) -> list[Fraction]:
        """Return rationals in proportion to the weights."""
        return [ONE] * len(self.origins)


class Written(Block):
    """The written rules that match a state. `items` has those of each rule's children."""

    step = 1

    def __init__(
        self, numbers: Sequence[int], rules: Sequence[Rule], items: Sequence[Sequence[int]], relative: bool
    ) -> None:
        self.origins, self.rules, self.relative, self.blamed = numbers, rules, relative, numbers[0]
        self.emits = [
            len(own := rule.items) == 1 and isinstance(own[0], Terminal) and bool(own[0].text)
            for rule in rules
        ]
        self.widths, self.values = list(map(len, items)), [None] * len(rules)
        self.items = [item for own in items for item in own]
        self.decays = any(rule.decay is not ONE for rule in rules)

    def log_weights(self, depth: int) -> list[float]:
        if not depth:
            return [log(rule.weight) for rule in self.rules]
        return [log(rule.weight) + depth * log(rule.decay) for rule in self.rules]

    def weights(self, depth: int) -> tuple[Sequence[float], bool]:
        log_weights = self.log_weights(depth)
        log_total = log_sum(log_weights)
        if self.relative:
            return [log_weight - log_total for log_weight in log_weights], True
        return log_weights, abs(log_total) < 1e-9 and sum(self.exact_weights(depth)) == 1

    def exact_weights(self, depth: int) -> list[Fraction]:
        return [rule.weight * rule.decay**depth if depth else rule.weight for rule in self.rules]


class Outcomes:
    """A fixed distribution as a grounded draw sees it: some values, and then perhaps a base to back off to."""

    def __init__(self, distribution: Fixed) -> None:
        self.distribution = distribution
        self.base = distribution.base if isinstance(distribution, Backoff) else None
        is_listed = isinstance(distribution, Backoff) or not isinstance(distribution.values, range)
        self.values = self.listed()[0] if is_listed else distribution.values
        self.size = len(self.values) + bool(self.base)

    def listed(self) -> tuple[Sequence[Index], list[float]]:
        """Return the values of positive probability, and the log weights of their rules and of the base's."""
        if isinstance(own := self.distribution, Backoff):
            return list(own.log_own), [*own.log_own.values(), *[own.log_rest] * bool(own.base)]
        values, logs = own.outcomes()
        if (possible := logs > -math.inf).all():
            return values, logs.tolist()
        return list(compress(values, possible)), logs[possible].tolist()


class Drawn(Block):
    """A rule for each value of a draw, all with the same items."""

    def __init__(self, outcomes: Outcomes, items: list[int], rule: int) -> None:
        self.outcomes, self.blamed = outcomes, rule
        count, backs_off = len(outcomes.values), bool(outcomes.base)
        self.origins, self.emits = [HIDDEN] * outcomes.size, [False] * outcomes.size
        self.widths = [len(items)] * count + [1] * backs_off
        self.values = [*outcomes.values, *[None] * backs_off]
        self.items = items * count + [HIDDEN] * backs_off

    def weights(self, depth: int) -> tuple[Sequence[float], bool]:
        return self.outcomes.listed()[1], True

    def exact_weights(self, depth: int) -> list[Fraction]:
        if isinstance(self.outcomes.distribution, Backoff):
            return [Fraction(math.exp(log_weight)) for log_weight in self.weights(depth)[0]]
        chances = self.outcomes.distribution.probabilities()
        return [chances.get(value, Fraction(0)) for value in self.outcomes.values]


class Dispatched(Block):
    """A rule for each bucket of the first option. Options give buckets by their positions."""

    def __init__(self, buckets: Sequence[Block | None], options: Sequence[tuple[int, ...]] | None) -> None:
        """A bucket is None if it is the voicebox's."""
        self.buckets, self.options, self.shown = buckets, options, options[0] if options else ()
        super().__init__([HIDDEN] * len(self.shown))
        self.widths, shown = [1] * len(self.shown), set(self.shown)
        self.items = [HIDDEN if k in shown else UNSHOWN for k in range(len(buckets))]
        self.decays = any(bucket and bucket.decays for bucket in buckets)

    def log_totals(self, depth: int) -> list[float]:
        """Return the total written weight of each bucket."""
        return [
            log_sum(bucket.log_weights(depth))
            if isinstance(bucket, Written)
            else -math.inf
            if bucket
            else 0.0
            for bucket in self.buckets
        ]

    def weights(self, depth: int) -> tuple[Sequence[float], bool]:
        log_totals = self.log_totals(depth)
        log_total = log_sum([log_totals[k] for k in self.shown])
        return [log_totals[k] - log_total for k in self.shown], bool(self.shown)

    def exact_weights(self, depth: int) -> list[Fraction]:
        shown = (self.buckets[k] for k in self.shown)
        return [sum(bucket.exact_weights(depth), Fraction(0)) if bucket else ONE for bucket in shown]
