"""What is wrong with a file, and where."""

import unicodedata
from collections.abc import Iterable
from typing import Literal, NamedTuple

from attrs import frozen

from formalisms.core.errors import WrigError
from grammar_lang.source import Source, Span

Severity = Literal["error", "warning", "note"]
_WIDEST = 120
_MOST_RELATED = 8


class Location(NamedTuple):
    source: Source
    span: Span

    @property
    def text(self) -> str:
        return self.source.text[self.span.start : self.span.end]

    def __str__(self) -> str:
        line, column = self.source.position(self.span.start)
        return f"{self.source.name}:{line}:{column}"


@frozen
class Diagnostic:
    code: str
    message: str
    hint: str
    location: Location
    related: tuple[Location, ...] = ()
    severity: Severity = "error"
    fix: str | None = None
    """The text that was surely meant at the location."""

    @property
    def file(self) -> str:
        return self.location.source.name

    @property
    def line(self) -> int:
        return self.location.source.position(self.location.span.start)[0]

    @property
    def column(self) -> int:
        return self.location.source.position(self.location.span.start)[1]

    def __str__(self) -> str:
        lines = [f"{self.location}: {self.severity}[{self.code}]: {_visible(self.message)}"]
        lines.append(_excerpt(self.location, "^") + f" help: {_visible(self.hint)}")
        for location in self.related[:_MOST_RELATED]:
            lines += [f"{location}: see also", _excerpt(location, "-")]
        if len(self.related) > _MOST_RELATED:
            lines.append(f"and {len(self.related) - _MOST_RELATED:,} more places")
        return "\n".join(lines)


class Mistake(Exception):
    """A syntax error. `fix` is the text that was surely meant in its span."""

    def __init__(self, code: str, message: str, hint: str, span: Span, fix: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.hint, self.span, self.fix = code, message, hint, span, fix

    def diagnostic(self, source: Source) -> Diagnostic:
        return Diagnostic(self.code, self.message, self.hint, Location(source, self.span), fix=self.fix)


class SourceError(WrigError):
    """A grammar's files have errors. `diagnostics` has them all, with any warnings."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def _visible(text: str) -> str:
    """Keep a file's control characters from reaching the terminal."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _excerpt(location: Location, mark: str) -> str:
    """Return the first line of a location, cut to a screen's width, and a line that marks the span."""
    number, column = location.source.position(location.span.start)
    line, start = location.source.line(number), column - 1
    if start > _WIDEST * 2 // 3:
        line, start = "..." + line[start - _WIDEST // 3 :], _WIDEST // 3 + 3
    line = _visible(line if len(line) <= _WIDEST else line[:_WIDEST] + "...")
    marks = mark * max(1, _width(line[start : start + location.span.end - location.span.start]))
    return f"{number} | {line}\n{' ' * len(str(number))} | {' ' * _width(line[:start])}{marks}"
