"""One canonical layout. Comments stay with the statement or the alternative that they stand by."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from grammar_lang.diagnostics import SourceError
from grammar_lang.source import Source
from grammar_lang.syntax import ast, tokens
from grammar_lang.syntax.parser import parse
from grammar_lang.syntax.printer import clauses_of, show

WIDTH = 100
_INDENT = "    "


def formatted(source: Source, syntax: str | None = None) -> str:
    """Return a file's text in the canonical layout. Single blank lines between statements are kept."""
    module = parse(source, syntax)
    if module.diagnostics:
        raise SourceError(*module.diagnostics)
    comments = tokens.comments(source.text)
    starts, lines, end = [comment.span.start for comment in comments], list[str](), 0

    def between(low: int, high: int) -> list[tokens.Token]:
        return comments[bisect_left(starts, low) : bisect_left(starts, high)]

    def add(new: Iterable[str], start: int) -> None:
        lines.extend([""] * (bool(lines) and source.text.count("\n", end, start) > 1))
        lines.extend(new)

    for statement in [*module.statements, None]:
        for comment in between(end, statement.span.start if statement else len(source.text)):
            add([comment.text.rstrip()], comment.span.start)
            end = comment.span.end
        if statement:
            line_end = source.text.find("\n", statement.span.end)
            line_end = len(source.text) if line_end < 0 else line_end
            own = between(statement.span.start, line_end)
            add(_laid_out(module.placed(statement) if own else statement, own, source), statement.span.start)
            end = line_end
    return "".join(line + "\n" for line in lines)


def _laid_out(statement: ast.Statement, comments: list[tokens.Token], source: Source) -> Iterator[str]:
    units = _units(statement, any(comment.span.start < statement.span.end for comment in comments))
    for k, (end, lines) in enumerate(units):
        if not comments:
            yield from lines
            continue
        limit = units[k + 1][0] if k + 1 < len(units) else len(source.text)
        own = [c for c in comments if c.span.start < limit and "\n" not in source.text[end : c.span.start]]
        comments = comments[len(own) :]
        trailing = own.pop().text.rstrip() if own and own[-1].span.start >= end else ""
        margin = lines[0][: -len(lines[0].lstrip())] if k else ""
        yield from (margin + comment.text.rstrip() for comment in own)
        yield from lines[:-1]
        yield lines[-1] + f"  {trailing}" * bool(trailing)


def _units(statement: ast.Statement, commented: bool) -> list[tuple[int, list[str]]]:
    """Return the parts that begin a line, each with its end in the source and its lines."""
    if not isinstance(statement, ast.Rules | ast.TreeRules):
        return [(statement.span.end, _wrapped(statement))]
    left, alternatives = show(statement.lhs), statement.alternatives
    clauses = [
        clauses_of(each) if isinstance(each, ast.Alternative) else [show(each)] for each in alternatives
    ]
    line = f"{left} -> {' | '.join([own[0] for own in clauses])}"
    is_list = isinstance(statement, ast.Rules) and not any(each.labels for each in statement.alternatives)
    if is_list and len(line) <= WIDTH and max(map(len, clauses)) == 1 and not commented:
        return [(statement.span.end, [line])]
    units = []
    for k, alternative in enumerate(alternatives):
        first, *rest = clauses[k]
        start = f"{' ' * len(left)}  | " if k else f"{left} -> "
        line = " ".join([start + first, *rest])
        margin = " " * len(start) if len(alternatives) > 1 else _INDENT
        units.append(
            (alternative.span.end, [line] if len(line) <= WIDTH else [start + first, *_filled(rest, margin)])
        )
    return units


def _filled(pieces: Iterable[str], margin: str) -> list[str]:
    lines: list[str] = []
    for piece in pieces:
        if lines and len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += " " + piece
        else:
            lines.append(margin + piece)
    return lines


def _wrapped(statement: ast.Statement) -> list[str]:
    if len(line := show(statement)) <= WIDTH:
        return [line]
    if isinstance(statement, ast.Feature):
        first, *rest = map(show, statement.values)
        return [
            f"feature {show(statement.name)} = {first}",
            *_filled((f"| {value}" for value in rest), _INDENT),
        ]
    if not isinstance(statement, ast.Dist | ast.Stems):
        return [line]
    call, pieces = (
        statement.distribution if isinstance(statement, ast.Dist) else statement.source,
        list[str](),
    )
    for argument in call.arguments:
        pieces += map(show, argument.strings if isinstance(argument, ast.Strings) else [argument])
        pieces[-1] += ","
    opening = line.removesuffix(show(call)) + show(ast.Call(call.name, ())).removesuffix(")")
    return [opening, *_filled(pieces, _INDENT), ")"]
