"""Count and normalise: the maximum-likelihood grammar of a treebank."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from formalisms.core.arrays import distinct_rows
from formalisms.core.errors import WrigError
from formalisms.core.flat_trees import LEAF, FlatTrees
from formalisms.core.names import Namer
from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.mcfg.grammar import MCFG, Child, Part, TupleRule, child_variables
from formalisms.rig.rules import Rule
from formalisms.wcfg.grammar import WCFG

_Right = TypeVar("_Right")
_START = "START"


def _normalised(counts: Counter[tuple[str, _Right]]) -> Iterator[tuple[str, _Right, Fraction]]:
    """Yield the rules by left side, the likeliest first."""
    if not counts:
        raise WrigError("there are no trees to count")
    groups: dict[str, Counter[_Right]] = {}
    for (name, right), count in counts.items():
        groups.setdefault(name, Counter())[right] = count
    for name, group in groups.items():
        total = group.total()
        yield from ((name, right, Fraction(count, total)) for right, count in group.most_common())


def _rules_in(trees: FlatTrees) -> Counter[tuple[str, tuple[Any, ...]]]:
    """Count the rules, in the order in which they first appear. A nonterminal on a right side is in a tuple."""
    texts, found = trees.vocabulary, list[tuple[int, list[int], int]]()
    for size in np.unique(trees.children[trees.children != LEAF]).tolist():
        nodes = np.flatnonzero(trees.children == size)
        below = trees.child(nodes[:, None], np.arange(size))
        rows = np.column_stack(
            [trees.ids[nodes], np.where(trees.children[below] == LEAF, ~trees.ids[below], trees.ids[below])]
        )
        # A subtree comes earlier in preorder if it starts earlier, or starts alike and ends later.
        preorder = (trees.child(nodes, -1) + 2) * len(trees.ids) - nodes
        distinct, places = distinct_rows(rows)
        firsts = np.full(len(distinct), preorder.max())
        np.minimum.at(firsts, places, preorder)
        found += zip(firsts.tolist(), distinct.tolist(), np.bincount(places).tolist(), strict=True)
    return Counter(
        {
            (texts[row[0]], tuple([texts[~k] if k < 0 else (texts[k],) for k in row[1:]])): n
            for _, row, n in sorted(found)
        }
    )


def pcfg_of(blocks: Iterable[FlatTrees]) -> WCFG:
    """A new start symbol is added if the trees' roots differ."""
    counts, roots = Counter[tuple[str, tuple[Any, ...]]](), Counter[str]()
    for trees in blocks:
        counts.update(_rules_in(trees))
        roots.update(map(trees.vocabulary.__getitem__, trees.ids[trees.starts[1:] - 1].tolist()))
    start = next(iter(roots), "")
    if len(roots) > 1:
        start = Namer(name for name, _ in counts).fresh(_START)
        counts = Counter({(start, ((root,),)): count for root, count in roots.items()}) + counts
    rules = [
        Rule(
            Nonterminal(name),
            [Terminal(c) if isinstance(c, str) else Nonterminal(c[0]) for c in right or ("",)],
            p,
        )
        for name, right, p in _normalised(counts)
    ]
    return WCFG(rules, start=Nonterminal(start))


_Shape = tuple[tuple[tuple[str | int, ...], ...], tuple[str, ...]]
"""Components of anchors and of children's numbers, and the children's names."""


def _shapes(
    anchors: Sequence[str], heads: Sequence[int], relations: Sequence[str]
) -> Iterator[tuple[str, _Shape]]:
    """Yield the rule of each word and of the root (Kuhlmann 2013)."""
    below: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        below[head].append(word)
    order = [0]
    for word in order:
        order += below[word]
    blocks: dict[int, list[list[int]]] = {}
    names = {0: _START}
    for word in reversed(order):
        children = sorted(below[word], key=lambda child: blocks[child][0])
        pieces: list[tuple[int, int, str | int]] = [(word, word + 1, anchors[word - 1])] if word else []
        pieces += [(low, high, k) for k, child in enumerate(children) for low, high in blocks[child]]
        own, components = blocks.setdefault(word, []), list[list[str | int]]()
        for low, high, part in sorted(pieces):
            if not own or own[-1][1] != low:
                own.append([low, low])
                components.append([])
            own[-1][1] = high
            components[-1].append(part)
        names.setdefault(word, f"{relations[word - 1]}_{len(own)}")
        yield names[word], (tuple(map(tuple, components)), tuple(names[child] for child in children))


def mcfg_of(sentences: Iterable[tuple[Sequence[str], Sequence[int], Sequence[str]]]) -> MCFG:
    """Return the lexicalised grammar of anchors, heads and relations. A name is a relation and a dimension."""
    counts = Counter(rule for sentence in sentences for rule in reversed(list(_shapes(*sentence))))
    rules = []
    for name, (components, names), p in _normalised(counts):
        sizes = Counter(part for parts in components for part in parts)
        children = [Child(child, child_variables(k, sizes[k])) for k, child in enumerate(names)]
        unused = [iter(child.variables) for child in children]
        left: list[list[Part]] = [
            [Terminal(p) if isinstance(p, str) else next(unused[p]) for p in c] for c in components
        ]
        rules.append(TupleRule(name, left, children, p))
    return MCFG(rules, start=_START)
