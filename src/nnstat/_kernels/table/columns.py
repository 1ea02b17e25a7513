"""Summaries and scaling of a row-major matrix, in which NaN marks a missing value."""

import numpy as np

from nnstat._kernels.compiling import inline, kernel, patient_kernel

# Rows of a summary, and of the counts that `rescale` makes.
LOW, HIGH, N_MISSING, MEAN, SPREAD = range(5)
MISSING, FAR, INFINITE = range(3)


def read_only(array: np.ndarray) -> np.ndarray:
    """One layout and one writability, so that a kernel is compiled once for each dtype."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


@patient_kernel
def summarize(matrix: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Fill the five rows of `out` from the rows of positive weight. Needs 2 more for scratch."""
    n_rows, n_columns = matrix.shape
    low, high, n_missing = out[LOW], out[HIGH], out[N_MISSING]
    mean, spread, mass, unit = out[MEAN], out[SPREAD], out[5], out[6]
    for j in range(n_columns):
        low[j], high[j] = np.inf, -np.inf
    for i in range(n_rows):
        weight = weights[i]
        if weight > 0:
            for j in range(n_columns):
                value = np.float64(matrix[i, j])
                low[j] = value if value < low[j] else low[j]
                high[j] = value if value > high[j] else high[j]
                n_missing[j] += 0.0 if value == value else 1.0
                mass[j] += weight if value == value else 0.0
                mean[j] += weight * value if value == value else 0.0
    # Deviations are taken in units of the range, so that no square overflows or vanishes.
    for j in range(n_columns):
        mean[j] = mean[j] / mass[j] if high[j] > low[j] else low[j] if mass[j] > 0 else 0.0
        unit[j] = 1 / (high[j] - low[j]) if high[j] - low[j] > 1e-300 else 0.0
    for i in range(n_rows):
        weight = weights[i]
        if weight > 0:
            for j in range(n_columns):
                deviation = (matrix[i, j] - mean[j]) * unit[j]
                spread[j] += weight * deviation * deviation if deviation == deviation else 0.0
    for j in range(n_columns):
        spread[j] = np.sqrt(spread[j] / mass[j]) / unit[j] if unit[j] > 0 else 0.0


@kernel
def rescale(matrix: np.ndarray, rule: np.ndarray, out: np.ndarray, counts: np.ndarray) -> None:
    """out = (x − centre)·factor, with missing values filled, and unusual ones counted by column.

    The rows of `rule` are centre, factor, fill, and the least and greatest usual value.
    """
    centre, factor, fill, least, greatest = rule[0], rule[1], rule[2], rule[3], rule[4]
    for i in range(matrix.shape[0]):
        usual = True
        for j in range(matrix.shape[1]):  # With no branch, this runs on vectors.
            value = np.float64(matrix[i, j])
            usual &= (least[j] <= value) & (value <= greatest[j])
            out[i, j] = (value - centre[j]) * factor[j]
        for j in range(0 if usual else matrix.shape[1]):
            value = np.float64(matrix[i, j])
            if not least[j] <= value <= greatest[j]:
                counts[MISSING if value != value else INFINITE if np.isinf(value) else FAR, j] += 1
                if not np.isfinite(value):
                    out[i, j] = (fill[j] - centre[j]) * factor[j]


@patient_kernel
def hash_rows(left: np.ndarray, right: np.ndarray) -> np.uint64:
    """A hash of two matrices of 32-bit words, side by side, in whatever order their rows are."""
    result = np.uint64(0)
    for i in range(left.shape[0]):
        row = np.uint64(1)
        for j in range(left.shape[1]):
            row = _stirred(row, np.uint64(left[i, j]))
        for j in range(right.shape[1]):
            row = _stirred(row, np.uint64(right[i, j]))
        result += row ^ (row >> np.uint64(32))
    return result


@inline
def _stirred(row: np.uint64, word: np.uint64) -> np.uint64:
    if word & np.uint64(0x7FFFFFFF) > np.uint64(0x7F800000):  # NaNs come in many patterns
        word = np.uint64(0x7FC00000)
    return (row ^ (row >> np.uint64(29)) ^ word) * np.uint64(0x9E3779B97F4A7C15)
