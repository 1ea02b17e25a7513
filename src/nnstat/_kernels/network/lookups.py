"""Embeddings: a row's place in a table of knots gives a few learned numbers.

A category's place is a whole number. A number's lies between two knots, and is interpolated. Each
row of `layout` describes one column. The knots of an ordered column are not parameters themselves:
they are running sums, outward from the middle knot, of parameters times `gain`. So neighbouring
knots stay alike unless the data part them, and a sharp step costs a single parameter.
"""

import numpy as np

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.tape import COUNT, STRIDE
from nnstat._kernels.simd import Pointer, shifted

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
    cursor: Pointer, out: Pointer, places: Pointer, table: Pointer, layout: Pointer, n_columns: int
) -> None:
    """Places must lie from 0 to the column's last knot. Each column has at least two knots."""
    stride = cursor[STRIDE]
    for column in range(n_columns):
        field, line = shifted(layout, column * N_FIELDS), shifted(places, column * stride)
        knots, size, last = shifted(table, field[OFFSET]), field[SIZE], field[KNOTS] - 2
        for lane in range(cursor[COUNT]):
            below = max(0, min(int(line[lane]), last))
            share, left = line[lane] - np.float32(below), shifted(knots, below * size)
            for k in range(size):
                out[k * stride + lane] = left[k] + share * (left[size + k] - left[k])
        out = shifted(out, size * stride)


@operation
def hand_back(
    cursor: Pointer,
    table: Pointer,
    places: Pointer,
    delta: Pointer,
    layout: Pointer,
    n_columns: int,
) -> None:
    """Add each row's δ to the gradient of the two knots beside it."""
    stride = cursor[STRIDE]
    for column in range(n_columns):
        field, line = shifted(layout, column * N_FIELDS), shifted(places, column * stride)
        knots, size, last = shifted(table, field[OFFSET]), field[SIZE], field[KNOTS] - 2
        for lane in range(cursor[COUNT]):
            below = max(0, min(int(line[lane]), last))
            share, left = line[lane] - np.float32(below), shifted(knots, below * size)
            for k in range(size):
                left[k] += delta[k * stride + lane] - share * delta[k * stride + lane]
                left[size + k] += share * delta[k * stride + lane]
        delta = shifted(delta, size * stride)
