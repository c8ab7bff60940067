"""The form of a grammar that charts use: binary, with no empty constituent and no cycle of unit rules.

Nothing is lost. Empty constituents and chains around cycles do not depend on the sentence, so they are built
once, in a *static* forest. A unit rule may have one of its nodes as a second child.
"""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Bools, Floats, Ints, Records, columns, record, starts_of
from formalisms.parsing.forest import EDGE, NONE, Forest, by_head, table_of
from formalisms.parsing.readings import CHAIN, HOLE
from formalisms.weighted import graph
from formalisms.weighted.units import check_size

BINARY = record(head="i4", left="i4", right="i4", word="i4", shape="i4", source="i4", log_weight="f8")
"""A rule with a word, or with at most two children, whose components are put together in a numbered shape."""
STEP = record(
    head="u4", rule="u4", left="i4", right="i4", static="i4", static_first="i4", word="i4", shape="i4"
)
"""A rule as a chart sees it. Its children are the ones that are not empty."""
AS_IT_IS = -1
"""The shape that passes on one child's components."""


@frozen(eq=False)
class Binary:
    """A grammar each of whose symbols is *null*, and derives only empty strings, or never derives one."""

    rules: Records
    is_null: Bools
    start: int
    null_start: int
    """The start of the empty sentence, or `NONE`."""


@frozen(eq=False)
class NormalForm:
    """Unit rules lead from a symbol to a higher one, and none leads to a symbol below `unfed`."""

    size: int
    unfed: int
    start: int
    null_start: int
    """A static node, or `NONE`."""
    steps: Records
    """Sorted by rule."""
    static: Forest
    sources: Ints
    symbols: Ints
    """The binary grammar's symbol that each one is, or `NONE`."""
    binary: Binary
    """Its null symbols are the static nodes from 1, and chains come after them."""

    @property
    def first_chain(self) -> int:
        return int(self.binary.is_null.sum()) + 1

    def with_static(self, values: Floats) -> Floats:
        """Return, for each rule, the value of its static child, and 0 if it has none."""
        found = np.zeros(len(self.sources))
        found[self.steps["rule"]] = np.append(values, 0.0)[self.steps["static"]]
        return found

    @property
    def lexical(self) -> Records:
        return self.steps.compress(self.steps["word"] != NONE)

    @property
    def units(self) -> Records:
        return self.steps.compress((self.steps["left"] != NONE) & (self.steps["right"] == NONE))

    @property
    def joins(self) -> Records:
        return self.steps.compress(self.steps["right"] != NONE)


def grouped(rows: Records, keys: Records, size: int) -> tuple[Ints, Records]:
    """Return where each key's rows start, and the rows in that order."""
    return starts_of(np.bincount(keys, minlength=size)), rows[np.argsort(keys, kind="stable")]


def normal_form(binary: Binary) -> NormalForm:
    size, rules = len(binary.is_null), by_head(binary.rules)
    rules = rules[graph.live_rules(table_of(size, rules, rules["log_weight"]))]
    is_null = np.append(binary.is_null, False)
    # Static node 0 is left unused, so that no chart has an item 0.
    nodes = np.where(is_null, np.cumsum(is_null), NONE)
    head, left, right, numbers = rules["head"], rules["left"], rules["right"], np.arange(len(rules))
    nulls = columns(EDGE, len(rules), head=nodes[head], rule=numbers, left=nodes[left], right=nodes[right])
    steps = columns(
        STEP,
        len(rules),
        head=head,
        rule=numbers,
        left=np.where(is_null[left], right, left),
        right=np.where(is_null[left] | is_null[right], NONE, right),
        static=np.maximum(nodes[left], nodes[right]),
        static_first=is_null[left],
        word=rules["word"],
        shape=rules["shape"],
    )
    cycles = _Cycles(size, steps[~is_null[head]], int(is_null.sum()) + 1, len(rules))
    chains = cycles.next_rule - len(rules) - 1
    log_weight = np.append(rules["log_weight"], np.zeros(1 + chains))
    static = Forest.of(cycles.next_node, np.concatenate([nulls[is_null[head]], *cycles.edges]), log_weight)
    steps = np.concatenate(cycles.steps)
    fed = np.zeros(len(cycles.ranks), dtype=np.bool_)
    fed[steps["head"][(steps["left"] != NONE) & (steps["right"] == NONE)]] = True
    order = np.lexsort((cycles.ranks, fed))
    renamed = np.append(np.argsort(order), NONE)
    for field in ("head", "left", "right"):
        steps[field] = renamed[steps[field]]
    has_null = binary.null_start != NONE and (head == binary.null_start).any()
    return NormalForm(
        len(order),
        int((~fed).sum()),
        int(renamed[binary.start]),
        int(nodes[binary.null_start]) if has_null else NONE,
        steps,
        static,
        np.concatenate([rules["source"], [HOLE], np.full(chains, CHAIN)]).astype(np.int64),
        np.where(order < size, order, NONE),
        binary,
    )


