"""White and Cotterell's `.gr` files: weight, left side, right side and an optional switch, parted by tabs."""

import re

from grammar_lang.diagnostics import Diagnostic, Location, Severity
from grammar_lang.foreign.plain import PlainRule, Word, statements_of, words
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import NUMBER

_SWITCHES = {str(digit): f"s{digit}" for digit in range(1, 7)}
_FORM = "a line is a weight, a left side, a right side and an optional switch from 1 to 6, parted by tabs"
_INDENTED_RULE = re.compile(rf"\s+{NUMBER}\t")


def _fields(line: str, offset: int) -> list[list[Word]]:
    fields = []
    for text in line.split("\t"):
        fields.append(words(text, offset))
        offset += len(text) + 1
    return fields


def _complaint(fields: list[list[Word]]) -> str | None:
    if len(fields) not in (3, 4):
        return f"this line has {len(fields)} {'field' if len(fields) == 1 else 'fields'}, not 3 or 4"
    if len(fields[0]) != 1 or len(fields[1]) != 1 or not fields[2]:
        return "this line does not have one weight, one left side and a right side"
    if len(fields) == 4 and " ".join(word.text for word in fields[3]) not in _SWITCHES:
        return "the fourth field is not a switch"
    return None


def parse(source: Source) -> ast.Module:
    rules, diagnostics = [], list[Diagnostic]()
    statements: list[ast.Statement] = [ast.Start(ast.Symbol("ROOT"))]
    statements += [ast.Switch(ast.Name(name)) for name in _SWITCHES.values()]

    def report(code: str, message: str, hint: str, severity: Severity) -> None:
        location = Location(source, Span(offset, offset + len(line)))
        diagnostics.append(Diagnostic(code, message, hint, location, severity=severity))

    for offset, whole in source.lines():
        line = whole.partition("#")[0].rstrip()
        if _INDENTED_RULE.match(line):
            message = "this rule is skipped, since the format takes an indented line for a comment"
            report("skipped-line", message, "remove the indentation, or begin the line with `#`", "warning")
        if not line or line[0] in " \t":
            continue
        fields = _fields(line, offset)
        if complaint := _complaint(fields):
            report("syntax", complaint, _FORM, "error")
            statements.append(ast.Broken("", tuple(word.text for word in words(line, offset)[:2])))
        else:
            switches = [
                ast.Name(_SWITCHES[word.text], span=word.span) for field in fields[3:] for word in field
            ]
            flips = tuple(ast.Flip(switch, span=switch.span) for switch in switches)
            rules.append(PlainRule(fields[0][0], fields[1][0], fields[2], flips))
    nonterminals = {rule.lhs.text for rule in rules}
    statements += statements_of(rules, lambda _, word: word.text not in nonterminals)
    return ast.Module(source, statements, diagnostics, foreign=True)
