"""`# wrig: ignore[code]` and `# wrig: ignore-file[code]`. Errors cannot be ignored."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from grammar_lang.diagnostics import Diagnostic
from grammar_lang.syntax import ast

_COMMENT = re.compile(r"#\s*wrig:\s*ignore(-file)?\[([^\]\n]*)\]")


def _silenced(module: ast.Module, starts: Sequence[int]) -> set[tuple[int | None, str]]:
    """Return codes with their statements' numbers. A comment on a line of its own is for the next statement."""
    found: set[tuple[int | None, str]] = set()
    for comment in _COMMENT.finditer(module.source.text):
        number, (line, column) = (
            bisect_right(starts, comment.start()) - 1,
            module.source.position(comment.start()),
        )
        inside = number >= 0 and comment.start() < module.statements[number].span.end
        number += not inside and not module.source.line(line)[: column - 1].partition("#")[0].strip()
        found.update((None if comment[1] else number, code.strip()) for code in comment[2].split(","))
    return found


def without_ignored(diagnostics: Iterable[Diagnostic], modules: Iterable[ast.Module]) -> list[Diagnostic]:
    kept = list(diagnostics)
    for module in modules:
        if kept and _COMMENT.search(module.source.text):
            starts = [statement.span.start for statement in module.statements]
            silenced = _silenced(module, starts)
            kept = [
                each
                for each in kept
                if each.severity == "error"
                or each.location.source is not module.source
                or silenced.isdisjoint(
                    [(None, each.code), (bisect_right(starts, each.location.span.start) - 1, each.code)]
                )
            ]
    return kept
