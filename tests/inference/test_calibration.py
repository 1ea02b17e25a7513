"""A small seeded run of the simulation in benchmarks/inference.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from benchmarks.inference import finds, trial
from benchmarks.inference_designs import DESIGNS, FAINT
from nnstat.inference._relevance import holm


@pytest.mark.parametrize(("kind", "seeds"), [("mlp", 3), ("tabular", 1)])
def test_error_rates_are_within_two_standard_errors_of_their_limits(kind, seeds):
    trials = [trial(kind, name, 300, seed) for name in DESIGNS for seed in range(seeds)]

    def reach(title):
        values = [each[title] for each in trials]
        return np.mean(values) + np.array([-2, 2]) * np.std(values) / np.sqrt(len(values))

    assert reach("rejects any kind")[0] <= 0.075
    assert min(reach(f"covers {which}")[1] for which in ("useful", "useless")) >= 0.9
    assert np.mean([each["band covers"] for each in trials]) >= 0.9
    assert np.mean([each["band width"] for each in trials]) <= 4


@pytest.mark.parametrize("name", FAINT)
def test_a_faint_effect_of_each_kind_is_found(name):
    assert np.mean([finds(name, seed) for seed in range(10)]) >= 0.8


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels_and_passes_over_gaps(p_values):
    adjusted = holm(np.array([np.nan, *p_values]))
    assert np.isnan(adjusted[0])
    np.testing.assert_allclose(adjusted[1:], multipletests(p_values, method="holm")[1])
