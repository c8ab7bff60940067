"""The JSON file: its distributions, and its rules as trees of dotted labels."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any, NamedTuple, TypeVar

from attrs import Factory, define, frozen

from formalisms.core.errors import suggestion
from grammar_lang.diagnostics import Mistake
from grammar_lang.source import Source, Span, normal
from grammar_lang.syntax.tokens import MAX_NESTING
from grammar_lang.syntax.words import number_text, number_value

Label = tuple[str, ...]
_Entry = TypeVar("_Entry")
_TOKEN = re.compile(r"[()]|[^\s()]+")
_OLD_DIALECT = re.compile(r"~\$[yz]")
_RULE_FIELDS = ("rule", "zdists", "base_weight", "discount_factor", "switch", "alt")
_TYPES = ("uniform", "categorical", "sticky", "pyor")
THEMES = {"english": "en", "goose": "en", "japanese": "jp", "deutsch": "deutsch", "universal": "en"}


def is_variable(component: str) -> bool:
    return component.startswith(("$y", "$z"))


class Node(NamedTuple):
    label: Label
    children: tuple["Node", ...] = ()

    @property
    def is_state(self) -> bool:
        return self.label[0].startswith("$q")

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


@frozen
class TreeRule:
    lhs: Label
    rhs: Node
    draws: Mapping[str, Label]
    """The key template of each drawn variable, in the order of drawing."""
    weight: str
    decay: str
    span: Span
    switch: int | None = None
    alt: "tuple[Label, Node] | None" = None


@frozen
class Distribution:
    name: Label
    type: str
    span: Span
    values: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    """The values' weights, or a process's discount and strength."""
    base: Label | None = None


@define
class File:
    distributions: list[Distribution] = Factory(list)
    rules: list[TreeRule] = Factory(list)
    language: str | None = None
    """That of the voicebox's undotted codes, if the file names a theme."""
    mistakes: list[Mistake] = Factory(list)


class _Number(str):
    """A JSON number as it is written."""


class _Object(dict[str, Any]):
    span: Span

    def wrong(self, message: str, hint: str) -> Mistake:
        return Mistake("bad-entry", message, hint, self.span)

    def field(self, name: str, kind: type, what: str, default: Any = ...) -> Any:
        if name not in self and default is not ...:
            return default
        if type(value := self.get(name)) is not kind:
            raise self.wrong(f"`{name}` is {'not ' + what if name in self else 'missing'}", f"give it {what}")
        return value

    def number(self, name: str, default: Any = ...) -> str:
        return self.checked(self.field(name, _Number, "a number", default))

    def checked(self, number: str) -> str:
        try:
            return number_text(number_value(number))
        except ValueError as error:
            raise self.wrong(str(error), "write a smaller number") from None

    def listed(self, name: str, kind: type, what: str, default: Any = ...) -> list[Any]:
        entries: list[Any] = self.field(name, list, f"a list of {what}", default)
        if not all(isinstance(entry, kind) for entry in entries):
            raise self.wrong(f"`{name}` is not a list of {what}", "check each of its entries")
        return entries


def _load(text: str) -> object:
    def parse_object(start: tuple[str, int], *others: Any) -> tuple[_Object, int]:
        pairs, end = JSONObject(start, *others)
        found = _Object(pairs)
        found.span = Span(start[1] - 1, end)
        return found, end

    decoder: Any = json.JSONDecoder(parse_float=_Number, parse_int=_Number)
    decoder.parse_object = parse_object
    decoder.scan_once = py_make_scanner(decoder)
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        message = f"this is not JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"
        raise Mistake(
            "syntax", message, "check the commas and quotes", Span(error.pos, error.pos + 1)
        ) from None
    except RecursionError:
        raise Mistake(
            "too-deep", "this JSON is nested too deeply", "a grammar has three levels", Span(0, 1)
        ) from None


