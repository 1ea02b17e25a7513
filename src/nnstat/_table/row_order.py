"""A mark by which a model knows that its training rows still stand in their order."""

import zlib
from typing import Any

import numpy as np
import scipy.sparse

_MOST_ROWS = 512
_MOST_CELLS = 16_384


def order_mark(numbers: Any, codes: np.ndarray) -> str:
    """A checksum of rows spread through the table: of all of them, if it is small."""
    sparse = scipy.sparse.issparse(numbers)
    count = min(len(codes), _MOST_ROWS)
    rows = np.linspace(0, len(codes) - 1, count).round().astype(int)
    if sparse:
        chosen = numbers[rows]
        numbers = np.column_stack([chosen.getnnz(axis=1), np.asarray(chosen.sum(axis=1))])
    else:
        numbers = numbers[rows, :: numbers.shape[1] * count // _MOST_CELLS + 1]
    with np.errstate(over="ignore"):
        values = np.hstack([numbers, codes[rows]]).astype(np.float32)
    values = np.where(np.isnan(values), np.float32(np.inf), values + np.float32(0))
    return f"{zlib.crc32(values.tobytes()):x}"
