"""How a rule's derivation is read: the one thing that tells tree and tuple grammars from plain ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from formalisms.core.trees import Tree, bracket_leaf, bracket_safe


class Leaf(NamedTuple):
    """The token of a terminal item of the rule's skeleton."""

    item: int


class Component(NamedTuple):
    """One component of what a nonterminal item yields."""

    item: int
    number: int = 0


class Argument(NamedTuple):
    """What the rule above passed in this position."""

    number: int


class Mark(NamedTuple):
    """A part of a derived tree: `(` with a node's label, a leaf's text, or `)` after any padding."""

    bracket: str
    text: str = ""

    @property
    def spelled(self) -> str:
        """In Penn brackets, with the space that goes before it."""
        if not self.bracket:
            return bracket_leaf(self.text)
        return f" ({bracket_safe(self.text)}" if self.bracket == "(" else f"{self.text})"


Segment = Sequence[Leaf | Component | Argument | Mark]


class Template(NamedTuple):
    components: Sequence[Segment]
    arguments: Mapping[int, Sequence[Segment]]
    """What the rule passes to each item that takes arguments."""


def tree_from(marks: Iterable[Mark]) -> Tree[str] | str:
    """Return the derived tree that some marks spell."""
    labels, children = [], list[list[Tree[str] | str]]([[]])
    for bracket, text in marks:
        if bracket == "(":
            labels.append(text)
            children.append([])
        else:
            item = Tree(labels.pop(), tuple(children.pop())) if bracket else text
            children[-1].append(item)
    return children[0][0]
