"""From text to an AST. Statements are parsed one by one, so that no error hides or causes another."""

from functools import cache
from importlib.resources import files
from operator import attrgetter
from typing import Any, NamedTuple

from lark import Lark, Transformer, UnexpectedToken, v_args
from lark.lexer import Lexer

from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.mistakes import diagnose
from grammar_lang.syntax.tokens import Token, statements
from grammar_lang.syntax.words import STATEMENT_KEYWORDS


def _over(first: Any, last: Any) -> Span:
    """Return the span from one node or span to another."""
    return Span(getattr(first, "span", first).start, getattr(last, "span", last).end)


@v_args(inline=True)
class _Builder(Transformer[Any, ast.Statement]):
    """Each method gets the nodes of its rule in wrig.lark. A keyword or a bracket arrives as its span."""

    def header(self, keyword: Span, name: ast.Name, kind: ast.Name | None) -> ast.Header:
        return ast.Header(name, kind, span=_over(keyword, kind or name))

    def start(self, keyword: Span, symbol: ast.Symbol) -> ast.Start:
        return ast.Start(symbol, span=_over(keyword, symbol))

    def weights(self, keyword: Span, mode: ast.Name) -> ast.Weights:
        return ast.Weights(mode, span=_over(keyword, mode))

    def use(self, keyword: Span, target: ast.String | ast.Name) -> ast.Use:
        return ast.Use(target, span=_over(keyword, target))

    def feature(self, keyword: Span, name: ast.Name, *values: ast.Name) -> ast.Feature:
        return ast.Feature(name, values, span=_over(keyword, values[-1]))

    def switch(self, keyword: Span, name: ast.Name) -> ast.Switch:
        return ast.Switch(name, span=_over(keyword, name))

    def param(self, keyword: Span, name: ast.Name, value: ast.Number) -> ast.Param:
        return ast.Param(name, value, span=_over(keyword, value))

    def lexicon(self, keyword: Span, number: ast.Number) -> ast.Lexicon:
        return ast.Lexicon(number, span=_over(keyword, number))

    def dist(self, keyword: Span, key: ast.Symbol, call: ast.Call) -> ast.Dist:
        return ast.Dist(key, call, span=_over(keyword, call))

    def stems(self, keyword: Span, name: ast.Name, call: ast.Call) -> ast.Stems:
        return ast.Stems(name, call, span=_over(keyword, call))

    def voice(self, keyword: Span, pattern: ast.Symbol, *pieces: ast.String | ast.Call) -> ast.Voice:
        return ast.Voice(pattern, pieces, span=_over(keyword, pieces[-1]))

    def rules(self, lhs: ast.Symbol, *alternatives: ast.Alternative) -> ast.Rules:
        return ast.Rules(lhs, alternatives, span=_over(lhs, alternatives[-1]))

    def alternative(self, *parts: Any) -> ast.Alternative:
        items, labels = [], list[ast.Name | None]()
        clauses: dict[str, Any] = {}
        for part in parts:
            if isinstance(part, ast.Symbol | ast.String):
                items.append(part)
                labels.append(None)
            elif isinstance(part, _Labelled):
                items.append(part.item)
                labels.append(part.label)
            elif isinstance(part, _Amount):
                if clauses.setdefault(part.clause, part.value) is not part.value:
                    message = f"this alternative already has a {part.clause}"
                    raise Mistake("syntax", message, "begin another alternative with `|`", part.span)
            else:
                clauses[_CLAUSES[type(part)]] = (*clauses.get(_CLAUSES[type(part)], ()), part)
        span = _over(parts[0], parts[-1])
        return ast.Alternative(tuple(items), tuple(labels) if any(labels) else (), **clauses, span=span)

    def labelled(self, label: ast.Name, item: ast.Symbol | ast.String) -> "_Labelled":
        return _Labelled(label, item, _over(label, item))

    def weight(self, keyword: Span, value: ast.Number | ast.Name) -> "_Amount":
        return _Amount("weight", value, _over(keyword, value))

    def decay(self, keyword: Span, value: ast.Number | ast.Name) -> "_Amount":
        return _Amount("decay", value, _over(keyword, value))

    def draw(self, variable: ast.Name, key: ast.Symbol) -> ast.Draw:
        return ast.Draw(variable, key, span=_over(variable, key))

    def flip(self, keyword: Span, switch: ast.Name, *order: Any) -> ast.Flip:
        return ast.Flip(switch, order[:-1] or None, span=_over(keyword, order[-1] if order else switch))

    def condition(self, keyword: Span, *names: ast.Name) -> ast.Condition:
        return ast.Condition(names[-1], len(names) == 1, span=_over(keyword, names[-1]))

    def symbol(self, name: ast.Name, *indices: Any) -> ast.Symbol:
        return ast.Symbol(name.name, indices[:-1], span=_over(name, indices[-1]) if indices else name.span)

    def call(self, name: ast.Name, *arguments: Any) -> ast.Call:
        return ast.Call(name.name, arguments[:-1], span=_over(name, arguments[-1]))

    def range(self, low: ast.Number | ast.Symbol, high: ast.Number | ast.Symbol) -> ast.Range:
        return ast.Range(low, high, span=_over(low, high))

    def strings(self, *strings: ast.String) -> ast.Strings:
        return ast.Strings(strings, span=_over(strings[0], strings[-1]))

    def pair(self, value: ast.Number | ast.Symbol, weight: ast.Number | ast.Symbol) -> ast.Pair:
        return ast.Pair(value, weight, span=_over(value, weight))

    def keyword(self, name: ast.Name, value: ast.Expression) -> ast.Keyword:
        return ast.Keyword(name, value, span=_over(name, value))


