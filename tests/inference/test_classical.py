"""With no hidden layer and no penalty, inference is the textbook's."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from scipy.stats import multivariate_normal

import nnstat

LINEAR = {"hidden_layer_sizes": (), "alpha": 0.0, "random_state": 0}
FORMULA = "y ~ mass + year + smokes + C(site)"
TERMS = ["mass", "year", "smokes", "C(site)[T.b]", "C(site)[T.c]"]


def sample(n=160, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "mass": random.normal(4000, 800, n),
            "year": random.integers(2007, 2012, n),
            "smokes": random.integers(0, 2, n),
            "site": random.choice(list("cab"), n),
        }
    )
    mean = (X.mass - 4000) / 900 + 0.3 * (X.year - 2009) + X.smokes - (X.site == "b")
    return X, mean, random


def effects_of(model, X, y, scale="response", **options):
    return nnstat.infer(model.fit(X, y), X, y, **options).average_effects(scale=scale)


@pytest.mark.parametrize("settings", [{}, {"standardize": False}, {"solver": "adam"}])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_linear_network_gives_ordinary_least_squares(settings):
    X, mean, random = sample()
    y = 50 * (mean + random.normal(size=len(X)))
    ols = smf.ols(FORMULA, X.assign(y=y)).fit()
    inference = nnstat.infer(
        nnstat.MLPRegressor(**LINEAR, **settings).fit(X, y), X, y, cov_type="model"
    )
    effects = inference.average_effects(level=0.9)
    assert effects.contrast.tolist() == ["slope", "slope", "1 vs 0", "b vs a", "c vs a"]
    np.testing.assert_allclose(effects.estimate, ols.params[TERMS], 1e-6)
    np.testing.assert_allclose(effects.std_error, ols.bse[TERMS], 1e-6)
    np.testing.assert_allclose(effects.p_value, ols.pvalues[TERMS], 1e-4)
    np.testing.assert_allclose(effects[["lower", "upper"]], ols.conf_int(0.1).loc[TERMS], 1e-5)
    np.testing.assert_allclose(inference.mean_interval(X), ols.get_prediction().conf_int(), 1e-5)
    if not settings:
        assert (inference.aic, inference.bic) == pytest.approx((ols.aic, ols.bic), abs=1e-2)
        assert inference.effective_parameters == pytest.approx(6, abs=1e-2)
        assert inference.log_evidence is None


def test_a_linear_classifier_gives_the_logit_and_its_marginal_effects():
    X, mean, random = sample(300)
    y = (random.random(len(X)) < expit(mean)).astype(int)
    logit = smf.logit(FORMULA, X.assign(y=y)).fit(disp=0)
    inference = nnstat.infer(nnstat.MLPClassifier(**LINEAR).fit(X, y), X, y, cov_type="model")
    on_link = inference.average_effects(scale="link")
    np.testing.assert_allclose(on_link.estimate, logit.params[TERMS], 1e-5)
    np.testing.assert_allclose(on_link.std_error, logit.bse[TERMS], 1e-5)
    margins = logit.get_margeff(dummy=True).summary_frame().loc[TERMS[:3]]
    effects = inference.average_effects()[:3]
    np.testing.assert_allclose(effects[["estimate", "std_error"]], margins.iloc[:, :2], 1e-4)
    assert inference.aic == pytest.approx(logit.aic, abs=1e-2)
    other = effects_of(nnstat.MLPClassifier(**LINEAR), X, y, cov_type="model", output=0)[:3]
    np.testing.assert_allclose(other.estimate, -effects.estimate, 1e-6)
    np.testing.assert_allclose(other.std_error, effects.std_error, 1e-6)


def test_counts_give_poisson_regression():
    X, mean, random = sample()
    y = random.poisson(np.exp(mean / 2))
    poisson = smf.poisson(FORMULA, X.assign(y=y)).fit(disp=0)
    model = nnstat.MLPRegressor(**LINEAR, loss="poisson")
    effects = effects_of(model, X, y, "link", cov_type="model")
    np.testing.assert_allclose(effects.std_error, poisson.bse[TERMS], 1e-5)


def test_robust_errors_follow_unequal_noise_and_clusters():
    X, mean, random = sample(600)
    y = mean + random.normal(size=len(X)) * np.exp((X.mass - 4000) / 800)
    ols = smf.ols(FORMULA, X.assign(y=y))
    robust = effects_of(nnstat.MLPRegressor(**LINEAR), X, y).std_error
    np.testing.assert_allclose(robust, ols.fit(cov_type="HC2").bse[TERMS], 0.015)
    assert robust[0] > 1.3 * ols.fit().bse["mass"]

    groups = X.mass.rank().astype(int).to_numpy() // 10
    y = mean + random.normal(size=61)[groups]
    clustered = smf.ols(FORMULA, X.assign(y=y)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    errors = effects_of(nnstat.MLPRegressor(**LINEAR), X, y, groups=groups).std_error
    np.testing.assert_allclose(errors, clustered.bse[TERMS], 0.06)


@pytest.mark.parametrize("hidden", [(), (3,)])
def test_a_weight_is_that_many_rows(hidden):
    X, mean, random = sample()
    y, weights = mean + random.normal(size=len(X)), random.integers(0, 4, len(X))
    model = nnstat.MLPRegressor(hidden, alpha=3.0, tol=1e-10, random_state=0)
    weighted = nnstat.infer(model.fit(X, y, weights), X, y, sample_weight=weights)
    X, y = X.loc[X.index.repeat(weights)], y.loc[y.index.repeat(weights)]
    repeated = nnstat.infer(model.fit(X, y), X, y)
    figures = ["estimate", "std_error", "lower"]
    np.testing.assert_allclose(
        weighted.average_effects()[figures], repeated.average_effects()[figures], 1e-3, 1e-5
    )
    np.testing.assert_allclose(
        weighted.variable_tests().statistic, repeated.variable_tests().statistic, 0.01
    )


def test_the_evidence_of_a_linear_network_is_the_density_of_the_targets():
    X, mean, random = sample(100)
    X, y = X[["mass", "year"]], 7 * (mean + random.normal(size=len(X)))
    model = nnstat.MLPRegressor((), alpha=2.0, tol=1e-10).fit(X, y)
    inference = nnstat.infer(model, X, y)
    noise = ((y - model.predict(X)) ** 2).sum() / (len(y) - inference.effective_parameters)
    features = model.encoder_.transform(X)
    covariance = noise * (np.eye(len(y)) + features @ features.T / 2.0) + y.var(ddof=0)
    expected = multivariate_normal(np.full(len(y), y.mean()), covariance).logpdf(y)
    assert inference.log_evidence == pytest.approx(expected, abs=1e-3)
