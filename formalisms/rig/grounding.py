"""Grounding: from a WRIG to its backbone."""

import numpy as np

from formalisms.core.arrays import Ints, sum_by
from formalisms.core.errors import GrammarError
from formalisms.rig import validation
from formalisms.rig.backbone import Backbone
from formalisms.rig.blocks import Block
from formalisms.rig.decay import depth_limit
from formalisms.rig.families import Choices, Grounds, Registry
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Detail, inspect
from formalisms.rig.layout import Copies, Graph, Scouting
from formalisms.rig.sorts import infer_sorts

MAX_GROUND_RULES = 3_000_000
"""How many table rules grounding may make, beyond one for each written rule and item."""

_SCOUTS = 20_000


def ground(grammar: WRIG, detail: Detail = Detail.STRUCTURE, limit: int = MAX_GROUND_RULES) -> Backbone:
    """Check a grammar and ground the reachable combinations of its inspected positions."""
    if faults := validation.faults(grammar):
        raise GrammarError(*faults)
    return _Grounder(grammar, detail, limit).run()


class _Grounder:
    """Depth changes only weights, so states are found without it, and then copied for each depth."""

    def __init__(self, grammar: WRIG, detail: Detail, limit: int) -> None:
        self.grammar, self.sorts = grammar, infer_sorts(grammar)
        self.inspection = inspect(grammar, self.sorts, detail)
        self.registry = Registry(grammar, self.sorts, self.inspection, limit)
        self.deepest = depth_limit(grammar.rules) if self.inspection.deep else 0
        self.scouts, self.threshold = _SCOUTS, limit // 100
        self.blocks: list[Block] = []
        """That of each state that is done."""

    def run(self) -> Backbone:
        self.explore()
        graph, registry = self.graph(), self.registry
        if self.deepest:
            copies = graph.copies(self.layers(graph), self.scouting())
        else:
            copies = Copies(np.arange(len(self.blocks)), np.zeros_like(graph.block_of), graph.successors)
        families, keys, guards = registry.families, registry.keys, registry.guards
        pairs = zip(copies.states.tolist(), copies.depths.tolist(), strict=True)
        stranded = np.flatnonzero(np.isin(copies.states, list(registry.strands))).tolist()
        table, origin, values, edge_item, dispatches = graph.layout(copies)
        return Backbone(
            self.grammar,
            self.sorts,
            self.inspection,
            table,
            [families[state].state(keys[state], depth) for state, depth in pairs],
            origin,
            values,
            edge_item,
            dispatches,
            guards.dynamic,
            guards.elastic,
            guards.may_strand,
            {number: registry.strands[copies.states[number]] for number in stranded},
        )

    def explore(self) -> None:
        registry, start = self.registry, self.grammar.start
        registry.grounds[start.signature][registry.kept(start)]
        # From here on, the states so far may have too many copies.
        review = registry.room // (self.deepest + 1)
        for family, key in zip(registry.families, registry.keys, strict=True):
            known = len(registry.keys)
            self.blocks.append(block := family.expand(key))
            registry.made += len(block.origins)
            if block.blamed < 0:
                continue
            if registry.made + registry.promised > registry.room:
                raise registry.too_large(block.blamed, registry.made + registry.promised)
            if self.scouts > 0 and registry.promised > self.threshold and isinstance(family, Choices):
                self.scout(known)
            if registry.made > review:
                self.layers(self.graph())
                review = 2 * registry.made

    def scout(self, first: int) -> None:
        """Try out the newest states of a large grounding, so that a blow-up one level down is met at once."""
        registry, newest = self.registry, slice(first, first + self.scouts)
        size = len(registry.successors)
        for family, key in zip(registry.families[newest], registry.keys[newest], strict=True):
            self.scouts -= 1
            if isinstance(family, Grounds):
                family.expand(key)
        del registry.successors[size:]

    def scouting(self) -> Scouting:
        states = zip(self.registry.families, self.registry.keys, strict=True)
        promises = [key[family.own].size if isinstance(family, Choices) else 0 for family, key in states]
        is_ground = [isinstance(family, Grounds) for family in self.registry.families]
        return Scouting(np.array(promises), np.array(is_ground), self.threshold, _SCOUTS)

    def graph(self) -> Graph:
        """Return the states so far. Those that are not done have no rules."""
        registry = self.registry
        blocks = self.blocks + [Block()] * (len(registry.keys) - len(self.blocks))
        numbers = {block: number for number, block in enumerate(dict.fromkeys(blocks))}
        return Graph(
            list(numbers),
            np.fromiter(map(numbers.__getitem__, blocks), np.int64),
            np.array(registry.successors, dtype=np.int64),
            np.array([family.deep for family in registry.families]),
            self.deepest,
        )

    def layers(self, graph: Graph) -> list[tuple[int, Ints]]:
        """Return the states at each depth. If their rules are too many, blame the written rule with the most."""
        blamed = np.array([block.blamed for block in graph.blocks])[graph.block_of]
        sizes = np.array([len(block.origins) for block in graph.blocks])[graph.block_of] * (blamed >= 0)
        layers, count = [], 0
        for depth, states in graph.layers():
            layers.append((depth, states))
            if (count := count + int(sizes[states].sum())) > self.registry.room:
                rule = int(sum_by(blamed[states].clip(0), sizes[states], 1).argmax())
                advice = f"; a `decay` repeats rules at each of up to {self.deepest + 1:,} depths"
                raise self.registry.too_large(rule, count, advice)
        return layers