class _Labelled(NamedTuple):
    label: ast.Name
    item: ast.Symbol | ast.String
    span: Span


class _Amount(NamedTuple):
    clause: str
    value: ast.Number | ast.Name
    span: Span


_CLAUSES = {ast.Draw: "draws", ast.Flip: "flips", ast.Condition: "conditions"}
_END = Token("$END", "", Span(0, 0), None)


class _NoLexer(Lexer):
    """Tokens are fed to the parser by hand."""

    def __init__(self, *_: object) -> None:
        pass

    def lex(self, *_: object) -> Any:
        return iter(())


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("wrig.lark").read_text(encoding="utf-8")
    parser = Lark(grammar, parser="lalr", lexer=_NoLexer, start="statement", transformer=_Builder())
    callbacks = parser.parse_interactive("").parser_state.parse_conf.callbacks
    callbacks.update(
        dict.fromkeys({s.name for rule in parser.rules for s in rule.expansion if s.is_term}, _NODE)
    )
    return parser


_NODE = attrgetter("node")


def parse_statement(tokens: list[Token]) -> ast.Statement:
    """Parse one statement, or raise its first `Mistake`."""
    for token in tokens:
        if isinstance(token.node, Mistake):
            raise token.node
    feed: Any = _parser().parse_interactive("").parser_state.feed_token
    at = 0
    try:
        for token in tokens:
            feed(token)
            at += 1
        statement: ast.Statement = feed(_END, True)
    except UnexpectedToken as error:
        raise diagnose(tokens, at, error.expected) from None
    return statement


def _broken(tokens: list[Token]) -> ast.Broken:
    keyword = tokens[0].text if tokens[0].text in STATEMENT_KEYWORDS else ""
    names = [
        t.node.name if isinstance(t.node, ast.Name) else t.text for t in tokens if t.type in ("NAME", "ERROR")
    ]
    # Only a whole rule, or a statement with one name, is sure to define nothing but its first name.
    arrows = sum(token.type == "_ARROW" for token in tokens)
    sure = keyword != "feature" if keyword else arrows == 1
    return ast.Broken(keyword, tuple(names[:1] if sure else names), span=_over(tokens[0], tokens[-1]))


def parse(source: Source) -> ast.Module:
    parsed, diagnostics = [], []
    for tokens in statements(source.text):
        try:
            parsed.append(parse_statement(tokens))
        except Mistake as first:
            parsed.append(_broken(tokens))
            for mistake in [token.node for token in tokens if isinstance(token.node, Mistake)] or [first]:
                diagnostics.append(mistake.diagnostic(source))
    return ast.Module(source, parsed, diagnostics)
