"""What a grammar's files declare, and the meaning of names and numbers given that."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeVar

from formalisms.core.errors import OptionError, suggestion
from formalisms.core.numbers import Number
from formalisms.core.symbols import ANY, Indexed, Term, Variable
from grammar_lang.diagnostics import Diagnostic, Location, Severity
from grammar_lang.source import Source, normal
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import number_value

_Statement = TypeVar("_Statement", bound=ast.Node)
_Named = TypeVar("_Named", ast.Feature, ast.Switch, ast.Param, ast.Stems)
_Indexed = TypeVar("_Indexed", bound=Indexed)
_STAND_IN = Fraction(1, 2)


class Scope:
    """After an error, each method returns a stand-in, so that the rest of the file is still checked."""

    def __init__(self, modules: Sequence[ast.Module], settings: Mapping[str, Number | str]) -> None:
        self.modules = modules
        self.module = modules[0]
        """The file of the statement that `each` last gave."""
        self.diagnostics: list[Diagnostic] = []
        self._by_kind: dict[type, list[tuple[ast.Module, Any]]] = defaultdict(list)
        for module in modules:
            for statement in module.statements:
                self._by_kind[type(statement)].append((module, statement))
        self._numbers: dict[str, Fraction] = {}
        self.unsure = {name for broken in self.each(ast.Broken) for name in broken.names}
        """Names that a statement with a syntax error may have meant to define."""
        self.switches = [switch.name.name for switch in self.declared(ast.Switch, "switch")]
        self.params = {
            param.name.name: self.number(param.value) for param in self.declared(ast.Param, "param")
        }
        self.values: dict[str, Location] = {}
        self.features = {
            feature.name.name: self._values(feature) for feature in self.declared(ast.Feature, "feature")
        }
        self._set(settings)

    @property
    def source(self) -> Source:
        return self.module.source

    def each(self, kind: type[_Statement]) -> Iterator[_Statement]:
        for module, statement in self._by_kind[kind]:
            self.module = module
            yield statement

    def at(self, node: ast.Node) -> Location:
        return Location(self.source, self.module.placed(node).span)

    def report(
        self,
        code: str,
        message: str,
        hint: str,
        node: ast.Node,
        *related: Location,
        severity: Severity = "error",
    ) -> None:
        self.diagnostics.append(Diagnostic(code, message, hint, self.at(node), related, severity))

    def undefined(self, kind: str, node: ast.Name | ast.Symbol, known: Sequence[str], fix: str) -> None:
        if node.name not in self.unsure:
            hint = suggestion(node.name, known, fix)
            self.report(f"undefined-{kind}", f"the {kind} `{node.name}` is not defined", hint, node)

    def declared(self, kind: type[_Named], keyword: str) -> Iterator[_Named]:
        """Yield the first statement for each name. Two files may declare the same thing alike."""
        firsts: dict[str, tuple[_Named, Location]] = {}
        for statement in self.each(kind):
            name = statement.name
            first, location = firsts.setdefault(name.name, (statement, self.at(name)))
            if first is statement:
                yield statement
            elif first != statement or location.source is self.source:
                message = f"the {keyword} `{name.name}` is declared twice"
                severity: Severity = "warning" if first == statement else "error"
                self.report(
                    "duplicate-name", message, "remove or rename one", name, location, severity=severity
                )

    def _values(self, feature: ast.Feature) -> tuple[str, ...]:
        values = []
        for value in feature.values:
            if value.name in self.values:
                message, hint = f"`{value.name}` is already a feature value", "a value belongs to one feature"
                self.report("duplicate-name", message, hint, value, self.values[value.name])
            else:
                self.values[value.name] = self.at(value)
                values.append(value.name)
        return tuple(values)

    def _set(self, settings: Mapping[str, Number | str]) -> None:
        for written, value in settings.items():
            name = normal(written)
            if name not in self.params and name not in self.unsure:
                listing = f"its params are {', '.join(self.params)}" if self.params else "it has none"
                raise OptionError(
                    f"the grammar has no param `{name}`; {suggestion(name, self.params, listing)}"
                )
            try:
                self.params[name] = number_value(str(value).strip())
            except ValueError as error:
                raise OptionError(f"cannot set `{name}`: {error}") from None

    def number(self, node: ast.Number | ast.Name | ast.Symbol) -> Fraction:
        """Return a written number, or a param's value."""
        if not isinstance(node, ast.Number):
            if node.name not in self.params:
                self.undefined("param", node, list(self.params), f"add `param {node.name} = ...`")
            return self.params.get(node.name, _STAND_IN)
        if node.text not in self._numbers:
            try:
                self._numbers[node.text] = number_value(node.text)
            except ValueError as error:
                self.report("bad-number", str(error), "write a number such as 2, 0.5, 1e-3 or 1/3", node)
        return self._numbers.get(node.text, _STAND_IN)

    def integer(self, node: ast.Number | ast.Symbol, hint: str = "write a whole number") -> int:
        count = len(self.diagnostics)
        value = self.number(node)
        known = isinstance(node, ast.Number) or node.name in self.params
        if value.denominator != 1 and known and count == len(self.diagnostics):
            self.report("bad-number", f"`{self.at(node).text}` is not a whole number", hint, node)
        return int(value) if value.denominator == 1 else 1

    def switch(self, node: ast.Name) -> str:
        if node.name not in self.switches:
            self.undefined("switch", node, self.switches, f"add `switch {node.name}`")
        return node.name

    def term(self, node: ast.Name | ast.Number | ast.Wildcard) -> Term:
        if isinstance(node, ast.Name):
            return node.name if node.name in self.values else Variable(node.name)
        if isinstance(node, ast.Number):
            return self.integer(node, "brackets hold indices; a weight follows `@`")
        return ANY

    def symbol(self, kind: type[_Indexed], node: ast.Symbol) -> _Indexed:
        return kind(node.name, map(self.term, node.indices))

    def variable(self, node: ast.Name | ast.Symbol) -> Variable:
        if node.name in self.values:
            message = f"`{node.name}` is a feature value, where a variable is needed"
            self.report("value-as-variable", message, "choose another name", node, self.values[node.name])
        return Variable(node.name)
