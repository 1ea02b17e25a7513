"""Feature matrices in the layout of the compiled loops."""

from typing import Any

import numpy as np
import scipy

from nnstat._errors import InputError
from nnstat._kernels.margin.rows import Rows, compress, linear_scores
from nnstat._scipy import issparse

_SAMPLE = 127


def plain(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """Contiguous and writable, so that each loop is compiled for one kind of array."""
    array = np.asarray(array, dtype)
    return array if array.flags.carray else array.copy()


def require_computable(size: float, most: float = 1e150) -> None:
    """Refuse features from which a number came that is too near to overflowing, or NaN."""
    if not size < most:
        raise InputError(
            "X has values too large to compute with. Pass standardize=True.", kind="overflow"
        )


def as_rows(matrix: Any) -> Rows:
    """A dense or CSR matrix, copied only where its types differ."""
    n_rows, width = map(int, matrix.shape)
    if sparse := issparse(matrix):
        starts, columns, values = matrix.indptr, matrix.indices, matrix.data
    else:
        starts, columns, values = np.arange(n_rows + 1) * width, np.arange(width), matrix.ravel()
    starts, columns = plain(starts, np.int64), plain(columns, np.int32)
    return Rows(starts, columns, plain(values, np.float64), width, int(sparse))


def middle_row(matrix: Any) -> np.ndarray:
    """Each column's median on a sample of rows. For a flag, that is its commoner value."""
    if not matrix.shape[0]:
        return np.zeros(matrix.shape[1])
    sample = matrix[:: -(-matrix.shape[0] // _SAMPLE)]
    if not issparse(sample):
        return np.sort(sample, axis=0)[len(sample) // 2].astype(float)
    middle = np.zeros(matrix.shape[1])
    filled = np.flatnonzero(2 * sample.getnnz(axis=0) >= sample.shape[0])
    middle[filled] = middle_row(sample[:, filled].toarray())
    return middle


def origin_among(matrix: Any, present: np.ndarray) -> np.ndarray:
    """The middle row of those that `present` lists, of which few need to be copied."""
    return middle_row(matrix[present[:: -(-len(present) // 1024)]])


def rows_from(matrix: Any, origin: np.ndarray) -> Rows:
    """matrix − origin, without its zeros if they are many.

    Measured from `middle_row`, large offsets vanish and indicators are sparse even when scaled.
    """
    if issparse(matrix):
        if origin.any():
            ones = scipy.sparse.csr_matrix(np.ones((matrix.shape[0], 1)))
            matrix = (matrix - ones @ scipy.sparse.csr_matrix(origin)).sorted_indices()
        return as_rows(matrix)
    count = np.count_nonzero(matrix != origin)
    if count > 0.7 * matrix.size:
        return as_rows(matrix - origin)
    starts = np.empty(len(matrix) + 1, np.int64)
    columns, values = np.empty(count + 1, np.int32), np.empty(count + 1)
    compress(plain(matrix, np.float64), origin, starts, columns, values)
    return Rows(starts, columns[:count], values[:count], matrix.shape[1], 1)


def as_matrix(rows: Rows) -> Any:
    """The inverse of `as_rows`."""
    shape = len(rows.starts) - 1, rows.width
    if rows.sparse:
        return scipy.sparse.csr_matrix((rows.values, rows.columns, rows.starts), shape)
    return rows.values.reshape(shape)


def scores(rows: Rows, weights: np.ndarray) -> np.ndarray:
    """rows @ weights.T. Unlike BLAS, it rounds a row the same way in any batch."""
    if weights.ndim != 2 or weights.shape[1] != rows.width:
        raise ValueError(f"Weights of shape {weights.shape} do not fit {rows.width} features.")
    out = np.empty((len(rows.starts) - 1, len(weights)))
    linear_scores(rows, plain(weights, np.float64), out)
    return out
