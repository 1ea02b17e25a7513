"""With no hidden layer and no decay, a network of each family is statsmodels' GLM."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from rates.policies import LOSSES, policies

import nnstat

pytestmark = pytest.mark.filterwarnings("ignore:Intervals and p-values were not validated")


def design_of(X):
    levels = [X["area"] == level for level in ("town", "village")]
    return np.column_stack([np.ones(len(X)), X["age"], *levels, X["power"]])


def glm(loss, X, y, exposure, **options):
    design, y, log = design_of(X), y.to_numpy(), sm.families.links.Log()
    if loss == "negative_binomial":
        joint = sm.NegativeBinomial(y, design, exposure=exposure)
        family = sm.families.NegativeBinomial(
            alpha=joint.fit(disp=0, gtol=1e-7, maxiter=500).params[-1]
        )
    else:
        families = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(log)}
        family = families.get(loss, sm.families.Tweedie(log, 1.5))
    return sm.GLM(y, design, family, exposure=exposure).fit(tol=1e-13, maxiter=500, **options)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("exposed", [False, True])
@pytest.mark.parametrize(("level", "n_rows"), [(0.05, 4000), (2.0, 500), (3000.0, 500)])
def test_predictions_and_standard_errors_are_statsmodels(loss, exposed, level, n_rows):
    X, y, _ = policies(loss, n_rows, level=level)
    exposure, X = (X["years"].to_numpy(), X) if exposed else (None, X.drop("years"))
    model = nnstat.MLPRegressor((), alpha=0, loss=loss, exposure="years" if exposed else None)
    expected = glm(loss, X, y, exposure)
    assert_allclose(model.set_params(random_state=0).fit(X, y).predict(X), expected.mu, 1e-3)
    effects = nnstat.infer(model, X, y, cov_type="model").average_effects(scale="link")
    assert effects["variable"].to_list() == ["age", "area", "area", "power"]
    assert_allclose(effects["estimate"], expected.params[1:], atol=1e-3)
    assert_allclose(effects["std_error"], expected.bse[1:], 0.02)


def test_robust_errors_with_an_exposure_are_the_sandwich():
    X, y, _ = policies("negative_binomial", 3000)
    model = nnstat.MLPRegressor((), alpha=0, loss="poisson", exposure="years").fit(X, y)
    expected = glm("poisson", X, y, X["years"].to_numpy(), cov_type="HC0")
    effects = nnstat.infer(model, X, y).average_effects(scale="link")
    assert_allclose(effects["std_error"], expected.bse[1:], 0.02)


@pytest.mark.parametrize("loss", ["gamma", "tweedie"])
def test_the_unit_of_an_amount_changes_nothing(loss):
    X, y, _ = policies(loss, 300)
    model = nnstat.MLPRegressor((), alpha=30, loss=loss, exposure="years", random_state=0)
    small, large = (model.fit(X, y * unit).predict_interval(X) / unit for unit in (1e-3, 1e6))
    assert_allclose(small, large, 1e-4)
