"""Reading many rules quickly. A large grammar has few shapes of rule, and the parser sees each shape once.

A *shape* is the types of some tokens, which are all that a parser looks at. The tree that it gives for the first
rule of a shape is filled with the words of the others. Such a *sketch* equals the parser's own statement, but its
parts are shared and have no spans. `Module.placed` has the parser read it again, when a place in it is needed.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from attrs import fields

from formalisms.core.filled import Filled
from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Source, Span
from grammar_lang.syntax import ast
from grammar_lang.syntax.tokens import MAX_NESTING, Token

Words = tuple[str, ...]
_Reader = Callable[[int, int], Iterable[ast.Statement]]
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
    parse: Callable[[list[Token]], ast.Statement]
    """Parses a statement, or raises a `Mistake`."""
    read: _Reader
    """Parses the text between two offsets, and reports its mistakes."""


def sketched(source: Source, notation: Notation) -> tuple[list[ast.Statement], Mapping[Span, ast.Statement]]:
    """Return a file's statements, with sketches for its rules, and a table of the rules in full, by their spans."""
    text, sketch, find_words = source.text, _Sketcher(notation).statement, notation.word.findall
    statements, done, missed = list[ast.Statement](), 0, False
    for found in notation.stretch.finditer(text):
        start, end = found.span(1)
        words = tuple(find_words(text, start, end))
        if ("->" in words or "<-" in words) and (statement := sketch(words)):
            if missed:
                statements += notation.read(done, start)
            statement.span, done, missed = Span(start, end), end, False
            statements.append(statement)
        else:
            missed = True
    statements += notation.read(done, len(text))
    return statements, Filled(partial(_only, notation.read))


def _only(read: _Reader, span: Span) -> ast.Statement:
    (statement,) = read(*span)
    return statement


class _Types(dict[str, str]):
    """The type of each word. Looking one up also puts its node in `nodes`."""

    def __init__(self, notation: Notation) -> None:
        self.meaning, self.nodes = notation.meaning, dict[str, Any]()

    def __missing__(self, word: str) -> str:
        kind, self.nodes[word] = self.meaning(word, ast.NOWHERE)
        self[word] = kind
        return kind


class _Sketcher:
    def __init__(self, notation: Notation) -> None:
        self.notation, types = notation, _Types(notation)
        self.type_of, self.nodes = types.__getitem__, types.nodes
        self.rules: dict[Words, _Filler] = {}
        self.alternatives: dict[Words, _Filler] = {}
        self.shared: dict[type, dict[Words, ast.Node]] = {ast.Symbol: {}, ast.Child: {}}

    def statement(self, words: Words) -> ast.Statement | None:
        """Return the sketch of a rule, or None if it has a mistake."""
        first, *others = _parted(words) if "|" in words else (words,)
        if (shape := tuple(map(self.type_of, first))) not in self.rules:
            self.rules[shape] = self.learn((), first)
        statement: ast.Statement | None = self.rules[shape](first)
        if statement is None or not others:
            return statement
        alternatives = tuple(map(self.alternative, others))
        if not isinstance(statement, ast.Rules | ast.TreeRules) or not all(alternatives):
            return None
        statement.alternatives += alternatives
        return statement

    def alternative(self, words: Words) -> Any:
        if (shape := tuple(map(self.type_of, words))) not in self.alternatives:
            self.alternatives[shape] = self.learn(("S", "->"), words)
        return self.alternatives[shape](words)

    def learn(self, left: Words, words: Words) -> _Filler:
        """Parse a rule, or an alternative after a left side, with the words' numbers for their spans."""
        tokens = []
        for k, word in enumerate(left + words, -len(left)):
            kind, node = self.notation.meaning(word, span := Span(k, k + 1))
            tokens.append(Token(kind, word, span, node))
        try:
            tree: Any = self.notation.parse(tokens) if tokens and words.count("(") <= MAX_NESTING else None
        except Mistake:
            tree = None
        slots = {id(token.node): token.span.start for token in tokens}
        return self.filler(tree.alternatives[0] if left and tree else tree, slots)

    def filler(self, part: object, slots: Mapping[int, int]) -> _Filler:
        nodes = self.nodes
        if isinstance(part, tuple) and part:
            return _joined([self.filler(each, slots) for each in part])
        if not isinstance(part, ast.Node):
            return lambda _: part
        if (slot := slots.get(id(part))) is not None:
            return lambda words: nodes[words[slot]]
        kind: Any = type(part)
        given = [field for field in fields(kind) if not field.kw_only]
        while given and getattr(part, given[-1].name) == given[-1].default:
            given.pop()
        fillers = [self.filler(getattr(part, field.name), slots) for field in given]
        if kind not in self.shared:
            return lambda words: kind(*[fill(words) for fill in fillers])
        (start, end), known, below = part.span, self.shared[kind], fillers[1:]

        def named(words: Words) -> ast.Node:
            if (own := words[start:end]) not in known:
                known[own] = kind(nodes[own[0]].name, *[fill(words) for fill in below])
            return known[own]

        return named


def _joined(fillers: Sequence[_Filler]) -> _Filler:
    if len(fillers) == 1:
        only = fillers[0]
        return lambda words: (only(words),)
    return lambda words: tuple([fill(words) for fill in fillers])


def _parted(words: Words) -> Iterator[Words]:
    start = 0
    for _ in range(words.count("|")):
        end = words.index("|", start)
        yield words[start:end]
        start = end + 1
    yield words[start:]
