"""The decorators that compile hot loops with numba.

Kernels allocate nothing and raise nothing: they take arrays and return numbers. So they run without the GIL
and without numba's runtime, which is also what lets a cached one load in milliseconds.
"""

import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

from formalisms.core import hashing, instructions

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _announce() -> None:
    logging.getLogger("wrig").info(
        "compiling; this takes some seconds, and the result is kept for later runs"
    )


def _source_files(function: Callable[..., Any]) -> set[str]:
    """Return the files of a function and of all the compiled functions that it may call."""
    files, pending = {__file__, instructions.__file__}, [function.__globals__]
    for names in pending:
        if names["__file__"] not in files:
            files.add(names["__file__"])
            for value in names.values():
                if isinstance(value, ModuleType) and value.__name__.startswith("formalisms."):
                    pending.append(vars(value))
                elif isinstance(value, Dispatcher):
                    pending.append(value.py_func.__globals__)
    return files


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made to notice edits to callees in other files, and to load without the compiler."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        sources = b"".join(Path(file).read_bytes() for file in sorted(_source_files(self._py_func)))
        return super()._index_key(signature, codegen), blake2b(sources).hexdigest()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # The inherited method first imports all of numba's typing tables, which takes half a second.
        if (found := self._load_overload(signature, target_context)) is None:
            _announce()
        return found

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the next run its head start, and nothing else.
            super().save_overload(signature, data)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep the result on disk if any cache folder is writable."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def helper(function: _Function, **options: Any) -> _Function:
    """Compile a function that only kernels call."""
    return cast(_Function, njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True, **options)(function))


mix = helper(hashing.mix)
below = helper(hashing.below)
unit = helper(hashing.unit)


@helper
def log_add(a: float, b: float) -> float:
    high, low = (a, b) if a > b else (b, a)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))
