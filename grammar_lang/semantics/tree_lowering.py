"""Lowering the rules of tree, tuple and tree-adjoining grammars."""

from collections.abc import Collection, Iterator
from fractions import Fraction

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.tag import TAG, Constraint, Elementary, Node
from formalisms.cftg.terms import Term, term
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.mcfg.grammar import MCFG, Child, TupleRule
from grammar_lang.semantics.lowering import Lowering
from grammar_lang.syntax import ast

_INDEXED_ONLY = ast.Feature, ast.Switch, ast.Lexicon, ast.Dist, ast.Stems, ast.Voice, ast.Rules


class TreeLowering(Lowering):
    def of_kind(self, kind: str) -> CFTG | MCFG | TAG:
        scope = self.scope
        for statement in (each for unwanted in _INDEXED_ONLY for each in scope.each(unwanted)):
            scope.report("wrong-kind", f"a `{kind}` grammar has no such statement", "remove it", statement)
        if kind == "tag":
            trees = list(self._elementary_trees())
            first = next((tree.target for tree in trees if not tree.auxiliary), "S")
            return TAG(trees, start=self._start(first), weights=self.weights())
        rules: list[TreeRule | TupleRule] = [*self._tree_rules(), *self._tuple_rules()]
        start = self._start(rules[0].name if rules else "S")
        return (CFTG if kind == "cftg" else MCFG)(rules, start=start, weights=self.weights())

    def _start(self, default: str) -> str:
        if written := self.single(ast.Start, "start", "ignored"):
            if written.symbol.indices:
                self.scope.report(
                    "wrong-kind", "this kind of grammar has no indices", "remove them", written.symbol
                )
            return written.symbol.name
        self.origins.nodes["start",] = self.origins.node(("rules", 0, "lhs", "name"))
        return default

    def _weight(self, node: ast.Number | ast.Name | None) -> Fraction:
        return self.scope.number(node) if node else Fraction(1)

    def _term(self, node: ast.Term, variables: Collection[Variable]) -> Term:
        below = [self._term(child, variables) for child in node.children]
        if isinstance(node.label, ast.String):
            return term(Terminal(node.label.text), *below)
        variable = Variable(node.label.name)
        return term(variable if variable in variables else Nonterminal(variable.name), *below)

    def _tree_rules(self) -> Iterator[TreeRule]:
        scope, number = self.scope, 0
        for group in scope.each(ast.TreeRules):
            labels = [node.label for node in (group.lhs, *group.lhs.children)]
            if any(isinstance(label, ast.String) for label in labels) or any(
                c.children for c in group.lhs.children
            ):
                scope.report(
                    "syntax", "a left side is a name and its variables", "write `A(x1, x2)`", group.lhs
                )
                scope.unsure.add(getattr(labels[0], "name", ""))
                continue
            name, *bound = (label.name for label in labels if isinstance(label, ast.Name))
            for node in group.alternatives:
                self.origins.nodes["rules", number] = scope.source, node
                self.origins.nodes["rules", number, "lhs"] = scope.source, group.lhs
                own, number = [*map(Variable, bound)], number + 1
                yield TreeRule(name, own, self._term(node.rhs, own), self._weight(node.weight))

    def _tuple_rules(self) -> Iterator[TupleRule]:
        for number, node in enumerate(self.scope.each(ast.TupleRule)):
            self.origins.nodes["rules", number] = self.scope.source, node
            components = [
                [
                    Terminal(part.text) if isinstance(part, ast.String) else Variable(part.name)
                    for part in parts
                ]
                for parts in node.components
            ]
            children = [
                Child(child.name, [Variable(v.name) for v in child.variables]) for child in node.children
            ]
            yield TupleRule(node.name.name, components, children, self._weight(node.weight))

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

    def _elementary_trees(self) -> Iterator[Elementary]:
        for number, node in enumerate(self.scope.each(ast.Elementary)):
            self.origins.nodes["rules", number] = self.scope.source, node
            category = node.category.name if node.category else None
            yield Elementary(
                node.name.name, node.auxiliary, self._node(node.tree), self._weight(node.weight), category
            )
