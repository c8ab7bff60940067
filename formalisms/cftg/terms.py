"""Terms: trees of terminals, nonterminals and variables.

A *stub* of rank k is a term whose variables x1 to xk are the children of its foot. A *context* of rank k is a
term with one `HOLE` that has k children. Filling the hole with a stub hangs those children under the foot.
"""

from collections.abc import Iterator, Mapping, Sequence

from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.core.trees import Tree

Label = Terminal | Nonterminal | Variable
Term = Tree[Label]
Path = tuple[int, ...]
HOLE = Nonterminal("□")


def term(label: Label, *children: Term) -> Term:
    return Tree(label, children)


def children_of(node: Term) -> tuple[Term, ...]:
    return node.children  # type: ignore[return-value]


def parameters(rank: int) -> tuple[Variable, ...]:
    return tuple(Variable(f"x{k + 1}") for k in range(rank))


def term_text(node: Term) -> str:
    return node.fold(lambda label, below: f"{label}({', '.join(below)})" if below else str(label))


def nodes_of(root: Term) -> Iterator[tuple[Path, Term]]:
    """Yield each node with its path, in preorder."""
    pending: list[tuple[Path, Term]] = [((), root)]
    while pending:
        path, node = pending.pop()
        yield path, node
        pending += reversed([((*path, k), child) for k, child in enumerate(children_of(node))])


def node_at(root: Term, path: Path) -> Term:
    for k in path:
        root = children_of(root)[k]
    return root


def replaced(root: Term, path: Path, new: Term) -> Term:
    above = [root]
    for k in path[:-1]:
        above.append(children_of(above[-1])[k])
    for node, k in zip(reversed(above), reversed(path), strict=False):
        new = Tree(node.label, (*node.children[:k], new, *node.children[k + 1 :]))
    return new


def substituted(root: Term, values: Mapping[Variable, Term]) -> Term:
    """Replace the bound variables all at once."""

    def rebuilt(label: Label, below: list[Term]) -> Term:
        return values[label] if isinstance(label, Variable) and label in values else term(label, *below)

    return root.fold(rebuilt)


def foot_of(root: Term, variables: Sequence[Variable]) -> Path | None:
    """Return the path to the node whose children are exactly the variables, in order."""
    wanted = tuple(map(term, variables))
    return next((path for path, node in nodes_of(root) if wanted and node.children == wanted), None)


def split(root: Term, top: Path, foot: Path | None = None) -> tuple[Term, Term]:
    """Return a context and the stub that fills it: from a node down to a foot below it, or to the leaves."""
    inner = node_at(root, top)
    if foot is None:
        return replaced(root, top, term(HOLE)), inner
    if foot[: len(top)] != top:
        raise ValueError(f"the foot {foot} is not below {top}")
    bottom = node_at(root, foot)
    stub = replaced(inner, foot[len(top) :], term(bottom.label, *map(term, parameters(len(bottom.children)))))
    return replaced(root, top, Tree(HOLE, bottom.children)), stub


def fill(context: Term, stub: Term) -> Term:
    def rebuilt(label: Label, below: list[Term]) -> Term:
        if label == HOLE:
            return substituted(stub, dict(zip(parameters(len(below)), below, strict=True)))
        return term(label, *below)

    return context.fold(rebuilt)


def as_tree(root: Term) -> Tree[str] | str:
    """Return a term of terminals as a plain tree, whose leaves are strings."""

    def plain(label: Label, below: list[Tree[str] | str]) -> Tree[str] | str:
        if not isinstance(label, Terminal):
            raise ValueError(f"`{label}` is not a terminal")
        return Tree(label.text, tuple(below)) if below else label.text

    return root.fold(plain)


def as_term(tree: Tree[str] | str) -> Term:
    """Return a plain tree as a term. A node without children gets the empty leaf."""

    def leaf(text: str) -> Term:
        return term(Terminal(text))

    if isinstance(tree, str):
        return leaf(tree)
    return tree.fold(lambda label, below: term(Terminal(label), *below or [leaf("")]), leaf)
