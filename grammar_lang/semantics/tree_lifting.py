"""From tree, tuple and tree-adjoining grammars back to statements."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import groupby

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG, Constraint, Node
from formalisms.cftg.terms import Label, Term, term
from formalisms.core.names import Namer
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.mcfg.grammar import MCFG, TupleRule
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import number_text


def lift_trees(grammar: CFTG | MCFG | TAG, name: str | None = None) -> Iterator[ast.Statement]:
    yield ast.Header(ast.Name(name or "unnamed"), ast.Name(type(grammar).__name__.lower()))
    yield ast.Start(ast.Symbol(grammar.start))
    if grammar.weights == "absolute":
        yield ast.Weights(ast.Name("absolute"))
    if isinstance(grammar, MCFG):
        yield from map(_tuple_rule, grammar.rules)
    elif isinstance(grammar, TAG):
        for rule in grammar.rules:
            rooted = isinstance(rule.tree, Node) and rule.tree.label == rule.category and not rule.auxiliary
            category = ast.Name(rule.category) if rule.category and not rooted else None
            yield ast.Elementary(
                rule.auxiliary, ast.Name(rule.name), category, _node(rule.tree), _weight(rule.weight)
            )
    else:
        names = {rule.name for rule in grammar.rules}
        for (lhs, variables), rules in groupby(grammar.rules, key=lambda rule: (rule.name, rule.variables)):
            namer = Namer(names)
            spelled = {variable: namer.fresh(variable.name) for variable in variables}
            alternatives = (
                ast.TreeAlternative(_term(rule.rhs, spelled), _weight(rule.weight)) for rule in rules
            )
            yield ast.TreeRules(
                _term(term(Nonterminal(lhs), *map(term, variables)), spelled), tuple(alternatives)
            )


def _weight(weight: Fraction) -> ast.Number | None:
    return None if weight == 1 else ast.Number(number_text(weight))


def _label(label: Label) -> ast.Name | ast.String:
    return ast.String(label.text) if isinstance(label, Terminal) else ast.Name(label.name)


def _term(root: Term, spelled: Mapping[Variable, str]) -> ast.Term:
    def lifted(label: Label, below: list[ast.Term]) -> ast.Term:
        return ast.Term(
            ast.Name(spelled[label]) if isinstance(label, Variable) else _label(label), tuple(below)
        )

    return root.fold(lifted)


def _tuple_rule(rule: TupleRule) -> ast.TupleRule:
    components = tuple(tuple(map(_label, parts)) for parts in rule.components)
    children = tuple(ast.Child(c.name, tuple(ast.Name(v.name) for v in c.variables)) for c in rule.children)
    return ast.TupleRule(ast.Name(rule.name), components, children, _weight(rule.weight))


def _constraint(constraint: Constraint) -> ast.Constraint:
    names = (
        ["NA"] if constraint.trees == () else ["OA"] * (not constraint.skip) + list(constraint.trees or ())
    )
    return ast.Constraint(tuple(map(ast.Name, names)), _weight(constraint.skip) if constraint.skip else None)


def _node(node: Node | str) -> ast.TagNode | ast.String:
    if isinstance(node, str):
        return ast.String(node)
    constraint = _constraint(node.constraint) if node.constraint else None
    return ast.TagNode(ast.Name(node.label), constraint, tuple(map(_node, node.children)), node.foot)
