"""Cutting a text into tokens, and the tokens into statements."""

import json
import re
import sys
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Span, normal
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import CLAUSE_KEYWORDS, NUMBER, STATEMENT_KEYWORDS, quoted_name

MAX_NESTING = 100

_PLAIN = r"""[^\s\ufeff"`\#|@~=:,+*()\[\].<;→←-]"""
_LETTER = rf"(?:{_PLAIN}|\.(?!\.)|-(?!-?>)|<(?!-))"
_PATTERNS = {
    "ODD_ARROW": r"=>|::?=|-->|–>|—>|→|⟶|⇒|- >",
    "MARK": r"->|<-|\.\.|[|@~=:,+*()\[\]]",
    "NUMBER": rf"(?=[-.0-9]){NUMBER}(?!{_LETTER})",
    "STRING": r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"',
    "ODD_STRING": r"""'[^'\n]*'|[“„”«][^"“”»\n]*["“”»]|[‘’‚][^‘’\n]*[‘’]|"[^"“”\n]*[“”]""",
    "WORD": rf"(?:{_LETTER}{_PLAIN}*+)++",
    "QUOTED": r"`(?:[^`\n]|``)++`",
    "COMMENT": r"\#[^\n]*",
    "UNCLOSED": r"""["`][^\n]*""",
    "STRAY": r"[^\n\ufeff]",
}
_NAMED = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items())
_TOKEN = re.compile(rf"[^\S\n]*+(?:{_NAMED}|(?P<NEWLINE>\n)|\ufeff|\Z)")
_BLANK = r"[\s\ufeff]*+(?:\#[^\n]*+[\s\ufeff]*+)*+"
_GOES_ON = rf"[|@]|(?:{'|'.join(sorted(CLAUSE_KEYWORDS))})(?!{_LETTER})"
WORD = re.compile(rf"({'|'.join(_PATTERNS.values())}){_BLANK}")
STRETCH = re.compile(rf"{_BLANK}([^\n]*+(?:{_BLANK}(?:{_GOES_ON})[^\n]*+)*+)")
"""A line, and those that continue it whether or not a bracket is open."""
_MARKED = re.compile(r"^[^\n#]*+#[^\n]*", re.MULTILINE)
_KINDS = {
    **{keyword: keyword.upper() for keyword in CLAUSE_KEYWORDS},
    "where": "_WHERE",
    "_": "WILDCARD",
    "->": "_ARROW",
    "<-": "_FROM",
    "..": "_DOTS",
    "|": "VBAR",
    "@": "AT",
    "~": "TILDE",
    "=": "EQUAL",
    ":": "COLON",
    ",": "COMMA",
    "+": "PLUS",
    "*": "STAR",
    "(": "LPAR",
    ")": "RPAR",
    "[": "LSQB",
    "]": "RSQB",
}
_CONTINUING = frozenset({"VBAR", "AT", "DECAY", "_WHERE", "FLIP", "IF"})
_OPENING, _CLOSING, _ARROWS = ("LPAR", "LSQB"), ("RPAR", "RSQB"), ("_ARROW", "_FROM")


class Token(NamedTuple):
    """`type` is a terminal of wrig.lark, or `COMMENT`, or `ERROR` with a `Mistake` as its node."""

    type: str
    text: str
    span: Span
    node: object


def _string(text: str, span: Span) -> ast.String:
    if "\\" not in text:
        return ast.String(normal(text[1:-1]), span=span)
    try:
        value: str = json.loads(text, strict=False)
        value.encode()
    except ValueError:
        hint = r"escapes are JSON's: write `\\` for a backslash"
        raise Mistake("bad-escape", "this string has an escape that means no character", hint, span) from None
    return ast.String(normal(value), span=span)


def _mistake(kind: str, text: str, span: Span) -> Mistake:
    if kind == "ODD_ARROW":
        return Mistake("wrong-arrow", f"`{text}` is not the arrow of a rule", "write `->`", span, "->")
    if kind == "ODD_STRING":
        fix = json.dumps(text[1:-1], ensure_ascii=False)
        return Mistake("wrong-quotes", "a terminal needs straight double quotes", f"write {fix}", span, fix)
    if kind == "UNCLOSED":
        what = "quote" if text[0] == '"' else "backtick"
        return Mistake("unclosed-quote", f"this {what} is never closed", "close it on the same line", span)
    if odd := [char for char in text if not char.isprintable()]:
        name = f"U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '')}".strip()
        return Mistake("stray-character", f"there is an invisible character here, {name}", "delete it", span)
    if kind == "STRAY" or text.startswith("//"):
        hint = "a statement ends with its line" if text == ";" else "a comment begins with `#`"
        return Mistake("stray-character", f"`{text}` means nothing here", hint, span)
    hint = f"write {quoted_name(text)} for a name, or {json.dumps(text, ensure_ascii=False)} for a terminal"
    return Mistake("bad-name", f"`{text}` is not an identifier", hint, span)


