"""From an AST to text that parses back to the same AST."""

import json
from collections.abc import Iterable

from grammar_lang.syntax import ast
from grammar_lang.syntax.words import quoted_name

_encoded = json.JSONEncoder(ensure_ascii=False).encode


def print_statements(statements: Iterable[ast.Statement]) -> str:
    """Return a statement a line, with a blank line between statements of different kinds."""
    lines, previous = [], None
    for statement in statements:
        if previous not in (None, type(statement)):
            lines.append("\n")
        lines.append(show(statement) + "\n")
        previous = type(statement)
    return "".join(lines)


def _quoted(text: str) -> str:
    """Characters that cannot be seen are escaped."""
    quoted = _encoded(text)
    return (
        quoted
        if quoted.isprintable()
        else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)
    )


def _joined(separator: str, nodes: Iterable[ast.Node]) -> str:
    return separator.join(map(show, nodes))


def clauses_of(node: ast.Alternative) -> list[str]:
    """Return the items with their weight, and then each other clause."""
    parts = [show(item) for item in node.items]
    for k, label in enumerate(node.labels):
        if label:
            parts[k] = f"{show(label)}:{parts[k]}"
    if node.weight:
        parts.append(f"@ {show(node.weight)}")
    parts = [" ".join(parts)]
    if node.decay:
        parts.append(f"decay {show(node.decay)}")
    if node.draws:
        parts.append(f"where {_joined(', ', node.draws)}")
    return (
        parts + [show(clause) for clause in clauses] if (clauses := node.flips + node.conditions) else parts
    )


def show(node: ast.Node) -> str:
    """The commonest nodes come first, and outside `match`, which is slow."""
    if isinstance(node, ast.Symbol):
        name = quoted_name(node.name)
        return f"{name}[{_joined(', ', node.indices)}]" if node.indices else name
    if isinstance(node, ast.String):
        return _quoted(node.text)
    if isinstance(node, ast.Number):
        return node.text
    if isinstance(node, ast.Name):
        return quoted_name(node.name)
    if isinstance(node, ast.Alternative):
        return " ".join(clauses_of(node))
    match node:
        case ast.Rules(lhs, alternatives) | ast.TreeRules(lhs, alternatives):
            left = show(lhs)
            return f"{left} -> " + _joined(f"\n{' ' * len(left)}  | ", alternatives)
        case ast.Wildcard():
            return "_"
        case ast.Range(low, high):
            return (
                f"{show(low)}{' ' * show(low).endswith('.')}..{' ' * show(high).startswith('.')}{show(high)}"
            )
        case ast.Strings(strings):
            return _joined(" ", strings)
        case ast.Pair(value, weight):
            return f"{show(value)}: {show(weight)}"
        case ast.Keyword(keyword, expression):
            return f"{show(keyword)}={show(expression)}"
        case ast.Call(name, arguments):
            return f"{quoted_name(name)}({_joined(', ', arguments)})"
        case ast.Draw(variable, key):
            return f"{show(variable)} ~ {show(key)}"
        case ast.Flip(switch, order):
            return f"flip {show(switch)}" + (f" ({_joined(' ', order)})" if order else "")
        case ast.Condition(switch, on):
            return f"if {'' if on else 'not '}{show(switch)}"
    return _tree_part(node)


def _weighted(text: str, weight: ast.Node | None) -> str:
    return f"{text} @ {show(weight)}" if weight else text


def _tree_part(node: ast.Node) -> str:
    match node:
        case ast.Term(label, children):
            return show(label) + (f"({_joined(', ', children)})" if children else "")
        case ast.TreeAlternative(rhs, weight):
            return _weighted(show(rhs), weight)
        case ast.Child(child, variables):
            return f"{quoted_name(child)}({_joined(', ', variables)})"
        case ast.TupleRule(name, components, calls, weight):
            left = ", ".join(_joined(" ", parts) for parts in components)
            return _weighted(" ".join([f"{show(name)}({left}) <-", *map(show, calls)]), weight)
        case ast.Constraint(names, weight):
            return f"[{_weighted(_joined(', ', names), weight).strip()}]"
        case ast.TagNode(name, constraint, nodes, foot):
            below = f"({_joined(', ', nodes)})" if nodes else "*" * foot
            return show(name) + (show(constraint) if constraint else "") + below
        case ast.Elementary(auxiliary, name, category, tree, weight):
            left = f"{'auxiliary' if auxiliary else 'initial'} {show(name)}"
            return _weighted(f"{left}{f' : {show(category)}' if category else ''} = {show(tree)}", weight)
    return _declaration(node)


def _declaration(node: ast.Node) -> str:
    match node:
        case ast.Header(name, kind):
            return f"grammar {show(name)}" + (f" : {show(kind)}" if kind else "")
        case ast.Start(symbol):
            return f"start {show(symbol)}"
        case ast.Weights(mode):
            return f"weights {show(mode)}"
        case ast.Use(target):
            return f"use {show(target)}"
        case ast.Feature(name, values):
            return f"feature {show(name)} = {_joined(' | ', values)}"
        case ast.Switch(name):
            return f"switch {show(name)}"
        case ast.Param(name, value):
            return f"param {show(name)} = {show(value)}"
        case ast.Lexicon(number):
            return f"lexicon {show(number)}"
        case ast.Dist(key, distribution):
            return f"dist {show(key)} = {show(distribution)}"
        case ast.Stems(name, source):
            return f"stems {show(name)} = {show(source)}"
        case ast.Voice(pattern, pieces):
            return f"voice {show(pattern)} = {_joined(' + ', pieces)}"
        case ast.Spell(names, end, beginning, result, after):
            rule = f"spell {_joined(', ', names)}: {show(end)} + {show(beginning)} = {show(result)}"
            return rule + (f" after {_joined(' ', after)}" if after else "")
    raise ValueError(f"{node!r} has no text")