class _Reader:
    def __init__(self, text: str) -> None:
        self.separator = re.compile("[.~]" if _OLD_DIALECT.search(text) else r"\.")

    def text(self, text: str, entry: _Object) -> str:
        if not text.isascii() and re.search("[\ud800-\udfff]", text):
            raise entry.wrong("this has an escape that means no character", "write the character itself")
        return normal(text)

    def label(self, text: str, entry: _Object) -> Label:
        return tuple(self.separator.split(self.text(text, entry)))

    def trees(self, text: str, entry: _Object) -> list[Node]:
        levels: list[list[Node]] = [[]]
        for token in _TOKEN.findall(text):
            if token == "(":
                levels.append([])
                if len(levels) > MAX_NESTING:
                    raise entry.wrong(
                        f"brackets are nested more than {MAX_NESTING} deep", "name the inner part"
                    )
            elif token != ")":
                levels[-1].append(Node(self.label(token, entry)))
            elif len(levels) == 1 or not levels[-1] or levels[-1][0].children:
                raise entry.wrong("a `)` here closes no tree with a label", "a tree is `(label child ...)`")
            else:
                first, *children = levels.pop()
                levels[-1].append(
                    Node(first.label, tuple(children) or (Node(("*eps*",)),) * (not first.is_state))
                )
        if len(levels) > 1:
            raise entry.wrong("a `(` here is never closed", "a tree is `(label child ...)`")
        return levels[0]

    def sides(self, text: str, entry: _Object, shorthand: bool) -> tuple[Label, Node]:
        if text.count("->") != 1:
            raise entry.wrong(
                "a rule has one `->`", "write `$qs -> (S $qnp $qvp)`, or `S -> NP VP` in `grammar`"
            )
        left, right = (self.trees(side, entry) for side in text.split("->"))
        if shorthand and not text.lstrip().startswith("$q"):
            left, right = ([_state(node) for node in nodes] for nodes in (left, right))
            right = [Node(("X",), tuple(right) or (Node(("*eps*",)),))]
        nodes = [node for tree in left + right for node in tree.walk()]
        bound = next((node.label[0] for node in nodes if node.label[0].startswith("$x")), None)
        if bound or any(node.is_state and node.children for node in nodes):
            what = f"binds a subtree to `{bound}`" if bound else "gives a state a subtree"
            message = f"the rule `{text}` {what}, so this file is a stage of a transducer cascade"
            hint = "only a grammar in one file, whose states have no children, can be read"
            raise Mistake("transducer-rule", message, hint, entry.span)
        if len(left) != 1 or not left[0].is_state:
            hint = "begin it with a capital letter" if shorthand else "begin it with `$q`"
            raise entry.wrong("the left side is not one state", hint)
        return left[0].label, right[0] if len(right) == 1 else Node(
            ("X",), tuple(right) or (Node(("*eps*",)),)
        )

    def rule(self, entry: _Object, shorthand: bool) -> TreeRule:
        lhs, rhs = self.sides(entry.field("rule", str, "a string"), entry, shorthand)
        for name in entry.keys() - _RULE_FIELDS:
            hint = suggestion(name, _RULE_FIELDS, f"the fields are {', '.join(_RULE_FIELDS)}")
            raise entry.wrong(f"a rule has no field `{name}`", hint)
        draws = {
            f"$z{k}": self.label(key, entry)
            for k, key in enumerate(entry.listed("zdists", str, "keys", []), 1)
        }
        switch = alt = None
        if "switch" in entry and "alt" in entry:
            if not re.fullmatch(r"\d{1,3}", position := entry.number("switch")):
                raise entry.wrong("`switch` is not a position", "positions count from 0")
            switch, alt = int(position), self.sides(entry.field("alt", str, "a string"), entry, shorthand)
        for left, right in [(lhs, rhs), *([alt] if alt else [])]:
            _check_variables(left, right, draws, entry)
        numbers = entry.number("base_weight", "1"), entry.number("discount_factor", "1")
        return TreeRule(lhs, rhs, draws, *numbers, entry.span, switch, alt)

    def distribution(self, entry: _Object) -> Distribution:
        name, kind = (
            self.label(entry.field("name", str, "a string"), entry),
            entry.field("type", str, "a string"),
        )
        if kind not in _TYPES:
            hint = suggestion(kind, _TYPES, f"the types are {', '.join(_TYPES)}")
            raise entry.wrong(f"`{kind}` is not a type of distribution", hint)
        if kind == "pyor":
            base = entry.get("base")
            base = base[0] if isinstance(base, list) and len(base) == 1 else base
            if not isinstance(base, str | None):
                raise entry.wrong("`base` is not one key", "give it a string")
            numbers = entry.number("discount"), entry.number("strength")
            return Distribution(
                name, kind, entry.span, (), numbers, self.label(base, entry) if base else None
            )
        weights = (
            [] if kind == "uniform" else list(map(entry.checked, entry.listed("weights", _Number, "numbers")))
        )
        default = ... if kind == "uniform" else list(map(str, range(len(weights))))
        values = entry.listed("labels" if "labels" in entry else "domain", str, "strings or numbers", default)
        if not values or "" in values or (kind != "uniform" and len(values) != len(weights)):
            raise entry.wrong(
                "its values are missing, or differ in number from its weights", "give each a weight"
            )
        return Distribution(
            name, kind, entry.span, tuple(self.text(value, entry) for value in values), tuple(weights)
        )


