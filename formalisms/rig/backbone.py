"""The backbone: a WRIG's reachable, inspected part as a rule table, with the way back to its rules."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from attrs import Factory, frozen

from formalisms.core.arrays import Ints
from formalisms.core.errors import Place
from formalisms.core.symbols import Index, Nonterminal, Signature, Terminal
from formalisms.core.trees import Step
from formalisms.rig.distributions import Fixed
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Inspection
from formalisms.rig.patterns import Pattern
from formalisms.rig.scopes import Scope
from formalisms.rig.sorts import Sorts
from formalisms.weighted.table import RuleTable

VOICED = -1
"""The origin of a table rule that hands its nonterminal to the voicebox."""
HIDDEN = -2
"""The origin of a table rule, or the item of an edge, that stands for nothing written."""


class Ground(NamedTuple):
    """A nonterminal with values in its grounded positions, and `ANY` in the others."""

    name: str
    indices: Pattern
    depth: int

    @property
    def symbol(self) -> Nonterminal:
        return Nonterminal(self.name, self.indices)


class Choice(NamedTuple):
    """A grounded draw within a rule. It has one table rule for each value."""

    rule: int
    scope: Scope
    context: tuple[Index, ...]
    distributions: tuple[Fixed, ...]
    """Those of the scope's inner variables."""
    depth: int

    @property
    def distribution(self) -> Fixed:
        return self.distributions[self.scope.inner.index(self.scope.variable)]


class Bucket(NamedTuple):
    """The rules of a dynamic nonterminal that share one test on Pitman-Yor values."""

    ground: Ground
    guard: Pattern | None
    """None for the voicebox, which applies when no guard holds."""


State = Ground | Choice | Bucket | Terminal
"""What a table nonterminal stands for. A terminal among other items has one of its own."""


@frozen
class Dispatch:
    """A nonterminal whose buckets compete only if their guards hold. The table has its first option."""

    log_totals: Mapping[int, float]
    """The total written weight of each bucket."""
    options: Sequence[tuple[int, ...]] | None
    """Each set of buckets that can apply together, or None if there are too many to list."""


@frozen(eq=False)
class Backbone:
    grammar: WRIG
    sorts: Sorts
    inspection: Inspection
    table: RuleTable
    states: Sequence[State]
    origin: Ints
    """For each table rule, the grammar's rule that it grounds, or `VOICED` or `HIDDEN`."""
    values: Sequence[Index | None]
    """For each rule of a `Choice`, its variable's value."""
    edge_item: Ints
    """For each edge, the position of its item in the grammar's rule, or `HIDDEN`."""
    dispatches: Mapping[int, Dispatch]
    dynamic: Place | None
    """Where a Pitman-Yor value first decides what matches, if anywhere."""
    elastic: Place | None
    """Where a Pitman-Yor value first decides whether a voice is empty, if anywhere."""
    may_strand: bool
    """Whether some value of a Pitman-Yor process may meet no rule, no voice or no words."""
    strands: Mapping[int, Nonterminal]
    """An example for each nonterminal that is known to have such a value."""
    spoken: Mapping[int, str] = Factory(dict)
    """The token of each voiced rule, if the words are grounded."""

    @cached_property
    def shapeless(self) -> Place | None:
        """Where a Pitman-Yor value decides more than a single token, if anywhere."""
        buckets = np.array(
            [bucket for own in self.dispatches.values() for bucket in own.log_totals], np.int64
        )
        return None if self.table.emits[self.table.rules_of(buckets)].all() else self.dynamic

    @cached_property
    def is_complete(self) -> bool:
        """Whether every index is grounded and every token known."""
        positions = sum(arity for _, arity in self.inspection.rules)
        known = (
            len(self.inspection.grounded) == positions and len(self.spoken) == (self.origin == VOICED).sum()
        )
        return bool(known) and not self.inspection.stateful

    @cached_property
    def sources(self) -> Ints:
        """For each table rule, the grammar's rule that it is part of, or a negative number."""
        within = np.array([state.rule if isinstance(state, Choice) else -1 for state in self.states])
        return np.where(within[self.table.lhs] < 0, self.origin, within[self.table.lhs])

    @cached_property
    def arity(self) -> int:
        """The most indices that a reachable nonterminal has."""
        return max(arity for _, arity in self.inspection.rules)

    @cached_property
    def is_indexed(self) -> bool:
        return bool(self.arity) or any(rule.draws for rule in self.grammar.rules)

    def ground(self, nonterminal: int) -> Ground | None:
        """Return the written nonterminal that a table nonterminal stands for, if any."""
        state = self.states[nonterminal]
        return state.ground if isinstance(state, Bucket) else state if isinstance(state, Ground) else None

    def signature(self, nonterminal: int) -> Signature:
        ground = self.ground(nonterminal)
        assert ground is not None
        return ground.name, len(ground.indices)

    def symbol(self, nonterminal: int, codes: Iterable[int]) -> Nonterminal:
        """Return a table nonterminal's written symbol, with the indices that the codes stand for."""
        return self.sorts.decode(self.grammar, self.signature(nonterminal), codes)

    def step(self, rule: int, codes: Iterable[int]) -> Step:
        """Return the node of a derivation that a written or voiced table rule makes with these indices."""
        origin = self.origin.item(rule)
        return Step(self.symbol(self.table.lhs[rule], codes), origin if origin >= 0 else None)

    def token(self, rule: int) -> str:
        """Return the token of a table rule that emits one."""
        if (origin := self.origin[rule]) == VOICED:
            return self.spoken[rule]
        terminal = self.grammar.rules[origin].items[0] if origin >= 0 else self.states[self.table.lhs[rule]]
        assert isinstance(terminal, Terminal)
        return terminal.text

    def item_place(self, edge: int) -> Place:
        """Return the place of an edge's item. The edge after the last is the start's."""
        if edge == len(self.edge_item):
            return ("start",)
        return "rules", int(self.sources[self.table.edge_rule[edge]]), "items", int(self.edge_item[edge])
