"""Kernel values between one row and a panel of rows.

A panel holds as many rows as eight vectors have lanes, column by column. The single row is read as
a list of entries, so its zeros cost nothing, and each row of the panel has a lane to itself, so its
result does not depend on its neighbours.
"""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from nnstat._kernels.compiling import inline, kernel
from nnstat._kernels.elementary import exp2_below_one, expm1
from nnstat._kernels.margin.rows import Rows, row_of
from nnstat._kernels.simd import (
    Pointer,
    VectorType,
    flush_denormals,
    full,
    lanes,
    load,
    minimum,
    prefetch,
    restore_denormals,
    shifted,
    store,
    vector_at,
)

LINEAR, POLY, RBF, SIGMOID = range(4)
Formula = tuple[int, float, float, int]
"""One of the four kinds above, gamma, coef0 and degree."""

VECTORS = 8
"""The breadth of a panel: enough independent sums to keep two multiply-add units busy."""

BATCH = 32
"""How many terms of an expansion are added in the working precision, before float64 takes over."""


_CACHED_LINES = 80
_INTERLEAVED = 4
_LOG2_E = float(np.log2(np.e))


@intrinsic
def _load_several(typing: Any, memory: Pointer, index: int) -> Any:
    """Several vectors as one. LLVM interleaves their operations, which hides the latency of exp."""
    kind = VectorType(memory.dtype, _INTERLEAVED * VectorType(memory.dtype).lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, offset = arguments
        place = vector_at(builder, pointer, offset, context.get_value_type(kind))
        return builder.load(place, align=1)

    return kind(memory, types.intp), emit


@intrinsic
def _store_several(typing: Any, memory: Pointer, index: int, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, offset, vectors = arguments
        builder.store(vectors, vector_at(builder, pointer, offset, vectors.type), align=1)

    return types.void(memory, types.intp, value), emit


@inline
def products(
    columns: Pointer, values: Pointer, count: int, panel: Pointer, out: Pointer, resume: bool
) -> None:
    """out = Σ_k values[k] · (line columns[k] of the panel), on top of `out` if `resume`."""
    step = lanes(panel)
    a = b = c = d = e = f = g = h = full(panel, 0)
    if resume:
        a, b, c, d = load(out, 0), load(out, step), load(out, 2 * step), load(out, 3 * step)
        e, f = load(out, 4 * step), load(out, 5 * step)
        g, h = load(out, 6 * step), load(out, 7 * step)
    for k in range(count):
        line, value = shifted(panel, columns[k] * (VECTORS * step)), full(panel, values[k])
        a += value * load(line, 0)
        b += value * load(line, step)
        c += value * load(line, 2 * step)
        d += value * load(line, 3 * step)
        e += value * load(line, 4 * step)
        f += value * load(line, 5 * step)
        g += value * load(line, 6 * step)
        h += value * load(line, 7 * step)
    store(out, 0, a)
    store(out, step, b)
    store(out, 2 * step, c)
    store(out, 3 * step, d)
    store(out, 4 * step, e)
    store(out, 5 * step, f)
    store(out, 6 * step, g)
    store(out, 7 * step, h)


@inline
def transform(formula: Formula, line: Pointer, size: int, square: float, squares: Pointer) -> None:
    """Turn inner products into kernel values, given the squared norms of both sides."""
    kind, gamma, coef0, degree = formula
    step, scale = lanes(line), full(line, gamma)
    if kind == RBF:
        for k in range(0, size, _INTERLEAVED * step):
            closeness = _load_several(line, k) * 2 - (_load_several(squares, k) + square)
            _store_several(line, k, exp2_below_one(closeness * (gamma * _LOG2_E)))
    elif kind == POLY:
        for v in range(size // step):
            base, power, rest = load(line, v * step) * scale + coef0, full(line, 1), degree
            while rest:
                if rest & 1:
                    power *= base
                base *= base
                rest >>= 1
            store(line, v * step, power)
    elif kind == SIGMOID:
        for v in range(size // step):
            growth = expm1(minimum(load(line, v * step) * scale + coef0, 20) * 2)
            store(line, v * step, growth / (growth + 2))


@inline
def batch_products(
    rows: Rows, chosen: Pointer, count: int, halvings: int, panel: Pointer, out: Pointer, gap: int
) -> None:
    """`products` for each chosen row, into lines of `out` that start `gap` apart.

    Long rows are taken in parts, so that the lines of the panel in use stay in the nearest cache.
    """
    for part in range(1 << halvings):
        for j in range(count):
            columns, values, length = row_of(rows, chosen[j])
            begin, end = length * part >> halvings, length * (part + 1) >> halvings
            columns, values = shifted(columns, begin), shifted(values, begin)
            products(columns, values, end - begin, panel, shifted(out, j * gap), part > 0)


@inline
def halvings_for(rows: Rows) -> int:
    halvings, length = 0, len(rows.values) // max(len(rows.starts) - 1, 1)
    while rows.width >> halvings > _CACHED_LINES and length >> halvings > 48:
        halvings += 1
    return halvings


@inline
def scatter(rows: Rows, chosen: Pointer, size: int, panel: Pointer, keep: bool) -> None:
    """Write the chosen rows into a panel of zeros; or, unless `keep`, take them out again."""
    breadth = VECTORS * lanes(panel)
    for lane in range(size):
        columns, values, count = row_of(rows, chosen[lane])
        for k in range(count):
            panel[columns[k] * breadth + lane] = values[k] if keep else 0


@inline
def _clear(rows: Rows, chosen: Pointer, size: int, panel: Pointer) -> None:
    """Undo `scatter`, by whichever way has fewer stores."""
    if len(rows.values) * lanes(panel) < len(rows.starts) * rows.width:
        scatter(rows, chosen, size, panel, False)
    elif rows.sparse:
        for v in range(rows.width * VECTORS):
            store(panel, v * lanes(panel), 0)


@kernel
def expand(
    formula: Formula,
    targets: tuple[Rows, np.ndarray, np.ndarray],
    sources: tuple[Rows, np.ndarray, np.ndarray],
    coef: np.ndarray,
    segments: np.ndarray,
    outputs: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[outputs[s, r], i] += Σ coef[r, j] · k(source j, target i) over the j of segment s.

    Each side is its rows, their squared norms, and the positions of those that take part. `scratch`
    has width + BATCH + 2 lines of zeros, and the lines of `out` are whole panels long.
    """
    mode = flush_denormals()
    target_rows, target_squares, chosen = targets
    source_rows, source_squares, members = sources
    breadth = VECTORS * lanes(scratch)
    squares, sums = shifted(scratch, 0), shifted(scratch, breadth)
    batch, panel = shifted(scratch, 2 * breadth), shifted(scratch, (2 + BATCH) * breadth)
    halvings, in_order = halvings_for(source_rows), np.empty(BATCH, np.int32)
    for j in range(BATCH):
        in_order[j] = j
    for first in range(0, len(chosen), breadth):
        size = min(breadth, len(chosen) - first)
        scatter(target_rows, shifted(chosen, first), size, panel, True)
        for lane in range(size):
            squares[lane] = target_squares[chosen[first + lane]]
        for s in range(len(outputs)):
            for start in range(segments[s], segments[s + 1], BATCH):
                terms, some = min(BATCH, segments[s + 1] - start), shifted(members, start)
                batch_products(source_rows, some, terms, halvings, panel, batch, breadth)
                for j in range(terms):
                    square = source_squares[some[j]]
                    transform(formula, shifted(batch, j * breadth), breadth, square, squares)
                for r in range(coef.shape[0]):
                    factors = shifted(coef, r * coef.shape[1] + start)
                    products(shifted(in_order, 0), factors, terms, batch, sums, False)
                    line = shifted(out, outputs[s, r] * out.shape[1] + first)
                    for lane in range(breadth):
                        line[lane] += sums[lane]
        _clear(target_rows, shifted(chosen, first), size, panel)
    restore_denormals(mode)


@kernel
def tabulate(
    formula: Formula,
    side: tuple[Rows, np.ndarray, np.ndarray],
    part: tuple[int, int, int],
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill part of the members' kernel matrix: so many lines, from one column up to another."""
    mode = flush_denormals()
    rows, norms, members = side
    n_lines, start, stop = part
    breadth = VECTORS * lanes(scratch)
    squares, panel = shifted(scratch, 0), shifted(scratch, breadth)
    for first in range(start, min(stop, len(members)), breadth):
        size = min(breadth, len(members) - first)
        scatter(rows, shifted(members, first), size, panel, True)
        for lane in range(size):
            squares[lane] = norms[members[first + lane]]
        for j in range(n_lines):
            columns, values, count = row_of(rows, members[j])
            line = shifted(out, j * out.shape[1] + first)
            for place in range(0, breadth, lanes(scratch) * 2):
                prefetch(line, 8 * out.shape[1] + place)
            products(columns, values, count, panel, line, False)
            transform(formula, line, breadth, norms[members[j]], squares)
        _clear(rows, shifted(members, first), size, panel)
    restore_denormals(mode)