def _state(node: Node) -> Node:
    if node.children or not node.label[0][:1].isupper():
        return node
    name, *indices = (component.lower() for component in node.label)
    return Node((f"$q{name}", *indices))


def _check_variables(lhs: Label, rhs: Node, draws: Mapping[str, Label], entry: _Object) -> None:
    bound = {component for component in lhs if component.startswith("$y")}

    def check(label: Label) -> None:
        for component in label:
            if is_variable(component) and component not in bound:
                hint = "a `$y` stands on the left side, and `$zN` is drawn from entry N of `zdists`"
                raise Mistake("unbound-variable", f"nothing gives `{component}` a value", hint, entry.span)

    check(lhs)
    for variable, key in draws.items():
        check(key)
        bound.add(variable)
    for node in rhs.walk():
        check(node.label)


def read_file(source: Source) -> File:
    """Each entry is read apart, so that one mistake hides no other. A cascade's first rule says all there is."""
    file, reader = File(), _Reader(source.text)

    def each(entries: list[_Object], read: Callable[[_Object], _Entry]) -> Iterator[_Entry]:
        for entry in entries:
            try:
                yield read(entry)
            except Mistake as mistake:
                file.mistakes.append(mistake)

    try:
        top = _load(source.text)
        if not isinstance(top, _Object) or not top.keys() & {"grammar", "rules"}:
            message = "this JSON is neither a testperanto grammar nor a frozen language"
            raise Mistake("bad-entry", message, "the one has `rules` or `grammar`", Span(0, 1))
        if (theme := top.field("theme", str, "a string", None)) not in (None, *THEMES):
            raise top.wrong(f"there is no theme `{theme}`", f"the themes are {', '.join(THEMES)}")
        shorthand, file.language = "grammar" in top, THEMES.get(theme)
        file.distributions += each(top.listed("distributions", _Object, "objects", []), reader.distribution)
        entries = top.listed("grammar" if shorthand else "rules", _Object, "objects")
        file.rules += each(entries, lambda entry: reader.rule(entry, shorthand))
        if not file.mistakes and all(rule.lhs != ("$qstart",) for rule in file.rules):
            raise top.wrong("no rule rewrites the start", "it is `$qstart`, or `START` in `grammar`")
    except Mistake as mistake:
        file.mistakes.append(mistake)
    cascade = [mistake for mistake in file.mistakes if mistake.code == "transducer-rule"]
    file.mistakes = sorted(cascade, key=lambda mistake: "$x" not in mistake.message)[:1] or file.mistakes
    return file
