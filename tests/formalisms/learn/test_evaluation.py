"""Derivations, brackets and labels on arrays, against the same found node by node."""

import math
from itertools import count, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wrig
from formalisms.learn.evaluation import Bracketing, agreement
from formalisms.learn.labelling import labelled
from formalisms.learn.rules import Branch, Listed
from wrig.api.derivations import best_parses, sampled

seeds = st.integers(0, 1000)


def small(trees, seed):
    return wrig.synth(nonterminals=3, terminals=2, alpha=1, sigma=1, trees=trees, seed=seed)


def as_objects(derivations):
    rules = []

    def node(step, below):
        rules.append(step.rule)
        return wrig.Tree(step.nonterminal.name, tuple(below))

    return [each.steps.fold(node, str) for each in derivations], rules


@pytest.mark.parametrize("name", ["copy", "movement", "swiss-german-tag", None])
def test_flat_derivations_are_the_objects(name):
    grammar = wrig.loads(wrig.example(name) if name else 'S -> "a" S "b" X | "c d"\nX -> "" | S "e"')
    corpus, chart = wrig.generate(grammar, 30, seed=1, max_length=12), wrig.parser(grammar)
    (found, logs), derivations = sampled(corpus), list(corpus.derivations())
    assert (list(found.trees), found.rules.tolist()) == as_objects(derivations)
    assert logs.tolist() == [each.log_probability for each in derivations]
    found, derivations = (
        best_parses(chart, ["?", *corpus, "?"]),
        [each.derivation for each in chart.parse(corpus)],
    )
    assert (list(found.trees), found.rules.tolist()) == as_objects(derivations)
    assert (np.diff(found.trees.starts) > 0).tolist() == [False, *[True] * 30, False]


def brackets(listed, steps):
    """Return each node's set of positions, in postorder. A piece is its atoms in order, with None under a foot."""
    pieces, numbers = [], count()

    def node(step, below):
        right = listed.rights[step.rule]
        if not isinstance(right, Branch):
            pieces.append([None] * bool(right[1]) + [next(numbers)])
        elif len(below) == 2:
            pieces.append(below[0] + below[1])
        else:
            foot = below[0].index(None)
            pieces.append(below[0][:foot] + below[1] + below[2] + below[0][foot + 1 :])
        return pieces[-1]

    whole = steps.fold(node)
    return [frozenset(whole.index(atom) for atom in piece if atom is not None) for piece in pieces]


@pytest.mark.parametrize("trees", [False, True])
@settings(max_examples=10)
@given(seeds)
def test_agreement_is_that_of_sets_of_positions(trees, seed):
    grammars = small(trees, seed), small(trees, seed + 1)
    corpus, chart = (
        wrig.generate(grammars[0], 12, seed=seed, max_length=6),
        wrig.parser(grammars[1], trees=trees),
    )
    data, (target, other) = list(corpus.trees() if trees else corpus), (Listed.of(g.model) for g in grammars)
    true, guessed = (
        [{b for b in brackets(listed, each.steps)[:-1] if len(b) > 1} for each in derivations]
        for listed, derivations in (
            (target, corpus.derivations()),
            (other, (p.derivation for p in chart.parse(data))),
        )
    )
    truth = Bracketing(target, sampled(corpus)[0])
    found = agreement(truth.unforced(), Bracketing(other, best_parses(chart, data), truth.origins).unforced())
    assert found.exact_match == sum(map(set.__eq__, true, guessed)) / 12
    assert found.brackets * sum(map(len, true)) == pytest.approx(
        sum(map(len, map(set.__and__, true, guessed)))
    )


@pytest.mark.parametrize("trees", [False, True])
@settings(max_examples=10)
@given(seeds)
def test_labels_are_the_best_of_all_labellings(trees, seed):
    def kind(right):
        return right.shape if isinstance(right, Branch) else right

    def labellings(node, label):
        """Yield each weight, with the labels in postorder."""
        for left, right, weight in zip(other.lefts, other.rights, other.weights, strict=True):
            if left == label and kind(right) == kind(target.rights[truth.rules[node]]):
                names = map(other.numbers.get, getattr(right, "parts", ()))
                for below in product(*map(labellings, truth.parts[node], names)):
                    yield (
                        weight * math.prod(w for w, _ in below),
                        [*(k for _, own in below for k in own), label],
                    )

    grammar = small(trees, seed)
    target, other = (
        Listed.of(grammar.model),
        Listed.of(
            wrig.synth(
                nonterminals=3 + trees, terminals=2, alpha=0.01 + seed % 2, trees=trees, seed=seed + 1
            ).model
        ),
    )
    truth = Bracketing(target, sampled(wrig.generate(grammar, 4, seed=seed, max_length=4))[0])
    labels, logs = labelled(other, target, truth.rules, truth.parts, truth.starts)
    for log, (begin, end) in zip(logs, pairwise(truth.starts), strict=True):
        found = {tuple(own): weight for weight, own in labellings(end - 1, 0)}
        assert math.exp(log) == pytest.approx(sum(found.values()), rel=1e-9, abs=0)
        assert found.get(tuple(labels[begin:end]), 0) == pytest.approx(
            max(found.values(), default=0), rel=1e-9, abs=0
        )
        assert (labels[begin:end] >= 0).all() == bool(found)
