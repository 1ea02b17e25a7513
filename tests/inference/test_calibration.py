"""A small seeded run of the simulation in benchmarks/inference.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, norm
from statsmodels.stats.multitest import multipletests

import nnstat
from benchmarks.inference import AIMS, POOLED, RUNS, finds, measured, misses, trial
from benchmarks.inference_designs import FAINT, USELESS
from nnstat.inference._relevance import as_normal, holm

FALSE_ALARM = 0.001


def most_errors(chances: int) -> float:
    """The share of errors that a true rate of 5% exceeds with probability FALSE_ALARM at most."""
    return binom.isf(FALSE_ALARM, chances, 0.05) / chances


@pytest.mark.parametrize(("kind", "seeds"), [("mlp", 1), ("fast", 3), ("linear", 4)])
def test_tests_intervals_and_bands_err_no_more_often_than_they_promise(kind, seeds):
    """Each variable of each table is one chance to err. A factor's contrasts count as one."""
    designs = RUNS[f"{kind}:300"].designs
    trials = {name: [trial(kind, name, 300, seed) for seed in range(seeds)] for name in designs}
    rate, count = (
        {title: np.mean(measured(trials, title)[POOLED]) for title in AIMS},
        seeds * len(designs),
    )
    assert rate["rejects"] <= most_errors(len(USELESS) * count)
    assert 1 - rate["covers useless"] <= most_errors(len(USELESS) * count)
    assert 1 - rate["covers useful"] <= most_errors(2 * count)
    # A band is judged on 200 rows of each table, so its mean has a standard error near 0.01.
    assert rate["band covers"] >= 0.92
    assert np.mean(measured(trials, "width")[POOLED] or 1) <= 1.5


def test_the_long_run_names_each_rate_that_misses_its_aim():
    def design(wrong):
        return [dict.fromkeys(AIMS, 0.95) | {"rejects": at < wrong} for at in range(50)]

    def missed(*counts):
        found = misses({f"design {at}": design(count) for at, count in enumerate(counts)})
        return [line.split(":")[0] for line in found]

    assert missed(5, 1, 1) == []
    assert missed(4, 4, 4) == [f"{POOLED}, rejects"]
    assert missed(9, 0, 0) == ["design 0, rejects"]


@pytest.mark.filterwarnings("ignore:These are the model's training rows")
def test_an_ensembles_own_band_spans_its_variation_over_samples(rng):
    """Random starts add to the members' spread, so this band errs on the wide side."""
    X, curves = rng.uniform(-2, 2, (200, 2)), []
    for seed in range(20):
        y = np.sin(X[:, 0]) + X[:, 1] + rng.normal(size=len(X))
        model = nnstat.TabularRegressor(effort="fast", random_state=seed).fit(X, y)
        curves.append(nnstat.explain.effect(model, X, "x0")["effect", "lower", "upper"].to_numpy())
    effect, lower, upper = np.array(curves).T
    centre = effect.mean(axis=1, keepdims=True)
    assert np.mean((lower < centre) & (centre < upper)) >= 0.95
    assert np.mean(upper - lower) < 2.5 * (2 * 1.96 * effect.std(axis=1, ddof=1).mean())


@pytest.mark.parametrize("name", FAINT)
def test_a_faint_effect_of_each_kind_is_found(name):
    assert np.mean([finds(name, 300, seed) for seed in range(10)]) >= 0.8


@pytest.mark.parametrize("n_terms", [30, 100, 1000])
def test_the_tail_of_a_sum_of_products_with_random_signs_is_near_its_stated_chance(rng, n_terms):
    terms = rng.normal(size=(3, n_terms)).prod(axis=0)
    terms /= np.linalg.norm(terms)
    sums = np.abs(rng.choice(np.float32([-1, 1]), (40_000, n_terms)) @ terms.astype(np.float32))
    plain, corrected = (np.mean(z > norm.isf(0.01)) for z in (sums, as_normal(sums, sum(terms**4))))
    assert plain < corrected < 0.02 + 0.002


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels_and_passes_over_gaps(p_values):
    adjusted = holm(np.array([np.nan, *p_values]))
    assert np.isnan(adjusted[0])
    np.testing.assert_allclose(adjusted[1:], multipletests(p_values, method="holm")[1])