def _meaning(kind: str, word: str, span: Span, may_negate: bool) -> tuple[str, object]:
    """Return the type and the node of a word that matches one of the patterns."""
    try:
        if word in _KINDS:
            return _KINDS[word], ast.Wildcard(span=span) if word == "_" else span
        if kind == "STRING":
            return kind, _string(word, span)
        if kind == "NUMBER":
            return kind, ast.Number(word, span=span)
        if kind == "WORD" and (name := normal(word)).isidentifier():
            return "NOT" if may_negate and word == "not" else "NAME", ast.Name(name, span=span)
        if kind == "QUOTED":
            return "NAME", ast.Name(normal(word[1:-1].replace("``", "`")), span=span)
        return (kind, span) if kind == "COMMENT" else ("ERROR", _mistake(kind, word, span))
    except Mistake as mistake:
        return "ERROR", mistake


def meaning(word: str, span: Span) -> tuple[str, object]:
    """Return the type and the node of a word by itself. Then `not` is always the keyword."""
    found = _TOKEN.match(word)
    return _meaning((found and found.lastgroup) or "STRAY", word, span, True)


def lines(text: str, start: int = 0, end: int = sys.maxsize) -> Iterator[list[Token]]:
    """Yield the tokens of each line that has any, comments included."""
    line: list[Token] = []
    for found in _TOKEN.finditer(text, start, end):
        kind = found.lastgroup
        if kind is None or kind == "NEWLINE":
            if kind and line:
                yield line
                line = []
            continue
        word, span = found[kind], Span(*found.span(kind))
        kind, node = _meaning(kind, word, span, bool(line) and line[-1].type == "IF")
        line.append(Token(kind, word, span, node))
    if line:
        yield line


def _begins_statement(line: list[Token]) -> bool:
    """Return whether a line cannot be the inside of a bracket."""
    depth = 0
    for token in line:
        depth += (token.type in _OPENING) - (token.type in _CLOSING)
        if token.type in _ARROWS:
            return depth >= 0
    return (
        line[0].text in {*STATEMENT_KEYWORDS, "initial", "auxiliary"}
        and len(line) > 1
        and line[1].type in ("NAME", "STRING", "NUMBER")
    )


def statements(text: str, start: int = 0, end: int = sys.maxsize) -> Iterator[list[Token]]:
    """Yield the tokens of each statement, without comments. An open bracket ends where a statement begins."""
    statement: list[Token] = []
    depth = 0
    for line in lines(text, start, end):
        if line[-1].type == "COMMENT":
            line.pop()
        if not line:
            continue
        if statement and line[0].type not in _CONTINUING and (depth <= 0 or _begins_statement(line)):
            yield statement
            statement, depth = [], 0
        first = line[0]
        is_rule = len(line) > 1 and line[1].type in ("_ARROW", "LSQB", "LPAR")
        if not statement and first.text in STATEMENT_KEYWORDS and not is_rule:
            line[0] = Token(first.text.upper(), first.text, first.span, first.span)
        statement += line
        for token in line:
            if token.type in _OPENING:
                depth += 1
                if depth == MAX_NESTING + 1:
                    message = f"brackets are nested more than {MAX_NESTING} deep"
                    mistake = Mistake("too-deep", message, "name the inner part", token.span)
                    statement.append(token._replace(type="ERROR", node=mistake))
            elif token.type in _CLOSING:
                depth -= 1
            elif token.type == "ERROR" and token.text[0] in '"`':
                depth = 0
    if statement:
        yield statement


def comments(text: str) -> list[Token]:
    found = (line for marked in _MARKED.finditer(text) for line in lines(text, *marked.span()))
    return [line[-1] for line in found if line[-1].type == "COMMENT"]


def unclosed_bracket(tokens: list[Token]) -> Token | None:
    """Return the innermost bracket that the tokens leave open."""
    opened = []
    for token in tokens:
        if token.type in _OPENING:
            opened.append(token)
        elif token.type in _CLOSING and opened:
            opened.pop()
    return opened[-1] if opened else None
