"""From states, blocks and successors to a rule table, with a copy of a state for each depth of a decay."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Floats, Ints, members_of, owners_of, starts_of
from formalisms.core.symbols import Index
from formalisms.rig.backbone import Dispatch
from formalisms.rig.blocks import UNSHOWN, Block, Dispatched
from formalisms.weighted.table import RuleTable

_START = np.zeros(1, np.int64)


def _joined(lists: Iterable[Iterable[Any]], kind: type = np.int64) -> Any:
    return np.fromiter(chain.from_iterable(lists), kind)


class Copies(NamedTuple):
    """The table's nonterminals, in the order in which a search with depths would meet them."""

    states: Ints
    depths: Ints
    successors: Ints


class Scouting(NamedTuple):
    """Where the grounder's search leaves breadth-first order. A seed's sentences depend on that order."""

    promises: Ints
    """The rules of each state that is a choice, and 0 for the others."""
    is_ground: Bools
    threshold: int
    scouts: int


class Layout(NamedTuple):
    table: RuleTable
    origin: Ints
    values: list[Index | None]
    edge_item: Ints
    dispatches: dict[int, Dispatch]


@frozen(eq=False)
class Graph:
    """States that do not know their depth. State 0 is the start."""

    blocks: Sequence[Block]
    """The distinct blocks."""
    block_of: Ints
    successors: Ints
    deep: Bools
    """Whether each state leads to a decaying rule."""
    deepest: int

    @cached_property
    def item_start(self) -> Ints:
        return starts_of([len(block.items) for block in self.blocks])

    @cached_property
    def starts(self) -> Ints:
        """Where each state's successors start."""
        return starts_of(np.diff(self.item_start)[self.block_of])

    @cached_property
    def steps(self) -> Ints:
        return np.array([block.step for block in self.blocks])[self.block_of]

    def _below(self, states: Ints) -> Ints:
        return self.successors[members_of(self.starts, states)]

    def _closure(self, seeds: Ints, follows: Bools, enters: Bools) -> Ints:
        """Return the states that may be entered from the seeds, by way of those that are followed."""
        return np.sort(
            _breadth_first(self.starts, self.successors, np.unique(seeds[enters[seeds]]), follows, enters)
        )

    def layers(self) -> Iterator[tuple[int, Ints]]:
        """Yield each depth with the states that occur at it. Those that are not deep come first."""
        everywhere = np.ones_like(self.deep)
        reached = self._closure(_START, everywhere, everywhere)
        yield 0, reached[~self.deep[reached]]
        layer, known = np.zeros(0, np.int64), dict[bytes, Ints]()
        for depth in range(self.deepest + 1):
            if (above := layer.tobytes()) not in known or depth == self.deepest:
                seeds = self._below(layer[self.steps[layer] > 0]) if depth else _START
                follows = everywhere if depth == self.deepest else self.steps == 0
                known[above] = self._closure(seeds, follows, self.deep)
            if not len(layer := known[above]):
                return
            yield depth, layer

    def copies(self, layers: Iterable[tuple[int, Ints]], scouting: Scouting) -> Copies:
        size = len(self.block_of)
        keys = np.sort(np.concatenate([depth * size + states for depth, states in layers]), kind="stable")
        depths, states = np.divmod(keys, size)
        starts, below = starts_of(np.diff(self.starts)[states]), self._below(states)
        lower = np.minimum(depths + self.steps[states], self.deepest)[owners_of(starts)]
        successors = np.searchsorted(keys, lower * self.deep[below] * size + below)
        scouting = scouting._replace(promises=scouting.promises[states], is_ground=scouting.is_ground[states])
        order = _as_met(starts, successors, scouting)
        numbers = np.empty_like(order)
        numbers[order] = np.arange(len(order))
        return Copies(states[order], depths[order], numbers[successors[members_of(starts, order)]])

    def layout(self, copies: Copies) -> Layout:
        blocks, block_of = self.blocks, self.block_of[copies.states]
        block_start = starts_of([len(block.origins) for block in blocks])
        rules = members_of(block_start, block_of)
        items = _joined(block.items for block in blocks)[members_of(self.item_start, block_of)]
        log_weight, proper = self._weights(block_of, copies.depths)
        table = RuleTable(
            starts_of(np.diff(block_start)[block_of]),
            starts_of(_joined(block.widths for block in blocks)[rules]),
            copies.successors[items != UNSHOWN],
            log_weight,
            _joined((block.emits for block in blocks), np.bool_)[rules],
            proper,
            partial(_exact_weights, blocks, block_of, copies.depths),
        )
        origin = _joined(block.origins for block in blocks)[rules]
        values = _joined((block.values for block in blocks), object)[rules].tolist()
        return Layout(table, origin, values, items[items != UNSHOWN], dict(self._dispatches(copies)))

    def _weights(self, block_of: Ints, depths: Ints) -> tuple[Floats, Bools]:
        """Weigh each block once, and one that decays once more for each depth at which it occurs."""
        count, weighing = len(self.blocks), block_of.copy()
        decayed = np.array([block.decays for block in self.blocks])[block_of] & (depths > 0)
        keys, inverse = np.unique(depths[decayed] * count + block_of[decayed], return_inverse=True)
        weighing[decayed] = count + inverse
        found = [self.blocks[key % count].weights(key // count) for key in [*range(count), *keys.tolist()]]
        rules = members_of(starts_of([len(logs) for logs, _ in found]), weighing)
        proper = np.array([proper for _, proper in found])[weighing]
        return _joined((logs for logs, _ in found), np.float64)[rules], proper

    def _dispatches(self, copies: Copies) -> Iterator[tuple[int, Dispatch]]:
        block_of, starts = self.block_of[copies.states], starts_of(np.diff(self.starts)[copies.states])
        dispatched = {k: block for k, block in enumerate(self.blocks) if isinstance(block, Dispatched)}
        for number in np.flatnonzero(np.isin(block_of, list(dispatched))).tolist():
            block, buckets = (
                dispatched[block_of[number]],
                copies.successors[starts[number] : starts[number + 1]].tolist(),
            )
            log_totals = dict(zip(buckets, block.log_totals(int(copies.depths[number])), strict=True))
            options = block.options and [tuple([buckets[k] for k in option]) for option in block.options]
            yield number, Dispatch(log_totals, options)


def _breadth_first(starts: Ints, successors: Ints, seeds: Ints, follows: Bools, enters: Bools) -> Ints:
    """A loop over views is quicker than numpy's steps would be on a long chain, and near it on the rest."""
    (left := enters.copy())[seeds] = False
    ends, below, followed, is_left, order = (
        starts.data,
        successors.data,
        follows.data,
        left.data,
        seeds.tolist(),
    )
    for node in order:
        if followed[node]:
            for child in below[ends[node] : ends[node + 1]]:
                if is_left[child]:
                    is_left[child] = False
                    order.append(child)
    return np.array(order, dtype=np.int64)


def _as_met(starts: Ints, successors: Ints, scouting: Scouting) -> Ints:
    """Search breadth first, but scout the new states of a choice while many rules are promised."""
    ends, below, promises, is_ground = (
        starts.data,
        successors.data,
        scouting.promises.data,
        scouting.is_ground.data,
    )
    order, met, promised, scouts = [0], bytearray(len(promises)), 0, scouting.scouts
    met[0] = True
    for node in order:
        known, promised, visits = len(order), promised - promises[node], [node]
        for visit in visits:
            for child in below[ends[visit] : ends[visit + 1]]:
                if not met[child]:
                    met[child] = True
                    order.append(child)
                    promised += promises[child]
            if promises[visit] and promised > scouting.threshold:
                scouts -= len(newest := order[known : known + scouts])
                visits += [state for state in newest if is_ground[state]]
    return np.array(order, dtype=np.int64)


def _exact_weights(blocks: Sequence[Block], block_of: Ints, depths: Ints, nonterminal: int) -> list[Fraction]:
    weights = blocks[block_of[nonterminal]].exact_weights(int(depths[nonterminal]))
    total = sum(weights)
    return [weight / total for weight in weights]
