"""Embeddings: a row's place in a table of knots gives a few learned numbers.

A category's place is a whole number. A number's lies between two knots, and is interpolated. Each
row of `layout` describes one column. The knots of an ordered column are not parameters themselves:
they are running sums, outward from the middle knot, of parameters times `gain`. So neighbouring
knots stay alike unless the data part them, and a sharp step costs a single parameter.
"""

import numpy as np

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.tape import STRIDE, WIDTH
from nnstat._kernels.network.transpose import add_lines_to_rows, rows_to_lines
from nnstat._kernels.simd import Pointer, lanes, load, shifted, store

OFFSET, KNOTS, SIZE, ORDERED, N_FIELDS = range(5)


@operation
def lay_out(
    cursor: Pointer, table: Pointer, steps: Pointer, layout: Pointer, gains: Pointer, n_columns: int
) -> None:
    """Compute the knots from the parameters."""
    for column in range(n_columns):
        field, gain = shifted(layout, column * N_FIELDS), gains[column]
        out, given = shifted(table, field[OFFSET]), shifted(steps, field[OFFSET])
        size, end = field[SIZE], field[KNOTS] * field[SIZE]
        for i in range(end):
            out[i] = gain * given[i]
        if field[ORDERED]:
            middle = field[KNOTS] // 2 * size
            for i in range(middle + size, end):
                out[i] += out[i - size]
            for i in range(middle - 1, -1, -1):
                out[i] += out[i + size]


@operation
def gather_up(
    cursor: Pointer, steps: Pointer, table: Pointer, layout: Pointer, gains: Pointer, n_columns: int
) -> None:
    """Turn the knots' gradient into the parameters', and clear it."""
    for column in range(n_columns):
        field, gain = shifted(layout, column * N_FIELDS), gains[column]
        out, given = shifted(steps, field[OFFSET]), shifted(table, field[OFFSET])
        size, end = field[SIZE], field[KNOTS] * field[SIZE]
        if field[ORDERED]:
            middle = field[KNOTS] // 2 * size
            for i in range(end - 1, middle + size - 1, -1):
                given[i - size] += given[i]
            for i in range(middle):
                given[i + size] += given[i]
        for i in range(end):
            out[i] += gain * given[i]
            given[i] = 0


@operation
def look_up(
    cursor: Pointer,
    out: Pointer,
    places: Pointer,
    belows: Pointer,
    table: Pointer,
    layout: Pointer,
    n_columns: int,
    square: Pointer,
) -> None:
    """Leaves the knot at or below each place in `belows`, and the way to the next in `places`.

    Each column has at least two knots. `square` has room for a vector of each value of two knots,
    and for one square more.
    """
    stride, side = cursor[STRIDE], lanes(out)
    for column in range(n_columns):
        field = shifted(layout, column * N_FIELDS)
        line, below = shifted(places, column * stride), shifted(belows, column * stride)
        knots, size, ordered = shifted(table, field[OFFSET]), field[SIZE], field[ORDERED]
        last = np.int32(field[KNOTS] - 1 - ordered)
        for lane in range(cursor[WIDTH]):
            below[lane] = max(np.int32(0), min(np.int32(line[lane]), last))
            line[lane] -= np.float32(below[lane])
        for lane in range(0, cursor[WIDTH], side):
            for first in range(0, size + size * ordered, side):
                corner, chosen = shifted(square, first * side), shifted(below, lane)
                rows_to_lines(corner, side, shifted(knots, first), chosen, size)
            share = load(line, lane)
            for k in range(size):
                left, right = load(square, k * side), load(square, (k + size * ordered) * side)
                store(out, k * stride + lane, left + share * (right - left))
        out = shifted(out, size * stride)


@operation
def hand_back(
    cursor: Pointer,
    table: Pointer,
    shares: Pointer,
    belows: Pointer,
    delta: Pointer,
    layout: Pointer,
    n_columns: int,
    square: Pointer,
) -> None:
    """Add each row's δ to the gradient of the knots beside it, as `look_up` found them."""
    stride, side = cursor[STRIDE], lanes(table)
    for column in range(n_columns):
        field = shifted(layout, column * N_FIELDS)
        knots, size, ordered = shifted(table, field[OFFSET]), field[SIZE], field[ORDERED]
        span = size + size * ordered
        for k in range(span, span + side):
            store(square, k * side, 0)
        for lane in range(0, cursor[WIDTH], side):
            share = load(shares, column * stride + lane)
            for k in range(size):
                whole = load(delta, k * stride + lane)
                store(square, (k + size * ordered) * side, share * whole)
                store(square, k * side, whole - share * whole)
            for first in range(0, span, side):
                corner, chosen = shifted(square, first * side), column * stride + lane
                add_lines_to_rows(
                    corner, side, shifted(knots, first), shifted(belows, chosen), size
                )
        delta = shifted(delta, size * stride)
