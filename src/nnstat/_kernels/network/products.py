"""The two matrix products of backpropagation, in tiles that stay in the registers."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.tape import STRIDE, WIDTH
from nnstat._kernels.processor import REGISTERS
from nnstat._kernels.simd import (
    Pointer,
    VectorType,
    call_llvm,
    emit_prefetch,
    fold_lanes,
    pick,
    shifted,
    spread,
    vector_at,
)

# What `combine` writes, given its sum s and the value v that its output already holds.
(
    REPLACE,  # s
    ADD,  # s + v
    MULTIPLY,  # s·v
    RECTIFY,  # max(s, 0)
    GATE,  # s where v > 0, else 0
) = range(5)

TILE_LINES = 6

_WORD = ir.IntType(64)


def _in_strips(
    builder: Any, length: Any, sizes: Sequence[int], body: Callable[[Any, int], None]
) -> None:
    """Emit loops that cover `length` with strips of the first size, and the rest with the next."""
    start = _WORD(0)
    for size in sizes:
        stop = builder.sub(length, builder.urem(builder.sub(length, start), _WORD(size)))
        with cgutils.for_range_slice(builder, start, stop, _WORD(size)) as (index, _):
            body(index, size)
        start = stop


def _line_starts(builder: Any, pointer: Any, first: Any, count: int, step: Any) -> list[Any]:
    offsets = (builder.mul(builder.add(first, _WORD(k)), step) for k in range(count))
    return [builder.gep(pointer, [offset]) for offset in offsets]


def _zero_tile(builder: Any, kind: Any, height: int, width: int) -> list[list[Any]]:
    return [
        [cgutils.alloca_once_value(builder, kind(None)) for _ in range(width)]
        for _ in range(height)
    ]


def _accumulate(builder: Any, cell: Any, left: Any, right: Any) -> None:
    builder.store(call_llvm(builder, "fmuladd", left, right, builder.load(cell)), cell)


def _merges(builder: Any, zero: Any) -> dict[int, Callable[[Any, Any], Any]]:
    return {
        ADD: builder.fadd,
        MULTIPLY: builder.fmul,
        RECTIFY: lambda s, _: builder.select(builder.fcmp_ordered(">", zero, s), zero, s),
        GATE: lambda s, v: builder.select(builder.fcmp_ordered(">", v, zero), s, zero),
    }


@intrinsic
def combine_patch(typing: Any, out: Pointer, weights: Pointer, source: Pointer, sizes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, weights, source, sizes = arguments
        n_out, n_in, out_step, in_step, mode, width, stride = cgutils.unpack_tuple(builder, sizes)
        kind = context.get_value_type(VectorType(signature.args[0].dtype))
        lanes = kind.count

        def tile(line: Any, height: int, lane: Any, breadth: int) -> None:
            columns = [builder.add(lane, _WORD(v)) for v in range(0, breadth, lanes)]
            cells = _zero_tile(builder, kind, height, len(columns))
            weight_lines = _line_starts(builder, weights, line, height, out_step)
            with cgutils.for_range(builder, n_in) as loop:
                inputs = builder.gep(source, [builder.mul(loop.index, stride)])
                values = [
                    builder.load(vector_at(builder, inputs, c, kind), align=1) for c in columns
                ]
                along = builder.mul(loop.index, in_step)
                for row, weight_line in zip(cells, weight_lines, strict=True):
                    weight = spread(builder, builder.load(builder.gep(weight_line, [along])), lanes)
                    for cell, value in zip(row, values, strict=True):
                        _accumulate(builder, cell, weight, value)
            out_lines = _line_starts(builder, out, line, height, stride)
            places = [
                (cell, vector_at(builder, out_line, column, kind))
                for row, out_line in zip(cells, out_lines, strict=True)
                for cell, column in zip(row, columns, strict=True)
            ]
            for code, merge in _merges(builder, kind(None)).items():
                with builder.if_then(builder.icmp_signed("==", mode, _WORD(code))):
                    for cell, place in places:
                        builder.store(merge(builder.load(cell), builder.load(place, align=1)), cell)
            for cell, place in places:
                builder.store(builder.load(cell), place, align=1)

        def strip(line: Any, height: int) -> None:
            widest = 4 if REGISTERS == 32 or height <= 2 else 2
            breadths = [lanes * v for v in (4, 2, 1) if v <= widest]
            _in_strips(builder, width, breadths, lambda lane, size: tile(line, height, lane, size))

        _in_strips(builder, n_out, (TILE_LINES, 2, 1), strip)

    return types.void(out, weights, source, sizes), emit


@operation
def combine(
    cursor: Pointer,
    out: Pointer,
    weights: Pointer,
    source: Pointer,
    n_out: int,
    n_in: int,
    out_step: int,
    in_step: int,
    mode: int,
) -> None:
    """out[j] = Σ_i weights[j·out_step + i·in_step] · source[i], line by line.

    Swapping the two steps transposes the weights, so this is the forward and the backward pass.
    """
    sizes = (n_out, n_in, out_step, in_step, mode, cursor[WIDTH], cursor[STRIDE])
    combine_patch(out, weights, source, sizes)


def _add_totals(builder: Any, vectors: list[Any], out: Any, group: int) -> None:
    """Emit out[k] += the sum of the lanes of vectors[k]. `group` elements fill 128 bits."""
    # Adding neighbouring lanes of two vectors merges them, and never crosses a 128-bit boundary.
    lanes = vectors[0].type.count
    even = [
        which + base + k
        for base in range(0, lanes, group)
        for which in (0, lanes)
        for k in range(0, group, 2)
    ]
    odd = [lane + 1 for lane in even]
    for first in range(0, len(vectors), group):
        # A lone vector takes the same route, or rounding would part units that began equal.
        merged = (vectors[first : first + group] * group)[:group]
        while len(merged) > 1:
            merged = [
                builder.fadd(pick(builder, a, b, even), pick(builder, a, b, odd))
                for a, b in zip(merged[::2], merged[1::2], strict=True)
            ]
        totals = fold_lanes(builder, merged[0], group)
        totals = pick(builder, totals, totals, range(min(group, len(vectors))))
        place = vector_at(builder, out, _WORD(first), totals.type)
        builder.store(builder.fadd(builder.load(place, align=1), totals), place, align=1)


@intrinsic
def _correlate(typing: Any, out: Pointer, left: Pointer, right: Pointer, sizes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, left, right, sizes = arguments
        n_left, n_right, out_step, width, stride = cgutils.unpack_tuple(builder, sizes)
        dtype = signature.args[0].dtype
        kind = context.get_value_type(VectorType(dtype))

        def tile(i: Any, height: int, j: Any, breadth: int) -> None:
            cells = _zero_tile(builder, kind, height, breadth)
            left_lines = _line_starts(builder, left, i, height, stride)
            right_lines = _line_starts(builder, right, j, breadth, stride)
            out_lines = _line_starts(builder, builder.gep(out, [j]), i, height, out_step)
            for line in out_lines:
                emit_prefetch(builder, line)
            with cgutils.for_range_slice(builder, _WORD(0), width, _WORD(kind.count)) as (lane, _):
                lefts = [
                    builder.load(vector_at(builder, p, lane, kind), align=1) for p in left_lines
                ]
                for column, line in enumerate(right_lines):
                    value = builder.load(vector_at(builder, line, lane, kind), align=1)
                    for row, other in zip(cells, lefts, strict=True):
                        _accumulate(builder, row[column], other, value)
            for row, line in zip(cells, out_lines, strict=True):
                _add_totals(builder, [builder.load(c) for c in row], line, 128 // dtype.bitwidth)

        def strip(i: Any, height: int) -> None:
            _in_strips(builder, n_right, (4, 1), lambda j, size: tile(i, height, j, size))

        _in_strips(builder, n_left, (6, 3, 1) if REGISTERS == 32 else (3, 1), strip)

    return types.void(out, left, right, sizes), emit


@operation
def correlate(
    cursor: Pointer, out: Pointer, left: Pointer, right: Pointer, n_left: int, n_right: int
) -> None:
    """out[i, j] += left[i] · right[j]: the gradient of a layer's weights."""
    stride = cursor[STRIDE]
    # Take as many lines of `right` at a time as stay in the first-level cache.
    most = max(16, 4096 // stride & -16)
    for j in range(0, n_right, most):
        sizes = (n_left, min(most, n_right - j), n_right, cursor[WIDTH], stride)
        _correlate(shifted(out, j), left, shifted(right, j * stride), sizes)
