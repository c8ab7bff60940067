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
from pickle import UnpicklingError
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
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
    """Numba's cache, made to notice edits to callees in other files, and to load without the compiler.

    Each version of a kernel has files of its own. In numba's shared index, two processes that compile for other
    types or processors at once may claim the same file, and one then loads the other's machine code.
    """

    def _choose_files(self, signature: Any, codegen: Any) -> None:
        sources = b"".join(Path(file).read_bytes() for file in sorted(_source_files(self._py_func)))
        version = blake2b(
            sources + repr((signature, codegen.magic_tuple(), numba.__version__)).encode(), digest_size=10
        )
        self._cache_file = IndexDataCacheFile(
            self.cache_path, f"{self._impl.filename_base}.{version.hexdigest()}", 0
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        self._choose_files(signature, target_context.codegen())
        # The inherited method first imports all of numba's typing tables, which takes half a second.
        with suppress(OSError, EOFError, UnpicklingError):
            if (found := self._load_overload(signature, target_context)) is not None:
                return found
        _announce()
        return None

    def save_overload(self, signature: Any, data: Any) -> None:
        self._choose_files(signature, data.codegen)
        with suppress(OSError):  # A full disk costs the next run its head start, and nothing else.
            self.flush()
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
