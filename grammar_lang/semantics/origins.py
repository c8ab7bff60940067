"""The way back from a place in a grammar object to the text that it came from."""

from bisect import bisect_right

from attrs import Factory, define

from formalisms.core.errors import Fault, Place
from grammar_lang.diagnostics import Diagnostic, Location, Severity
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast


@define
class Origins:
    """Rule objects and AST nodes name their parts alike, so only the places where they differ are stored."""

    main: Source
    statements: list[tuple[ast.Module, ast.Statement]] = Factory(list)
    """Those that the rules come from."""
    rule_starts: list[int] = Factory(lambda: [0])
    """The number of each one's first rule, and then the number of rules."""
    nodes: dict[Place, tuple[Source, ast.Node]] = Factory(dict)
    default_start: Place = ("rules", 0, "lhs")

    def _statement(self, place: Place) -> int | None:
        if len(place) > 1 and place[0] == "rules" and int(place[1]) < self.rule_starts[-1]:
            return bisect_right(self.rule_starts, int(place[1])) - 1
        return None

    def source(self, place: Place) -> Source:
        number = self._statement(place)
        return self.node(place)[0] if number is None else self.statements[number][0].source

    def node(self, place: Place) -> tuple[Source, ast.Node]:
        """Return the node at a place, or the nearest one above it."""
        source, node, rest = self.main, ast.Node(), place[:0]
        if place[:1] == ("start",) and ("start",) not in self.nodes:
            place = self.default_start + place[1:]
        if (number := self._statement(place)) is not None:
            module, statement = self.statements[number]
            source, rest = module.source, place[2:]
            if isinstance(statement, ast.Rules | ast.TreeRules):
                lhs, node = module.placed_alternative(statement, int(place[1]) - self.rule_starts[number])
                node, rest = (lhs, rest[1:]) if rest[:1] == ("lhs",) else (node, rest)
            else:
                node = module.placed(statement)
        else:
            for end in range(len(place), 0, -1):
                if place[:end] in self.nodes:
                    (source, node), rest = self.nodes[place[:end]], place[end:]
                    break
        part: object = node
        for step in rest:
            if isinstance(step, str):
                part = getattr(part, step, None)
            else:
                part = part[step] if isinstance(part, tuple) and step < len(part) else None
            node = part if isinstance(part, ast.Node) else node
        return source, node

    def location(self, place: Place) -> Location:
        source, node = self.node(place)
        number = self._statement(place) if len(place) == 2 and isinstance(node, ast.Alternative) else None
        if number is not None and place[1] == self.rule_starts[number]:
            return Location(source, Span(self.statements[number][1].span.start, node.span.end))
        return Location(source, node.span)

    def diagnostic(self, fault: Fault, severity: Severity = "error") -> Diagnostic:
        first, *others = dict.fromkeys(map(self.location, fault.places or [("start",)]))
        return Diagnostic(fault.code, fault.message, fault.hint, first, tuple(others), severity)
