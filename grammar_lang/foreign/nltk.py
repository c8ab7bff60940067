"""NLTK's `.cfg` and `.pcfg` files. Weights need not sum to 1, and a missing one is 1."""

import re
from collections.abc import Iterator
from itertools import pairwise

from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Source, Span, normal
from grammar_lang.syntax import ast

# NLTK's own pattern for a name, with the combining marks that decomposed accents bring.
NAME = r"[\w/](?:[\w/^<>\u0300-\u036f\u0900-\u0dff\u3099\u309a]|-(?!>))*+"
_TOKEN = re.compile(
    rf"""(?:[^\S\n]|\ufeff|\\[^\S\n]*\n)*+(?:
      (?P<name>{NAME}) | (?P<string>"[^"\n]*"|'[^'\n]*') | (?P<arrow>->) | (?P<bar>\|)
    | (?P<weight>\[[^\]\n]*\]) | (?P<end>(?:\#[^\n]*)?(?:\n|\Z)) | (?P<directive>%\w*) | (?P<stray>.)
    )""",
    re.VERBOSE,
)
_Token = tuple[str, str, Span]


def _lines(text: str) -> Iterator[list[_Token]]:
    line: list[_Token] = []
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or ""
        if kind != "end":
            line.append((kind, normal(found[kind]), Span(*found.span(kind))))
        elif line:
            yield line
            line = []


def _alternative(tokens: list[_Token], before: Span) -> ast.Alternative:
    items: list[ast.Symbol | ast.String] = []
    weight = None
    for kind, text, span in tokens:
        if kind == "name":
            items.append(ast.Symbol(text, span=span))
        elif kind == "string":
            items.append(ast.String(text[1:-1], span=span))
        elif kind == "weight" and weight is None:
            weight = ast.Number(text[1:-1].strip(), span=span)
        elif text in ("'", '"'):
            raise Mistake("unclosed-quote", "this quote is never closed", "close it on the same line", span)
        else:
            raise Mistake(
                "syntax", f"`{text}` cannot stand here", "the form is `S -> NP 'word' [0.5] | VP`", span
            )
    span = Span(tokens[0][2].start, tokens[-1][2].end) if tokens else before
    return ast.Alternative(tuple(items) or (ast.String("", span=span),), weight=weight, span=span)


def _statement(tokens: list[_Token]) -> ast.Statement:
    kinds, (_, first, at) = [kind for kind, _, _ in tokens], tokens[0]
    whole = Span(at.start, tokens[-1][2].end)
    if kinds[0] == "directive":
        if first != "%start" or kinds != ["directive", "name"]:
            raise Mistake("syntax", "this is not a directive", "the only one is `%start NAME`", whole)
        return ast.Start(ast.Symbol(tokens[1][1], span=tokens[1][2]), span=whole)
    if kinds[:2] != ["name", "arrow"]:
        hint = "a rule that goes on in the next line needs `\\` at the end of this one"
        hint = "feature grammars cannot be read" if "weight" in kinds[1:2] else hint
        raise Mistake("missing-arrow", "a rule begins with a name and `->`", hint, whole)
    cuts = [1, *(k for k, kind in enumerate(kinds) if kind == "bar"), len(tokens)]
    alternatives = [_alternative(tokens[low + 1 : high], tokens[low][2]) for low, high in pairwise(cuts)]
    return ast.Rules(ast.Symbol(first, span=at), tuple(alternatives), span=whole)


def parse(source: Source) -> ast.Module:
    statements, diagnostics = [], []
    for tokens in _lines(source.text):
        try:
            statements.append(_statement(tokens))
        except Mistake as mistake:
            diagnostics.append(mistake.diagnostic(source))
            statements.append(ast.Broken("", (tokens[0][1],)))
    return ast.Module(source, statements, diagnostics, foreign=True)
