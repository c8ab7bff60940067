"""Converters for attrs fields."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:

    def sequence(items: Iterable[Any]) -> tuple[Any, ...]:
        """Return `tuple(items)`, under a signature that type checkers can follow."""

else:
    sequence = tuple
