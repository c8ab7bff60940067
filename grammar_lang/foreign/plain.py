"""What formats share in which a symbol is a nonterminal because some rule rewrites it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from grammar_lang.source import Span, normal
from grammar_lang.syntax import ast

_WORD = re.compile(r"\S+")


class Word(NamedTuple):
    text: str
    span: Span

    def symbol(self) -> ast.Symbol:
        return ast.Symbol(self.text, span=self.span)


class PlainRule(NamedTuple):
    weight: Word
    lhs: Word
    items: list[Word]
    flips: tuple[ast.Flip, ...] = ()


def words(text: str, offset: int) -> list[Word]:
    return [Word(normal(at[0]), Span(offset + at.start(), offset + at.end())) for at in _WORD.finditer(text)]


def statements_of(
    rules: list[PlainRule], is_terminal: Callable[[PlainRule, Word], bool]
) -> Iterator[ast.Rules]:
    for rule in rules:
        items = [ast.String(w.text, span=w.span) if is_terminal(rule, w) else w.symbol() for w in rule.items]
        span = Span(rule.weight.span.start, rule.items[-1].span.end)
        weight = ast.Number(rule.weight.text, span=rule.weight.span)
        alternative = ast.Alternative(tuple(items), weight=weight, flips=rule.flips, span=span)
        yield ast.Rules(rule.lhs.symbol(), (alternative,), span=span)
