"""Non-negative numbers of any size, as `mantissa * BASE ** exponent`.

Exponents are nearly always equal, so a sum costs one comparison more than a plain one, where logs cost an `exp`.
"""

import math
from typing import Any

import numpy as np

from formalisms.core.arrays import Floats, Records, columns, record
from formalisms.core.compiler import helper

SCALED = record(mantissa="f8", exponent="i8")
BASE = 2.0**256
LOG_BASE = math.log(BASE)
_HIGH = 2.0**128
SHIFTS = np.array([1.0, BASE**-1, BASE**-2, BASE**-3, 2.0**-1000])
"""The last is negligible between products of three normal numbers, and yet keeps infinity infinite."""


def from_logs(logs: Floats) -> Records:
    exponents = np.round(np.where(np.isfinite(logs), logs, 0) / LOG_BASE)
    return columns(SCALED, len(logs), mantissa=np.exp(logs - exponents * LOG_BASE), exponent=exponents)


def to_logs(numbers: Records) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(numbers["mantissa"]) + numbers["exponent"] * LOG_BASE)


@helper
def normalise(number: Any) -> None:
    """Bring a record's mantissa within the square root of `BASE` of 1, unless it is zero or infinite."""
    while 0 < number["mantissa"] < 1 / _HIGH:
        number["mantissa"] *= BASE
        number["exponent"] -= 1
    while _HIGH < number["mantissa"] < math.inf:
        number["mantissa"] /= BASE
        number["exponent"] += 1


@helper
def aligned(number: Any, mantissa: float, exponent: int) -> float:
    """Give a record and a term the greater of their exponents, and return the term's mantissa."""
    gap = exponent - number["exponent"]
    if gap == 0:
        return mantissa
    if gap < 0 and number["mantissa"] > 0:
        return float(mantissa * SHIFTS[min(-gap, 4)])
    number["mantissa"] *= SHIFTS[min(abs(gap), 4)]
    number["exponent"] = exponent
    return mantissa


@helper
def add_product(total: Any, first: Any, second: Any) -> None:
    product = first["mantissa"] * second["mantissa"]
    if product:
        term = aligned(total, product, first["exponent"] + second["exponent"])
        total["mantissa"] += term
        normalise(total)
