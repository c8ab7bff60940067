"""NLTK's `.cfg` and `.pcfg` files. Weights need not sum to 1, and a missing one is 1."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from grammar_lang.diagnostics import Diagnostic, Mistake
from grammar_lang.source import Source, Span, normal
from grammar_lang.syntax import ast
from grammar_lang.syntax.sketches import Notation, Placer, sketched
from grammar_lang.syntax.tokens import Token

# NLTK's own pattern for a name, with the combining marks that decomposed accents bring.
NAME = r"[\w/](?:[A-Za-z0-9_]++|[\w/^<>\u0300-\u036f\u0900-\u0dff\u3099\u309a]++|-(?!>))*+"
_PATTERNS = {
    "name": NAME,
    "string": r"""'[^'\n]*'|"[^"\n]*["]""",
    "arrow": "->",
    "bar": r"\|",
    "weight": r"\[[^\]\n]*\]",
    "end": r"(?:\#[^\n]*)?\n|\#[^\n]*",
    "directive": r"%\w*",
    "stray": ".",
}
_BLANK = r"(?:[^\S\n]++|\ufeff|\\[^\S\n]*\n)*+"
_NAMED = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items())
_TOKEN = re.compile(rf"{_BLANK}(?:{_NAMED}|\Z)")
_WORD = re.compile(rf"({'|'.join(_PATTERNS.values())}){_BLANK}(?:\#[^\n]*+)?")
_STRETCH = re.compile(r"(?:[\s\ufeff]++|\#[^\n]*+)*+((?:[^\n\\]++|\\[^\S\n]*+\n?)*+)")


def _node(kind: str, word: str, span: Span) -> ast.Node | None:
    if kind == "name":
        return ast.Symbol(normal(word), span=span)
    if kind == "string":
        return ast.String(normal(word[1:-1]), span=span)
    return ast.Number(normal(word[1:-1]).strip(), span=span) if kind == "weight" else None


def _meaning(word: str, span: Span) -> tuple[str, object]:
    found = _TOKEN.match(word)
    kind = (found and found.lastgroup) or "stray"
    return kind, _node(kind, word, span)


def _lines(text: str, start: int, end: int) -> Iterator[list[Token]]:
    line: list[Token] = []
    for found in _TOKEN.finditer(text, start, end):
        if (kind := found.lastgroup or "end") != "end":
            word, span = found[kind], Span(*found.span(kind))
            line.append(Token(kind, normal(word), span, _node(kind, word, span)))
        elif line:
            yield line
            line = []


def _alternative(tokens: list[Token], before: Span) -> ast.Alternative:
    items: list[ast.Symbol | ast.String] = []
    weight = None
    for _, text, span, node in tokens:
        if isinstance(node, ast.Symbol | ast.String):
            items.append(node)
        elif isinstance(node, ast.Number) and weight is None:
            weight = node
        elif text in ("'", '"'):
            raise Mistake("unclosed-quote", "this quote is never closed", "close it on the same line", span)
        else:
            raise Mistake(
                "syntax", f"`{text}` cannot stand here", "the form is `S -> NP 'word' [0.5] | VP`", span
            )
    span = Span(tokens[0].span.start, tokens[-1].span.end) if tokens else before
    return ast.Alternative(tuple(items) or (ast.String("", span=span),), weight=weight, span=span)


def _statement(tokens: list[Token]) -> ast.Statement:
    kinds, (_, first, at, _) = [token.type for token in tokens], tokens[0]
    whole = Span(at.start, tokens[-1].span.end)
    if kinds[0] == "directive":
        if first != "%start" or kinds != ["directive", "name"]:
            raise Mistake("syntax", "this is not a directive", "the only one is `%start NAME`", whole)
        return ast.Start(ast.Symbol(tokens[1].text, span=tokens[1].span), span=whole)
    if kinds[:2] != ["name", "arrow"] or not isinstance(lhs := tokens[0].node, ast.Symbol):
        hint = "a rule that goes on in the next line needs `\\` at the end of this one"
        hint = "feature grammars cannot be read" if "weight" in kinds[1:2] else hint
        raise Mistake("missing-arrow", "a rule begins with a name and `->`", hint, whole)
    cuts = [1, *(k for k, kind in enumerate(kinds) if kind == "bar"), len(tokens)]
    alternatives = [_alternative(tokens[low + 1 : high], tokens[low].span) for low, high in pairwise(cuts)]
    return ast.Rules(lhs, tuple(alternatives), span=whole)


def read(source: Source, diagnostics: list[Diagnostic], start: int, end: int) -> Iterator[ast.Statement]:
    for tokens in _lines(source.text, start, end):
        try:
            yield _statement(tokens)
        except Mistake as mistake:
            diagnostics.append(mistake.diagnostic(source))
            yield ast.Broken("", (tokens[0].text,))


def parse(source: Source) -> ast.Module:
    diagnostics: list[Diagnostic] = []
    notation = Notation(_STRETCH, _WORD, _meaning, _lines, _statement)
    statements = sketched(source.text, notation, partial(read, source, diagnostics))
    return ast.Module(source, statements, diagnostics, foreign=True, placer=Placer(source.text, notation))
