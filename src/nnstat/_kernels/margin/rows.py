"""One layout for dense and sparse rows, and their products with a dense vector."""

from typing import NamedTuple

import numpy as np

from nnstat._kernels.compiling import inline, kernel
from nnstat._kernels.simd import Pointer, full, lanes, load, shifted, store, total


class Rows(NamedTuple):
    """CSR, except that dense rows (`sparse` = 0) all share the one list of `width` columns."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int
    sparse: int


@inline
def row_of(rows: Rows, i: int) -> tuple[Pointer, Pointer, int]:
    """The columns of row i, its values, and their number."""
    starts = shifted(rows.starts, i)
    first = starts[0]
    return (
        shifted(rows.columns, first * rows.sparse),
        shifted(rows.values, first),
        starts[1] - first,
    )


@inline
def inner(columns: Pointer, values: Pointer, count: int, sparse: int, weights: Pointer) -> float:
    """The product of a row with a dense vector."""
    result, k = 0.0, 0
    if sparse:
        other = 0.0
        while k + 2 <= count:
            result += values[k] * weights[columns[k]]
            other += values[k + 1] * weights[columns[k + 1]]
            k += 2
        return result + other + (values[k] * weights[columns[k]] if k < count else 0.0)
    step = lanes(values)
    even = odd = full(values, 0)
    while k + 2 * step <= count:
        even += load(values, k) * load(weights, k)
        odd += load(values, k + step) * load(weights, k + step)
        k += 2 * step
    if k + step <= count:
        even += load(values, k) * load(weights, k)
        k += step
    while k < count:
        result += values[k] * weights[k]
        k += 1
    return result + total(even + odd)


@inline
def inner_pair(
    columns: Pointer, values: Pointer, count: int, sparse: int, first: Pointer, second: Pointer
) -> tuple[float, float]:
    """The products of a row with two dense vectors, for little more than the price of one."""
    one, other, k = 0.0, 0.0, 0
    if not sparse:
        ones = others = full(values, 0)
        while k + lanes(values) <= count:
            ones += load(values, k) * load(first, k)
            others += load(values, k) * load(second, k)
            k += lanes(values)
        one, other = total(ones), total(others)
    while k + 2 <= count:  # Two terms at a time halve the chain of additions.
        left, right = columns[k], columns[k + 1]
        one += values[k] * first[left] + values[k + 1] * first[right]
        other += values[k] * second[left] + values[k + 1] * second[right]
        k += 2
    # The odd term is added without a branch, which rows of uneven length would defeat.
    if count:
        last = values[count - 1] * (k < count)
        one += last * first[columns[count - 1]]
        other += last * second[columns[count - 1]]
    return one, other


@inline
def add_row(
    columns: Pointer, values: Pointer, count: int, sparse: int, factor: float, weights: Pointer
) -> None:
    """weights += factor · row."""
    k, step = 0, lanes(values)
    while not sparse and k + step <= count:
        store(weights, k, load(weights, k) + load(values, k) * factor)
        k += step
    while k < count:
        weights[columns[k]] += factor * values[k]
        k += 1


@kernel
def linear_scores(rows: Rows, weights: np.ndarray, out: np.ndarray) -> None:
    """out[i, k] = row i · weights[k], summed in an order that no other row affects."""
    for i in range(out.shape[0]):
        columns, values, count = row_of(rows, i)
        for k in range(out.shape[1]):
            out[i, k] = inner(columns, values, count, rows.sparse, shifted(weights, k * rows.width))


@kernel
def compress(
    matrix: np.ndarray,
    origin: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write the non-zero entries of matrix − origin as CSR, given room for one entry more."""
    filled = starts[0] = 0
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            shifted(columns, filled)[0] = j
            shifted(values, filled)[0] = matrix[i, j] - origin[j]
            filled += matrix[i, j] != origin[j]
        starts[i + 1] = filled


@kernel
def square_norms(rows: Rows, out: np.ndarray) -> None:
    """Rounded as `panels.products` rounds, so that equal rows are at a distance of exactly 0."""
    for i in range(len(out)):
        _, values, count = row_of(rows, i)
        sums = full(values, 0)
        for k in range(count):
            sums += full(values, values[k]) * values[k]
        out[i] = total(sums * (1 / lanes(values)))
