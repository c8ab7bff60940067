import math

import pytest
from hypothesis import assume, given
from pytest import approx

import wrig
from formalisms.rig.grounding import ground
from formalisms.weighted.partition import partition
from tests.oracles import derivation_weights, inside_values
from tests.strategies import finite_wrigs, wcfgs


def z_of(grammar):
    model = wrig.loads(grammar).model if isinstance(grammar, str) else grammar
    return math.exp(partition(ground(model).table).log_inside[0])


@given(wcfgs())
def test_newton_agrees_with_plain_iteration(grammar):
    expected = inside_values(grammar)
    assume(expected is not None)
    assert z_of(grammar) == approx(expected[grammar.start], rel=1e-9, abs=0)


@given(finite_wrigs())
def test_the_backbone_has_the_total_weight_of_all_ground_derivations(grammar):
    assert z_of(grammar) == approx(float(sum(derivation_weights(grammar).values())), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("text", "z"),
    [
        ('S -> S S | "x"', 1),
        ('S -> S S @ 0.9 | "x" @ 0.1', 1 / 9),
        ('S -> S S @ 0.49999 | "x" @ 0.50001', 1),
        ('S -> S S @ 0.50001 | "x" @ 0.49999', 0.49999 / 0.50001),
        ('S -> A A\nA -> A A @ 0.9 | "x" @ 0.1', 1 / 81),
        ('S -> S S | A\nA -> A A | B\nB -> B B | "x"', 1),
        ('S -> S @ 0.5 | "a" @ 0.5', 1),
        ('weights absolute\nS -> "a" @ 1e-13', 1e-13),
        ('weights absolute\nS -> S S @ 0.125 | "a" @ 1.5', 2),
        ('weights absolute\nS -> S S @ 1.25e99 | "a" @ 1.5e-100', 2e-100),
        ('weights absolute\nS -> S "a" | "a"', math.inf),
        ('weights absolute\nS -> S S @ 0.2500001 | "a"', math.inf),
        ('weights absolute\nS -> "a" | A B\nA -> A "a" @ 2 | "a"\nB -> B', 1),
        ("S -> S S", 0),
    ],
)
def test_known_totals(text, z):
    assert z_of(text) == approx(z, rel=1e-10, abs=0)


def test_a_critical_grammar_that_is_not_normalised():
    assert z_of('weights absolute\nS -> S S @ 0.25 | "a"') == approx(2, rel=1e-9)


@pytest.mark.parametrize("branching", [False, True])
def test_a_long_cycle(branching):
    size = 3000
    lines = [f'A{k} -> "a" A{k + 1}' for k in range(size)]
    last = f'A{size} -> A0 {"A0" * branching} @ 0.125 | "b" @ 1.5'
    assert z_of("\n".join(["weights absolute", *lines, last])) == approx(
        2 if branching else 1.5 / 0.875, rel=1e-9
    )


@pytest.mark.parametrize(
    ("text", "code", "lines"),
    [
        ('weights absolute\nS -> A\nA -> B "a" | "a"\nB -> A', "infinite-weight", [3, 4]),
        ('S -> "x" A\nA -> "a" B\nB -> A A', "zero-weight", [2, 3]),
        ('S -> "x" @ 0', "zero-weight", [1]),
        ('S -> "y" A\nA -> A A\n  | "x"', "critical", [2]),
    ],
)
def test_a_grammar_with_no_distribution_is_refused_with_its_rules(text, code, lines):
    with pytest.raises(wrig.SourceError) as caught:
        wrig.generate(wrig.loads(text), 1)
    (found,) = caught.value.diagnostics
    assert found.code == code
    assert [at.source.position(at.span.start)[0] for at in (found.location, *found.related)] == lines
