"""Random numbers computed from a counter, so that no generator's state has to be kept or shared."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from nnstat._kernels.compiling import inline
from nnstat._kernels.simd import INT32, VectorType, spread


@inline
def scrambled(counter: int) -> Any:
    """53 random bits: the SplitMix64 generator's output at position `counter`."""
    x = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(11))


def _same(kind: Any, value: int) -> Any:
    return kind([value] * kind.count)


@intrinsic
def streams(typing: Any, like: Any, key: Any) -> Any:
    """One random stream for each lane of the vectors of `like`."""
    state = VectorType(types.int32, VectorType(like.dtype).lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(INT32, state.lanes)
        x = spread(builder, builder.trunc(arguments[1], INT32), state.lanes)
        x = builder.add(x, kind(list(range(state.lanes))))
        for factor in (0x7FEB352D, 0x2C1B3C6D, 0x297A2D39):
            x = builder.mul(builder.xor(x, builder.lshr(x, _same(kind, 15))), _same(kind, factor))
        return x

    return state(like, types.int64), emit


@intrinsic
def draw(typing: Any, like: Any, state: Any) -> Any:
    """The streams' next state, and a vector uniform on ±2³¹, from a congruential generator."""
    vector = VectorType(like.dtype)
    result = types.Tuple((state, vector))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[1].type
        x = builder.add(builder.mul(arguments[1], _same(kind, 747796405)), _same(kind, 1013904223))
        uniform = builder.sitofp(x, context.get_value_type(vector))
        return context.make_tuple(builder, result, (x, uniform))

    return result(like, state), emit
