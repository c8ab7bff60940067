"""Counting on arrays, against counting node by node."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import MonkeyPatch, approx

import wrig
from formalisms.learn import runs
from wrig import Tree

labels = st.sampled_from(["S", "A", "a", "-NONE-"])
items = st.recursive(
    st.sampled_from("abS"), lambda below: st.builds(Tree, labels, st.lists(below, max_size=3).map(tuple))
)
treebanks = st.lists(items, min_size=1, max_size=4)


def nodes_of(trees):
    return [
        node
        for tree in trees
        for node in (Tree("ROOT", (tree,)) if isinstance(tree, str) else tree).subtrees()
    ]


@given(treebanks, treebanks)
def test_rules_are_counted_in_the_order_of_their_first_use(first, second):
    def right(node):
        return tuple(f'"{child}"' if isinstance(child, str) else child.label for child in node.children) or (
            '""',
        )

    nodes = nodes_of(first + second)
    counts, totals = (
        Counter((node.label, right(node)) for node in nodes),
        Counter(node.label for node in nodes),
    )
    rules = [rule for rule in wrig.learn_counts(first, second).model.rules if rule.lhs.name != "START"]
    assert {(r.lhs.name, tuple(map(str, r.items))): r.weight * totals[r.lhs.name] for r in rules} == counts
    assert list(dict.fromkeys(rule.lhs.name for rule in rules)) == list(totals)


@given(treebanks)
def test_anchors_count_the_nodes_that_span_a_word(trees):
    def pruned(label, below):
        kept = tuple(child for child in below if child)
        return Tree(label, kept) if kept and label != "-NONE-" else None

    trees = [*trees, Tree("S", ("a",))]
    kept = list(filter(None, (tree if isinstance(tree, str) else tree.fold(pruned, str) for tree in trees)))
    nodes, words = (
        nodes_of(kept),
        Counter(c for node in nodes_of(kept) for c in node.children if isinstance(c, str)),
    )
    rows = wrig.anchors(trees)
    assert {row.label: row.count for row in rows} == Counter(node.label for node in nodes)
    for row in rows:
        narrow = [node for node in nodes if node.label == row.label and len(node.leaves()) == 1]
        lowest = [n for n in narrow if sum(m.label == row.label for m in n.subtrees()) == 1]
        assert (row.one_word, row.anchor is None) == (approx(len(narrow) / row.count), not narrow)
        assert row.anchor_count == sum(node.leaves() == (row.anchor,) for node in lowest)
        assert row.reliability * words[row.anchor] == approx(row.anchor_count)


@settings(max_examples=25)
@given(treebanks, treebanks)
def test_counts_survive_being_merged_on_the_way(first, second):
    def found():
        return wrig.learn_counts(first, second, first).model.rules, wrig.anchors(
            first, second, [Tree("S", ("a",))]
        )

    expected = found()
    with MonkeyPatch.context() as patch:
        patch.setattr(runs, "_WAITING", -1000)
        assert found() == expected


def test_a_corpus_gives_its_trees():
    corpus = wrig.generate(wrig.loads('S -> "a" S | "b"'), 20, seed=1)
    assert wrig.learn_counts(corpus).dumps() == wrig.learn_counts(corpus.trees()).dumps()
    assert wrig.anchors(corpus)[0].anchor == "b"
