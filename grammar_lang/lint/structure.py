"""Rules that are never reached, never finish, or go round without yielding anything."""

from collections.abc import Collection, Iterator

import numpy as np

from formalisms.core.arrays import sum_by
from formalisms.core.errors import Fault
from formalisms.rig.grammar import WRIG
from formalisms.rig.weighing import lowest_stuck, rule_places
from formalisms.weighted import graph
from grammar_lang.lint.setting import Setting


def unreachable_rules(grammar: WRIG, reached: Collection[int], called: Collection[object]) -> Iterator[Fault]:
    """Report once a nonterminal that is never called, and otherwise each rule that never matches."""
    reported = set(called)
    for number, rule in enumerate(grammar.rules):
        if rule.lhs.signature not in reported:
            reported.add(rule.lhs.signature)
            message = f"`{rule.lhs.name}` cannot be reached from the start, `{grammar.start}`"
            yield Fault("unreachable", message, "use it in a rule, or remove it", (("rules", number, "lhs"),))
        elif rule.lhs.signature in called and number not in reached and rule.weight:
            message = f"nothing that can be reached matches `{rule.lhs}`"
            yield Fault(
                "unreachable", message, "check its indices, or remove it", (("rules", number, "lhs"),)
            )
    for number, voice in enumerate(grammar.voices):
        if voice.pattern.signature not in reported:
            reported.add(voice.pattern.signature)
            message, hint = (
                f"no rule that can be reached has `{voice.pattern.name}`",
                "check its name and its indices",
            )
            yield Fault("unreachable", message, hint, (("voices", number, "pattern"),))


def unproductive(setting: Setting) -> Iterator[Fault]:
    backbone, table = setting.backbone, setting.backbone.table
    names: dict[str, list[int]] = {}
    for rule in table.rules_of(lowest_stuck(table, setting.log_inside)).tolist():
        if state := backbone.ground(table.lhs[rule]):
            names.setdefault(state.name, []).append(rule)
    for name, rules in names.items():
        message = f"no derivation from `{name}` ever finishes"
        yield Fault(
            "unproductive", message, "give it a rule that ends the recursion", rule_places(backbone, rules)
        )


def idle_cycles(setting: Setting) -> Iterator[Fault]:
    """Find the nonterminals that can derive just themselves."""
    table = setting.backbone.table
    nullable = sum_by(table.lhs, graph.live_rules(table.tilted(-np.inf)), table.size) > 0
    solid = sum_by(table.edge_rule, ~nullable[table.children], len(table.lhs))
    edges = (solid[table.edge_rule] == ~nullable[table.children]) & (setting.log_uses > -np.inf)[
        table.edge_rule
    ]
    rules, heads = table.edge_rule[edges], table.children[edges]
    labels, _ = graph.components(table.size, table.lhs[rules], heads)
    cycles: dict[int, list[int]] = {}
    for rule in rules[labels[table.lhs[rules]] == labels[heads]].tolist():
        cycles.setdefault(labels[table.lhs[rule]], []).append(rule)
    for cycle in cycles.values():
        unary = all(table.edge_start[rule + 1] - table.edge_start[rule] == 1 for rule in cycle)
        code, how = (
            ("unary-cycle", "unary rules")
            if unary
            else ("empty-cycle", "rules whose other items can be empty")
        )
        message = f"these {how} form a cycle, so some sentences have infinitely many derivations"
        yield Fault(code, message, "remove a rule of the cycle", rule_places(setting.backbone, cycle))
