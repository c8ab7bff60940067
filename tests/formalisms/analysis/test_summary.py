import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import wrig
from formalisms.weighted import spectrum
from formalisms.weighted.matrices import Matrix
from tests.oracles import derivation_weights, ground_table, inside_values, normalised
from tests.strategies import finite_wrigs, uses_every_draw, wcfgs


def info(text, **options):
    return wrig.info(wrig.loads(text), **options)


@given(finite_wrigs())
def test_finite_grammars_against_enumeration(grammar):
    weights = derivation_weights(grammar)
    assume(any(weights.values()))
    found, words, rules, symbols, lengths = wrig.info(grammar, max_length=9), *(Counter() for _ in range(4))
    for tree, p in normalised(weights).items():
        parts = tree.replace(")", "").split()
        labels, leaves = (
            [w[1:].partition("#") for w in parts if w[0] == "("],
            [w for w in parts if w[0] != "("],
        )
        lengths[len(leaves)] += p
        for counts, keys in [
            (words, leaves),
            (symbols, [label[0] for label in labels]),
            (rules, [label[2] for label in labels]),
        ]:
            counts.update({key: keys.count(key) * float(p) for key in keys})
    assert found.partition == approx(float(sum(weights.values())), rel=1e-9)
    assert found.word_counts == approx(dict(words), rel=1e-9)
    assert found.expected_length == approx(sum(words.values()), rel=1e-9)
    assert found.rule_counts == approx([rules[str(k + 1)] for k in range(len(grammar.rules))], rel=1e-9)
    assert {str(s).replace(" ", ""): v.expected_count for s, v in found.nonterminals.items()} == approx(
        dict(symbols)
    )
    assert found.length_distribution == approx([float(lengths[n]) for n in range(10)], rel=1e-9, abs=0)
    assert found.spectral_radius == 0
    if uses_every_draw(grammar):
        assert found.entropy == approx(-sum(p * math.log(p) for p in normalised(weights).values()), abs=1e-9)


@given(wcfgs())
def test_inside_times_outside_is_the_expected_count(grammar):
    inside = inside_values(grammar)
    assume(inside and inside[grammar.start])
    live = [symbol for symbol in inside if inside[symbol]]
    jacobian = np.zeros((len(live), len(live)))
    for row, symbol in enumerate(live):
        for items, weight in ground_table(grammar)[symbol]:
            for item in (item for item in items if item in live):
                jacobian[row, live.index(item)] += (
                    weight * math.prod(inside.get(i, 1) for i in items) / inside[item]
                )
    outside = dict(zip(live, np.linalg.inv(np.eye(len(live)) - jacobian)[0], strict=True))
    found = wrig.info(grammar)
    assert set(found.nonterminals) == {symbol for symbol in live if outside[symbol] > 1e-12}
    for symbol, values in found.nonterminals.items():
        assert (values.inside, values.outside) == approx((inside[symbol], outside[symbol]), rel=1e-9)
        assert values.expected_count == approx(values.inside * values.outside / found.partition, rel=1e-9)
    met = [live.index(symbol) for symbol in found.nonterminals]
    assert found.spectral_radius == approx(abs(np.linalg.eigvals(jacobian[np.ix_(met, met)])).max(), abs=1e-6)


