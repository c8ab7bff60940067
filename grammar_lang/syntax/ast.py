"""The abstract syntax. Spans take no part in equality."""

from collections.abc import Sequence

from attrs import field, frozen

from grammar_lang.diagnostics import Diagnostic
from grammar_lang.source import Source, Span


@frozen
class Node:
    span: Span = field(default=Span(0, 0), eq=False, repr=False, kw_only=True)


@frozen
class Name(Node):
    name: str


@frozen
class Number(Node):
    """A number as written: an integer, a decimal or a fraction."""

    text: str


@frozen
class String(Node):
    text: str


@frozen
class Wildcard(Node):
    pass


@frozen
class Symbol(Node):
    """A nonterminal or a key. In a call, one without indices may also name a value, a feature or a param."""

    name: str
    indices: tuple[Name | Number | Wildcard, ...] = ()


@frozen
class Range(Node):
    low: Number | Symbol
    high: Number | Symbol


@frozen
class Strings(Node):
    """Strings side by side."""

    strings: tuple[String, ...]


@frozen
class Pair(Node):
    """`value: weight`."""

    value: Number | Symbol
    weight: Number | Symbol


@frozen
class Keyword(Node):
    """`name=value`."""

    name: Name
    value: "Expression"


@frozen
class Call(Node):
    name: str
    arguments: tuple["Expression | Pair | Keyword", ...]


Expression = Number | Symbol | Range | Strings | Call


@frozen
class Draw(Node):
    variable: Name
    key: Symbol


@frozen
class Flip(Node):
    switch: Name
    order: tuple[Number, ...] | None = None


@frozen
class Condition(Node):
    switch: Name
    on: bool = True


@frozen
class Alternative(Node):
    items: tuple[Symbol | String, ...]
    labels: tuple[Name | None, ...] = ()
    """Empty, or one for each item."""
    weight: Number | Name | None = None
    decay: Number | Name | None = None
    draws: tuple[Draw, ...] = ()
    flips: tuple[Flip, ...] = ()
    conditions: tuple[Condition, ...] = ()


@frozen
class Rules(Node):
    lhs: Symbol
    alternatives: tuple[Alternative, ...]


@frozen
class Term(Node):
    label: Name | String
    children: tuple["Term", ...] = ()


@frozen
class TreeAlternative(Node):
    rhs: Term
    weight: Number | Name | None = None


@frozen
class TreeRules(Node):
    lhs: Term
    alternatives: tuple[TreeAlternative, ...]


@frozen
class Child(Node):
    name: str
    variables: tuple[Name, ...]


@frozen
class TupleRule(Node):
    name: Name
    components: tuple[tuple[Name | String, ...], ...]
    children: tuple[Child, ...] = ()
    weight: Number | Name | None = None


@frozen
class Constraint(Node):
    names: tuple[Name, ...]
    weight: Number | Name | None = None


@frozen
class TagNode(Node):
    label: Name
    constraint: Constraint | None = None
    children: tuple["TagNode | String", ...] = ()
    foot: bool = False


@frozen
class Elementary(Node):
    auxiliary: bool
    name: Name
    category: Name | None
    tree: TagNode | String
    weight: Number | Name | None = None


@frozen
class Header(Node):
    name: Name
    kind: Name | None = None


@frozen
class Start(Node):
    symbol: Symbol


@frozen
class Weights(Node):
    mode: Name


@frozen
class Use(Node):
    target: String | Name


@frozen
class Feature(Node):
    name: Name
    values: tuple[Name, ...]


@frozen
class Switch(Node):
    name: Name


@frozen
class Param(Node):
    name: Name
    value: Number


@frozen
class Lexicon(Node):
    number: Number


@frozen
class Dist(Node):
    key: Symbol
    distribution: Call


@frozen
class Stems(Node):
    name: Name
    source: Call


@frozen
class Voice(Node):
    pattern: Symbol
    pieces: tuple[String | Call, ...]


@frozen
class Spell(Node):
    stems: tuple[Name, ...]
    end: String
    beginning: String
    result: String
    after: tuple[String, ...] = ()


@frozen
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
