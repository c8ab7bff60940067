"""Running a kernel as plain Python, to the same bits as its machine code.

Numba widens every integer to 64 bits, where numpy keeps it narrow. So here a kernel sees Python's own numbers, and
only `uint64`, which hashing needs to wrap, stays numpy's. A trial that takes too long, or does something that
Python refuses and a machine does not, is undone, and the kernel can be run afresh.
"""

import math
from collections.abc import Callable
from functools import cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_WORD = 2**64 - 1


class GaveUp(Exception):
    """The kernel's arguments are as they were before it was tried."""


class Trial:
    """One run of a kernel, which may read or write an array so many times."""

    def __init__(self, steps: float) -> None:
        self.steps = steps
        self.writes: list[tuple[Any, Any, Any]] = []
        """An array, an index, and what was there."""

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            with np.errstate(all="ignore"):
                return _plain(function)(*_seen(arguments, self))
        except Exception as error:
            self.undo()
            raise GaveUp from error

    def undo(self) -> None:
        for array, index, old in reversed(self.writes):
            array[index] = old


class _Array:
    """An array or a record, as a kernel sees it."""

    __slots__ = ("array", "trial")

    def __init__(self, array: Any, trial: Trial) -> None:
        self.array, self.trial = array, trial

    def __len__(self) -> int:
        return len(self.array)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.array, name)

    def __getitem__(self, index: Any) -> Any:
        trial = self.trial
        trial.steps -= 1
        if trial.steps < 0:
            raise GaveUp
        found = self.array[index]
        number = _NUMBERS.get(type(found))
        return number(found) if number else _Array(found, trial)

    def __setitem__(self, index: Any, value: Any) -> None:
        array, old = self.array, self.array[index]
        self.trial.steps -= 1
        if self.trial.steps < 0:
            raise GaveUp
        self.trial.writes.append((array, index, old if type(old) in _NUMBERS else old.copy()))
        try:
            array[index] = value.array if type(value) is _Array else value
        except OverflowError:
            array[index] = _unsigned(value).astype(old.dtype)


def _unsigned(number: Any) -> np.uint64:
    return np.uint64(int(number) & _WORD)


def _cast(kind: type[np.integer[Any]]) -> Callable[[Any], int]:
    low, mask = np.iinfo(kind).min, 2 ** np.iinfo(kind).bits - 1
    return lambda number: ((int(number) - low) & mask) + low


def _log(number: float) -> float:
    return math.log(number) if number else -math.inf


_INTEGERS = np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32
_NUMBERS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((*_INTEGERS, np.longlong), int),
    **dict.fromkeys((np.uint64, np.ulonglong), np.uint64),
    np.float64: float,
    np.bool_: bool,
}
_LIBRARIES = {
    np: SimpleNamespace(inf=math.inf, uint64=_unsigned, **{kind.__name__: _cast(kind) for kind in _INTEGERS}),
    math: SimpleNamespace(**vars(math) | {"log": _log}),
}


def _seen(value: Any, trial: Trial) -> Any:
    """Return an argument or a constant as a kernel sees it."""
    if type(value) in _NUMBERS:
        return _NUMBERS[type(value)](value)
    if isinstance(value, np.ndarray | np.void):
        return _Array(value, trial)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_seen(part, trial) for part in value])
    return value


@cache
def _plain(function: Any) -> Callable[..., Any]:
    """Return a copy of a function that finds plain numbers, and plain copies of its helpers."""
    return FunctionType(function.__code__, _names(function.__globals__, function.__code__))


def _names(found: dict[str, Any], code: CodeType) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for name in found.keys() & code.co_names:
        value = found[name]
        if isinstance(value, ModuleType):
            names[name] = _LIBRARIES.get(value) or SimpleNamespace(**_names(vars(value), code))
        elif hasattr(value, "as_python"):
            names[name] = _plain(value.as_python) if value.as_python else _refuse
        else:
            names[name] = _seen(value, Trial(math.inf))
    return names


def _refuse(*_: Any) -> None:
    raise GaveUp
