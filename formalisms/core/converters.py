"""Converters for attrs fields."""

from collections.abc import Iterable
from typing import Any


def sequence(items: Iterable[Any]) -> tuple[Any, ...]:
    """Return `tuple(items)`, under a signature that type checkers can follow."""
    return tuple(items)
