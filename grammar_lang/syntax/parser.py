"""From text to an AST. Statements are parsed one by one, so that no error hides or causes another."""

import re
from functools import cache
from importlib.resources import files
from operator import attrgetter
from typing import Any

from lark import Lark, UnexpectedToken
from lark.lexer import Lexer

from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.builder import Builder, over
from grammar_lang.syntax.memo import Memo
from grammar_lang.syntax.mistakes import diagnose
from grammar_lang.syntax.tokens import Token, statements
from grammar_lang.syntax.words import STATEMENT_KEYWORDS

_HEADER = re.compile(r"^[^\S\n]*grammar\b[^\n#]*:[^\S\n]*(cftg|mcfg|tag)\b", re.MULTILINE)
_END = Token("$END", "", Span(0, 0), None)


class _NoLexer(Lexer):
    """Tokens are fed to the parser by hand."""

    def __init__(self, *_: object) -> None:
        pass

    def lex(self, *_: object) -> Any:
        return iter(())


@cache
def _parser(syntax: str) -> Lark:
    grammar = "".join(
        files(__package__).joinpath(f"{name}.lark").read_text("utf-8") for name in ("wrig", syntax)
    )
    parser = Lark(grammar, parser="lalr", lexer=_NoLexer, start="statement", transformer=Builder())
    callbacks = parser.parse_interactive("").parser_state.parse_conf.callbacks
    callbacks.update(
        dict.fromkeys({s.name for rule in parser.rules for s in rule.expansion if s.is_term}, _NODE)
    )
    return parser


_NODE = attrgetter("node")


def parse_statement(tokens: list[Token], syntax: str) -> ast.Statement:
    """Parse one statement, or raise its first `Mistake`."""
    for token in tokens:
        if isinstance(token.node, Mistake):
            raise token.node
    feed: Any = _parser(syntax).parse_interactive("").parser_state.feed_token
    at = 0
    try:
        for token in tokens:
            feed(token)
            at += 1
        statement: ast.Statement = feed(_END, True)
    except UnexpectedToken as error:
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


def parse(source: Source, syntax: str | None = None, memo: Memo | None = None) -> ast.Module:
    """Parse a file. Its rules have the syntax that is given, or else that of the kind in its header."""
    if syntax is None:
        header = _HEADER.search(source.text)
        syntax = header[1] if header else "indexed"
    parsed, diagnostics = [], []
    if memo:
        memo.begin()
    for tokens in statements(source.text):
        if syntax == "tag" and tokens[0].text in ("initial", "auxiliary"):
            tokens[0] = tokens[0]._replace(type=tokens[0].text.upper(), node=tokens[0].span)
        try:
            key = syntax, source.text[tokens[0].span.start : tokens[-1].span.end]
            parsed.append(
                (memo and memo.recall(key, tokens[0].span.start)) or parse_statement(tokens, syntax)
            )
            if memo:
                memo.keep(key, parsed[-1])
        except Mistake as first:
            parsed.append(_broken(tokens))
            for mistake in [token.node for token in tokens if isinstance(token.node, Mistake)] or [first]:
                diagnostics.append(mistake.diagnostic(source))
    return ast.Module(source, parsed, diagnostics, syntax)
