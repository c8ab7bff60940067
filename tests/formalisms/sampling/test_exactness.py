"""Samples against exact probabilities."""

import io
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import wrig
from formalisms.sampling.alias import alias_tables
from tests.oracles import assert_fits, derivation_weights, normalised, string_probabilities, string_weights
from tests.strategies import finite_wrigs, uses_every_draw, wcfgs


def sentences(text, n=20_000, **options):
    return [" ".join(sentence) for sentence in wrig.generate(wrig.loads(text), n, seed=1, **options)]


def derivation_lines(grammar, **options):
    wrig.generate(grammar, 20_000, seed=1, **options).write(file := io.BytesIO(), "derivation")
    return file.getvalue().decode().splitlines()


@given(st.lists(st.sampled_from([0, 1, 1, 3, 1e-9, 1e6]) | st.floats(0.01, 9), min_size=1, max_size=40))
def test_an_alias_table_holds_the_distribution(weights):
    assume(any(weights))
    with np.errstate(divide="ignore"):
        table = alias_tables(
            np.array([0, len(weights)]), np.log(np.array(weights, float)), np.arange(len(weights))
        )
    mass, width = [0] * len(weights), 1 << int(table.shift[0])
    for k, (threshold, low, high) in enumerate(table.columns.tolist()):
        share = min(max(threshold - k * width, 0), width)
        mass[low] += share
        mass[high] += width - share
    assert [m / 2**64 for m in mass] == approx([w / sum(weights) for w in weights], rel=1e-12, abs=1e-18)
    assert not any(m for m, w in zip(mass, weights, strict=True) if not w)


@given(finite_wrigs())
def test_derivations_and_their_log_probabilities(grammar):
    weights = derivation_weights(grammar)
    assume(any(weights.values()))
    expected = normalised(weights)
    assert_fits(derivation_lines(grammar), expected)
    if uses_every_draw(grammar):
        for derivation in wrig.generate(grammar, 30, seed=1).derivations():
            assert derivation.log_probability == approx(math.log(expected[str(derivation)]), abs=1e-12)


@given(wcfgs())
def test_strings_of_recursive_grammars(grammar):
    expected = string_probabilities(grammar, 4)
    assume(expected is not None)
    sample = (s if len(s) <= 4 else "long" for s in wrig.generate(grammar, 5000, seed=1))
    assert_fits(sample, {**expected, "long": max(0, 1 - sum(expected.values()))})


@given(wcfgs(), st.integers(0, 4), st.integers(0, 2))
def test_strings_between_two_lengths(grammar, shortest, extra):
    strings = string_probabilities(grammar, shortest + extra)
    assume(strings is not None)
    within = {string: p for string, p in strings.items() if len(string) >= shortest}
    options = {"seed": 1, "min_length": shortest, "max_length": shortest + extra}
    if any(within.values()):
        assert_fits(wrig.generate(grammar, 5000, **options), normalised(within))
    else:
        with pytest.raises(wrig.WrigError, match="no sentence of"):
            wrig.generate(grammar, 1, **options)


@given(wcfgs(), st.integers(1, 3))
def test_strings_from_a_length_on(grammar, shortest):
    strings = string_probabilities(grammar, 4)
    assume(strings is not None)
    expected = {string: p for string, p in strings.items() if len(string) >= shortest}
    expected["long"] = max(0, 1 - sum(strings.values()))
    assume(sum(expected.values()) > 1e-6)
    sample = (s if len(s) <= 4 else "long" for s in wrig.generate(grammar, 5000, seed=1, min_length=shortest))
    assert_fits(sample, normalised(expected))


