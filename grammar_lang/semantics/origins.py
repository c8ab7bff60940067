"""The way back from a place in a grammar object to the text that it came from."""

from attrs import Factory, define

from formalisms.core.errors import Fault, Place
from grammar_lang.diagnostics import Diagnostic, Location, Severity
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast


@define
class Origins:
    """Rule objects and AST nodes name their parts alike, so only the places where they differ are stored."""

    main: Source
    rules: list[tuple[Source, ast.Rules, ast.Alternative]] = Factory(list)
    nodes: dict[Place, tuple[Source, ast.Node]] = Factory(dict)

    def node(self, place: Place) -> tuple[Source, ast.Node]:
        """Return the node at a place, or the nearest one above it."""
        source, node, rest = self.main, ast.Node(), place[:0]
        if place[:1] == ("rules",) and self.rules:
            source, group, node = self.rules[int(place[1])]
            node, rest = group if place[2:3] == ("lhs",) else node, place[2:]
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
        if len(place) == 2 and place[0] == "rules" and self.rules:
            _, group, alternative = self.rules[int(place[1])]
            if alternative is group.alternatives[0]:
                return Location(source, Span(group.span.start, alternative.span.end))
        return Location(source, node.span)

    def diagnostic(self, fault: Fault, severity: Severity = "error") -> Diagnostic:
        first, *others = dict.fromkeys(map(self.location, fault.places or [("start",)]))
        return Diagnostic(fault.code, fault.message, fault.hint, first, tuple(others), severity)
