"""A grammar under one setting of its switches, solved."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice

from attrs import frozen

from formalisms.core.arrays import Floats
from formalisms.rig.backbone import Backbone
from formalisms.rig.grammar import WRIG
from formalisms.rig.weighing import Weighed
from formalisms.weighted.expectations import log_expected_counts, log_rule_counts

MAX_SETTINGS = 256


def tested_switches(grammar: WRIG) -> list[str]:
    """Return the switches that some `if` tests. Flips change no finding."""
    return list(dict.fromkeys(condition.switch for rule in grammar.rules for condition in rule.conditions))


def settings(grammar: WRIG) -> Iterator[tuple[str, ...]]:
    """Yield the settings to check, those with the fewest switches on first."""
    switches = tested_switches(grammar)
    return islice(
        (on for size in range(len(switches) + 1) for on in combinations(switches, size)), MAX_SETTINGS
    )


@frozen(eq=False)
class Setting:
    weighed: Weighed

    @property
    def backbone(self) -> Backbone:
        return self.weighed.backbone

    @property
    def log_inside(self) -> Floats:
        return self.weighed.solved.log_inside

    @cached_property
    def log_uses(self) -> Floats:
        """The log of each table rule's expected count."""
        table = self.backbone.table
        log_counts = log_expected_counts(table, self.weighed.solved)
        return log_rule_counts(table, table.log_probabilities(self.log_inside), log_counts)
