"""Reading trees in Penn brackets, on one line each or on many."""

import re
from collections.abc import Iterator

from formalisms.core.errors import WrigError
from formalisms.core.trees import Tree
from grammar_lang.source import normal
from wrig.corpus.reading import File, name_of, stretches

_TOKEN = re.compile(r"[()]|[^\s()]+")
_UNLABELLED = "ROOT"


def read_trees(path: File, encoding: str | None = None) -> Iterator[Tree[str]]:
    """Yield each tree. An outer bracket without a label is labelled `ROOT`."""
    return (tree for tree in _read(path, encoding, False) if isinstance(tree, Tree))


def read_derived_trees(path: File, encoding: str | None = None) -> Iterator[Tree[str] | str]:
    """Yield each tree, of which a token alone on its line is one: a lone leaf."""
    return _read(path, encoding, True)


def _read(path: File, encoding: str | None, lone_leaves: bool) -> Iterator[Tree[str] | str]:
    name, opened, expects_label = name_of(path), 0, False
    labels, children = list[str](), list[list[Tree[str] | str]]()
    for first, text in stretches(path, encoding):
        for line, content in enumerate(normal(text).split("\n"), first):
            for token in _TOKEN.findall(content):
                if token == "(":
                    if expects_label and len(labels) > 1:
                        raise WrigError(
                            f"{name}:{line}: a node has no label; is the tree of line {opened} closed?"
                        )
                    opened = opened if labels else line
                    labels.append(_UNLABELLED)
                    children.append([])
                elif not labels:
                    if not lone_leaves or token == ")" or content.strip() != token:
                        raise WrigError(f"{name}:{line}: `{token[:40]}` stands outside any tree")
                    yield token
                elif token == ")":
                    tree = Tree(labels.pop(), tuple(children.pop()))
                    if labels:
                        children[-1].append(tree)
                    else:
                        yield tree
                elif expects_label:
                    labels[-1] = token
                else:
                    children[-1].append(token)
                expects_label = token == "("
    if labels:
        raise WrigError(f"{name}:{opened}: this tree is never closed")
