"""A vector of `LANES` floats as a value in kernels, so that one instruction serves many sentences.

LLVM maps it to whatever registers the machine has. An array of vectors is a flat array of floats.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from formalisms.core.arrays import Floats

LANES = 16
_FLOATS, _BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_MANTISSA, _BIAS, _LINE = 52, 1023, 8
_HIGHEST = 900
"""The greatest power of two that `power` gives, which leaves room to multiply it by a few small numbers."""


class _Vector(types.Type):  # type: ignore[misc, unused-ignore]
    pass


_VECTOR = _Vector("lanes")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def vectors(count: int) -> Floats:
    """Return an array of zero vectors that begins on a cache line."""
    room = np.zeros(count * LANES + _LINE)
    skip = -room.ctypes.data // room.itemsize % _LINE
    return room[skip : skip + count * LANES]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [index])


def _load(_typing: Any, array: Any, at: Any) -> Any:
    return _VECTOR(array, at), lambda *call: call[1].load(_address(*call), align=8, typ=_FLOATS)


def _store(_typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, at, vector), generate


def _spread(_typing: Any, number: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), values[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _VECTOR(types.float64), generate


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def typed(_typing: Any, a: Any, b: Any) -> Any:
        return _VECTOR(a, b), lambda _context, builder, _signature, values: emit(builder, *values)

    return intrinsic(typed)  # type: ignore[no-any-return]


def _all(number: float, kind: Any = _FLOATS) -> Any:
    return kind([number] * LANES)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _exponent(builder: Any, a: Any, of_zero: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, _BITS), _all(_MANTISSA, _BITS))
    found = builder.fsub(builder.sitofp(biased, _FLOATS), _all(_BIAS))
    return builder.select(builder.fcmp_ordered(">", a, _all(0)), found, of_zero)


def _power(builder: Any, a: Any, b: Any) -> Any:
    wanted = _larger(builder, builder.fsub(a, b), _all(-_BIAS))
    wanted = builder.select(builder.fcmp_ordered("<", wanted, _all(_HIGHEST)), wanted, _all(_HIGHEST))
    biased = builder.fptosi(builder.fadd(wanted, _all(_BIAS)), _BITS)
    return builder.bitcast(builder.shl(biased, _all(_MANTISSA, _BITS)), _FLOATS)


load: Callable[[Floats, Any], Any] = intrinsic(_load)
"""`load(array, k)` is the array's vector number k."""
store: Callable[[Floats, Any, Any], None] = intrinsic(_store)
spread: Callable[[Any], Any] = intrinsic(_spread)
"""`spread(number)` has the number in every lane."""
plus = _binary(lambda builder, a, b: builder.fadd(a, b, flags=("contract",)))
times = _binary(lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))
larger = _binary(_larger)
masked = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, _all(0)), a, _all(0)))
"""`masked(a, b)` is a where b is positive, and zero elsewhere."""
exponent = _binary(_exponent)
"""`exponent(a, b)` is the binary exponent of a where a is positive, and b elsewhere."""
power = _binary(_power)
"""`power(a, b)` is two to the whole number a - b, or zero if no float is so small."""
