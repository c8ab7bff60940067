"""Clark's grammar files: `WEIGHT LHS -> RHS`, with absolute weights and the start symbol `S`."""

import re

from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.foreign.plain import PlainRule, statements_of, words
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import NUMBER

_FIRST_LINE = re.compile(r"^[^\S\n]*([^\s#].*)", re.MULTILINE)
_RULE = re.compile(rf"{NUMBER}\s+\S+\s+->\s")


def is_clarks(source: Source) -> bool:
    """Return whether the first rule begins with a weight, which none of NLTK's can."""
    first = _FIRST_LINE.search(source.text)
    return bool(first and _RULE.match(first[1]))


def parse(source: Source) -> ast.Module:
    rules, diagnostics = [], []
    statements: list[ast.Statement] = [ast.Weights(ast.Name("absolute")), ast.Start(ast.Symbol("S"))]
    for offset, line in source.lines():
        found = words(line, offset)
        if not found or found[0].text.startswith("#"):
            continue
        if len(found) > 3 and found[2].text == "->":
            rules.append(PlainRule(found[0], found[1], found[3:]))
        else:
            location = Location(source, Span(found[0].span.start, found[-1].span.end))
            diagnostics.append(
                Diagnostic("syntax", "this is not a rule", "the form is `0.5 S -> A B`", location)
            )
            statements.append(ast.Broken("", tuple(word.text for word in found[:2])))
    nonterminals = {rule.lhs.text for rule in rules}
    statements += statements_of(
        rules, lambda rule, word: len(rule.items) == 1 and word.text not in nonterminals
    )
    return ast.Module(source, statements, diagnostics, foreign=True)
