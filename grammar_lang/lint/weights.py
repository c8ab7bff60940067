"""Weights that lose probability, or that make sentences very long."""

import math
from collections.abc import Iterator

import numpy as np

from formalisms.core.arrays import Bools, Ints
from formalisms.core.errors import Fault, GrammarError
from formalisms.rig.weighing import rule_places
from formalisms.weighted import graph
from formalisms.weighted.expectations import expectation
from formalisms.weighted.table import RuleTable
from grammar_lang.lint.setting import Setting

EXTREME_LENGTH = 1000


def _recursive(table: RuleTable, rules: Bools) -> tuple[Ints, Ints]:
    """Return the chosen rules that lie on a cycle of chosen rules, and each nonterminal's component."""
    tails, heads = graph.uses(table, rules)
    labels, _ = graph.components(table.size, tails, heads)
    return np.unique(table.edge_rule[rules[table.edge_rule]][labels[tails] == labels[heads]]), labels


def lost_probability(setting: Setting) -> Iterator[Fault]:
    """Blame the rules that lead to dead ends, and the recursion that loses probability with no such excuse."""
    backbone, table, log_inside = setting.backbone, setting.backbone.table, setting.log_inside
    if backbone.grammar.weights == "absolute" or log_inside[0] == 0:
        return
    used = setting.log_uses > -np.inf
    recursive, labels = _recursive(table, used)
    met, losing = np.isin(table.lhs, table.lhs[used])[table.edge_rule], log_inside[table.children] < 0
    tails = table.lhs[table.edge_rule]
    excused = labels[tails[met & losing & (labels[tails] != labels[table.children])]]
    runaway = recursive[
        (log_inside[table.lhs[recursive]] < 0) & ~np.isin(labels[table.lhs[recursive]], excused)
    ]
    stranded = table.edge_rule[met & (log_inside[table.children] == -np.inf)]
    cause = "these rules can recurse for ever" if len(runaway) else "these rules lead to dead ends"
    lost = -math.expm1(log_inside[0])
    share = f"{math.exp(log_inside[0]):.4g}" if lost > 1e-3 else f"1 - {lost:.2g}"
    message = f"Z = {share}: only that share of derivations ends, since {cause}"
    remedy = "lower their weights" if len(runaway) else "mend those"
    hint = f"{remedy}; until then, results are conditioned on finishing"
    yield Fault(
        "lost-probability", message, hint, rule_places(backbone, runaway if len(runaway) else stranded)
    )


def long_sentences(setting: Setting) -> Iterator[Fault]:
    try:
        setting.weighed.require_finite_length()
    except GrammarError as error:
        yield from error.faults
        return
    table, log_uses = setting.backbone.table, setting.log_uses
    if (length := expectation(log_uses, table.emits.astype(np.float64))) > EXTREME_LENGTH:
        recursive, _ = _recursive(table, log_uses > -np.inf)
        busy = recursive[log_uses[recursive] > math.log(EXTREME_LENGTH / 100)]
        message, hint = (
            f"the expected sentence has {length:,.6g} tokens",
            "lower the weight of a recursive rule",
        )
        yield Fault("extreme-length", message, hint, rule_places(setting.backbone, busy))
