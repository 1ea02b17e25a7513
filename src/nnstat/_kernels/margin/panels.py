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
_LOG2_E = float(np.log2(np.e))


@intrinsic
def _load_line(typing: Any, memory: Pointer, index: int) -> Any:
    """A line of a panel as one vector. LLVM interleaves its parts, which hides their latency."""
    kind = VectorType(memory.dtype, VECTORS * VectorType(memory.dtype).lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, offset = arguments
        place = vector_at(builder, pointer, offset, context.get_value_type(kind))
        return builder.load(place, align=1)

    return kind(memory, types.intp), emit


@intrinsic
def _store_line(typing: Any, memory: Pointer, index: int, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, offset, vectors = arguments
        builder.store(vectors, vector_at(builder, pointer, offset, vectors.type), align=1)

    return types.void(memory, types.intp, value), emit


@inline
def _transform(formula: Formula, line: Pointer) -> None:
    """Turn a line of inner products into values of the polynomial or the sigmoid kernel."""
    kind, gamma, coef0, degree = formula
    for at in range(0, VECTORS * lanes(line), lanes(line)):
        base, value, rest = load(line, at) * gamma + coef0, full(line, 1), degree
        if kind == SIGMOID:
            growth = expm1(minimum(base, 20) * 2)
            value, rest = growth / (growth + 2), 0
        while rest:
            if rest & 1:
                value *= base
            base *= base
            rest >>= 1
        store(line, at, value)


@inline
def kernel_lines(
    formula: Formula,
    side: tuple[Rows, np.ndarray, Pointer],
    count: int,
    halvings: int,
    panel: tuple[Pointer, Pointer],
    out: Pointer,
    gap: int,
) -> None:
    """Between `count` rows and a panel with its squared norms, in lines that start `gap` apart.

    Long rows are taken in parts, so that the lines of the panel in use stay in the nearest cache.
    """
    (rows, norms, chosen), (lines, squares), kind = side, panel, formula[0]
    breadth, last = VECTORS * lanes(out), (1 << halvings) - 1
    for part in range(last + 1):
        for j in range(count):
            columns, values, length = row_of(rows, chosen[j])
            sums = _load_line(out, j * gap) if part else full(_load_line(out, 0), 0)
            for k in range(length * part >> halvings, length * (part + 1) >> halvings):
                sums += _load_line(lines, columns[k] * breadth) * values[k]
            if kind == RBF and part == last:
                closeness = sums * 2 - (_load_line(squares, 0) + shifted(norms, chosen[j])[0])
                sums = exp2_below_one(closeness * (formula[1] * _LOG2_E))
            _store_line(out, j * gap, sums)
    for j in range(count if kind in (POLY, SIGMOID) else 0):
        _transform(formula, shifted(out, j * gap))


@inline
def halvings_for(rows: Rows) -> int:
    halvings, length = 0, len(rows.values) // max(len(rows.starts) - 1, 1)
    while rows.width >> halvings > _CACHED_LINES and length >> halvings > 48:
        halvings += 1
    return halvings


@inline
def scatter(rows: Rows, chosen: Pointer, size: int, panel: Pointer, keep: bool) -> None:
    """Write the chosen rows into a panel of zeros; or, unless `keep`, take them out again."""
    breadth, halvings = VECTORS * lanes(panel), halvings_for(rows)
    for part in range(1 << halvings):
        for lane in range(size):
            columns, values, count = row_of(rows, chosen[lane])
            for k in range(count * part >> halvings, count * (part + 1) >> halvings):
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
    halvings = halvings_for(source_rows)
    for first in range(0, len(chosen), breadth):
        size = min(breadth, len(chosen) - first)
        scatter(target_rows, shifted(chosen, first), size, panel, True)
        for lane in range(size):
            squares[lane] = target_squares[chosen[first + lane]]
        for s in range(len(outputs)):
            for start in range(segments[s], segments[s + 1], BATCH):
                terms = min(BATCH, segments[s + 1] - start)
                side = source_rows, source_squares, shifted(members, start)
                kernel_lines(formula, side, terms, halvings, (panel, squares), batch, breadth)
                for r in range(coef.shape[0]):
                    factors = shifted(coef, r * coef.shape[1] + start)
                    weighted = full(_load_line(sums, 0), 0)
                    for j in range(terms):
                        weighted += _load_line(batch, j * breadth) * factors[j]
                    _store_line(sums, 0, weighted)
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
            line = shifted(out, j * out.shape[1] + first)
            for place in range(0, breadth, lanes(scratch) * 2):
                prefetch(line, 8 * out.shape[1] + place)
            one = rows, norms, shifted(members, j)
            kernel_lines(formula, one, 1, 0, (panel, squares), line, 0)
        _clear(rows, shifted(members, first), size, panel)
    restore_denormals(mode)
