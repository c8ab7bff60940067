"""Solving a backbone, and naming the rules at fault when it defines no distribution."""

import math
from collections.abc import Iterable

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints
from formalisms.core.errors import Fault, GrammarError, Place
from formalisms.core.numbers import log_sum
from formalisms.rig.backbone import Backbone
from formalisms.weighted import graph
from formalisms.weighted.partition import Partition, partition, reachable, unbounded_rules
from formalisms.weighted.table import RuleTable

_PROBES = (-0.001, -0.2, -1.0)
"""Log token weights at which the generating functions of two options' lengths are compared."""


@frozen(eq=False)
class Weighed:
    """A backbone with a finite, positive total weight."""

    backbone: Backbone
    solved: Partition
    """If the structure depends on Pitman-Yor values, every inside value is 1: rules are chosen as written."""
    fickle: Place | None
    """Where a Pitman-Yor value changes the distribution of lengths, if anywhere."""

    def require_finite_length(self) -> None:
        rules = unbounded_rules(self.backbone.table, self.solved)
        if len(rules):
            message = "the expected sentence length is infinite, because these rules are critical"
            hint = "give a `--max-length`, or lower the weight of a recursive rule"
            raise GrammarError(Fault("critical", message, hint, rule_places(self.backbone, rules)))

    def require_fixed_lengths(self) -> None:
        if self.fickle:
            message = "sentence lengths depend on Pitman-Yor values here, so they are not known in advance"
            hint = "`freeze` the grammar first"
            raise GrammarError(Fault("dynamic-length", message, hint, (self.fickle,)))


def rule_places(backbone: Backbone, rules: Iterable[int]) -> tuple[Place, ...]:
    """Return the places of the written rules behind some table rules."""
    numbers = sorted({int(backbone.sources[rule]) for rule in rules})
    return tuple(("rules", number) for number in numbers if number >= 0)


def weigh(backbone: Backbone) -> Weighed:
    """Solve the backbone. Raise if its total weight Z is zero or infinite."""
    table = backbone.table
    if backbone.dynamic and backbone.grammar.weights == "absolute":
        message = "a Pitman-Yor value decides what matches here, which needs relative weights"
        hint = "remove `weights absolute`"
        raise GrammarError(Fault("dynamic-absolute", message, hint, (backbone.dynamic, ("weights",))))
    solved = partition(table)
    if backbone.dispatches and not _options_agree(backbone, solved.log_inside):
        return Weighed(backbone, Partition(np.zeros(table.size)), backbone.dynamic)
    if solved.log_inside[0] == math.inf:
        raise GrammarError(*_divergences(backbone, solved))
    if solved.log_inside[0] == -math.inf:
        raise GrammarError(_emptiness(backbone, solved.log_inside))
    if backbone.dynamic:
        written = graph.uses(table, np.ones(len(table.lhs), dtype=np.bool_))
        if (solved.log_inside == -math.inf).any():
            met = graph.reached(table.size, *written, np.array([0]))
            for state in np.flatnonzero(met & (np.diff(table.rule_start) == 0)).tolist():
                raise GrammarError(dead_end(_name(backbone, state), callers(backbone, np.array([state]))))
    return Weighed(backbone, solved, backbone.elastic)


def dead_end(symbol: object, places: tuple[Place, ...]) -> Fault:
    message = f"no rule or voice rewrites `{symbol}`, and a dynamic grammar may have no dead end"
    return Fault("dead-end", message, f"add a rule or a voice for `{symbol}`", places)


def _options_agree(backbone: Backbone, log_inside: Floats) -> bool:
    """Return whether every option of every dispatch has the same distribution of lengths."""
    dispatches = backbone.dispatches
    if any(dispatch.options is None for dispatch in dispatches.values()):
        return False
    for probe in (0.0, *_PROBES):
        values = (partition(backbone.table.tilted(probe)).log_inside if probe else log_inside).tolist()
        for state, dispatch in dispatches.items():
            for option in dispatch.options or ():
                log_totals = [dispatch.log_totals[bucket] for bucket in option]
                value = log_sum([dispatch.log_totals[b] + values[b] for b in option]) - log_sum(log_totals)
                if not math.isclose(value, values[state], rel_tol=1e-12, abs_tol=1e-12):
                    return False
    return True


def _divergences(backbone: Backbone, solved: Partition) -> list[Fault]:
    met = reachable(backbone.table, solved.log_inside)
    culprits = (rules for rules in solved.divergent if met[backbone.table.lhs[rules[0]]])
    message = "the total weight Z is infinite, because of the cycle through these rules"
    hint = "lower their weights, or use `weights relative`"
    places = dict.fromkeys(rule_places(backbone, rules.tolist()) for rules in culprits)
    return [Fault("infinite-weight", message, hint, cycle) for cycle in places]


def _name(backbone: Backbone, nonterminal: int) -> str:
    ground = backbone.ground(nonterminal)
    return str(ground.symbol) if ground else ""


def callers(backbone: Backbone, states: Ints) -> tuple[Place, ...]:
    """Return the places of the items that stand for these table nonterminals."""
    edges = np.flatnonzero(np.isin(backbone.table.children, states) & (backbone.edge_item >= 0)).tolist()
    return tuple(sorted({backbone.item_place(edge) for edge in edges})) or (("start",),)


def lowest_stuck(table: RuleTable, log_inside: Floats) -> Ints:
    """Return the nonterminals that can be reached and never finish, and that owe it to no other."""
    stuck = log_inside == -math.inf
    if not stuck.any():
        return np.flatnonzero(stuck)
    tails, heads = graph.uses(table, np.ones(len(table.lhs), dtype=np.bool_))
    met = graph.reached(table.size, tails, heads, np.array([0]))
    tails, heads = tails[stuck[tails] & stuck[heads]], heads[stuck[tails] & stuck[heads]]
    labels, _ = graph.components(table.size, tails, heads)
    return np.flatnonzero(stuck & met & ~np.isin(labels, labels[tails][labels[tails] != labels[heads]]))


def _emptiness(backbone: Backbone, log_inside: Floats) -> Fault:
    table, lowest = backbone.table, lowest_stuck(backbone.table, log_inside)
    names = [name for name in dict.fromkeys(_name(backbone, state) for state in lowest.tolist()) if name]
    listing = ", ".join(f"`{name}`" for name in names[:5]) + (
        f" and {len(names) - 5} more" * (len(names) > 5)
    )
    places = rule_places(backbone, table.rules_of(lowest).tolist())
    if len(bare := lowest[np.diff(table.rule_start)[lowest] == 0]):
        places += callers(backbone, bare)
    message = f"the total weight Z is zero: no derivation finishes, since {listing} cannot"
    return Fault("zero-weight", message, f"give `{names[0]}` a rule of positive weight that ends", places)
