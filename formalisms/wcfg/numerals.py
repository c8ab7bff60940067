"""Computed weights, as the rationals that a person would write."""

from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np

from formalisms.core.arrays import Floats
from formalisms.core.errors import WrigError
from formalisms.core.numbers import MAX_EXPONENT, log

_LARGEST_DENOMINATOR = 10_000
_NOISE = 2e-14
_UNCHANGED = 1e-12
_DIGITS = Context(prec=15)


def tidy(log_values: Floats) -> list[Fraction]:
    """Return each value as a small fraction if it is one within rounding, and else to 15 digits."""
    logs, inverse = np.unique(log_values, return_inverse=True)
    if abs(logs).max(initial=0) > (MAX_EXPONENT - 20) * np.log(10):
        raise WrigError(f"a weight would have an exponent beyond {MAX_EXPONENT:,}, which is the limit")
    with np.errstate(all="ignore"):
        values = rest = np.exp(logs)
        # The convergents of all the continued fractions at once: numerators, then denominators.
        before, now = np.array([[0.0], [1.0]]), np.array([[1.0], [0.0]])
        found = np.zeros((2, len(logs)))
        for _ in range(20):
            whole = np.floor(rest * (1 + 1e-9))
            before, now, rest = now, whole * now + before, 1 / (rest - whole)
            fits = (now > 0).all(axis=0) & (now <= _LARGEST_DENOMINATOR).all(axis=0) & (found[1] == 0)
            fits &= abs(now[0] / now[1] - values) <= _NOISE * values
            found[:, fits] = now[:, fits]
    tidied = [
        Fraction(int(top), int(bottom))
        if bottom
        else Fraction(Decimal(f"{value:.15g}") if abs(exponent) < 690 else _DIGITS.exp(Decimal(exponent)))
        for top, bottom, value, exponent in zip(*found.tolist(), values.tolist(), logs.tolist(), strict=True)
    ]
    return [tidied[k] for k in inverse.tolist()]


def probabilities(log_values: Floats, written: Sequence[Fraction]) -> list[Fraction]:
    """Tidy some probabilities. A weight that was written stays, if it is its probability within rounding."""
    found = zip(tidy(log_values), log_values.tolist(), written, strict=True)
    return [
        weight if abs(log(weight) - log_value) < _UNCHANGED else value for value, log_value, weight in found
    ]
