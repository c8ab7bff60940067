"""Keeping parsed statements between edits of one file."""

from typing import Any

from attrs import fields

from grammar_lang.source import Span
from grammar_lang.syntax import ast


def _shifted(part: Any, by: int) -> Any:
    if isinstance(part, Span):
        return Span(part.start + by, part.end + by)
    if isinstance(part, tuple):
        return tuple([_shifted(each, by) for each in part])
    if isinstance(part, ast.Node):
        return type(part)(
            **{field.name: _shifted(getattr(part, field.name), by) for field in fields(type(part))}
        )
    return part


class Memo:
    """The statements of the last parse, by their syntax and their text."""

    def __init__(self) -> None:
        self._old: dict[tuple[str, str], ast.Statement] = {}
        self._new: dict[tuple[str, str], ast.Statement] = {}

    def begin(self) -> None:
        self._old, self._new = self._new, {}

    def recall(self, key: tuple[str, str], start: int) -> ast.Statement | None:
        statement = self._old.get(key)
        if statement and statement.span.start != start:
            statement = _shifted(statement, start - statement.span.start)
        return statement

    def keep(self, key: tuple[str, str], statement: ast.Statement) -> None:
        self._new[key] = statement
