"""Dense inside-outside against a list of every derivation."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import wrig
from formalisms.learn.forms import STRINGS, TREES, Dense
from formalisms.learn.inside_outside import Batches
from formalisms.learn.lengths import length_counts
from formalisms.learn.samples import Strings, Trees
from wrig import Tree


def postorder(tree):
    if isinstance(tree, str):
        return [(tree, 0)]
    return [*(atom for child in tree.children for atom in postorder(child)), (tree.label, len(tree.children))]


words = st.sampled_from("abc")
sentences = st.lists(words, min_size=1, max_size=4).map(lambda each: [(word, 0) for word in each])
trees = st.recursive(
    words, lambda below: st.builds(Tree, st.sampled_from("fg"), st.tuples(below, below)), max_leaves=4
).map(postorder)


def random_grammar(form, ranks, atom_ranks, seed, sparsity):
    """The start may be on a right side."""
    random, empty = np.random.default_rng(seed), Dense.zeros(form, np.array(ranks), len(atom_ranks))
    ones = np.ones(empty.size)
    full = evolve(
        empty,
        lexical=(atom_ranks[:, None] == empty.ranks) * 1.0,
        branching=empty.along(1, ones) * empty.of_parts(ones),
    )
    return full.map(lambda fits: fits * random.random(fits.shape) * (random.random(fits.shape) > sparsity))


def is_tree(atoms):
    depths = np.cumsum([1 - rank for _, rank in atoms])
    return len(atoms) > 0 and depths.min() > 0 and depths[-1] == 1


def cuts(atoms, form):
    """Yield each shape and parts that make a piece. A stub has two leaves "" under its foot."""
    if form is STRINGS:
        yield from ((0, (atoms[:k], atoms[k:])) for k in range(1, len(atoms)))
        return
    hole = [("", 0)] * 2
    for begin, middle, end in product(range(len(atoms)), repeat=3):
        left, right = atoms[begin:middle], atoms[middle:end]
        if is_tree(left) and is_tree(right) and atoms[end][1]:
            shape = 2 if hole[0] in left else 1 if hole[0] in right else 0
            if left + right != hole and (shape or hole[0] not in atoms):
                yield shape, (atoms[:begin] + hole + atoms[end:], left, right)


def derivations(grammar, numbers, left, atoms):
    """Return the weight and the places in `flat` of each derivation."""
    own = [atom for atom in atoms if atom[0]]
    if len(own) == 1:
        place = numbers[own[0]] * grammar.size + left
        return [(grammar.lexical.flat[place], [place])] * bool(grammar.lexical.flat[place])
    found, (rules, weights) = [], grammar.live()
    for shape, parts in cuts(atoms, grammar.form):
        chosen = (rules[:, 0] == shape) & (rules[:, 1] == left)
        for rule, weight, place in zip(
            rules[chosen], weights[chosen], grammar.places_of(rules[chosen]), strict=True
        ):
            for below in product(
                *(derivations(grammar, numbers, *each) for each in zip(rule[2:], parts, strict=True))
            ):
                uses = [grammar.lexical.size + place, *(use for _, more in below for use in more)]
                found.append((weight * math.prod(each for each, _ in below), uses))
    return found


@pytest.mark.parametrize(
    ("kind", "items", "ranks"), [(Strings, sentences, [0] * 4), (Trees, trees, [0, 2, 0, 2])]
)
@given(data=st.data(), seed=st.integers(0, 1000), sparsity=st.sampled_from([0.5, 0.7]))
def test_weights_and_counts_are_those_of_all_derivations(kind, items, ranks, data, seed, sparsity):
    counted = data.draw(st.lists(st.tuples(items, st.integers(1, 3)), min_size=1, max_size=3))
    sample = kind.of(counted)
    grammar = random_grammar(kind.form, ranks[: 3 + seed % 2], sample.ranks, seed, sparsity)
    if seed % 3 == 0:
        grammar = evolve(grammar, branching=grammar.branching * grammar.allowed())
    counts, totals = np.zeros(len(grammar.flat())), []
    for atoms, n in counted:
        found = derivations(grammar, sample.numbers, 0, atoms)
        totals.append(sum(weight for weight, _ in found))
        for weight, uses in found:
            np.add.at(counts, uses, n * weight / totals[-1])
    batches = Batches.of(sample)
    got = batches.run(grammar)
    assert np.exp(got.log_weights) == pytest.approx(np.array(totals)[batches.items], rel=1e-10, abs=0)
    assert got.counts.flat() == pytest.approx(counts, rel=1e-10, abs=1e-13)
    assert got.unparsed == sum(n for (_, n), total in zip(counted, totals, strict=True) if not total)


def test_a_long_sentence_does_not_underflow():
    n, lexical, binary = 120, 1e-30, 1e-20
    grammar = Dense(
        STRINGS, np.zeros(1, dtype=np.int64), np.array([[lexical]]), np.full((1, 1, 1, 1), binary)
    )
    found = Batches.of(Strings.of([([("a", 0)] * n, 1)])).run(grammar)
    catalan = math.comb(2 * n - 2, n - 1) // n
    expected = math.log(catalan) + n * math.log(lexical) + (n - 1) * math.log(binary)
    assert found.log_likelihood == pytest.approx(expected, rel=1e-12)
    assert found.counts.flat() == pytest.approx([n, n - 1])


def test_threads_change_no_bit():
    corpus = wrig.generate(wrig.synth(nonterminals=4, terminals=30, alpha=1, seed=1), 10_000, seed=1)
    sample = Strings.of(([(word, 0) for word in each], n) for each, n in Counter(corpus).items())
    grammar = random_grammar(STRINGS, [0] * 4, sample.ranks, 1, 0)
    one, three = (Batches.of(sample, threads) for threads in (1, 3))
    assert len(three.shares) > 3
    assert (one.run(grammar).counts.flat() == three.run(grammar).counts.flat()).all()


@pytest.mark.parametrize(("form", "ranks"), [(STRINGS, [0, 0, 0]), (TREES, [0, 0, 2, 2])])
def test_lengths_sum_over_all_data_of_each_length(form, ranks):
    def shapes(n):
        splits = (Tree("f", pair) for k in range(1, n) for pair in product(shapes(k), shapes(n - k)))
        return ["a"] if n == 1 else list(splits)

    grammar, seen = random_grammar(form, ranks, np.array(form.ranks), 1, 0), np.arange(1.0, 6)
    (counts, weights), expected = length_counts(grammar, seen), 0
    for n, weight in enumerate(weights, 1):
        data = [[("a", 0)] * n] if form is STRINGS else list(map(postorder, shapes(n)))
        atoms = [("a", 0), ("f", 2)][: len(form.ranks)]
        sample = (Strings if form is STRINGS else Trees).of((each, 1) for each in data)
        sample = evolve(sample, atoms=atoms)
        found = (batches := Batches.of(sample)).run(grammar)
        shares = np.exp(found.log_weights) * batches.counts
        assert shares.sum() == pytest.approx(weight)
        expected += evolve(batches, counts=shares * seen[n - 1] / weight).run(grammar).counts.flat()
    assert counts.flat() == pytest.approx(expected)


@given(trees, st.integers(0, 1000))
def test_nonterminals_that_no_rule_has_change_nothing(tree, seed):
    """They spread the others over several vectors."""
    sample, random = Trees.of([(tree, 1)]), np.random.default_rng(seed)
    grammar = random_grammar(TREES, [0, 2, 0, 2], sample.ranks, seed, 0.3)
    order = np.append(0, random.permutation(np.arange(1, 36)))
    wide = random_grammar(TREES, [0, 2] * 18, sample.ranks, seed, 1)
    wide = evolve(wide, ranks=wide.ranks[order])
    places, (rules, weights) = np.argsort(order)[:4], grammar.live()
    wide.lexical[:, places] = grammar.lexical
    wide.branching.flat[wide.places_of(np.column_stack([rules[:, 0], places[rules[:, 1:]]]))] = weights
    narrow, found = Batches.of(sample).run(grammar), Batches.of(sample).run(wide)
    assert found.log_likelihood == pytest.approx(narrow.log_likelihood)
    assert found.counts.kept(places).flat() == pytest.approx(narrow.counts.flat())


def test_a_deep_tree_does_not_underflow():
    n, lexical, branching = 120, 1e-30, 1e-20
    grammar = Dense(TREES, np.array([0, 2]), lexical * np.eye(2), np.full((3, 1, 1, 1, 1), branching))
    found = Batches.of(Trees.of([([("a", 0)] * (n + 1) + [("f", 2)] * n, 1)])).run(grammar)
    # A stub of k nodes has as many derivations as k words have bracketings, and a subtree of k nodes as k + 1.
    catalan = math.comb(2 * n, n) // (n + 1)
    expected = math.log(catalan) + (2 * n + 1) * math.log(lexical) + n * math.log(branching)
    assert found.log_likelihood == pytest.approx(expected, rel=1e-12)
    assert found.counts.lexical == pytest.approx(np.diag([n + 1, n]))