@pytest.mark.parametrize("power_steps", [1, 400])
@given(entries=st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.floats(0.01, 3)), min_size=1))
def test_the_spectral_radius_against_eigenvalues(entries, power_steps):
    matrix = Matrix(6, *map(np.array, zip(*entries, strict=True)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spectrum, "_POWER_STEPS", power_steps)
        found = spectrum.spectral_radius(matrix, np.ones(6, dtype=bool))
    assert found == approx(abs(np.linalg.eigvals(matrix.dense())).max(), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "z", "length", "radius"),
    [
        ('S -> "x" S | "y"', 1, 2, 0.5),
        ('S -> S S @ 0.1 | "x" @ 0.9', 1, 9 / 8, 0.2),
        ('S -> S S @ 0.9 | "x" @ 0.1', 1 / 9, 9 / 8, 0.2),
        ('S -> S S @ 0.49999 | "x" @ 0.50001', 1, 25000.5, 0.99998),
        ('S -> S S @ 0.4999999999 | "x" @ 0.5000000001', 1, 2.5e9 + 0.5, 1 - 2e-10),
        ('S -> S S | "x"', 1, math.inf, 1),
        ('S -> S S | A\nA -> A A A | "x" @ 2', 1, math.inf, 1),
        ('S -> A "x"\nA -> A A | ""', 1, 1, 1),
        ('S -> A A\nA -> A A @ 0.9 | "x" @ 0.1', 1 / 81, 9 / 4, 0.2),
        ('weights absolute\nS -> "a" @ 1e-13', 1e-13, 1, 0),
        ('weights absolute\nS -> S S @ 0.125 | "a" @ 1.5', 2, 1.5, 0.5),
        ('S -> S @ 0.5 | "a" @ 0.5', 1, 1, 0.5),
        ('start S[1]\ndist D = uniform(1, 2)\nS[x] -> "x" S[y] where y ~ D | "y"', 1, 2, 0.5),
    ],
)
def test_known_values(text, z, length, radius):
    found = info(text)
    assert (found.partition, found.spectral_radius) == approx((z, radius), rel=1e-9, abs=0)
    assert found.expected_length == (approx(length, rel=1e-9))
    assert found.critical == (radius == 1)


def test_a_loop_that_floats_cannot_tell_from_certain():
    found = info('S -> T "a" @ 7e56 | "b" @ 0.5\nT -> S')
    assert found.expected_length == approx(1.4e57, rel=1e-9)


def test_a_long_cycle_whose_counts_underflow():
    size = 1500
    found = info("\n".join(f'A{k} -> "a" A{(k + 1) % size} @ {1 + k % 2} | "b" @ 2' for k in range(size)))
    assert (found.spectral_radius, found.expected_length) == approx((math.sqrt(1 / 6), 1.6), rel=1e-9)
    assert len(found.nonterminals) == size


def test_an_unused_draw_adds_to_the_entropy_as_it_does_to_log_probabilities():
    grammar = wrig.loads('dist D = uniform(1..8)\nS -> "a" where x ~ D')
    (derivation,) = wrig.generate(grammar, 1).derivations()
    assert wrig.info(grammar).entropy == approx(math.log(8)) == -derivation.log_probability


def test_base_grammar(base_grammar):
    found = wrig.info(base_grammar)
    assert (found.rules, len(found.nonterminals), len(found.word_counts)) == (1429, 44, 1254)
    figures = found.spectral_radius, found.expected_length, found.entropy / math.log(2)
    assert tuple(map(round, figures, (4, 3, 3))) == (0.8812, 10.767, 53.884)


def test_live_state_leaves_the_structure_known():
    grammar = wrig.loads(wrig.example("word-order"))
    found, lengths = wrig.info(grammar), np.diff(wrig.generate(grammar, 200_000, seed=1).token_ids().offsets)
    assert (found.partition, found.entropy, found.word_counts) == (1, None, None)
    assert found.expected_length == approx(lengths.mean(), abs=0.05)
    assert "freeze" in found.note


def test_too_much_to_ground_leaves_the_structure_known():
    found = info('dist D = uniform(1..1e9)\nS -> W[w] "." where w ~ D\nvoice W[_] = "w"')
    assert (found.expected_length, found.entropy, "1,000,000 rules" in found.note) == (2, None, True)


def test_the_command(run, tmp_path):
    result = run(
        "info", "-", "--json", "--plot", tmp_path / "p.svg", "--max-length", 3, stdin='S -> S S | "x"'
    )
    found = json.loads(result.stdout)
    expected = {"kind": "wcfg", "rules": 2, "partition": 1, "expected_length": "inf", "entropy": "inf"}
    assert {key: found[key] for key in expected} == expected
    assert found["nonterminals"] == {"S": {"inside": 1, "outside": "inf", "expected_count": "inf"}}
    assert found["length_distribution"] == approx([0, 1 / 2, 1 / 8, 1 / 16])
    assert "tokens in a sentence" in (tmp_path / "p.svg").read_text()
    assert "expected length  infinite" in run("info", "-", stdin='S -> S S | "x"').stdout
    assert (
        "partition Z      1.000000e+900"
        in run("info", "-", stdin='weights absolute\nS -> "x" @ 1e900').stdout
    )
    assert run("info", "-", stdin='weights absolute\nS -> S "a" | "a"').exit_code == 1
