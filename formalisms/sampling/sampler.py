"""The sampler: a weighed backbone, laid out once, from which any number of runs can be made."""

from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from formalisms.core.arrays import Ints
from formalisms.core.errors import OptionError
from formalisms.core.templates import Template
from formalisms.rig.backbone import Backbone
from formalisms.rig.distributions import Row
from formalisms.rig.speech import Speech
from formalisms.rig.weighing import Weighed
from formalisms.sampling.assembly import Assembly
from formalisms.sampling.budgets import Condition, condition
from formalisms.sampling.expansion import expansion
from formalisms.sampling.templates import Reader
from formalisms.weighted.lengths import Lengths
from formalisms.weighted.partition import unbounded_rules


class Sampler:
    """Draws derivations from exactly the grammar's distribution, conditioned on length if asked."""

    def __init__(
        self,
        weighed: Weighed,
        min_length: int = 0,
        max_length: int | None = None,
        templates: Sequence[Template] | None = None,
    ) -> None:
        if min_length < 0 or (max_length is not None and max_length < min_length):
            raise OptionError("lengths must satisfy 0 <= minimum <= maximum")
        self.weighed, self.backbone = weighed, weighed.backbone
        table, log_inside = self.backbone.table, weighed.solved.log_inside
        if max_length is None:
            weighed.require_finite_length()
        self.condition: Condition | None = None
        if min_length or max_length is not None:
            weighed.require_fixed_lengths()
            critical = bool(len(unbounded_rules(table, weighed.solved)))
            self.condition = condition(Lengths(table, log_inside), min_length, max_length, critical)
        self.budgets = self.condition.budgets if self.condition else None
        self.tables = expansion(table, log_inside, *layout(self.backbone, self.backbone.grammar.on))
        self.reader = Reader(self.backbone, templates, self.tables.width) if templates else None
        self.emits = np.append(table.emits, [False, False]).astype(np.uint32)
        self.rows: Sequence[Row] = self.backbone.grammar.distributions

    def retuned(self, rows: Sequence[Row]) -> "Sampler":
        """Return the sampler for rows that differ only in their live processes' discounts and strengths."""
        other = copy(self)
        other.assembly, other.speech, other.rows = self.assembly, self.speech, rows
        return other

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.backbone, self.weighed.solved.log_inside)

    @cached_property
    def speech(self) -> Speech:
        return Speech(self.backbone.grammar, self.backbone.sorts)


def layout(backbone: Backbone, on: Collection[str]) -> tuple[Ints, Ints]:
    """Return each edge's place among its node's children, and each table rule's number of children."""
    grammar, table = backbone.grammar, backbone.table
    sizes = np.array([len(rule.items) for rule in grammar.rules] + [0, 0])
    widths = np.where(np.diff(table.edge_start) > 0, sizes[backbone.origin], 0)
    places = backbone.edge_item.copy()
    if on:
        flipped = np.array([bool(rule.flips) for rule in grammar.rules] + [False, False])
        source = backbone.sources[table.edge_rule]
        edges = np.flatnonzero(flipped[source] & (places >= 0))
        orders = {number: grammar.rules[number].places(on) for number in set(source[edges].tolist())}
        places[edges] = [
            orders[n][item] for n, item in zip(source[edges].tolist(), places[edges].tolist(), strict=True)
        ]
    return places, widths
