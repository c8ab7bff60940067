"""Reading typed values from a TOML file, and gathering its mistakes with their lines."""

import math
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from formalisms.core.errors import WrigError, suggestion
from grammar_lang.diagnostics import Diagnostic, Location, SourceError
from grammar_lang.source import Source, Span

_Value = TypeVar("_Value")
Check = Callable[[Any], _Value]
"""Returns a value as it is to be used, or raises `Unfit`."""

_NAME = r"""(?:[\w-]+|"[^"\n]*"|'[^'\n]*')"""
_DOTTED = rf"{_NAME}(?:[ \t]*\.[ \t]*{_NAME})*"
_STATEMENT = re.compile(rf"^[ \t]*(?:\[+[ \t]*({_DOTTED})[ \t]*\]|({_DOTTED})[ \t]*=)", re.MULTILINE)


class Unfit(Exception):
    """Its argument says what the value should be."""


def whole(low: float, high: float) -> Check[int]:
    def check(value: Any) -> int:
        if type(value) is not int or not low <= value <= high:
            raise Unfit(f"a whole number from {low:,} to {high:,}")
        return value

    return check


def real(low: float, high: float) -> Check[float]:
    def check(value: Any) -> float:
        if type(value) not in (int, float) or not low <= value <= high:
            raise Unfit(f"a number from {low:g} to {high:g}")
        return float(value)

    return check


def of_type(kind: type[_Value], described: str) -> Check[_Value]:
    def check(value: Any) -> _Value:
        if not isinstance(value, kind):
            raise Unfit(described)
        return value

    return check


text, flag = of_type(str, "text in quotes"), of_type(bool, "true or false")


def plain(value: Any) -> Any:
    """Admit what JSON can hold."""
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            plain(part)
    elif not (isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))):
        raise Unfit("a finite number, text, true, false, a list or a table")
    return value


def several(check: Check[_Value]) -> Check[list[_Value]]:
    """Admit one value, or a list of different ones: an axis of the grid."""

    def check_each(given: Any) -> list[_Value]:
        try:
            values = [check(value) for value in (given if isinstance(given, list) else [given])]
        except Unfit as error:
            raise Unfit(f"{error}, or a list of such") from None
        if not values or len(set(map(repr, values))) < len(values):
            raise Unfit("at least one value, and none twice")
        return values

    return check_each


class TomlFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.mistakes: list[Diagnostic] = []
        try:
            self.root = Table(self, (), tomllib.loads(source.text))
        except (ValueError, RecursionError) as error:
            cause, _, place = str(error).partition(" (at ")
            line, column = map(int, re.findall(r"\d+", place) or (len(source.line_starts), 1))
            start = source.line_starts[line - 1] + column - 1
            location = Location(source, Span(start, start + 1))
            raise SourceError(Diagnostic("config", "this is not TOML", cause.lower(), location)) from None

    def locate(self, path: tuple[str, ...]) -> Location:
        """Return the key or the header that shares the most with a path. `tomllib` keeps no positions."""
        table: list[str] = []
        best, span = 0, Span(0, 1)
        for found in _STATEMENT.finditer(self.source.text):
            names = [name.strip("\"'") for name in re.findall(_NAME, found[1] or found[2])]
            if found[1]:
                table, names = names, []
            shared = min(len(path), len(names := table + names))
            if shared > best and tuple(names[:shared]) == path[:shared]:
                best, span = shared, Span(*found.span(1 if found[1] else 2))
        return Location(self.source, span)

    def stop_at_mistakes(self) -> None:
        if self.mistakes:
            unique = {str(mistake): mistake for mistake in self.mistakes}.values()
            raise SourceError(
                *sorted(
                    unique, key=lambda mistake: (mistake.location.source is not self.source, mistake.line)
                )
            )


class Table:
    """A mistake is recorded, and its value replaced by the default, so that one pass finds them all."""

    def __init__(self, file: TomlFile, path: tuple[str, ...], values: dict[str, Any]) -> None:
        self.file, self.path, self.values = file, path, values
        self._asked: list[str] = []

    def complain(self, key: str, message: str, hint: str) -> None:
        self.file.mistakes.append(Diagnostic("config", message, hint, self.file.locate((*self.path, key))))

    def blame(self, key: str, error: WrigError, context: str = "") -> None:
        """Record an error that a key's value has led to."""
        if isinstance(error, SourceError):
            self.complain(key, f"{context}the grammar has errors", "they are listed below")
            self.file.mistakes += error.diagnostics
        else:
            message, _, hint = str(error).partition("; ")
            self.complain(key, context + message, hint or "change this")

    def get(self, key: str, check: Check[_Value], default: _Value) -> _Value:
        self._asked.append(key)
        try:
            return check(self.values[key]) if key in self.values else default
        except Unfit as error:
            self.complain(key, f"`{key}` cannot have this value", f"give {error}")
            return default

    def table(self, key: str) -> "Table":
        return Table(self.file, (*self.path, key), self.get(key, of_type(dict, "a table"), {}))

    def require(self, key: str, example: str) -> None:
        if self.values.get(key, {}) == {}:
            self.complain(key, f"`{key}` is missing", f"add, for example, `{example}`")

    def refuse_others(self, known: Iterable[str] | None = None) -> None:
        """Complain of each key that nothing has asked for."""
        known = list(self._asked if known is None else known)
        for key in self.values:
            if key not in known:
                hint = suggestion(key, known, f"the keys here are {', '.join(known)}")
                self.complain(key, f"unknown key `{key}`", hint)
