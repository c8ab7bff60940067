"""A copy of fixed size for kernels. It is one machine instruction, where a loop would mispredict its end."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

STRIDE = 16


def _copy(_typing: Any, *arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def address(k: int) -> Any:
            array = context.make_array(signature.args[k])(context, builder, values[k])
            return builder.gep(
                array.data, [context.cast(builder, values[k + 1], signature.args[k + 1], types.intp)]
            )

        size = context.get_constant(types.intp, STRIDE)
        cgutils.raw_memcpy(builder, address(0), address(2), size, 1)
        return context.get_dummy_value()

    return types.void(*arguments), generate


copy_stride: Callable[[Any, Any, Any, Any], None] = intrinsic(
    lambda typing, target, at, source, start: _copy(typing, target, at, source, start)
)
"""`copy_stride(target, at, source, start)` copies `STRIDE` bytes between flat arrays. It checks no bounds."""
