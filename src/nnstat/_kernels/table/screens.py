"""The passes by which the checks of the data clear a healthy table."""

import numpy as np

from nnstat._kernels.compiling import inline, patient_kernel

MOST_AT_AN_END = 4
"""How many different values may stand apart at each end of a column."""
FAR, CERTAIN = 1e2, 1e9
"""Distances from the other values in ranges of those values: if they are many, and if few."""
_FEW_ROWS = 40
_KEPT = 2 * (MOST_AT_AN_END + 1)


def far_ends(
    matrix: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Marks each column whose span far exceeds that of its inner values, or its finest step."""
    marks, has_fractions = np.zeros((2, len(low)), bool)
    mark_far_ends(matrix, weights, low, high, marks, has_fractions, np.empty(_KEPT + 1))
    return marks


@patient_kernel
def mark_far_ends(
    matrix: np.ndarray,
    weights: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    marks: np.ndarray,
    has_fractions: np.ndarray,
    ends: np.ndarray,
) -> None:
    # One pass, which runs on vectors, clears the columns of two values or of small whole numbers.
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            value = matrix[i, j]
            marks[j] |= (low[j] < value) & (value < high[j])
            has_fractions[j] |= np.floor(value) < value
        if i == _FEW_ROWS:
            suspects = 0
            for j in range(matrix.shape[1]):
                suspects += marks[j] & has_fractions[j]
            if suspects == len(marks):
                break
    for j in range(matrix.shape[1]):
        may_be_far = marks[j] and (has_fractions[j] or high[j] - low[j] > FAR)
        marks[j] = may_be_far and _has_far_ends(matrix, j, weights, low[j], high[j], ends)


@inline
def _has_far_ends(
    matrix: np.ndarray, j: int, weights: np.ndarray, low: float, high: float, ends: np.ndarray
) -> bool:
    """`ends` holds the least and greatest values so far, in order. Their middle gap only widens."""
    span = high - low
    if span == np.inf:
        return True
    for k in range(len(ends)):
        ends[k] = np.inf
    ends[0], ends[1], size, middle = low, high, 2, _KEPT // 2
    for i in range(len(matrix)):
        value = np.float64(matrix[i, j])
        matches = 0
        for k in range(_KEPT):  # With one rare branch, a column of few values is quick.
            matches += ends[k] == value
        if matches or np.isnan(value) or not weights[i] > 0:
            continue
        place = size
        while place and ends[place - 1] > value:
            ends[place] = ends[place - 1]
            place -= 1
        ends[place] = value
        if size < _KEPT:
            size += 1
            continue
        for k in range(middle, _KEPT):
            ends[k] = ends[k + 1]
        if span <= FAR * (ends[middle] - ends[middle - 1]):
            return False
    finest = span
    for k in range(1, size):
        finest = min(finest, ends[k] - ends[k - 1])
    return span > (FAR if size == _KEPT else CERTAIN) * finest


@patient_kernel
def add_keys(words: np.ndarray, factors: np.ndarray, keys: np.ndarray) -> None:
    """keys += words @ factors, modulo 2⁶⁴."""
    for i in range(words.shape[0]):
        keys[i] += _key(words[i], factors, 0, words.shape[1])


@patient_kernel
def find_equal(keys: np.ndarray, firsts: np.ndarray) -> int:
    """Fill `firsts` with the position at which each key first occurs, and count the shared keys."""
    return _mark_shared(keys, firsts, np.zeros(len(keys), np.bool_))


@patient_kernel
def are_near(words: np.ndarray, factors: np.ndarray, columns: np.ndarray, count: int) -> bool:
    """Whether over `count` rows equal another but for one of the `columns`, each of two words."""
    n_rows = len(words)
    keys, others = np.zeros(n_rows, np.uint64), np.empty(n_rows, np.uint64)
    firsts, is_near = np.empty(n_rows, np.int64), np.zeros(n_rows, np.bool_)
    for i in range(n_rows):
        keys[i] = _key(words[i], factors, 0, words.shape[1])
    for j in columns:
        for i in range(n_rows):
            others[i] = keys[i] - _key(words[i], factors, 2 * j, 2 * j + 2)
        count -= _mark_shared(others, firsts, is_near)
        if count < 0:
            return True
    return False


@inline
def _key(words: np.ndarray, factors: np.ndarray, start: int, stop: int) -> np.uint64:
    key = np.uint64(0)
    for j in range(np.uint64(start), np.uint64(stop)):  # Unsigned places let this run on vectors.
        key += np.uint64(words[j]) * factors[j]
    return key


@inline
def _mark_shared(keys: np.ndarray, firsts: np.ndarray, marks: np.ndarray) -> int:
    """Returns the number of new marks. The hash table probes linearly."""
    size, count = 2, 0
    while size < 3 * len(keys):
        size *= 2
    slots = np.full(size, -1)
    for i in range(len(keys)):
        at = np.int64(keys[i] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & (size - 1)
        while slots[at] >= 0 and keys[slots[at]] != keys[i]:
            at = (at + 1) & (size - 1)
        if slots[at] < 0:
            slots[at] = i
        else:
            count += 2 - int(marks[i]) - int(marks[slots[at]])
            marks[i] = marks[slots[at]] = True
        firsts[i] = slots[at]
    return count
