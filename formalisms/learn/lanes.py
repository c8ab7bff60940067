"""A vector of floats as a value in kernels, so that one instruction serves many sentences or nonterminals.

LLVM maps it to whatever registers the machine has. An array of vectors is a flat array of floats.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from formalisms.core.arrays import Floats

NOTHING = -1e9
"""The exponent of a cell of zeros."""
_MANTISSA, _BIAS, _LINE = 52, 1023, 8
_HIGHEST = 900
"""The greatest power of two that `power` gives, which leaves room to multiply it by a few small numbers."""


class _Vector(types.Type):  # type: ignore[misc, unused-ignore]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"lanes{lanes}")
        self.lanes = lanes


def _floats(lanes: int) -> Any:
    return ir.VectorType(ir.DoubleType(), lanes)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind.lanes)))


def vectors(lanes: int, *counts: int) -> list[Floats]:
    """Return arrays of so many zero vectors, each of which begins on a cache line."""
    room = np.zeros(sum(counts) * lanes + _LINE)
    skip = -room.ctypes.data // room.itemsize % _LINE
    return [room[a:b] for a, b in pairwise(accumulate((count * lanes for count in counts), initial=skip))]


def _address(kind: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [index])


def _shuffled(builder: Any, a: Any, b: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, len(places))(places))


def makers(lanes: int) -> tuple[Callable[[Floats, Any], Any], Callable[[Any], Any]]:
    """Return `load(array, k)`, the array's vector number k, and `spread(number)`, which has it in every lane."""
    vector, kind = _Vector(lanes), _floats(lanes)

    def load(_typing: Any, array: Any, at: Any) -> Any:
        return vector(array, at), lambda *call: call[1].load(_address(kind, *call), align=8, typ=kind)

    def spread(_typing: Any, number: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            first = builder.insert_element(kind(ir.Undefined), values[0], cgutils.int32_t(0))
            return _shuffled(builder, first, first, [0] * lanes)

        return vector(types.float64), generate

    return intrinsic(load), intrinsic(spread)


def _sum(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=("contract",))


def _writer(adds: bool) -> Callable[[Floats, Any, Any], None]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = values[2]
        address = _address(vector.type, context, builder, signature, values)
        if adds:
            vector = _sum(builder, builder.load(address, align=8, typ=vector.type), vector)
        builder.store(vector, address, align=8)

    def typed(_typing: Any, array: Any, at: Any, vector: Any) -> Any:
        return types.void(array, at, vector), generate

    return intrinsic(typed)  # type: ignore[no-any-return]


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def typed(_typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda _context, builder, _signature, values: emit(builder, *values)

    return intrinsic(typed)  # type: ignore[no-any-return]


def _all(number: float, like: Any) -> Any:
    return like.type([number] * like.type.count)


def _bits(like: Any) -> Any:
    return ir.VectorType(ir.IntType(64), like.type.count)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _masked(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", b, _all(0, b)), a, _all(0, a))


def _exponent(builder: Any, a: Any, of_zero: Any) -> Any:
    bits = builder.bitcast(a, _bits(a))
    found = builder.fsub(builder.sitofp(builder.lshr(bits, _all(_MANTISSA, bits)), a.type), _all(_BIAS, a))
    found = _larger(builder, found, _all(-_HIGHEST, a))
    return builder.select(builder.fcmp_ordered(">", a, _all(0, a)), found, of_zero)


def _power(builder: Any, a: Any, b: Any) -> Any:
    wanted, highest = _larger(builder, builder.fsub(a, b), _all(-_BIAS, a)), _all(_HIGHEST, a)
    wanted = builder.select(builder.fcmp_ordered("<", wanted, highest), wanted, highest)
    biased = builder.fptosi(builder.fadd(wanted, _all(_BIAS, a)), _bits(a))
    return builder.bitcast(builder.shl(biased, _all(_MANTISSA, biased)), a.type)


def _paired(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(*(_shuffled(builder, a, b, list(range(k, 2 * a.type.count, 2))) for k in (0, 1)))


store, add = _writer(False), _writer(True)
"""`store(array, k, vector)` replaces the array's vector number k, and `add` adds to it."""
plus = _binary(_sum)
times = _binary(lambda builder, a, b: builder.fmul(a, b, flags=("contract",)))
larger = _binary(_larger)
masked = _binary(_masked)
"""`masked(a, b)` is a where b is positive, and zero elsewhere."""
exponent = _binary(_exponent)
"""`exponent(a, b)` is the binary exponent of a where a is positive, but at least -900, and b elsewhere."""
power = _binary(_power)
"""`power(a, b)` is two to the whole number a - b, or zero if no float is so small."""
paired = _binary(_paired)
"""`paired(a, b)` has the sums of neighbouring lanes, two by two: those of a, and then those of b."""
