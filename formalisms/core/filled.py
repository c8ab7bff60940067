"""A cache that is as quick to read as a dict, and can be pickled."""

from collections.abc import Callable
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Filled(dict[_Key, _Value]):
    """A table that computes each entry when it is first looked up."""

    def __init__(self, entry: Callable[[_Key], _Value]) -> None:
        self.entry = entry

    def __missing__(self, key: _Key) -> _Value:
        self[key] = value = self.entry(key)
        return value
