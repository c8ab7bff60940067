"""The compiled forms of `instructions`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from formalisms.core.instructions import STRIDE


def _address(context: Any, builder: Any, call: Any, k: int) -> Any:
    """Return the address that arguments k and k + 1 name: a contiguous array, and a flat index."""
    signature, values = call
    array = context.make_array(signature.args[k])(context, builder, values[k])
    return builder.gep(array.data, [context.cast(builder, values[k + 1], signature.args[k + 1], types.intp)])


@intrinsic  # type: ignore[untyped-decorator]
def copy_stride(_typing: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> None:
        addresses = (_address(context, builder, call, k) for k in (0, 2))
        cgutils.raw_memcpy(builder, *addresses, context.get_constant(types.intp, STRIDE), 1)

    return types.void(target, at, source, start), generate


@intrinsic  # type: ignore[untyped-decorator]
def fill_stride(_typing: Any, target: Any, at: Any, value: Any) -> Any:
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


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = builder.bitcast(_address(context, builder, call, 0), cgutils.voidptr_t)
        reading, used_once, data = map(cgutils.int32_t, (0, 0, 1))
        builder.call(function, [address, reading, used_once, data])

    return types.void(array, at), generate
