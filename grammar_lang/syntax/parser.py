"""From text to an AST. Statements are parsed one by one, so that no error hides or causes another."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from importlib.util import cache_from_source
from pathlib import Path
from threading import get_ident
from typing import Any
from zlib import crc32

import lark
from lark.lexer import Lexer

from grammar_lang.diagnostics import Diagnostic, Mistake
from grammar_lang.source import Source
from grammar_lang.syntax import ast
from grammar_lang.syntax.builder import Builder, over
from grammar_lang.syntax.mistakes import diagnose
from grammar_lang.syntax.sketches import Notation, Placer, sketched
from grammar_lang.syntax.tokens import STRETCH, WORD, Token, lines, meaning, statements
from grammar_lang.syntax.words import STATEMENT_KEYWORDS

_HEADER = re.compile(r"^[^\S\n]*+grammar\b[^\n#]*:[^\S\n]*(cftg|mcfg|tag)\b", re.MULTILINE)


class _Lexer(Lexer):
    """Hands Lark a statement's tokens, each with its number for a position and its node for a value."""

    def __init__(self, _settings: object) -> None:
        pass

    def lex(self, tokens: list[Token]) -> Iterator[lark.Token]:  # type: ignore[override]
        for number, token in enumerate(tokens):
            handed = lark.Token(token.type, token.text, number)
            handed.value = token.node
            yield handed


@cache
def _parser(syntax: str) -> Any:
    """Lark's tables are kept beside this module's bytecode, if that can be written."""
    grammar = "".join(
        Path(__file__).with_name(f"{name}.lark").read_text("utf-8") for name in ("wrig", syntax)
    )
    build = partial(lark.Lark, grammar, parser="lalr", lexer=_Lexer, start="statement", transformer=Builder())
    kept = Path(cache_from_source(__file__))
    kept = kept.with_suffix(f".{syntax}-{crc32((grammar + lark.__version__).encode()):x}.tables")
    if os.path.exists(kept):
        return build(cache=str(kept))
    # Lark writes in place, and another process must not read half a file.
    parser = build(cache=str(draft := kept.with_suffix(f".{os.getpid()}-{get_ident()}")))
    with suppress(OSError):
        draft.replace(kept)
    return parser


def parse_statement(tokens: list[Token], syntax: str) -> ast.Statement:
    """Parse one statement, or raise its first `Mistake`."""
    for token in tokens:
        if isinstance(token.node, Mistake):
            raise token.node
    try:
        statement: ast.Statement = _parser(syntax).parse(tokens)
    except lark.UnexpectedToken as error:
        at = len(tokens) if error.token.type == "$END" else error.token.start_pos
        raise diagnose(tokens, at, error.expected, syntax) from None
    return statement


def _broken(tokens: list[Token]) -> ast.Broken:
    keyword = tokens[0].text if tokens[0].text in STATEMENT_KEYWORDS else ""
    names = [
        t.node.name if isinstance(t.node, ast.Name) else t.text for t in tokens if t.type in ("NAME", "ERROR")
    ]
    # Only a whole rule, or a statement with one name, is sure to define nothing but its first name.
    arrows = sum(token.type in ("_ARROW", "_FROM") for token in tokens)
    sure = keyword != "feature" if keyword else arrows == 1
    names = [] if keyword == "spell" else names
    return ast.Broken(keyword, tuple(names[:1] if sure else names), span=over(tokens[0], tokens[-1]))


def read(
    source: Source, syntax: str, diagnostics: list[Diagnostic], start: int, end: int
) -> Iterator[ast.Statement]:
    """Yield the statements between two offsets, with all their spans, and add their mistakes to `diagnostics`."""
    for tokens in statements(source.text, start, end):
        if syntax == "tag" and tokens[0].text in ("initial", "auxiliary"):
            tokens[0] = tokens[0]._replace(type=tokens[0].text.upper(), node=tokens[0].span)
        try:
            yield parse_statement(tokens, syntax)
        except Mistake as first:
            for mistake in [token.node for token in tokens if isinstance(token.node, Mistake)] or [first]:
                diagnostics.append(mistake.diagnostic(source))
            yield _broken(tokens)


def parse(source: Source, syntax: str | None = None) -> ast.Module:
    """Parse a file. Its rules have the syntax that is given, or else that of the kind in its header."""
    if syntax is None:
        header = _HEADER.search(source.text) if "grammar" in source.text else None
        syntax = header[1] if header else "indexed"
    diagnostics: list[Diagnostic] = []
    notation = Notation(STRETCH, WORD, meaning, lines, partial(parse_statement, syntax=syntax))
    parsed = sketched(source.text, notation, partial(read, source, syntax, diagnostics))
    return ast.Module(source, parsed, diagnostics, syntax, placer=Placer(source.text, notation))
