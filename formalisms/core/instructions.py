"""Machine instructions that kernels need and numba has no words for. None checks bounds."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

STRIDE = 16


def _address(context: Any, builder: Any, call: Any, k: int) -> Any:
    """Return the address that arguments k and k + 1 name: a contiguous array, and a flat index."""
    signature, values = call
    array = context.make_array(signature.args[k])(context, builder, values[k])
    return builder.gep(array.data, [context.cast(builder, values[k + 1], signature.args[k + 1], types.intp)])


def _copy_stride(_typing: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> None:
        addresses = (_address(context, builder, call, k) for k in (0, 2))
        cgutils.raw_memcpy(builder, *addresses, context.get_constant(types.intp, STRIDE), 1)

    return types.void(target, at, source, start), generate


def _fill_stride(_typing: Any, target: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> None:
        element = context.cast(builder, call[1][2], value, target.dtype)
        kind = ir.VectorType(element.type, STRIDE * 8 // target.dtype.bitwidth)
        vector = ir.Constant(kind, ir.Undefined)
        for lane in range(kind.count):
            vector = builder.insert_element(vector, element, cgutils.int32_t(lane))
        builder.store(
            vector, builder.bitcast(_address(context, builder, call, 0), kind.as_pointer()), align=1
        )

    return types.void(target, at, value), generate


def _prefetch(_typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = builder.bitcast(_address(context, builder, call, 0), cgutils.voidptr_t)
        reading, used_once, data = map(cgutils.int32_t, (0, 0, 1))
        builder.call(function, [address, reading, used_once, data])

    return types.void(array, at), generate


copy_stride: Callable[[Any, Any, Any, Any], None] = intrinsic(_copy_stride)
"""`copy_stride(target, at, source, start)` copies `STRIDE` bytes, where a loop would mispredict its end."""
fill_stride: Callable[[Any, Any, Any], None] = intrinsic(_fill_stride)
"""`fill_stride(target, at, value)` writes a value throughout `STRIDE` bytes."""
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""`prefetch(array, at)` starts to fetch an element from memory, and does not wait for it."""
