"""Every place where a name is defined or used."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from types import UnionType
from typing import NamedTuple

from grammar_lang.diagnostics import Location
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast

_WRITTEN_NAME = re.compile(r"`(?:[^`\n]|``)+`|[^\s\[(]+")


class Entity(NamedTuple):
    kind: str
    """`nonterminal`, `distribution`, `feature`, `value`, `param`, `switch`, `stems`, `tree` or `variable`."""
    name: str
    scope: object = None
    """What tells apart things of one kind and name: the number of indices, or a variable's statement."""


class Occurrence(NamedTuple):
    entity: Entity
    location: Location
    defines: bool


class Occurrences:
    """Walks only as far as it is asked to, and has only the statements that it gives places in read again."""

    def __init__(self, modules: Sequence[ast.Module]) -> None:
        self.modules = modules
        features = [s for module in modules for s in module.statements if isinstance(s, ast.Feature)]
        self.values = {value.name for feature in features for value in feature.values}

    def within(self, module: ast.Module, statement: ast.Statement) -> list[Occurrence]:
        return list(_Walker(module.source, self.values, module.placed(statement)).walk())

    def entities(self) -> Iterator[tuple[Entity, bool]]:
        """Yield what each name stands for, and whether it is defined there."""
        for module in self.modules:
            for statement in module.statements:
                found = _Walker(module.source, self.values, statement).walk()
                yield from ((each.entity, each.defines) for each in found)

    def of(self, wanted: Callable[[Entity], bool], kinds: type | UnionType = object) -> Iterator[Occurrence]:
        """Yield the occurrences of some entities in the statements of some kinds."""
        for module in self.modules:
            for statement in module.statements:
                if isinstance(statement, kinds) and any(
                    wanted(each.entity) for each in _Walker(module.source, self.values, statement).walk()
                ):
                    yield from (each for each in self.within(module, statement) if wanted(each.entity))


class _Walker:
    def __init__(self, source: Source, values: Collection[str], statement: ast.Statement) -> None:
        self.source, self.values, self.statement = source, values, statement

    def name(
        self,
        kind: str,
        node: ast.Name | ast.Symbol | ast.Call | ast.Child,
        defines: bool = False,
        scope: object = None,
    ) -> Occurrence:
        written = _WRITTEN_NAME.match(self.source.text, *node.span)
        scope = (self.source, self.statement.span.start) if kind == "variable" else scope
        span = Span(*written.span()) if written else node.span
        return Occurrence(Entity(kind, node.name, scope), Location(self.source, span), defines)

    def symbol(self, kind: str, node: ast.Symbol, defines: bool = False) -> Iterator[Occurrence]:
        yield self.name(kind, node, defines, len(node.indices))
        for index in node.indices:
            if isinstance(index, ast.Name):
                is_value = index.name in self.values
                yield self.name("value" if is_value else "variable", index, defines and not is_value)

    def params(self, *nodes: ast.Node | None) -> Iterator[Occurrence]:
        return (self.name("param", node) for node in nodes if isinstance(node, ast.Name | ast.Symbol))

    def walk(self) -> Iterator[Occurrence]:
        match node := self.statement:
            case ast.Rules():
                yield from self.symbol("nonterminal", node.lhs, True)
                for alternative in node.alternatives:
                    yield from self.alternative(alternative)
            case ast.Start():
                yield from self.symbol("nonterminal", node.symbol)
            case ast.Feature():
                yield self.name("feature", node.name, True)
                yield from (self.name("value", value, True) for value in node.values)
            case ast.Switch() | ast.Param() | ast.Stems():
                yield self.name(type(node).__name__.lower(), node.name, True)
                yield from self.call(node.source) if isinstance(node, ast.Stems) else ()
            case ast.Dist():
                yield from self.symbol("distribution", node.key, True)
                yield from self.call(node.distribution)
            case ast.Voice():
                yield from self.symbol("nonterminal", node.pattern, True)
                for call in (piece for piece in node.pieces if isinstance(piece, ast.Call)):
                    yield self.name("stems", call)
                    yield from (self.name("variable", a) for a in call.arguments if isinstance(a, ast.Symbol))
            case ast.Spell():
                yield from (self.name("stems", name) for name in node.stems)
            case _:
                yield from self.tree_rule()

    def alternative(self, node: ast.Alternative) -> Iterator[Occurrence]:
        for item in node.items:
            if isinstance(item, ast.Symbol):
                yield from self.symbol("nonterminal", item)
        yield from self.params(node.weight, node.decay)
        for draw in node.draws:
            yield self.name("variable", draw.variable, True)
            yield from self.symbol("distribution", draw.key)
        yield from (self.name("switch", clause.switch) for clause in node.flips + node.conditions)

    def call(self, call: ast.Call) -> Iterator[Occurrence]:
        for position, argument in enumerate(call.arguments):
            role = argument.name.name if isinstance(argument, ast.Keyword) else ""
            node = argument.value if isinstance(argument, ast.Keyword) else argument
            is_number = call.name in ("pitman_yor", "syllables", "shortest") or (
                call.name == "zipf" and argument is call.arguments[-1]
            )
            if isinstance(node, ast.Call):
                yield from self.call(node)
            elif isinstance(node, ast.Range):
                yield from self.params(node.low, node.high)
            elif isinstance(node, ast.Pair):
                yield from [self.name("value", node.value)] if isinstance(node.value, ast.Symbol) else ()
                yield from self.params(node.weight)
            elif isinstance(node, ast.Symbol):
                if (
                    call.name == "once"
                    or role == "base"
                    or (call.name, position, role) == ("pitman_yor", 2, "")
                ):
                    yield from self.symbol("distribution", node)
                else:
                    yield self.name(
                        "param" if is_number else "value" if node.name in self.values else "feature", node
                    )

    def tree_rule(self) -> Iterator[Occurrence]:
        match node := self.statement:
            case ast.TreeRules():
                bound = {child.label.name for child in node.lhs.children if isinstance(child.label, ast.Name)}
                yield from self.term(node.lhs, bound, True)
                for alternative in node.alternatives:
                    yield from self.term(alternative.rhs, bound, False)
                    yield from self.params(alternative.weight)
            case ast.TupleRule():
                yield self.name("nonterminal", node.name, True, 0)
                yield from (
                    self.name("variable", p) for ps in node.components for p in ps if isinstance(p, ast.Name)
                )
                for child in node.children:
                    yield self.name("nonterminal", child, False, 0)
                    yield from (self.name("variable", variable, True) for variable in child.variables)
                yield from self.params(node.weight)
            case ast.Elementary():
                yield self.name("tree", node.name, True)
                yield from [self.name("nonterminal", node.category, True, 0)] if node.category else ()
                yield from self.tag_node(node.tree, not node.category)
                yield from self.params(node.weight)

    def term(self, node: ast.Term, bound: Collection[str], defines: bool) -> Iterator[Occurrence]:
        if isinstance(label := node.label, ast.Name):
            yield self.name("variable" if label.name in bound else "nonterminal", label, defines, 0)
        for child in node.children:
            yield from self.term(child, bound, defines)

    def tag_node(self, node: ast.TagNode | ast.String, defines: bool) -> Iterator[Occurrence]:
        if isinstance(node, ast.TagNode):
            yield self.name("nonterminal", node.label, defines, 0)
            if node.constraint:
                yield from (self.name("tree", n) for n in node.constraint.names if n.name not in ("NA", "OA"))
                yield from self.params(node.constraint.weight)
            for child in node.children:
                yield from self.tag_node(child, False)
