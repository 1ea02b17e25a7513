"""Runs of collinear columns, such as spectra."""

import numpy as np
from ensemble.tables import quick
from numpy.testing import assert_array_equal
from store.specimens import spectra

import nnstat
from nnstat._ensemble.channels import find_channels


def test_a_faint_peak_under_a_swinging_baseline_is_read(tmp_path):
    X, y = spectra(600)
    model = quick(cv=5).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.97
    nnstat.save(model, tmp_path / "model.nnstat")
    assert_array_equal(nnstat.load(tmp_path / "model.nnstat").predict(X), model.predict(X))
    assert_array_equal(model.predict(X[7:8]), model.predict(X)[7:8])


def test_each_run_is_found_apart_from_the_other_columns(rng):
    runs = [spectra(200, seed)[0] for seed in (1, 2)]
    found = find_channels(np.hstack([runs[0], rng.normal(size=(200, 3)), runs[1]]))
    assert [each.positions.tolist() for each in found] == [[*range(30)], [*range(33, 63)]]


def test_correlated_columns_and_flags_that_agree_are_no_run(rng):
    common = rng.normal(size=(300, 1))
    assert find_channels(3 * common + rng.normal(size=(300, 40))) == ()
    assert find_channels(np.repeat(1.0 * (common > 0), 12, axis=1)) == ()
