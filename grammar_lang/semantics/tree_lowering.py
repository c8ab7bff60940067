"""Lowering the rules of tree, tuple and tree-adjoining grammars."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import lru_cache

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.tag import TAG, Constraint, Elementary, Node
from formalisms.cftg.terms import Term, term
from formalisms.core.numbers import ONE
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.mcfg.grammar import MCFG, Child, TupleRule
from grammar_lang.semantics.lowering import Lowering
from grammar_lang.syntax import ast

_INDEXED_ONLY = ast.Feature, ast.Switch, ast.Lexicon, ast.Dist, ast.Stems, ast.Voice, ast.Rules
_variable = lru_cache(1 << 12)(Variable)


@lru_cache(1 << 14)
def _child(name: str, *variables: str) -> Child:
    return Child(name, map(_variable, variables))


class TreeLowering(Lowering):
    def of_kind(self, kind: str) -> CFTG | MCFG | TAG:
        scope = self.scope
        for statement in (each for unwanted in _INDEXED_ONLY for each in scope.each(unwanted)):
            scope.report("wrong-kind", f"a `{kind}` grammar has no such statement", "remove it", statement)
        if kind == "tag":
            trees = self.lowered(ast.Elementary, self._elementary)
            first = next((tree.target for tree in trees if not tree.auxiliary), "S")
            return TAG(trees, start=self._start(first), weights=self.weights())
        rules: Sequence[TreeRule | TupleRule] = (
            self.lowered(ast.TreeRules, self._tree_rules)
            if kind == "cftg"
            else self.lowered(ast.TupleRule, self._tuple_rule)
        )
        start = self._start(rules[0].name if rules else "S")
        return (CFTG if kind == "cftg" else MCFG)(rules, start=start, weights=self.weights())

    def _start(self, default: str) -> str:
        if written := self.single(ast.Start, "start", "ignored"):
            if written.symbol.indices:
                self.scope.report(
                    "wrong-kind", "this kind of grammar has no indices", "remove them", written.symbol
                )
            return written.symbol.name
        return default

    def _weight(self, node: ast.Number | ast.Name | None) -> Fraction:
        return self.scope.number(node) if node else ONE

    def _term(self, node: ast.Term, variables: Collection[Variable]) -> Term:
        below = [self._term(child, variables) for child in node.children]
        if isinstance(node.label, ast.String):
            return term(Terminal(node.label.text), *below)
        variable = Variable(node.label.name)
        return term(variable if variable in variables else Nonterminal(variable.name), *below)

    def _tree_rules(self, group: ast.TreeRules) -> list[TreeRule]:
        labels = [node.label for node in (group.lhs, *group.lhs.children)]
        if any(isinstance(label, ast.String) for label in labels) or any(
            c.children for c in group.lhs.children
        ):
            self.scope.report(
                "syntax", "a left side is a name and its variables", "write `A(x1, x2)`", group.lhs
            )
            self.scope.unsure.add(getattr(labels[0], "name", ""))
            return []
        name, *bound = (label.name for label in labels if isinstance(label, ast.Name))
        own = [*map(_variable, bound)]
        return [
            TreeRule(name, own, self._term(node.rhs, own), self._weight(node.weight))
            for node in group.alternatives
        ]

    def _tuple_rule(self, node: ast.TupleRule) -> list[TupleRule]:
        components = [
            [Terminal(part.text) if isinstance(part, ast.String) else _variable(part.name) for part in parts]
            for parts in node.components
        ]
        children = [_child(child.name, *[v.name for v in child.variables]) for child in node.children]
        return [TupleRule(node.name.name, components, children, self._weight(node.weight))]

    def _constraint(self, node: ast.Constraint) -> Constraint:
        names = [name.name for name in node.names]
        trees = tuple(name for name in names if name not in ("NA", "OA"))
        if ("NA" in names and len(names) > 1) or ("OA" in names and node.weight):
            hint = "NA stands alone, and OA leaves no weight for not adjoining"
            self.scope.report("bad-constraint", "these constraints contradict each other", hint, node)
        return Constraint(
            () if "NA" in names else trees or None, 0 if "OA" in names else self._weight(node.weight)
        )

    def _node(self, node: ast.TagNode | ast.String) -> Node | str:
        if isinstance(node, ast.String):
            return node.text
        constraint = self._constraint(node.constraint) if node.constraint else None
        return Node(node.label.name, tuple(map(self._node, node.children)), constraint, node.foot)

    def _elementary(self, node: ast.Elementary) -> list[Elementary]:
        category = node.category.name if node.category else None
        return [
            Elementary(
                node.name.name, node.auxiliary, self._node(node.tree), self._weight(node.weight), category
            )
        ]
