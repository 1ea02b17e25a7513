"""With `target_bounds`, predictions are unbiased and are their distributions' means."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr
from sklearn.base import clone

import nnstat
from nnstat._estimators.base import amend, fitted
from nnstat.distributions._gaussian import GaussianMixture
from nnstat.distributions._shifting import shifted_means

REGRESSORS = {
    "ensemble": nnstat.TabularRegressor(effort="fast", random_state=0),
    "linear": nnstat.MLPRegressor((), alpha=0, random_state=0),
    "mixture": nnstat.MDNRegressor(4, n_components=2, alpha=1, random_state=0),
}
each_regressor = pytest.mark.parametrize("model", REGRESSORS.values(), ids=REGRESSORS)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def heaped(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    counts = rng.poisson(0.1 * np.exp(0.8 * X[:, 0]))
    if kind == "amounts":
        return X, counts * rng.lognormal(6, 0.7, n_rows), (0, None)
    if kind == "capped":
        return X, 10.0 - counts, (None, 10)
    if kind == "shares":
        return X, (0.5 * X[:, 0] - 0.5 + rng.normal(0, 0.3, n_rows)).clip(0, 1), (0, 1)
    return X, counts, (0, None)


@each_regressor
@pytest.mark.filterwarnings("ignore:.* on a bound, but")
@pytest.mark.parametrize("kind", ["counts", "amounts", "capped", "shares"])
def test_the_mean_is_unbiased_however_much_sits_on_a_bound(model, kind):
    (X, y, bounds), (X_new, y_new, _) = heaped(kind, 1500, 0), heaped(kind, 4000, 1)
    model = clone(model).set_params(target_bounds=bounds).fit(X, y)
    heap = 10 if kind == "capped" else 0
    assert model.predict(X).mean() - heap == pytest.approx(y.mean() - heap, rel=0.011)
    assert model.predict(X_new).mean() - heap == pytest.approx(y.mean() - heap, rel=0.08)
    distribution = model.predict_distribution(X_new)
    assert_allclose(distribution.mean(), model.predict(X_new), rtol=1e-7)
    assert np.isfinite(distribution.logpdf(y_new)).all()
    lower, upper = model.predict_interval(X_new, level=0.9).T
    assert np.mean((lower <= y_new) & (y_new <= upper)) > 0.88


def censored_rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    return X, np.maximum(X[:, 0] + rng.normal(size=n_rows), 0)


@each_regressor
@pytest.mark.parametrize("side", [1, -1])
def test_the_distribution_has_the_true_share_on_a_bound(model, side):
    (X, y), (X_new, y_new) = censored_rows(1500, 0), censored_rows(4000, 1)
    bounds = (0.1, None) if side == 1 else (None, 0.1)
    model = clone(model).set_params(target_bounds=bounds).fit(X, 0.1 + side * y)
    distribution = model.predict_distribution(X_new)
    chances = distribution.pdf(0.1)
    assert chances.mean() == pytest.approx(0.5, abs=0.04)
    assert np.abs(chances - ndtr(-X_new[:, 0])).mean() < 0.06
    far = side * (distribution.ppf(0.5 + side * 0.45) - 0.1)
    assert 0.935 < np.mean(y_new <= far) < 0.98


@pytest.mark.parametrize("kind", ["counts", "amounts", "shares"])
def test_the_ensemble_has_the_true_share_of_zeros(kind):
    (X, y, bounds), (X_new, y_new, _) = heaped(kind, 1500, 3), heaped(kind, 4000, 1)
    model = clone(REGRESSORS["ensemble"]).set_params(target_bounds=bounds).fit(X, y)
    zeros = model.predict_distribution(X_new).cdf(0).mean()
    assert zeros == pytest.approx(np.mean(y_new == 0), abs=0.04)


def test_only_the_target_with_a_heap_is_pulled():
    X, y = censored_rows(600, 0)
    both = np.column_stack([y, 50 + X[:, 1] + X[::-1, 0]])
    free = clone(REGRESSORS["linear"]).fit(X, both)
    bounded = clone(free).set_params(target_bounds=(0, None)).fit(X, both)
    spreads = [each.predict_distribution(X).std()[:, 1] for each in (free, bounded)]
    assert_allclose(*spreads)
    assert bounded.predict_distribution(X).cdf(0)[:, 0].mean() == pytest.approx(0.5, abs=0.05)


def test_a_heap_that_the_model_cannot_follow_is_told():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 2)), (rng.random(1500) < 0.65) * rng.normal(20, 1, 1500)
    with pytest.warns(UserWarning, match="of the rows have 'y' on a bound") as caught:
        clone(REGRESSORS["linear"]).set_params(target_bounds=(0, None)).fit(X, y)
    assert [each.message.kind for each in caught] == ["mass_on_bound"]
    mixture = clone(REGRESSORS["mixture"]).set_params(target_bounds=(0, None)).fit(X, y)
    assert mixture.predict_distribution(X).cdf(0).mean() == pytest.approx(0.35, abs=0.04)


@pytest.mark.parametrize("batch", [1, 100])
def test_a_mean_that_partial_fit_clips_is_told_and_the_remedy_works(batch, tmp_path):
    X, y, bounds = heaped("shares", 500, 0)
    model = nnstat.MLPRegressor((), alpha=0, target_bounds=bounds, warm_start=True).fit(X, y)
    for start in range(0, 100, batch):
        model.partial_fit(X[start : start + batch], y[start : start + batch])
    nnstat.save(model, tmp_path / "model.nnstat")
    with pytest.warns(UserWarning, match="their mean is biased"):
        assert nnstat.load(tmp_path / "model.nnstat").predict(X).mean() > 1.05 * y.mean()
    with warnings.catch_warnings(action="error"):
        assert model.fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.011)


@pytest.mark.filterwarnings("error")
def test_clipping_early_in_training_is_forgotten():
    X, y = censored_rows(600, 0)
    model = nnstat.MLPRegressor(target_bounds=(0, None), random_state=0)
    for start in np.arange(0, 12_000, 40) % 600:
        model.partial_fit(X[start : start + 40], y[start : start + 40])
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.05)


def test_weights_count_in_the_balance():
    X, y, bounds = heaped("shares", 500, 0)
    weights = np.where(X[:, 0] < 0, 5, 1)
    model = nnstat.MLPRegressor((), alpha=0, target_bounds=bounds).fit(X, y, sample_weight=weights)
    assert weights @ model.predict(X) == pytest.approx(weights @ y, rel=1e-6)


def test_a_far_bound_changes_nothing():
    X = np.random.default_rng(0).normal(size=(200, 2))
    free = nnstat.MLPRegressor((), alpha=1, random_state=0).fit(X, 50 + X.sum(axis=1))
    bounded = clone(free).set_params(target_bounds=(0, None)).fit(X, 50 + X.sum(axis=1))
    assert_array_equal(bounded.predict(X), free.predict(X))


@pytest.mark.filterwarnings("ignore:partial_fit only clips")
def test_a_batch_that_lies_on_the_bound_rescales_nothing():
    X, y, bounds = heaped("counts", 300, 0)
    free = nnstat.MLPRegressor(4, alpha=1, random_state=0)
    bounded = clone(free).set_params(target_bounds=bounds)
    for model in (free, bounded):
        model.partial_fit(X, y).partial_fit(X[:8], np.zeros(8))
    assert_array_equal(bounded.predict(X), free.predict(X).clip(0))


def test_an_old_file_with_a_biased_mean_is_mended_and_keeps_its_intervals(tmp_path):
    X, y, bounds = heaped("counts", 1500, 0)
    model = clone(REGRESSORS["ensemble"]).set_params(target_bounds=bounds).fit(X, y)
    record = fitted(model)
    amend(model, replace(record, targets=replace(record.targets, balance=None)))
    assert model.predict(X).mean() > 2 * y.mean()
    nnstat.save(model, tmp_path / "old.nnstat")
    loaded = nnstat.load(tmp_path / "old.nnstat")
    assert loaded.predict(X).mean() == pytest.approx(y.mean(), rel=0.1)
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 2**32 - 1), st.sampled_from([(0, np.inf), (-np.inf, 1), (0, 1)]))
def test_a_shifted_mixture_has_the_wanted_mean_whatever_rows_come_with_it(seed, bounds):
    rng = np.random.default_rng(seed)
    weights, wanted = rng.dirichlet([0.3] * 4, 20), rng.beta(0.3, 0.3, 20).clip(1e-4, 1 - 1e-4)
    means, scales = rng.normal(0, 3, (20, 4, 1)), rng.lognormal(-1, 2, (20, 4, 1))
    moved = shifted_means(weights, means, scales, bounds, wanted)
    assert_allclose(GaussianMixture(weights, moved, scales, bounds).mean(), wanted, atol=1e-9)
    alone = shifted_means(weights[:1], means[:1], scales[:1], bounds, wanted[:1])
    assert_array_equal(alone, moved[:1])


def test_a_wide_component_does_not_drag_the_others_onto_the_bound():
    weights, means = np.array([[0.99, 0.01]]), np.full((1, 2, 1), 3.0)
    scales, bounds = np.array([[[0.3], [1e4]]]), (0, np.inf)
    moved = shifted_means(weights, means, scales, bounds, np.array([3.0]))
    lower, upper = GaussianMixture(weights, moved, scales, bounds).interval(0.9)
    assert 2 < lower[0] < 3 < upper[0] < 4


@pytest.mark.parametrize("value, bounds", [(5.0, None), (0.0, None), (0.0, (0, None)), (0.1, None)])
def test_every_interval_holds_a_constant_target(value, bounds):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = np.column_stack([np.full(100, value), X[:, 0] ** 2])
    model = clone(REGRESSORS["ensemble"]).set_params(target_bounds=bounds).fit(X, y)
    ends = model.predict_interval(X)[:, 0]
    assert (ends[:, 0] <= value).all() and (value <= ends[:, 1]).all()
    assert_allclose(model.predict(X)[:, 0], value, atol=1e-12)


def test_many_classes_are_predicted_in_smaller_chunks(monkeypatch):
    from nnstat._ensemble.groups import NetworkGroup

    X = np.random.default_rng(0).normal(size=(600, 2))
    model = nnstat.TabularClassifier(effort="fast", cv=2, time_limit=1).fit(X, np.arange(600) // 2)
    sizes, outputs = [], NetworkGroup.outputs

    def measured(*arguments):
        sizes.append((result := outputs(*arguments)).size)
        return result

    monkeypatch.setattr(NetworkGroup, "outputs", measured)
    assert len(model.predict(np.zeros((8192, 2)))) == 8192
    assert len(sizes) > 1 and max(sizes) <= 2**21
