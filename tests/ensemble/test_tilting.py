"""How a mixture follows the blend to another mean."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nnstat._families.mixture import DIAGONAL


def tilted(outputs, shape, shifts):
    moved = outputs.copy()
    DIAGONAL.means_in(moved, shape)[...] += shifts[:, None]
    return DIAGONAL.components(DIAGONAL.tilted(moved, shape, shifts), shape)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 3), st.sampled_from([0, 0.1, 1e4]))
def test_the_mean_moves_by_the_shift_and_no_scale_changes(seed, n_parts, n_targets, size):
    random, shape = np.random.default_rng(seed), DIAGONAL.shape_for(n_parts, (1e-3,) * n_targets)
    outputs = 3 * random.normal(size=(7, shape.n_outputs))
    shifts = size * random.normal(size=(7, n_targets))
    before, after = DIAGONAL.components(outputs, shape), tilted(outputs, shape, shifts)
    assert_allclose(after.mean(), before.mean() + shifts, atol=1e-9)
    assert_allclose(after.scales, before.scales)
    if not size:
        assert_allclose(after.weights, before.weights)
        assert_allclose(after.means, before.means)


def test_sharp_modes_stay_in_place_and_trade_their_weight():
    outputs = np.array([[0, 0, 0, 10, -3, -3]], float)
    found = tilted(outputs, DIAGONAL.shape_for(2, (0.0,)), np.array([[2.0]]))
    assert_allclose(found.weights[0], [0.3, 0.7], atol=1e-3)
    assert_allclose(found.means.ravel(), [0, 10], atol=1e-2)


def test_a_faint_and_distant_component_does_not_take_over():
    outputs = np.array([[0, -12, 0, 50, -2, -2]], float)
    found = tilted(outputs, DIAGONAL.shape_for(2, (0.0,)), np.array([[1.0]]))
    assert found.weights[0, 1] < 0.001
    assert_allclose(found.means[0, 0], 1, atol=0.05)
