"""The probabilities of given draws, from the tables that the sampler draws with."""

import numpy as np

from formalisms.core.arrays import Floats, Ints
from formalisms.core.symbols import Key
from formalisms.rig.patterns import is_instance
from formalisms.rig.weighing import Weighed
from formalisms.sampling.assembly import Assembly
from formalisms.sampling.requests import KEY, NODE, SITE, no_requests, score


class Chances:
    def __init__(self, weighed: Weighed) -> None:
        self.grammar = grammar = weighed.backbone.grammar
        self.assembly = assembly = Assembly(weighed.backbone, weighed.solved.log_inside)
        numbers = (number for own in weighed.backbone.inspection.rules.values() for number in own)
        self.first_draws = dict(zip(numbers, assembly.binding.plans["first_draw"][2:].tolist(), strict=True))
        self.may_lack_rows = not all(
            any(
                is_instance(site.key.indices, grammar.distributions[row].key.indices)
                for row in grammar.table.candidates(site.key)
            )
            for site in assembly.layers.sites
        )

    def log_chances(self, rule: int, draw: int, key: list[Ints], values: Ints) -> Floats:
        """Return the log-probability of each value of a rule's draw, given a column for each index of its key."""
        assembly, size = self.assembly, len(values)
        site, arity = assembly.draw_rows[self.first_draws[rule] + draw][0], assembly.layers.key_arity
        if self.may_lack_rows:
            self._require_rows(site, key)
        columns = [*key, *[np.zeros(size, dtype=np.int64)] * (arity - len(key)), values]
        slots, rows = (
            np.concatenate([assembly.registers, *columns]),
            np.zeros((size, KEY + arity), dtype=np.uint32),
        )
        rows[:, SITE], rows[:, NODE] = site, np.arange(size)
        rows[:, KEY:] = len(assembly.registers) + np.arange(arity * size).reshape(arity, size).T
        asked = no_requests(0, arity, assembly.registers, 1)
        asked = asked._replace(rows=rows, slots=slots.astype(np.uint32), listed=np.array([size]))
        score(assembly.draws, asked, assembly.scratch(), totals := np.zeros(size))
        return totals

    def _require_rows(self, site: int, key: list[Ints]) -> None:
        asked = self.assembly.layers.sites[site]
        for codes in set(zip(*(column.tolist() for column in key), strict=True)):
            indices = (sort.decode(self.grammar, code) for sort, code in zip(asked.sorts, codes, strict=True))
            self.grammar.fixed(Key(asked.key.name, indices), asked.place)
