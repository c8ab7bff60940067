"""The proper PCFG that is equivalent to a grammar (Smith and Johnson 2007)."""

from collections.abc import Collection, Mapping
from fractions import Fraction

import numpy as np
from attrs import frozen

from formalisms.core.errors import Fault, GrammarError
from formalisms.core.names import Namer
from formalisms.core.symbols import ANY, Nonterminal, Symbol, Terminal
from formalisms.rig.backbone import HIDDEN, VOICED, Backbone, Choice, Ground
from formalisms.rig.rules import HEAD, Rule
from formalisms.rig.weighing import Weighed
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.numerals import probabilities
from formalisms.weighted.partition import reachable


@frozen
class Reduction:
    grammar: WCFG
    origins: Mapping[str, str | None]
    """For each nonterminal, the name of the one that it grounds, or None if it stands for a draw."""


def reduce(weighed: Weighed) -> Reduction:
    """Return the useful part of a backbone as a PCFG. Its grammar must have its switches applied.

    If the backbone does not know its words, each preterminal yields its own name.
    """
    backbone, log_inside = weighed.backbone, weighed.solved.log_inside
    table, states = backbone.table, backbone.states
    weighed.require_fixed_lengths()
    if backbone.shapeless:
        message = "a Pitman-Yor value decides the structure here, so it is no PCFG"
        raise GrammarError(Fault("dynamic-structure", message, "`freeze` it first", (backbone.shapeless,)))
    log_probability = table.log_probabilities(log_inside)
    useful = reachable(table, log_inside)
    named = {
        n: state for n in np.flatnonzero(useful).tolist() if isinstance(state := states[n], Ground | Choice)
    }
    symbols: dict[int, Symbol] = {n: state for n, state in enumerate(states) if isinstance(state, Terminal)}
    names = _names(backbone, named)
    symbols.update(names)

    rows = np.flatnonzero(
        (log_probability > -np.inf) & np.isin(table.lhs, list(named.keys() - backbone.dispatches))
    )
    children, edge_start = table.children.tolist(), table.edge_start.tolist()
    written = [rule.weight for rule in backbone.grammar.rules] + [Fraction(1)] * 2
    weights = probabilities(
        log_probability[rows], [written[origin] for origin in backbone.origin[rows].tolist()]
    )
    columns = rows, table.lhs[rows], backbone.origin[rows], backbone.sources[rows]
    labeller, rules = _Labeller(backbone), []
    for weight, row, state, origin, source in zip(weights, *(c.tolist() for c in columns), strict=True):
        edges = range(edge_start[row], edge_start[row + 1])
        items = [symbols[children[edge]] for edge in edges]
        if origin == VOICED:
            placeholder = backbone.signature(state)[0] * bool(table.emits[row])
            items = [Terminal(backbone.spoken.get(row, placeholder))]
        elif origin != HIDDEN:
            items = items or list(backbone.grammar.rules[origin].items)
        rules.append(Rule(names[state], items, weight, labels=labeller.labels(source, edges)))
    rules += [Rule(names[n], [Terminal(backbone.signature(n)[0])]) for n in backbone.dispatches if n in named]
    origins = {names[n].name: state.name if isinstance(state, Ground) else None for n, state in named.items()}
    return Reduction(WCFG(rules, start=names[0]), origins)


def _names(backbone: Backbone, states: Mapping[int, Ground | Choice]) -> dict[int, Nonterminal]:
    """Name each state after its symbol, its values and its depth. A plain nonterminal keeps its name."""
    plain = {n: s.name for n, s in states.items() if isinstance(s, Ground) and not s.indices and not s.depth}
    namer, names = Namer(plain.values()), {}
    for number, state in states.items():
        if isinstance(state, Choice):
            parts = [backbone.grammar.rules[state.rule].lhs.name, state.scope.variable, *state.context]
        else:
            parts = [state.name, *(index for index in state.indices if index is not ANY)]
        name = "_".join(map(str, parts)) + (f"_d{state.depth}" if state.depth else "")
        names[number] = Nonterminal(plain[number] if number in plain else namer.fresh(name))
    return names


class _Labeller:
    """Heads and relations for the parts of a factored rule: a scope stands for the item that heads it."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone

    def labels(self, source: int, edges: Collection[int]) -> tuple[str | None, ...]:
        backbone = self.backbone
        if source < 0 or not (rule := backbone.grammar.rules[source]).labels:
            return ()
        if not rule.draws:
            return rule.labels
        covered = []
        for edge in edges:
            child = backbone.states[backbone.table.children[edge]]
            covered.append(
                child.scope.items if isinstance(child, Choice) else (int(backbone.edge_item[edge]),)
            )
        if len(covered) < 2 or not all(rule.head in items or len(items) == 1 for items in covered):
            return ()
        return tuple(HEAD if rule.head in items else rule.labels[items[0]] for items in covered)
