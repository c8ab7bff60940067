"""The abstract syntax. Spans take no part in equality.

Nodes may be shared, so none is changed once its statement is read. They are not frozen, as that makes them slow.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from attrs import define, field, frozen

from grammar_lang.diagnostics import Diagnostic
from grammar_lang.source import Source, Span

NOWHERE = Span(0, 0)


class Sketch(Span):
    """The span of a rule whose parts have none. It may take in a comment at the end."""

    __slots__ = ()


@define
class Node:
    span: Span = field(default=NOWHERE, eq=False, repr=False, kw_only=True)


@define
class Name(Node):
    name: str


@define
class Number(Node):
    """A number as written: an integer, a decimal or a fraction."""

    text: str


@define
class String(Node):
    text: str


@define
class Wildcard(Node):
    pass


@define
class Symbol(Node):
    """A nonterminal or a key. In a call, one without indices may also name a value, a feature or a param."""

    name: str
    indices: tuple[Name | Number | Wildcard, ...] = ()


@define
class Range(Node):
    low: Number | Symbol
    high: Number | Symbol


@define
class Strings(Node):
    """Strings side by side."""

    strings: tuple[String, ...]


@define
class Pair(Node):
    """`value: weight`."""

    value: Number | Symbol
    weight: Number | Symbol


@define
class Keyword(Node):
    """`name=value`."""

    name: Name
    value: "Expression"


@define
class Call(Node):
    name: str
    arguments: tuple["Expression | Pair | Keyword", ...]


Expression = Number | Symbol | Range | Strings | Call


@define
class Draw(Node):
    variable: Name
    key: Symbol


@define
class Flip(Node):
    switch: Name
    order: tuple[Number, ...] | None = None


@define
class Condition(Node):
    switch: Name
    on: bool = True


@define
class Alternative(Node):
    items: tuple[Symbol | String, ...]
    labels: tuple[Name | None, ...] = ()
    """Empty, or one for each item."""
    weight: Number | Name | None = None
    decay: Number | Name | None = None
    draws: tuple[Draw, ...] = ()
    flips: tuple[Flip, ...] = ()
    conditions: tuple[Condition, ...] = ()


@define
class Rules(Node):
    lhs: Symbol
    alternatives: tuple[Alternative, ...]


@define
class Term(Node):
    label: Name | String
    children: tuple["Term", ...] = ()


@define
class TreeAlternative(Node):
    rhs: Term
    weight: Number | Name | None = None


@define
class TreeRules(Node):
    lhs: Term
    alternatives: tuple[TreeAlternative, ...]


@define
class Child(Node):
    name: str
    variables: tuple[Name, ...]


@define
class TupleRule(Node):
    name: Name
    components: tuple[tuple[Name | String, ...], ...]
    children: tuple[Child, ...] = ()
    weight: Number | Name | None = None


@define
class Constraint(Node):
    names: tuple[Name, ...]
    weight: Number | Name | None = None


@define
class TagNode(Node):
    label: Name
    constraint: Constraint | None = None
    children: tuple["TagNode | String", ...] = ()
    foot: bool = False


@define
class Elementary(Node):
    auxiliary: bool
    name: Name
    category: Name | None
    tree: TagNode | String
    weight: Number | Name | None = None


@define
class Header(Node):
    name: Name
    kind: Name | None = None


@define
class Start(Node):
    symbol: Symbol


@define
class Weights(Node):
    mode: Name


@define
class Use(Node):
    target: String | Name


@define
class Feature(Node):
    name: Name
    values: tuple[Name, ...]


@define
class Switch(Node):
    name: Name


@define
class Param(Node):
    name: Name
    value: Number


@define
class Lexicon(Node):
    number: Number


@define
class Dist(Node):
    key: Symbol
    distribution: Call


@define
class Stems(Node):
    name: Name
    source: Call


@define
class Voice(Node):
    pattern: Symbol
    pieces: tuple[String | Call, ...]


@define
class Spell(Node):
    stems: tuple[Name, ...]
    end: String
    beginning: String
    result: String
    after: tuple[String, ...] = ()


@define
class Broken(Node):
    """A statement with a syntax error, and the names that it seems to define, so that they are not missed."""

    keyword: str
    names: tuple[str, ...]


Statement = (
    Rules
    | TreeRules
    | TupleRule
    | Elementary
    | Header
    | Start
    | Weights
    | Use
    | Feature
    | Switch
    | Param
    | Lexicon
    | Dist
    | Stems
    | Voice
    | Spell
    | Broken
)
_Node = TypeVar("_Node", bound=Node)


@frozen(eq=False)
class Module:
    """One file."""

    source: Source
    statements: Sequence[Statement]
    diagnostics: Sequence[Diagnostic] = ()
    syntax: str = "indexed"
    """The syntax of its rules: `indexed`, or that of the kind `cftg`, `mcfg` or `tag`."""
    foreign: bool = False
    """Whether it is another tool's file, in which an undefined nonterminal is a dead end."""
    placer: Callable[[Span, int | None], Statement] | None = None
    """Reads a sketch again: all of it, or its left side and the alternative with a number."""

    def placed(self, node: _Node) -> _Node:
        """Return a statement with the spans of all its parts."""
        if self.placer and isinstance(node.span, Sketch):
            return cast(_Node, self.placer(node.span, None))
        return node

    def placed_alternative(self, rules: Rules | TreeRules, number: int) -> tuple[Node, Node]:
        """Return the left side and one alternative, with their spans, without reading all the others."""
        if self.placer and isinstance(rules.span, Sketch):
            rules, number = cast(Rules | TreeRules, self.placer(rules.span, number)), 0
        return rules.lhs, rules.alternatives[number]
