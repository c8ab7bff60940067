"""Reading many rules quickly. A large grammar has few shapes of rule, and the parser sees each only twice.

A *shape* is the types of some tokens, which are all that a parser looks at. The tree that it gives for one
rule of a shape is filled with the words of the others. Such a *sketch* equals the parser's own statement, but its
parts are shared and have no spans. `Module.placed` has the parser read it again, when a place in it is needed.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import getitem
from typing import Any, NamedTuple

from attrs import fields

from formalisms.core.filled import Filled
from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.tokens import MAX_NESTING, Token

Words = tuple[str, ...]
_Filler = Callable[[Words], Any]
"""Makes a part of a tree from the words of its rule."""


class Notation(NamedTuple):
    """A format whose rules have `->` or `<-`, and `|` between their alternatives."""

    stretch: re.Pattern[str]
    """Its group is a stretch of text that is one whole statement, if it is a rule at all."""
    word: re.Pattern[str]
    """Its group is the text of a token."""
    meaning: Callable[[str, Span], tuple[str, object]]
    """Gives a word's type and its node."""
    lines: Callable[[str, int, int], Iterable[list[Token]]]
    """Gives the tokens of a text between two offsets."""
    parse: Callable[[list[Token]], ast.Statement]
    """Parses a statement, or raises a `Mistake`."""


def sketched(
    text: str, notation: Notation, read: Callable[[int, int], Iterable[ast.Statement]]
) -> list[ast.Statement]:
    """Return a text's statements, with sketches for its rules. `read` parses what lies between those."""
    sketch, find_words = _Sketcher(notation).statement, notation.word.findall
    statements, done, missed = list[ast.Statement](), 0, False
    for found in notation.stretch.finditer(text):
        start, end = span = found.span(1)
        words = tuple(find_words(text, start, end))
        if ("->" in words or "<-" in words) and (statement := sketch(words)):
            if missed:
                statements += read(done, start)
            statement.span, done, missed = ast.Sketch._make(span), end, False
            statements.append(statement)
        else:
            missed = True
    statements += read(done, len(text))
    return statements


class Placer:
    """Parses a rule of a text again, given its span: all of it, or its left side and one alternative."""

    def __init__(self, text: str, notation: Notation) -> None:
        self.text, self.notation = text, notation
        self.cuts = Filled(self._cuts)
        self.known: dict[tuple[Span, int | None], ast.Statement] = {}

    def _cuts(self, span: Span) -> list[tuple[int, int]]:
        found = self.notation.word.finditer(self.text, *span)
        return [*(word.span(1) for word in found if word[1] in ("->", "|")), (span.end, span.end)]

    def _tokens(self, start: int, end: int) -> list[Token]:
        found = self.notation.lines(self.text, start, end)
        return [token for line in found for token in line if token.type != "COMMENT"]

    def __call__(self, span: Span, alternative: int | None) -> ast.Statement:
        if (span, alternative) not in self.known:
            if alternative is None:
                tokens = self._tokens(*span)
            else:
                cuts = self.cuts[span]
                *left, arrow = self._tokens(span.start, cuts[0][1])
                tokens = [*left, arrow._replace(span=Span(*cuts[alternative]))]
                tokens += self._tokens(cuts[alternative][1], cuts[alternative + 1][0])
            self.known[span, alternative] = self.notation.parse(tokens)
        return self.known[span, alternative]


class _Leaf(NamedTuple):
    """A node that is made from one word. Leaves side by side are filled together."""

    nodes: Mapping[str, ast.Node]
    slot: int


