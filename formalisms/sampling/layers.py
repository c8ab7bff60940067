"""Translating the distribution table into the arrays that `draw` runs on."""

from collections.abc import Mapping, Sequence

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ids, Ints, columns, records, starts_of
from formalisms.core.errors import Place
from formalisms.core.symbols import Key, Term, Variable
from formalisms.rig.distributions import Fixed, Once, PitmanYor, Uniform
from formalisms.rig.frozen import Process, Seating
from formalisms.rig.grammar import WRIG
from formalisms.rig.patterns import is_instance
from formalisms.rig.sorts import Sort, Sorts, sort_of
from formalisms.sampling import draws
from formalisms.sampling.alias import alias_tables
from formalisms.sampling.draws import Draws
from formalisms.sampling.keyed import hashed
from formalisms.sampling.matching import MatcherBuilder


@frozen
class Site:
    """A key as it is written at a place, with the sort of each position."""

    key: Key
    sorts: tuple[Sort, ...]
    place: Place
    operands: int
    once: bool
    """Whether it is the base of a `once`, whose value comes from the quantile function."""


class Layers:
    """Collects sites, then the rows that they may use. Registers hold a key, variables and constants."""

    def __init__(self, grammar: WRIG, sorts: Sorts, variables: int) -> None:
        self.grammar, self.sorts, self.variables = grammar, sorts, variables
        self.key_arity = max((arity for _, arity in grammar.table.families), default=0)
        self.sites: list[Site] = []
        self.processes: dict[Process, PitmanYor] = {}
        self.classes: dict[Sort, int] = {}
        self._constants: dict[int, int] = {}
        self._operands: list[int] = []
        self._layers: list[tuple[int, int, int, int]] = []
        self._sizes: list[int] = []
        self._outcomes: list[tuple[Ints, Floats, Floats]] = [
            (np.zeros(0, np.int64), np.zeros(0), np.zeros(0))
        ]
        self._frozen = [np.zeros((0, self.key_arity + 2), dtype=np.uint32)]

    def registers(self) -> Ids:
        return np.array([0] * (self.key_arity + self.variables) + list(self._constants), dtype=np.uint32)

    def operands(self, terms: Sequence[Term], registers: Mapping[Term, int]) -> int:
        """Add the registers of some terms, and return where they start."""
        for term in terms:
            if isinstance(term, Variable):
                self._operands.append(registers[term])
            else:
                constant = self._constants.setdefault(self.grammar.code(term), len(self._constants))
                self._operands.append(self.key_arity + self.variables + constant)
        return len(self._operands) - len(terms)

    def site(
        self,
        key: Key,
        registers: Mapping[Term, int],
        sorts: Mapping[Term, Sort],
        place: Place,
        once: bool = False,
    ) -> int:
        known = (sorts[t] if isinstance(t, Variable) else sort_of(self.grammar, t) for t in key.indices)
        operands = self.operands([*key.indices, *[0] * (self.key_arity - len(key.indices))], registers)
        self.sites.append(Site(key, tuple(known), place, operands, once))
        return len(self.sites) - 1

    def _layer(self, kind: int, start: int = 0, size: int = 0, salt: int = 0) -> None:
        self._layers.append((kind, start, size, salt))

    def _row(self, number: int, caller: Site) -> None:
        row, once = self.grammar.distributions[number], caller.once
        for depth, layer in enumerate(row.layers()):
            if isinstance(layer, PitmanYor):
                self._process((number, depth), layer)
            elif isinstance(layer, Once):
                once = True
                self._layer(draws.ONCE, size=len(row.key.indices), salt=self.grammar.once_salt(row.key))
            elif isinstance(layer, Key):
                registers = {term: k for k, term in enumerate(row.key.indices)}
                sorts = dict(zip(row.key.indices, caller.sorts, strict=True))
                place: Place = ("distributions", number, "distribution", *["base"] * depth)
                self._layer(draws.KEY, self.site(layer, registers, sorts, place, once))
            elif isinstance(layer, Uniform) and isinstance(layer.values, range):
                self._layer(draws.RANGE, layer.values.start, len(layer.values))
            else:
                self._layer(draws.QUANTILE if once else draws.ALIAS, len(self._sizes))
                self._fixed(layer, once)

    def _process(self, name: Process, process: PitmanYor) -> None:
        self.processes[name] = process
        self._layer(draws.PROCESS if self.grammar.frozen is None else draws.FROZEN, len(self.processes))
        if self.grammar.frozen and name in self.grammar.frozen:
            self._seating(self.grammar.frozen[name], process)
        if process.base is None:
            self._layer(draws.NEW_WORD, self.classes.setdefault(self.sorts.rows[name[0]], len(self.classes)))

    def _seating(self, seating: Seating, process: PitmanYor) -> None:
        rows = np.zeros((len(seating.keys), self.key_arity + 2), dtype=np.uint32)
        rows[:, 0], rows[:, -1] = len(self.processes), len(self._sizes) + np.arange(len(rows))
        rows[:, 1 : 1 + seating.keys.shape[1]] = seating.keys
        self._frozen.append(rows)
        self._sizes += (np.diff(seating.starts) + 1).tolist()
        log_own, log_rest = seating.log_shares(process)
        values = np.insert(seating.values, seating.starts[1:], draws.BASE)
        self._outcomes.append(
            (values, np.insert(log_own, seating.starts[1:], log_rest), np.zeros(len(values)))
        )

    def _fixed(self, distribution: Fixed, once: bool) -> None:
        values, logs = (
            (distribution.values, distribution.log_probabilities()) if once else distribution.outcomes()
        )
        if isinstance(values, range):
            codes = np.arange(values.start, values.stop)
        else:
            codes = np.array([self.grammar.code(value) for value in values])
        order = np.arange(len(codes)) if once else np.argsort(codes)
        self._sizes.append(len(codes))
        self._outcomes.append((codes[order], logs[order], distribution.cumulative() if once else logs))

    def _routes(self, matcher: MatcherBuilder) -> list[tuple[int, int, int, int]]:
        """Add the rows that each site may use, and so more sites. Return each site's record."""
        rows, found = self.grammar.distributions, []
        firsts: dict[tuple[int, bool], int] = {}
        routes: dict[tuple[Key, bool], tuple[int, int, int]] = {}
        for site in self.sites:
            if (site.key, site.once) not in routes:
                candidates = self.grammar.table.candidates(site.key)
                for number in candidates:
                    if (number, site.once) not in firsts:
                        firsts[number, site.once] = len(self._layers)
                        self._row(number, site)
                if len(candidates) == 1 and is_instance(site.key.indices, rows[candidates[0]].key.indices):
                    routes[site.key, site.once] = firsts[candidates[0], site.once], 0, 0
                else:
                    # The least result must be the first row, so these layers hand on to the rows in order.
                    patterns = enumerate(
                        (rows[number].key.indices for number in candidates), len(self._layers)
                    )
                    routes[site.key, site.once] = -1, *matcher.add(patterns)
                    for number in candidates:
                        self._layer(draws.JUMP, firsts[number, site.once])
            found.append((site.operands, *routes[site.key, site.once]))
        return found

    def build(self) -> Draws:
        matcher, table = MatcherBuilder(self.grammar.code), self.grammar.table
        sites = records(self._routes(matcher), draws.SITE)
        values, log_probability, cumulative = map(np.concatenate, zip(*self._outcomes, strict=True))
        starts, frozen = starts_of(self._sizes), np.concatenate(self._frozen)
        aliases = alias_tables(starts, log_probability, np.arange(len(values)))
        spans = {"first": starts[:-1], "last": starts[1:], "start": aliases.start, "shift": aliases.shift}
        return Draws(
            sites,
            records(self._layers, draws.LAYER),
            np.array(self._operands, dtype=np.int64),
            table.most_layers(table.bases()) if self.processes and self.grammar.frozen is None else 0,
            matcher.build(),
            hashed(frozen, self.key_arity + 1, len(frozen)),
            columns(draws.TABLE, len(self._sizes), **spans),
            aliases.columns,
            values,
            log_probability,
            cumulative,
        )
