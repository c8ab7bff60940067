"""The keywords, and how names and numbers are spelled."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from formalisms.core.numbers import MAX_EXPONENT

STATEMENT_KEYWORDS = frozenset(
    {"grammar", "start", "weights", "use", "feature", "switch", "param", "lexicon", "dist", "stems", "voice"}
    | {"spell"}
)
CLAUSE_KEYWORDS = frozenset({"decay", "where", "flip", "if"})
KEYWORDS = STATEMENT_KEYWORDS | CLAUSE_KEYWORDS | {"not", "_"}

NUMBER = r"-?(?:[0-9]+/[0-9]+|(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_NUMBER = re.compile(NUMBER)
_MOST_DIGITS = 1000


def number_value(text: str) -> Fraction:
    """Return a written number exactly. Raise a ValueError that says why it is none."""
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"`{text}` is not a number")
    exponent = text.lower().partition("e")[2]
    if len(text) > _MOST_DIGITS or (exponent and abs(int(exponent)) > MAX_EXPONENT):
        raise ValueError(
            f"a number has at most {_MOST_DIGITS:,} digits and an exponent within {MAX_EXPONENT:,}"
        )
    top, _, bottom = text.partition("/")
    try:
        return Fraction(int(top), int(bottom)) if bottom else Fraction(*Decimal(text).as_integer_ratio())
    except ZeroDivisionError:
        raise ValueError(f"`{text}` divides by zero") from None


def number_text(value: Fraction | int) -> str:
    """Return a number exactly: as a decimal if it is one, and else as a fraction."""
    return ratio_text(value.numerator, value.denominator)


def ratio_text(top: int, bottom: int) -> str:
    if bottom == 1 and abs(top) < 10**20:
        return str(top)
    if pow(10, bottom.bit_length(), bottom):
        return f"{top}/{bottom}"
    exact = Context(prec=top.bit_length() + bottom.bit_length())
    return str(exact.normalize(exact.divide(top, bottom))).lower().replace("+", "")


def quoted_name(name: str) -> str:
    """Return a name as it must be written: in backticks unless it is an identifier and no keyword."""
    return name if name.isidentifier() and name not in KEYWORDS else f"`{name.replace('`', '``')}`"
