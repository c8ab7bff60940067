"""Strings, trees and probabilities as text."""

import math
from decimal import Context, Decimal

from formalisms.core.trees import Tree, bracket_safe, line_safe


def probability_text(log_probability: float) -> str:
    """Return 12 digits, even of a probability that no float can hold."""
    if -math.inf < log_probability < -700:
        return f"{Context(prec=12).exp(Decimal(log_probability)):e}"
    return f"{math.exp(log_probability):.12g}"


def value_text(value: tuple[str, ...] | Tree[str] | str) -> str:
    if isinstance(value, tuple):
        return " ".join(map(line_safe, value))
    return bracket_safe(value) if isinstance(value, str) else str(value)
