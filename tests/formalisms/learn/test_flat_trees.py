"""Trees as arrays, against the same trees as objects."""

import numpy as np
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from formalisms.core.flat_trees import LEAF, FlatTrees
from wrig import Tree
from wrig.api.samples import as_read

texts = st.sampled_from(["a", "b", "@a"])
trees = st.recursive(
    texts, lambda below: st.builds(Tree, texts, st.lists(below, max_size=4).map(tuple)), max_leaves=9
)
forests = st.lists(trees, max_size=3)


@given(forests)
def test_children_and_the_starts_of_subtrees(forest):
    flat, stack, firsts, below = FlatTrees.of(forest), [], [], []
    for node, size in enumerate(np.maximum(flat.children, 0).tolist()):
        own, stack[len(stack) - size :] = stack[len(stack) - size :], [node]
        firsts.append(firsts[own[0]] if own else node)
        below += own
        assert flat.child(np.array(node), np.arange(-1, size)).tolist() == [firsts[-1] - 1, *own]
    assert (flat.firsts.tolist(), flat.below.tolist()) == (firsts, below)


@given(forests)
def test_children_change_places(forest):
    def turned(tree):
        return tree if isinstance(tree, str) else tree.fold(lambda top, c: Tree(top, (*c[-1:], *c[:-1])), str)

    flat = FlatTrees.of(forest)
    places = [(k + 1) % size for size in flat.children[flat.children != LEAF] for k in range(size)]
    order = flat.rearranged(np.array(places, dtype=np.int64))
    assert list(evolve(flat, ids=flat.ids[order], children=flat.children[order])) == list(map(turned, forest))


@given(forests)
def test_binarising(forest):
    def binary(tree):
        if isinstance(tree, str):
            return tree
        first, *rest = tree.children or ("",)
        if not rest:
            return binary(first)
        right = binary(rest[-1])
        for child in reversed(rest[:-1]):
            right = Tree(f"@{tree.label}", (binary(child), right))
        return Tree(tree.label, (binary(first), right))

    found = as_read(forest, True, None).binarised()
    assert list(found.data()) == list(map(binary, forest))
    assert len(set(found.atoms)) == len(found.atoms)