@given(finite_wrigs(), st.data())
def test_indexed_derivations_of_one_length(grammar, data):
    weights = normalised(derivation_weights(grammar))
    assume(weights)
    lengths = {
        tree: sum(word.rstrip(")") in ("a", "b", "p", "q") for word in tree.split()) for tree in weights
    }
    n = data.draw(st.sampled_from(sorted(set(lengths.values()))))
    assert_fits(
        derivation_lines(grammar, min_length=n, max_length=n),
        normalised({tree: w for tree, w in weights.items() if lengths[tree] == n}),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('S -> "x" @ 3 | "y"', {"x": 0.75, "y": 0.25}),
        ('weights absolute\nS -> "a" @ 1e-13', {"a": 1}),
        ('S -> S @ 0.5 | "a" @ 0.5', {"a": 1}),
        ('S -> A "x"\nA -> "" | "y"', {"x": 0.5, "y x": 0.5}),
        ('S -> "x" S | "y"', {"x " * k + "y": 0.5 ** (k + 1) for k in range(60)}),
        ('S -> "a" | "a" | "b"', {"a": 2 / 3, "b": 1 / 3}),
        (wrig.example("toy").replace('"drank"', '""').replace('"water"', '"food"').replace('"it"', '"food"'),
         {"food ate food": 0.6, "food food": 0.4}),
        (
            "feature N = sg | pl\ndist Count = uniform(N)\nS -> A[n] B[n] where n ~ Count\n"
            'A[sg] -> "it"\nA[pl] -> "they"\nvoice B[sg] = "is"\nvoice B[pl] = "are"',
            {"it is": 0.5, "they are": 0.5},
        ),
    ],
)  # fmt: skip
def test_known_distributions(text, expected):
    assert_fits(sentences(text), expected)


def test_the_toy_grammar():
    assert_fits((s == "it ate food" for s in sentences(wrig.example("toy"))), {True: 0.432, False: 0.568})


def test_a_grammar_that_may_run_for_ever_is_conditioned_on_finishing():
    lengths = np.diff(
        wrig.generate(wrig.loads('S -> S S @ 0.9 | "x" @ 0.1'), 10**6, seed=1).token_ids().offsets
    )
    assert lengths.mean() == approx(9 / 8, abs=0.003)


def test_a_critical_grammar_with_a_maximum():
    grammar = wrig.loads('S -> S S | "x"')
    assert_fits(
        wrig.generate(grammar, 50_000, seed=1, max_length=9), normalised(string_weights(grammar.model, 9))
    )


def test_trees_of_one_length_are_uniform():
    trees = list(
        wrig.generate(wrig.loads('S -> S S | "x"'), 8000, seed=1, min_length=6, max_length=6).trees()
    )
    assert len(set(trees)) == 42
    assert_fits(trees, dict.fromkeys(set(trees), 1 / 42))


def test_lengths_that_rejection_would_never_reach():
    found = sentences('S -> "a" S @ 1e-9 | "b" S @ 3e-9 | "c"', 100, min_length=200, max_length=200)
    assert_fits((word for sentence in found for word in sentence.split()[:-1]), {"a": 0.25, "b": 0.75})
    assert {len(sentence.split()) for sentence in found} == {200}


def test_a_generous_maximum_costs_nothing():
    expected = {"x " * k + "y": 0.5 ** (k + 1) for k in range(60)}
    assert_fits(sentences('S -> "x" S | "y"', max_length=10**12), expected)


def test_decay():
    stop, reach = {}, Fraction(1)
    for depth in range(12):
        going = 3 * Fraction(1, 2) ** depth
        stop["x " * depth + "y"] = reach / (1 + going)
        reach *= going / (1 + going)
    assert_fits(sentences('S -> "x" S @ 3 decay 0.5 | "y"'), normalised(stop))


def test_once_is_the_same_whether_or_not_a_rule_tests_it():
    shared = "dist W = uniform(1..40)\ndist G[w] = once(zipf(1..4, 1))\nS -> A[w] where w ~ W\n"
    shared += "A[w] -> B[g] where g ~ G[w]\n"

    def genders(rest, seed):
        derivations = wrig.generate(wrig.loads(shared + rest), 2000, seed=seed).derivations()
        return {tuple(node.label.nonterminal for node in d.steps.subtrees())[1:] for d in derivations}

    free = genders('B[g] -> "b"', 1)
    assert len(free) == 40
    assert free == genders('B[1] -> "b"\nB[g] -> "c"', 2) != genders('B[g] -> "b"\nlexicon 1', 1)


def test_once_follows_its_base_across_keys():
    text = "dist W = pitman_yor(0, 1e99)\ndist B = categorical(1: 1, 2: 3)\ndist G[w] = once(B)\n"
    text += 'S -> A[w] where w ~ W\nA[w] -> V[g] where g ~ G[w]\nvoice V[1] = "m"\nvoice V[2] = "f"'
    assert_fits(sentences(text), {"m": 0.25, "f": 0.75})
