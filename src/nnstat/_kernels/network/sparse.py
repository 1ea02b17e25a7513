"""A linear model's layer on compressed sparse rows, in time that grows with their entries alone.

The weights have a row for each column, and then the biases. The column `skipped` has no weights.
"""

from nnstat._kernels.compiling import operation
from nnstat._kernels.network.tape import COUNT, START, STRIDE, WIDTH
from nnstat._kernels.simd import Pointer


@operation
def combine_sparse(
    cursor: Pointer,
    out: Pointer,
    weights: Pointer,
    values: Pointer,
    columns: Pointer,
    bounds: Pointer,
    order: Pointer,
    n_in: int,
    n_out: int,
    skipped: int,
) -> None:
    for unit in range(n_out):
        line = unit * cursor[STRIDE]
        for lane in range(cursor[WIDTH]):
            out[line + lane] = weights[n_in * n_out + unit]
        for lane in range(cursor[COUNT]):
            row = order[cursor[START] + lane]
            for k in range(bounds[row], bounds[row + 1]):
                if columns[k] != skipped:
                    out[line + lane] += values[k] * weights[columns[k] * n_out + unit]


@operation
def correlate_sparse(
    cursor: Pointer,
    gradient: Pointer,
    delta: Pointer,
    values: Pointer,
    columns: Pointer,
    bounds: Pointer,
    order: Pointer,
    n_in: int,
    n_out: int,
    skipped: int,
) -> None:
    for unit in range(n_out):
        total = 0.0
        for lane in range(cursor[COUNT]):
            row, pull = order[cursor[START] + lane], delta[unit * cursor[STRIDE] + lane]
            total += pull
            for k in range(bounds[row], bounds[row + 1]):
                if columns[k] != skipped:
                    gradient[columns[k] * n_out + unit] += values[k] * pull
        gradient[n_in * n_out + unit] += total
