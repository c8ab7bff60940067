"""Dotted keys as names with indices, and the parent of each process."""

from collections.abc import Collection, Iterable, Sequence

from attrs import evolve

from formalisms.core.errors import suggestion
from grammar_lang.diagnostics import Mistake
from grammar_lang.foreign.testperanto.file import Distribution, Label, is_variable
from grammar_lang.source import Span

Shape = tuple[str | None, ...]
"""The components that name a key, with None for each of its indices."""


def is_integer(value: str) -> bool:
    return value.isascii() and value.isdigit() and len(value) < 10 and value == str(int(value))


class Keys:
    """A constant in a key is an index if a variable can have it as its value, and else part of the name."""

    def __init__(
        self,
        distributions: Sequence[Distribution],
        templates: Sequence[tuple[Label, Span]],
        values: Iterable[str],
    ) -> None:
        self.values = set(values)
        latest = {
            tuple("$y" if is_variable(part) else part for part in each.name): each for each in distributions
        }
        self.rows = sorted(latest.values(), key=lambda each: sum(map(is_variable, each.name)))
        self.rows = [evolve(row, base=self._parent(row)) for row in self.rows]
        uses = [*templates, *((row.base, row.span) for row in self.rows if row.base)]
        self._open_names = any(is_variable(key[0]) for key, _ in uses)
        for key, span in uses:
            if not (found := self.matching(key)):
                names = [".".join(row.name) for row in self.rows]
                hint = suggestion(".".join(key), names, "add it to `distributions`")
                raise Mistake(
                    "undefined-distribution", f"no distribution matches `{'.'.join(key)}`", hint, span
                )
            for row in found:
                self.values.update(a for a, b in zip(key, row.name, strict=True) if is_variable(b))

    def matching(self, key: Label) -> list[Distribution]:
        """Return the rows that may serve a template, up to the first that serves all of it."""
        found = []
        for row in self.rows:
            if len(row.name) == len(key):
                apart = [(a, b) for a, b in zip(key, row.name, strict=True) if a != b and not is_variable(b)]
                if all(is_variable(a) and _is_value(b, self.values) for a, b in apart):
                    found.append(row)
                    if not apart:
                        break
        return found

    def _parent(self, row: Distribution) -> Label | None:
        if row.type == "pyor" and row.base is None and len(row.name) > 1 and self.matching(row.name[:-1]):
            return row.name[:-1]
        return row.base

    def split(self, key: Label) -> tuple[Shape, Label]:
        """Return a key's shape and its indices."""
        indexed = [
            is_variable(part) or (_is_value(part, self.values) and (k > 0 or self._open_names))
            for k, part in enumerate(key)
        ]
        shape = tuple(None if is_index else part for part, is_index in zip(key, indexed, strict=True))
        return shape, tuple(part for part, is_index in zip(key, indexed, strict=True) if is_index)


def _is_value(part: str, values: Collection[str]) -> bool:
    return part in values or is_integer(part)
