"""Distributions of contexts, the exact estimator, and parsing from exemplars."""

import math
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wrig
from formalisms.cftg.terms import nodes_of
from tests.formalisms.learn.grammars import AMBIGUOUS, RECURSIVE_TREES, WORKED, sampled, weights
from wrig import Tree, as_term, split
from wrig.api.contexts import contexts

words = st.sampled_from("ab")
sentences = st.lists(words, min_size=1, max_size=5).map(tuple)
trees = st.recursive(
    words, lambda below: st.builds(Tree, st.sampled_from("fa"), st.tuples(below, below)), max_leaves=6
)
FINITE = """
S -> A X @ 1/2 | B A @ 1/4 | "s" @ 1/4
X -> B C @ 1/3 | "x" @ 2/3
A -> "a" @ 3/4 | "d" @ 1/4
B -> "b" @ 1/2 | "d" @ 1/2
C -> "c"
"""


def in_proportion(text, trees=False):
    """Return a finite language with counts that are exactly in proportion."""
    entries = wrig.enumerate(wrig.loads(text), trees=trees)
    return {entry.value: round(math.exp(entry.log_probability) * 1152) * 1000 for entry in entries}


def pieces_of_sentence(words):
    spans = ((i, j) for j in range(len(words) + 1) for i in range(j))
    return [((words[:i], words[j:]), words[i:j]) for i, j in spans]


def pieces_of_tree(tree):
    nodes = list(nodes_of(root := as_term(tree)))
    feet = [path for path, node in nodes if node.children]
    stubs = [split(root, top, foot) for top in feet for foot in feet if foot[: len(top)] == top]
    return [split(root, top) for top, _ in nodes] + stubs


@pytest.mark.parametrize(("items", "pieces"), [(sentences, pieces_of_sentence), (trees, pieces_of_tree)])
@given(data=st.data(), order=st.sampled_from([0, 0.5, 1, 2, 5, math.inf]))
def test_distributions_and_divergences_follow_their_definitions(items, pieces, data, order):
    sample = data.draw(st.lists(items, min_size=1, max_size=8))
    index, seen = contexts(sample, trees=items is trees), [pair for item in sample for pair in pieces(item)]
    u, v = (data.draw(st.sampled_from(seen))[1] for _ in range(2))
    counts = [Counter(context for context, piece in seen if piece == each) for each in (u, v)]
    p, q = ({context: n / own.total() for context, n in own.items()} for own in counts)
    assert index.distribution(u) == pytest.approx(p)
    assert index.expectation(u) == pytest.approx(counts[0].total() / len(sample))
    shared = [context for context in p if context in q]
    if not shared or (order >= 1 and len(shared) < len(p)):
        expected = math.inf
    elif order == 1:
        expected = sum(p[c] * math.log(p[c] / q[c]) for c in p)
    elif order == math.inf:
        expected = max(math.log(p[c] / q[c]) for c in p)
    else:
        expected = math.log(sum(p[c] ** order * q[c] ** (1 - order) for c in shared)) / (order - 1)
    assert index.divergence(u, v, order) == pytest.approx(expected, abs=1e-12)


def test_the_worked_tree_example_comes_out_exactly():
    data = in_proportion(WORKED, trees=True)
    assert len(data) == 21
    for em in (0, 1):
        assert weights(wrig.learn_trees(data, method="exact", em=em)) == weights(wrig.loads(WORKED))
    index, f, h = contexts(data, trees=True), Tree("f"), Tree("h")
    assert set(index.anchors(method="exact")) == {"s", "a", "b", f, Tree("g"), h}
    assert index.expectation("c") == pytest.approx(37 / 48)
    assert math.exp(-index.divergence("a", "c")) == pytest.approx(16 / 37)
    assert index.divergence("c", "a") == math.inf
    for anchor, stub, weight in [
        ("s", Tree("f", ("a", "b")), 8 / 7),
        (f, Tree("g", ("a", h)), 16 / 9),
        (f, Tree("g", (h, "b")), 64 / 63),
    ]:
        assert math.exp(index.pmi(stub) - index.divergence(anchor, stub)) == pytest.approx(weight)


def test_a_string_grammar_comes_out_exactly_even_if_its_start_has_no_anchor():
    assert weights(wrig.learn_strings(in_proportion(FINITE), method="exact", em=0)) == weights(
        wrig.loads(FINITE)
    )
    bare = FINITE.replace('@ 1/2 | B A @ 1/4 | "s" @ 1/4', "@ 3/4 | B A @ 1/4")
    assert weights(wrig.learn_strings(in_proportion(bare), method="exact", em=0)) == weights(wrig.loads(bare))


def test_the_exact_estimate_converges_as_the_sample_grows():
    true = weights(wrig.loads(FINITE))

    def error(n):
        found = weights(wrig.learn_strings(sampled(FINITE, n), method="exact", em=0))
        return max(abs(found.get(rule, 0) - true.get(rule, 0)) for rule in {*found, *true})

    assert error(100_000) < min(error(1000) / 3, Fraction(1, 50))


@pytest.mark.parametrize(("text", "is_trees"), [(AMBIGUOUS, False), (RECURSIVE_TREES, True)])
def test_exemplars_give_the_learned_grammars_best_parse(text, is_trees):
    data = sampled(text, 20_000, is_trees)
    grammar = (wrig.learn_trees if is_trees else wrig.learn_strings)(data, method="exact", em=0)
    index, chart, decided = contexts(data, trees=is_trees), wrig.parser(grammar, trees=is_trees), 0
    fresh = [
        item for item in sampled(text, 200, is_trees, seed=2) if len(str(item)) < (28 if is_trees else 70)
    ]

    def labels(tree):
        return [
            getattr(node.label, "nonterminal", None) or wrig.Nonterminal(node.label)
            for node in tree.subtrees()
        ]

    for item, parses in zip(fresh, chart.best(fresh, 500), strict=True):
        found = index.parse(item)
        best = [p for p in parses if p.log_probability > parses[0].log_probability - 1e-9]
        if is_trees:
            assert labels(found) in [labels(p.derivation.steps) for p in best] if parses else found is None
        else:
            assert found in [p.tree for p in best] if parses else found is None
        decided += len(best) < len(parses)
    assert decided >= 5


def test_pieces_that_are_not_seen():
    index = contexts(["a b", "a c"])
    assert (index.distribution("z"), index.expectation("b a"), index.pmi("b a")) == ({}, 0, -math.inf)
    assert index.divergence("b", "z") == math.inf
    with pytest.raises(wrig.WrigError, match="`z` has no context"):
        index.divergence("z", "a")
    with pytest.raises(wrig.WrigError, match="seen 2 times"):
        index.divergence("b", "c", min_count=2)


def test_anchors_are_the_unambiguous_words_and_can_be_plotted(tmp_path):
    index = contexts(sampled(AMBIGUOUS, 5000))
    assert set(index.anchors()) == {"she", "sleeps", "here", "the", "cat", "sees", "with"}
    index.plot(tmp_path / "hull.svg")
    assert "sleeps" in (tmp_path / "hull.svg").read_text()
    contexts(sampled(WORKED, 1000, trees=True), trees=True).plot(tmp_path / "trees.svg")
    assert "rank 2" in (tmp_path / "trees.svg").read_text()
