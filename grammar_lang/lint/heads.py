"""Relations without a head to attach to."""

from collections.abc import Iterator

from formalisms.core.errors import Fault
from formalisms.rig.grammar import WRIG
from formalisms.rig.rules import HEAD


def headless_rules(grammar: WRIG) -> Iterator[Fault]:
    for number, rule in enumerate(grammar.rules):
        if len(rule.labels) > 1 and HEAD not in rule.labels:
            message = f"this rule has relations but no `head:`, so `{rule.items[rule.head]}` is taken for it"
            yield Fault("no-head", message, "mark the head", (("rules", number),))