class _Sketcher:
    def __init__(self, notation: Notation) -> None:
        self.notation, self.type_of = notation, Filled(self._type_of).__getitem__
        self.nodes: dict[str, Any] = {}
        """That of each word whose type was looked up."""
        self.symbols = Filled[str, ast.Node](lambda word: ast.Symbol(self.nodes[word].name))
        self.shared: dict[type, dict[Words, ast.Node]] = {ast.Symbol: {}, ast.Child: {}}
        self.seen: set[Words] = set()
        self.rules: dict[Words, _Filler] = {}
        self.alternatives: dict[Words, _Filler] = {}

    def _type_of(self, word: str) -> str:
        kind, self.nodes[word] = self.notation.meaning(word, ast.NOWHERE)
        return kind

    def statement(self, words: Words, eager: bool = False) -> ast.Statement | None:
        """Return the sketch of a rule. None if it has a mistake, or a shape that may never come again."""
        if "|" in words:
            first, *others = _parted(words)
            statement, alternatives = self.statement(first, True), tuple(map(self.alternative, others))
            if not isinstance(statement, ast.Rules | ast.TreeRules) or not all(alternatives):
                return None
            statement.alternatives += alternatives
            return statement
        if (fill := self.rules.get(shape := tuple(map(self.type_of, words)))) is None:
            if not eager and shape not in self.seen:
                self.seen.add(shape)
                return None
            fill = self.rules[shape] = self.learn((), words)
        rule: ast.Statement | None = fill(words)
        return rule

    def alternative(self, words: Words) -> Any:
        if (fill := self.alternatives.get(shape := tuple(map(self.type_of, words)))) is None:
            fill = self.alternatives[shape] = self.learn(("S", "->"), words)
        return fill(words)

    def learn(self, left: Words, words: Words) -> _Filler:
        """Parse a rule, or an alternative after a left side, with the words' numbers for their spans."""
        tokens = []
        for k, word in enumerate(left + words, -len(left)):
            kind, node = self.notation.meaning(word, span := Span(k, k + 1))
            tokens.append(Token(kind, word, span, node))
        is_rule = any(token.text in ("->", "<-") for token in tokens)
        try:
            tree: Any = self.notation.parse(tokens) if is_rule and words.count("(") <= MAX_NESTING else None
        except Mistake:
            tree = None
        slots = {id(token.node): token.span.start for token in tokens}
        return _plain(self.filler(tree.alternatives[0] if left and tree else tree, slots))

    def filler(self, part: object, slots: Mapping[int, int]) -> _Filler | _Leaf:
        if isinstance(part, tuple) and part:
            return _joined([self.filler(each, slots) for each in part])
        if not isinstance(part, ast.Node):
            return lambda _: part
        (start, end), nodes, kind = part.span, self.nodes, type(part)
        if id(part) in slots or (kind is ast.Symbol and end - start == 1):
            return _Leaf(nodes if id(part) in slots else self.symbols, start)
        given = [field for field in fields(kind) if not field.kw_only]
        while given and getattr(part, given[-1].name) == given[-1].default:
            given.pop()
        fillers = [self.filler(getattr(part, field.name), slots) for field in given]
        if (known := self.shared.get(kind)) is None:
            return _applied(kind, fillers)
        make = _applied(kind, [lambda words: nodes[words[start]].name, *fillers[1:]])
        return lambda words: known.get(own := words[start:end]) or known.setdefault(own, make(words))


def _plain(filler: _Filler | _Leaf) -> _Filler:
    if isinstance(filler, _Leaf):
        nodes, slot = filler
        return lambda words: nodes[words[slot]]
    return filler


def _applied(make: Callable[..., Any], fillers: Sequence[_Filler | _Leaf]) -> _Filler:
    match plain := list(map(_plain, fillers)):
        case [a]:
            return lambda words: make(a(words))
        case [a, b]:
            return lambda words: make(a(words), b(words))
        case [a, b, c]:
            return lambda words: make(a(words), b(words), c(words))
    return lambda words: make(*[fill(words) for fill in plain])


def _joined(fillers: Sequence[_Filler | _Leaf]) -> _Filler:
    leaves, plain = [each for each in fillers if isinstance(each, _Leaf)], list(map(_plain, fillers))
    if len(plain) == 1:
        only = plain[0]
        return lambda words: (only(words),)
    if len(leaves) == len(fillers) == leaves[-1].slot + 1 - leaves[0].slot:
        tables, stretch = [leaf.nodes for leaf in leaves], slice(leaves[0].slot, leaves[-1].slot + 1)
        return lambda words: tuple(map(getitem, tables, words[stretch]))
    return lambda words: tuple([fill(words) for fill in plain])


def _parted(words: Words) -> Iterator[Words]:
    start = 0
    for _ in range(words.count("|")):
        end = words.index("|", start)
        yield words[start:end]
        start = end + 1
    yield words[start:]