class _Cycles:
    """Opens each cycle of unit rules.

    A member B that has other rules hands them to a new symbol, its *exit*. Each member A then rewrites to that
    exit by one rule, whose static child has all the chains from A to B.
    """

    def __init__(self, size: int, steps: Records, next_node: int, hole_rule: int) -> None:
        self.next_node, self.hole_rule, self.next_rule = next_node, hole_rule, hole_rule + 1
        heads, children = steps["head"].astype(np.int64), steps["left"].astype(np.int64)
        is_unit = (children != NONE) & (steps["right"] == NONE)
        labels, cyclic = graph.components(size, heads[is_unit], children[is_unit])
        is_inner = is_unit & (labels[heads] == labels[children])
        leaving = np.unique(heads[cyclic[labels[heads]] & ~is_inner])
        self.exits = np.arange(size)
        self.exits[leaving] = size + np.arange(len(leaving))
        self.ranks = np.append(2 * labels + 1, 2 * labels[leaving])
        self.edges, self.steps = list[Records](), [steps[~is_inner]]
        self.steps[0]["head"] = self.exits[heads[~is_inner]]
        members, starts = graph.members_by_component(labels, len(cyclic))
        inner_starts, inner = grouped(steps[is_inner], labels[heads[is_inner]], len(cyclic))
        self.made = 0
        for k in np.flatnonzero(cyclic).tolist():
            self._open(members[starts[k] : starts[k + 1]], inner[inner_starts[k] : inner_starts[k + 1]])

    def _open(self, members: Ints, inner: Records) -> None:
        ends = np.flatnonzero(self.exits[members] != members)
        self.made += len(ends) * (len(inner) + len(members))
        check_size(self.made)
        nodes = self.next_node + np.arange(len(members) * len(ends)).reshape(len(members), len(ends))
        inner = np.repeat(inner, len(ends))
        towards = np.resize(np.arange(len(ends)), len(inner))
        above, below = (nodes[np.searchsorted(members, inner[field]), towards] for field in ("head", "left"))
        left, right = np.where(inner["static_first"], [inner["static"], below], [below, inner["static"]])
        self.edges += [
            columns(EDGE, len(inner), head=above, rule=inner["rule"], left=left, right=right),
            childless(nodes[ends, np.arange(len(ends))], self.hole_rule),
        ]
        chains = columns(
            STEP,
            nodes.size,
            head=np.repeat(members, len(ends)),
            rule=self.next_rule + np.arange(nodes.size),
            left=np.tile(self.exits[members[ends]], len(members)),
            right=NONE,
            static=nodes.ravel(),
            static_first=True,
            word=NONE,
            shape=AS_IT_IS,
        )
        self.steps.append(chains)
        self.next_node, self.next_rule = self.next_node + nodes.size, self.next_rule + nodes.size


def childless(heads: Ints, rules: int | Ints | Sequence[int]) -> Records:
    return columns(EDGE, len(heads), head=heads, rule=rules, left=NONE, right=NONE)
