"""Numba's compiler and its cache. Importing this takes longer than a small job does."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from pickle import UnpicklingError
from types import CodeType, ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

from formalisms.core.unsigned import Pipeline

_OPTIONS = {
    "pipeline_class": Pipeline,
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_COMMON = "machine_code", "intrinsics", "unsigned"
"""The files that have a part in all machine code."""

may_compile = threading.Event()


class NotCompiled(Exception):
    """The cache has no such kernel, and `may_compile` is not set."""


@cache
def _announce() -> None:
    logging.getLogger("wrig").info(
        "compiling; this takes some seconds, and the result is kept for later runs"
    )


def _missed() -> None:
    if not may_compile.is_set():
        raise NotCompiled
    _announce()


@cache
def _fingerprint(function: Callable[..., Any]) -> bytes:
    """Return a digest of a function's file, and of every constant and helper that it names."""
    parts = _named(function.__globals__, function.__code__)
    return blake2b(_contents(function.__code__.co_filename) + b"".join(parts)).digest()


def _named(found: dict[str, Any], code: CodeType) -> Iterator[bytes]:
    for name in sorted(found.keys() & code.co_names):
        value = found[name]
        if isinstance(value, ModuleType):
            yield from _named(vars(value), code) if value.__name__.startswith("formalisms.") else ()
        elif callable(value):
            source = getattr(value, "__wrapped__", value)
            yield _fingerprint(source) if hasattr(source, "__code__") else b""
        else:
            yield value.tobytes() if hasattr(value, "tobytes") else repr(value).encode()


@cache
def _contents(file: str | Path) -> bytes:
    return blake2b(Path(file).read_bytes()).digest()


class _NoCache(NullCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, target_context: Any) -> None:
        _missed()


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made to notice edits in other files, and to load without the compiler.

    Each version of a kernel has files of its own. In numba's shared index, two processes that compile for other
    types or processors at once may claim the same file, and one then loads the other's machine code.
    """

    def _choose_files(self, signature: Any, codegen: Any) -> None:
        sources = b"".join(_contents(Path(__file__).with_stem(name)) for name in _COMMON)
        setting = repr((signature, codegen.magic_tuple(), numba.__version__)).encode()
        version = blake2b(sources + _fingerprint(self._py_func) + setting, digest_size=10)
        self._cache_file = IndexDataCacheFile(
            self.cache_path, f"{self._impl.filename_base}.{version.hexdigest()}", 0
        )

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        self._choose_files(signature, target_context.codegen())
        # The inherited method first imports all of numba's typing tables, which takes half a second.
        with suppress(OSError, EOFError, UnpicklingError):
            if (found := self._load_overload(signature, target_context)) is not None:
                return found
        _missed()
        return None

    def save_overload(self, signature: Any, data: Any) -> None:
        self._choose_files(signature, data.codegen)
        with suppress(OSError):  # A full disk costs the next run its head start, and nothing else.
            self.flush()
            super().save_overload(signature, data)


def as_kernel(function: Callable[..., Any]) -> Any:
    """Return a dispatcher that keeps its machine code on disk, if any cache folder is writable."""
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        compiled._cache = _NoCache()
    return compiled


def as_helper(function: Callable[..., Any], **options: Any) -> Any:
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True, **options)(function)


def type_of(compiled: Any) -> Any:
    """Return numba's type for a dispatcher or an intrinsic."""
    context = numba.core.registry.cpu_target.typing_context
    context.refresh()
    return context.resolve_value_type(compiled)
