"""What each param is used for, the range that this gives it, and a file's text with other values for its params."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Literal

from attrs import frozen

from grammar_lang.semantics.compiler import Compiled
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import number_text

Use = Literal["discount", "strength", "decay", "weight", "count"]
"""A `weight` is any other number from 0 up. A `count` is a whole number."""


def _in_call(call: ast.Call) -> Iterator[tuple[ast.Node, Use]]:
    for position, argument in enumerate(call.arguments):
        node = argument.value if isinstance(argument, ast.Keyword) else argument
        if isinstance(node, ast.Call):
            yield from _in_call(node)
        elif isinstance(node, ast.Range):
            yield from ((node.low, "count"), (node.high, "count"))
        elif call.name in ("syllables", "shortest"):
            yield node, "count"
        elif call.name == "pitman_yor":
            first = argument.name.name == "discount" if isinstance(argument, ast.Keyword) else not position
            yield node, "discount" if first else "strength"


def _special_uses(module: ast.Module, statement: ast.Statement) -> Iterator[tuple[ast.Node, Use]]:
    if isinstance(statement, ast.Rules) and any(each.decay for each in statement.alternatives):
        yield from ((each.decay, "decay") for each in module.placed(statement).alternatives if each.decay)
    elif isinstance(statement, ast.Dist | ast.Stems):
        yield from _in_call(statement.distribution if isinstance(statement, ast.Dist) else statement.source)


def own_params(compiled: Compiled) -> dict[str, set[Use]]:
    """Return the uses of each param that the grammar's own file declares, and no used file."""
    special: dict[tuple[Source, Span], Use] = {
        (module.source, node.span): use
        for module in compiled.modules
        for statement in module.statements
        for node, use in _special_uses(module, statement)
    }
    uses: dict[str, set[Use]] = {name: set() for name in compiled.params}
    others = set()
    for (_, name, _), location, defines in compiled.occurrences.of(lambda entity: entity.kind == "param"):
        if not defines:
            uses[name].add(special.get(location, "weight"))
        elif location.source is not compiled.origins.main:
            others.add(name)
    return {name: own for name, own in uses.items() if name not in others}


@frozen
class Scale:
    """A param's range and first value. Its coordinate is its log, or the log-odds of a discount or a decay."""

    low: float
    first: float
    high: float
    is_share: bool

    @staticmethod
    def of(uses: set[Use], value: Fraction) -> "Scale":
        """A first value at the very end of a range is moved in, to where a change has some effect."""
        first = max(float(min(value, Fraction(10**90))), 1e-90)
        if "decay" in uses or "discount" in uses:
            high = 0.95 if "decay" in uses else 0.99
            return Scale(0.001, min(max(first, 0.02), high), high, True)
        if "strength" in uses:
            return Scale(0.001, min(max(first, 0.1), 1e7), 1e7, False)
        return Scale(first / 1e6, first, first * 1e6, False)

    @property
    def coordinates(self) -> list[float]:
        return [math.log(x / (1 - x) if self.is_share else x) for x in (self.low, self.first, self.high)]

    def text(self, coordinate: float) -> str:
        """Return a coordinate's value, to four digits."""
        value = 1 / (1 + math.exp(-coordinate)) if self.is_share else math.exp(coordinate)
        return number_text(Fraction(f"{value:.4g}"))


def with_values(module: ast.Module, values: Mapping[str, str]) -> str:
    """Return a file's text, with its own line ends, and with these numbers for some of its params."""
    text, parts, end = module.source.text, [], 0
    for statement in module.statements:
        if isinstance(statement, ast.Param) and statement.name.name in values:
            parts += [text[end : statement.value.span.start], values[statement.name.name]]
            end = statement.value.span.end
    return "".join([*parts, text[end:]]).replace("\n", module.source.newline)
