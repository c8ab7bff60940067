"""Clark's (2021) normal form for footed grammars of binary trees, with nonterminals of rank 0 and 2."""

import numpy as np

from formalisms.cftg.grammar import CFTG, TreeRule, node_place
from formalisms.cftg.terms import Term, children_of, nodes_of, parameters, substituted, term
from formalisms.core.errors import Fault, GrammarError
from formalisms.core.names import Namer
from formalisms.core.numbers import log, log_sum
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.wcfg.numerals import tidy
from formalisms.weighted.units import check_size, unit_closures

_PAIR = parameters(2)
_HOLES = tuple(map(term, _PAIR))


def normal_form(grammar: CFTG) -> CFTG:
    """Return a grammar of the same trees and probabilities whose every rule has one of five forms.

    They are `A -> a`, `A -> B(C, D)`, `A(x1, x2) -> f(x1, x2)`, and `A(x1, x2) -> B(C(x1, x2), D)` either way.
    """
    grammar.check()
    faults = grammar.unfooted("the normal form is for footed grammars")
    for number, rule in enumerate(grammar.rules):
        for path, node in nodes_of(rule.rhs):
            if len(node.children) not in (0, 2):
                message = f"`{node.label}` does not have two children in `{rule}`"
                faults.append(
                    Fault("not-binary", message, "the form is for binary trees", (node_place(number, path),))
                )
    if faults:
        raise GrammarError(*faults)
    proper, namer = grammar.reduced(), Namer(rule.name for rule in grammar.rules)
    direct: dict[str, list[tuple[Term, float]]] = {}
    helpers: dict[Term, Term] = {}

    def is_call(node: Term) -> bool:
        return isinstance(node.label, Nonterminal) and node.children in ((), _HOLES)

    def call(node: Term) -> Term:
        """Return a nonterminal, over the variables if it has them, that derives just the term."""
        if not is_call(node) and node not in helpers:
            text = (
                node.label.text
                if isinstance(node.label, Terminal) and node.children in ((), _HOLES)
                else "part"
            )
            name = namer.fresh(f"T_{text}" if f"T{text}".isidentifier() else "T")
            helpers[node] = term(Nonterminal(name), *(_HOLES if _has_holes(node) else ()))
            direct[name] = [(flat(node), 0.0)]
        return helpers.get(node, node)

    def flat(node: Term) -> Term:
        if node.children in ((), _HOLES):
            return node
        return term(call(term(node.label, *_HOLES)).label, *map(call, children_of(node)))

    units = []
    for rule in proper.rules:
        rhs = substituted(rule.rhs, dict(zip(rule.variables, _HOLES, strict=False)))
        if is_call(rhs):
            units.append((rule.name, str(rhs.label), log(rule.weight)))
        else:
            right = flat(rhs)
            direct.setdefault(rule.name, []).append((right, log(rule.weight)))
    closures, found = unit_closures(units, direct), dict[tuple[str, Term], list[float]]()
    for name in dict.fromkeys([*(rule.name for rule in proper.rules), *direct]):
        for below, log_chain in closures.get(name, {name: 0.0}).items():
            for rhs, log_weight in direct[below]:
                found.setdefault((name, rhs), []).append(log_chain + log_weight)
        check_size(len(found))
    weights = tidy(np.array([log_sum(terms) for terms in found.values()]))
    rules = [TreeRule(a, _PAIR * _has_holes(rhs), rhs, w) for (a, rhs), w in zip(found, weights, strict=True)]
    return CFTG(rules, start=grammar.start).reduced()


def _has_holes(node: Term) -> bool:
    return any(isinstance(below.label, Variable) for below in node.subtrees())
