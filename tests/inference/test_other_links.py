"""Inference under a link that is not canonical: a gamma family with a log link."""

import numpy as np
import pytest
import statsmodels.api as sm

import nnstat


def as_gamma(X, y):
    return nnstat.MLPRegressor((), alpha=0.0, loss="gamma", random_state=0).fit(X, y)


def sample(n=300, shape=4.0, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3))
    return X, random.gamma(shape, np.exp(1 + 0.4 * X[:, 0] - 0.15 * X[:, 1]) / shape)


def glm(X, y, **options):
    family = sm.families.Gamma(sm.families.links.Log())
    return sm.GLM(y, sm.add_constant(X), family).fit(tol=1e-14, maxiter=1000, **options)


@pytest.mark.filterwarnings("ignore:Intervals and p-values were not validated for 30 rows")
@pytest.mark.parametrize(("n", "shape"), [(300, 4.0), (30, 0.5)])
def test_effects_and_intervals_are_those_of_gamma_regression(n, shape):
    X, y = sample(n, shape)
    inference, expected = nnstat.infer(as_gamma(X, y), X, y, cov_type="model"), glm(X, y)
    effects = inference.average_effects(scale="link")
    np.testing.assert_allclose(effects["estimate"], expected.params[1:], 1e-4)
    np.testing.assert_allclose(effects["std_error"], expected.bse[1:], 1e-4)
    bounds = glm(X, y, use_t=True).get_prediction().conf_int()
    np.testing.assert_allclose(inference.mean_interval(X), bounds, 1e-3)


def test_robust_errors_agree_when_the_noise_is_as_stated():
    X, y = sample(2000)
    effects = nnstat.infer(as_gamma(X, y), X, y).average_effects(scale="link")
    np.testing.assert_allclose(effects["std_error"], glm(X, y).bse[1:], 0.08)


def test_the_tests_do_not_depend_on_the_unit_of_the_target():
    X, y = sample()
    y *= np.exp(0.2 * X[:, 0] ** 2)
    found = []
    for unit in (1, 1e9):
        found.append(nnstat.infer(as_gamma(X, unit * y), X, unit * y).variable_tests())
    np.testing.assert_allclose(found[0]["statistic"], found[1]["statistic"], 1e-3)
    assert (found[0]["p_value"] < 0.01).to_list() == [True, True, False]


def test_the_width_of_a_confidence_band_follows_the_dispersion():
    X, y = sample(2000)
    curve, expected = nnstat.explain.effect(as_gamma(X, y), X, 2), glm(X, y)
    slope_error = y.mean() * expected.bse[3]
    half_width = 1.96 * slope_error * (curve["value"][-1] - X[:, 2].mean())
    assert curve["upper"][-1] - curve["effect"][-1] == pytest.approx(half_width, rel=0.15)


def test_the_likelihood_is_taken_at_the_dispersion():
    X, y = sample()
    model = as_gamma(X, y)
    assert nnstat.infer(model, X, y).aic == pytest.approx(glm(X, y).aic, abs=2)
