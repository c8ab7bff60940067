"""Machine instructions that kernels need and numba has no words for. None checks bounds once compiled."""

from typing import Any

from formalisms.core.compiler import instruction

STRIDE = 16


@instruction
def copy_stride(target: Any, at: Any, source: Any, start: Any) -> None:
    """Copy `STRIDE` bytes, where a loop would mispredict its end."""
    count = STRIDE // target.itemsize
    target[at : at + count] = source[start : start + count]


@instruction
def fill_stride(target: Any, at: Any, value: Any) -> None:
    """Write a value throughout `STRIDE` bytes."""
    target[at : at + STRIDE // target.itemsize] = value


@instruction
def prefetch(array: Any, at: Any) -> None:
    """Start to fetch the element at a flat index from memory, and do not wait for it."""
