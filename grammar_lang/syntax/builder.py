"""From Lark's reductions to AST nodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lark import Token, Transformer, v_args

from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Span
from grammar_lang.syntax import ast


def over(first: Any, last: Any) -> Span:
    """Return the span from one node or span to another."""
    return Span(getattr(first, "span", first).start, getattr(last, "span", last).end)


def _with_nodes(method: Callable[..., Any], _rule: str, children: list[Any], _meta: object) -> Any:
    return method(*[child.value if isinstance(child, Token) else child for child in children])


@v_args(wrapper=_with_nodes)
class Builder(Transformer[Any, ast.Statement]):
    """Each method gets the nodes of its rule in a .lark file. A keyword or a bracket arrives as its span."""

    def header(self, keyword: Span, name: ast.Name, kind: ast.Name | None) -> ast.Header:
        return ast.Header(name, kind, span=over(keyword, kind or name))

    def start(self, keyword: Span, symbol: ast.Symbol) -> ast.Start:
        return ast.Start(symbol, span=over(keyword, symbol))

    def weights(self, keyword: Span, mode: ast.Name) -> ast.Weights:
        return ast.Weights(mode, span=over(keyword, mode))

    def use(self, keyword: Span, target: ast.String | ast.Name) -> ast.Use:
        return ast.Use(target, span=over(keyword, target))

    def feature(self, keyword: Span, name: ast.Name, *values: ast.Name) -> ast.Feature:
        return ast.Feature(name, values, span=over(keyword, values[-1]))

    def switch(self, keyword: Span, name: ast.Name) -> ast.Switch:
        return ast.Switch(name, span=over(keyword, name))

    def param(self, keyword: Span, name: ast.Name, value: ast.Number) -> ast.Param:
        return ast.Param(name, value, span=over(keyword, value))

    def lexicon(self, keyword: Span, number: ast.Number) -> ast.Lexicon:
        return ast.Lexicon(number, span=over(keyword, number))

    def dist(self, keyword: Span, key: ast.Symbol, call: ast.Call) -> ast.Dist:
        return ast.Dist(key, call, span=over(keyword, call))

    def stems(self, keyword: Span, name: ast.Name, call: ast.Call) -> ast.Stems:
        return ast.Stems(name, call, span=over(keyword, call))

    def voice(self, keyword: Span, pattern: ast.Symbol, *pieces: ast.String | ast.Call) -> ast.Voice:
        return ast.Voice(pattern, pieces, span=over(keyword, pieces[-1]))

    def spell(self, keyword: Span, *parts: Any) -> ast.Spell:
        *names, end, beginning, result, word, contexts = parts
        if word and word.name != "after":
            raise Mistake("syntax", f"`{word.name}` cannot follow a spelling", "write `after`", word.span)
        after = contexts.strings if contexts else ()
        return ast.Spell(tuple(names), end, beginning, result, after, span=over(keyword, contexts or result))

    def rules(self, lhs: ast.Symbol, *alternatives: ast.Alternative) -> ast.Rules:
        return ast.Rules(lhs, alternatives, span=over(lhs, alternatives[-1]))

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
        span = over(parts[0], parts[-1])
        return ast.Alternative(tuple(items), tuple(labels) if any(labels) else (), **clauses, span=span)

    def tree_rules(self, lhs: ast.Term, *alternatives: ast.TreeAlternative) -> ast.TreeRules:
        return ast.TreeRules(lhs, alternatives, span=over(lhs, alternatives[-1]))

    def tree_alternative(self, rhs: ast.Term, weight: "_Amount | None") -> ast.TreeAlternative:
        return ast.TreeAlternative(rhs, weight.value if weight else None, span=over(rhs, weight or rhs))

    def term(self, label: ast.Name | ast.String, *children: Any) -> ast.Term:
        return ast.Term(label, children[:-1], span=over(label, (label, *children)[-1]))

    def tuple_rule(self, name: ast.Name, *parts: Any) -> ast.TupleRule:
        components = tuple(part for part in parts if type(part) is tuple)
        children = tuple(part for part in parts if isinstance(part, ast.Child))
        span = over(name, parts[-1] or parts[-2])
        return ast.TupleRule(name, components, children, parts[-1] and parts[-1].value, span=span)

    def component(self, *parts: ast.Name | ast.String) -> tuple[ast.Name | ast.String, ...]:
        return parts

    def child(self, name: ast.Name, *variables: Any) -> ast.Child:
        return ast.Child(name.name, variables[:-1], span=over(name, variables[-1]))

    def initial(self, keyword: Span) -> tuple[bool, Span]:
        return False, keyword

    def auxiliary(self, keyword: Span) -> tuple[bool, Span]:
        return True, keyword

    def elementary(
        self, keyword: tuple[bool, Span], name: ast.Name, category: ast.Name | None, tree: Any, weight: Any
    ) -> ast.Elementary:
        span = over(keyword[1], weight or tree)
        return ast.Elementary(keyword[0], name, category, tree, weight and weight.value, span=span)

    def node(self, label: ast.Name, constraint: ast.Constraint | None, *rest: Any) -> ast.TagNode:
        span = over(label, (constraint or label, *rest)[-1])
        return ast.TagNode(label, constraint, rest[:-1], len(rest) == 1, span=span)

    def constraint(self, *parts: Any) -> ast.Constraint:
        start, *names, weight, end = parts
        return ast.Constraint(tuple(names), weight and weight.value, span=over(start, end))

    def labelled(self, label: ast.Name, item: ast.Symbol | ast.String) -> "_Labelled":
        return _Labelled(label, item, over(label, item))

    def weight(self, keyword: Span, value: ast.Number | ast.Name) -> "_Amount":
        return _Amount("weight", value, over(keyword, value))

    def decay(self, keyword: Span, value: ast.Number | ast.Name) -> "_Amount":
        return _Amount("decay", value, over(keyword, value))

    def draw(self, variable: ast.Name, key: ast.Symbol) -> ast.Draw:
        return ast.Draw(variable, key, span=over(variable, key))

    def flip(self, keyword: Span, switch: ast.Name, *order: Any) -> ast.Flip:
        return ast.Flip(switch, order[:-1] or None, span=over(keyword, order[-1] if order else switch))

    def condition(self, keyword: Span, *names: ast.Name) -> ast.Condition:
        return ast.Condition(names[-1], len(names) == 1, span=over(keyword, names[-1]))

    def symbol(self, name: ast.Name, *indices: Any) -> ast.Symbol:
        return ast.Symbol(name.name, indices[:-1], span=over(name, indices[-1]) if indices else name.span)

    def call(self, name: ast.Name, *arguments: Any) -> ast.Call:
        return ast.Call(name.name, arguments[:-1], span=over(name, arguments[-1]))

    def range(self, low: ast.Number | ast.Symbol, high: ast.Number | ast.Symbol) -> ast.Range:
        return ast.Range(low, high, span=over(low, high))

    def strings(self, *strings: ast.String) -> ast.Strings:
        return ast.Strings(strings, span=over(strings[0], strings[-1]))

    def pair(self, value: ast.Number | ast.Symbol, weight: ast.Number | ast.Symbol) -> ast.Pair:
        return ast.Pair(value, weight, span=over(value, weight))

    def keyword(self, name: ast.Name, value: ast.Expression) -> ast.Keyword:
        return ast.Keyword(name, value, span=over(name, value))


class _Labelled(NamedTuple):
    label: ast.Name
    item: ast.Symbol | ast.String
    span: Span


class _Amount(NamedTuple):
    clause: str
    value: ast.Number | ast.Name
    span: Span


_CLAUSES = {ast.Draw: "draws", ast.Flip: "flips", ast.Condition: "conditions"}
