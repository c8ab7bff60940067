"""The decorators for hot loops, which are interpreted for a small job and compiled with numba for any other.

Kernels allocate nothing and raise nothing: they take arrays and return numbers. So they run without the GIL
and without numba's runtime, which is also what lets a cached one load in milliseconds.
"""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from formalisms.core import hashing
from formalisms.core.interpreter import GaveUp, Trial

_Function = TypeVar("_Function", bound=Callable[..., Any])

_SMALL = 20_000
"""An array with more elements shows that a job is worth importing numba for."""
_BEFORE_LOADING, _BEFORE_COMPILING = 120_000, 600_000
"""The steps that a process may interpret before it imports numba, and before it compiles what is not cached."""


class _Helper:
    """Stands for a compiled function until numba asks for its type. Python sees the function itself."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options
        self.as_python = None if options else function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    @cached_property
    def compiled(self) -> Any:
        from formalisms.core import machine_code

        return machine_code.as_helper(self.function, **self.options)

    @property
    def _numba_type_(self) -> Any:
        from formalisms.core import machine_code

        return machine_code.type_of(self.compiled)


class _Instruction(_Helper):
    @cached_property
    def compiled(self) -> Any:
        from formalisms.core import intrinsics

        return getattr(intrinsics, self.function.__name__)


class Kernel(_Helper):
    interpreted: float = 0
    """The steps that all kernels have taken in Python."""

    @cached_property
    def compiled(self) -> Any:
        from formalisms.core import machine_code

        return machine_code.as_kernel(self.function)

    def __call__(self, *arguments: Any) -> Any:
        if "numba" not in sys.modules and _is_small(arguments):
            with suppress(GaveUp):
                return self._interpret(arguments, _BEFORE_LOADING)
        from formalisms.core.machine_code import NotCompiled, may_compile

        with suppress(NotCompiled):
            return self.compiled(*arguments)
        with suppress(GaveUp):
            return self._interpret(arguments, _BEFORE_COMPILING)
        may_compile.set()
        return self.compiled(*arguments)

    def _interpret(self, arguments: tuple[Any, ...], most: int) -> Any:
        trial = Trial(allowed := most - Kernel.interpreted)
        try:
            return trial.run(self.function, arguments)
        finally:
            Kernel.interpreted += allowed - trial.steps


def _is_small(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_small, value))
    return not isinstance(value, np.ndarray) or value.size <= _SMALL


def kernel(function: _Function) -> _Function:
    """Mark a function that Python calls."""
    return cast(_Function, Kernel(function))


def helper(function: _Function, **options: Any) -> _Function:
    """Mark a function that only kernels call. With options for numba, it is never interpreted."""
    return cast(_Function, _Helper(function, **options))


def instruction(function: _Function) -> _Function:
    """Mark a helper whose compiled form is the one of that name in `intrinsics`."""
    return cast(_Function, _Instruction(function))


mix = helper(hashing.mix)
below = helper(hashing.below)
unit = helper(hashing.unit)


@helper
def log_add(a: float, b: float) -> float:
    high, low = (a, b) if a > b else (b, a)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))
