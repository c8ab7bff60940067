import math

import numpy as np
import pytest
from hypothesis import assume, given
from pytest import approx

import wrig
from formalisms.weighted.lengths import Lengths
from tests.oracles import string_probabilities
from tests.strategies import wcfgs


def lengths_of(grammar):
    weighed = wrig.load(grammar).weighed
    return Lengths(weighed.backbone.table, weighed.solved.log_inside)


@given(wcfgs())
def test_tables_agree_with_enumeration(grammar):
    strings = string_probabilities(grammar, 4)
    assume(strings is not None)
    exact = [sum(p for string, p in strings.items() if len(string) == n) for n in range(5)]
    found = np.exp(lengths_of(grammar).tables(4, tails=True).log[0])
    assert found[:5] == approx(exact, rel=1e-9, abs=0)
    assert found[5:] == approx([1 - sum(exact[:n]) for n in range(5)], abs=1e-9)


def test_nothing_underflows():
    n, tables = 1000, lengths_of(wrig.loads('S -> S S @ 0.001 | "x" @ 0.999')).tables(1000)
    trees = math.comb(2 * n - 2, n - 1) // n
    assert tables.log[0, n] == approx(
        math.log(trees) + (n - 1) * math.log(0.001) + n * math.log(0.999), rel=1e-12
    )


def test_tables_past_the_limit_are_refused():
    with pytest.raises(wrig.WrigError, match="too large"):
        lengths_of(wrig.loads('S -> S S | "x"')).tables(10**7)
