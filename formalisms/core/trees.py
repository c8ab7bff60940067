"""Trees of any depth: nothing here recurses."""

import re
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from attrs import frozen

from formalisms.core.symbols import Nonterminal

Label = TypeVar("Label")
_Value = TypeVar("_Value")
MAX_DRAWN_DEPTH = 100

_UNSAFE_IN_BRACKETS = re.compile(r"[\s()\x00-\x1f]")
_BREAKS_LINES = re.compile(r"[\x00-\x1f\x85\u2028\u2029]")
_BRACKET_SPELLINGS = {"(": "-LRB-", ")": "-RRB-", " ": "␣"}


def line_safe(token: str) -> str:
    r"""Spell tabs, line breaks and other control characters as `\t`, `\n` and so on."""
    if token.isprintable():
        return token
    return _BREAKS_LINES.sub(lambda found: found[0].encode("unicode_escape").decode(), token)


def bracket_safe(text: str) -> str:
    """Spell a label or token so that a reader of Penn brackets sees one atom."""
    return _UNSAFE_IN_BRACKETS.sub(
        lambda found: _BRACKET_SPELLINGS.get(found[0]) or found[0].encode("unicode_escape").decode(), text
    )


def shown(label: object) -> str:
    """Spell a label or token for a picture: on one line, and with the empty one visible."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(label)) or "ε"


def bracket_leaf(token: str) -> str:
    """Spell a token, with the space before it. A backslash is kept off a bracket, which it might escape."""
    return f" {bracket_safe(token)}" + " " * token.endswith("\\")


@frozen(eq=False, repr=False)
class Tree(Generic[Label]):
    """A labelled node over subtrees and tokens. `str` gives Penn brackets."""

    label: Label
    children: tuple["Tree[Label] | str", ...] = ()

    def _events(self) -> Iterator["Tree[Label] | str | None"]:
        """Yield each node as it opens, each token, and None as a node closes."""
        pending: list[Tree[Label] | str | None] = [self]
        while pending:
            item = pending.pop()
            yield item
            if isinstance(item, Tree):
                pending.append(None)
                pending.extend(reversed(item.children))

    def subtrees(self) -> Iterator["Tree[Label]"]:
        """Yield this tree and all below it, in preorder."""
        return (item for item in self._events() if isinstance(item, Tree))

    def leaves(self) -> tuple[str, ...]:
        """Return the tokens. The empty leaf of a derived tree is none."""
        return tuple(item for item in self._events() if item and isinstance(item, str))

    def fold(
        self, node: Callable[[Label, list[_Value]], _Value], leaf: Callable[[str], _Value] | None = None
    ) -> _Value:
        """Combine each node's label with its children's values, bottom up. Without `leaf`, tokens have none."""
        labels, values = list[Label](), list[list[_Value]]([[]])
        for item in self._events():
            if isinstance(item, Tree):
                labels.append(item.label)
                values.append([])
            elif item is None:
                value = node(labels.pop(), values.pop())
                values[-1].append(value)
            elif leaf:
                values[-1].append(leaf(item))
        return values[0][0]

    def pretty(self) -> str:
        """Return the tree as an outline for a terminal."""
        lines, pending = [], list[tuple[Tree[Label] | str, str, str]]([(self, "", "")])
        while pending:
            item, first, rest = pending.pop()
            lines.append(first + shown(item.label if isinstance(item, Tree) else item))
            for k, child in enumerate(reversed(item.children) if isinstance(item, Tree) else ()):
                pending.append((child, rest + ("├─ " if k else "└─ "), rest + ("│  " if k else "   ")))
        return "\n".join(lines)

    def _repr_svg_(self) -> str | None:
        """Return a picture, as Jupyter asks, unless the tree is too large for one."""
        import svgling

        if self.fold(lambda _, below: 1 + max(below, default=0)) > MAX_DRAWN_DEPTH:
            return None
        nested: object = self.fold(lambda label, below: (shown(label), *below), lambda text: (shown(text),))
        return str(svgling.draw_tree(nested).get_svg().tostring())

    def _shape(self) -> tuple[object, ...]:
        return tuple((item.label,) if isinstance(item, Tree) else item for item in self._events())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self._shape() == other._shape()

    def __hash__(self) -> int:
        return hash(self._shape())

    def __str__(self) -> str:
        parts = []
        for item in self._events():
            if isinstance(item, Tree):
                parts.append(f" ({bracket_safe(str(item.label))}{'' if item.children else ' '}")
            else:
                parts.append(")" if item is None else bracket_leaf(item))
        return "".join(parts)[1:]

    def __repr__(self) -> str:
        return f"<Tree {self}>"


@frozen
class Step:
    """A node of a derivation: a ground nonterminal and what rewrote it."""

    nonterminal: Nonterminal
    rule: int | None
    """The rule's position in the grammar's `rules`, or None for the voicebox."""

    def __str__(self) -> str:
        indices = ",".join(map(str, self.nonterminal.indices))
        number = "" if self.rule is None else f"#{self.rule + 1}"
        return f"{self.nonterminal.name}{f'[{indices}]' if indices else ''}{number}"


@frozen
class Derivation:
    """A tree of steps, in surface order, and its natural log-probability.

    The log-probability is None while Pitman-Yor state is live, since it then depends on earlier sentences.
    """

    steps: Tree[Step]
    log_probability: float | None

    def __str__(self) -> str:
        return str(self.steps)

    def _repr_svg_(self) -> str | None:
        return self.steps._repr_svg_()
