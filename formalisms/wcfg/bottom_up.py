"""Clark's bottom-up parameterisation, in which every outside value is 1."""

import numpy as np
from attrs import evolve

from formalisms.core.arrays import sum_by
from formalisms.core.errors import WrigError
from formalisms.core.names import Namer
from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.rig.rules import Rule
from formalisms.rig.solving import solve
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.numerals import tidy
from formalisms.weighted.expectations import log_expected_counts, log_rule_counts


def with_own_start(grammar: WCFG) -> WCFG:
    """Return the grammar with a start symbol that is on no right side."""
    if all(grammar.start not in rule.items for rule in grammar.rules):
        return grammar
    start = Nonterminal(Namer(rule.lhs.name for rule in grammar.rules).fresh("START"))
    return evolve(grammar, rules=[Rule(start, [grammar.start]), *grammar.rules], start=start)


def bottom_up(pcfg: WCFG) -> WCFG:
    """Weigh each rule of a reduced grammar by its expected count over the product of its children's."""
    grammar = with_own_start(pcfg)
    weighed = solve(grammar)
    backbone, table = weighed.backbone, weighed.backbone.table
    log_counts = log_expected_counts(table, weighed.solved)
    if (log_counts == np.inf).any():
        raise WrigError("the grammar is critical, and bottom-up weights need finite expected counts")
    log_uses = log_rule_counts(table, table.log_probabilities(weighed.solved.log_inside), log_counts)
    log_counts[[isinstance(state, Terminal) for state in backbone.states]] = 0.0
    log_weights = log_uses - sum_by(table.edge_rule, log_counts[table.children], len(log_uses))
    written = np.flatnonzero(backbone.origin >= 0)
    weights = tidy(log_weights[written[np.argsort(backbone.origin[written])]])
    rules = [evolve(rule, weight=weight) for rule, weight in zip(grammar.rules, weights, strict=True)]
    return evolve(grammar, rules=rules, weights="absolute")
