"""Exact weights."""

import math
from fractions import Fraction

Number = Fraction | int | float
ONE = Fraction(1)
MAX_EXPONENT = 10_000
"""The greatest power of ten, up or down, that a weight is written with."""


def exact(number: Number) -> Fraction:
    """Return the number as written: the float 0.1 means one tenth."""
    if isinstance(number, Fraction):
        return number
    return Fraction(str(number))


def log(number: Fraction) -> float:
    """Return the natural log of a non-negative rational, even one outside the range of floats."""
    top, bottom = number.as_integer_ratio()
    if not top:
        return -math.inf
    if abs(top.bit_length() - bottom.bit_length()) < 1000:
        return math.log(top / bottom)
    return math.log(top) - math.log(bottom)


def log_sum(log_terms: list[float]) -> float:
    """Return the log of a sum, given the logs of its terms."""
    peak = max(log_terms, default=-math.inf)
    if len(log_terms) < 2 or math.isinf(peak):
        return peak
    return peak + math.log(math.fsum([math.exp(term - peak) for term in log_terms]))
