"""Transposing a square of values: one vector from each of a few rows, to and from lines."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic

from nnstat._kernels.simd import Pointer, VectorType, pick, vector_at


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """Each round swaps one bit of the vector's number with that bit of the lane's."""
    side = len(vectors)
    for bit in (1 << k for k in range(side.bit_length() - 1)):
        low = [side + lane - bit if lane & bit else lane for lane in range(side)]
        for k in (k for k in range(side) if not k & bit):
            pair = vectors[k], vectors[k + bit]
            vectors[k] = pick(builder, *pair, low)
            vectors[k + bit] = pick(builder, *pair, [lane + bit for lane in low])
    return vectors


def _places(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[list, list]:
    """The addresses of the square's vectors among the lines, and in the table."""
    lines, stride, table, rows, size = arguments
    kind, word = context.get_value_type(VectorType(signature.args[0].dtype)), stride.type
    steps = [word(k) for k in range(kind.count)]
    chosen = [builder.sext(builder.load(builder.gep(rows, [k])), word) for k in steps]
    return (
        [vector_at(builder, lines, builder.mul(stride, k), kind) for k in steps],
        [vector_at(builder, table, builder.mul(row, size), kind) for row in chosen],
    )


@intrinsic
def rows_to_lines(
    typing: Any, lines: Pointer, stride: Any, table: Pointer, rows: Pointer, size: Any
) -> Any:
    """lines[j·stride + k] = table[rows[k]·size + j], for j and k below the number of lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        in_lines, in_table = _places(context, builder, signature, arguments)
        vectors = _transposed(builder, [builder.load(place, align=1) for place in in_table])
        for vector, place in zip(vectors, in_lines, strict=True):
            builder.store(vector, place, align=1)

    return types.void(lines, types.int64, table, rows, types.int64), emit


@intrinsic
def add_lines_to_rows(
    typing: Any, lines: Pointer, stride: Any, table: Pointer, rows: Pointer, size: Any
) -> Any:
    """table[rows[k]·size + j] += lines[j·stride + k], one k after another, as rows may repeat."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        in_lines, in_table = _places(context, builder, signature, arguments)
        vectors = _transposed(builder, [builder.load(place, align=1) for place in in_lines])
        for vector, place in zip(vectors, in_table, strict=True):
            builder.store(builder.fadd(builder.load(place, align=1), vector), place, align=1)

    return types.void(lines, types.int64, table, rows, types.int64), emit
