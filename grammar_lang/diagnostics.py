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
        beside = [other for other in self.related if _line_of(other) == _line_of(self.location)]
        elsewhere = [other for other in self.related if other not in beside]
        lines.append(_excerpt(self.location, "^", beside) + f" help: {_visible(self.hint)}")
        for location in elsewhere[:_MOST_RELATED]:
            lines += [f"{location}: see also", _excerpt(location, "-")]
        if len(elsewhere) > _MOST_RELATED:
            lines.append(f"and {len(elsewhere) - _MOST_RELATED:,} more places")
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


def _line_of(location: Location) -> tuple[Source, int]:
    return location.source, location.source.position(location.span.start)[0]


def _excerpt(location: Location, mark: str, beside: Iterable[Location] = ()) -> str:
    """Return the first line of a location, cut to a screen's width, and a line that marks the spans on it."""
    number, column = location.source.position(location.span.start)
    line, offset = location.source.line(number), location.span.start - column + 1
    if column > _WIDEST * 2 // 3:
        cut = column - _WIDEST // 3
        line, offset = "..." + line[cut:], offset + cut - 3
    line, marks = _visible(line if len(line) <= _WIDEST else line[:_WIDEST] + "..."), ""
    for start, end in sorted(other.span for other in (location, *beside)):
        if 0 <= start - offset <= len(line):
            marks = marks.ljust(_width(line[: start - offset]))
            marks = (marks + mark).ljust(_width(line[: end - offset]), mark)
    return f"{number} | {line}\n{' ' * len(str(number))} | {marks}"
