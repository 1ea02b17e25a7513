"""The screens, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nnstat._checks.leaks import followers
from nnstat._kernels.table import screens


def has_far_ends(column):
    distinct = np.unique(column[np.isfinite(column)]).astype(float)
    if len(distinct) > 10:
        return np.ptp(distinct) > screens.FAR * (distinct[-5] - distinct[4])
    far = screens.FAR if len(distinct) == 10 else screens.CERTAIN
    return len(distinct) > 1 and np.ptp(distinct) > far * np.diff(distinct).min()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_far_ends_are_those_of_the_rows_with_weight(rng, dtype):
    matrix = rng.integers(rng.integers(1, 30, size=400), size=(80, 400)).astype(dtype)
    matrix[:, ::2] /= 64
    wild = rng.random(matrix.shape) < 0.03
    matrix[wild] = rng.choice([np.nan, -50, 2e3, 3e3, 1e4, 1e11], wild.sum())
    weights = 1.0 * (np.arange(80) % 9 > 0)
    known = matrix[weights > 0].astype(float)
    marks = screens.far_ends(matrix, weights, np.nanmin(known, 0), np.nanmax(known, 0))
    assert_array_equal(marks, [has_far_ends(column) for column in known.T])
    assert 50 < marks.sum() < 350


def test_a_follower_rises_or_falls_with_the_target_or_changes_with_its_class(rng):
    amount = rng.normal(size=40)
    grade = np.digitize(amount, [-0.5, 0.5]).astype(float)
    columns = np.exp(amount), -amount, (grade + 1) % 3, rng.normal(size=40), 0 * grade, grade % 2
    matrix = np.column_stack(columns)
    for target, expected in (amount, [0, 1]), (grade, [2]):
        marks = followers(matrix, target, np.arange(5, 35), target is amount)
        assert np.flatnonzero(marks).tolist() == expected


def test_equal_keys_are_found(rng):
    words = rng.integers(6, size=(500, 4), dtype=np.uint32) << 29
    factors = rng.integers(2**64, size=4, dtype=np.uint64)
    keys, firsts = np.ones(500, np.uint64), np.empty(500, np.int64)
    screens.add_keys(words, factors, keys)
    assert_array_equal(keys, 1 + words @ factors)
    _, first, which, counts = np.unique(words, True, True, True, axis=0)
    assert screens.find_equal(keys, firsts) == counts[counts > 1].sum()
    assert_array_equal(firsts, first[which.ravel()])


def test_rows_that_differ_in_one_column_are_counted(rng):
    rows = np.unique(rng.integers(9, size=(100, 4)), axis=0).astype(float)
    differs = rows[:, None] != rows
    count = int(((differs.sum(axis=2) == 1) & ~differs[..., 3]).any(axis=1).sum())
    given = rows.view(np.uint32), rng.integers(2**64, size=8, dtype=np.uint64), np.arange(3)
    assert screens.are_near(*given, count - 1) and not screens.are_near(*given, count)
