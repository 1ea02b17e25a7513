import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone

import nnstat
from nnstat import (
    MDNRegressor,
    MLPClassifier,
    MLPRegressor,
    NnstatWarning,
    TabularClassifier,
    TabularRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

REGRESSORS = [
    TabularRegressor(effort="fast", random_state=0),
    MLPRegressor(random_state=0),
    MDNRegressor(n_components=2, random_state=0),
]
each_regressor = pytest.mark.parametrize("model", REGRESSORS, ids=lambda m: type(m).__name__)


def noisy(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=n)


def covered(interval, y):
    return (interval[..., 0] <= y) & (y <= interval[..., 1])


@each_regressor
def test_90_percent_intervals_from_a_few_hundred_noisy_rows_cover(model):
    X, y = noisy(3000, 99)
    shares = [
        covered(clone(model).fit(*noisy(300, seed)).predict_interval(X), y).mean()
        for seed in range(8)
    ]
    assert 0.87 <= np.mean(shares) <= 0.93


def test_intervals_widen_with_the_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=9000)
    y = np.sin(6 * x) + (0.1 + 0.4 * x) * rng.normal(size=9000)
    model = TabularRegressor(random_state=0).fit(x[:1500, None], y[:1500])
    inside = covered(model.predict_interval(x[1500:, None]), y[1500:])
    for third in range(3):
        assert 0.85 <= inside[(3 * x[1500:]).astype(int) == third].mean() <= 0.95
    assert_allclose(model.predict_distribution(x[:9, None]).mean(), model.predict(x[:9, None]))


@each_regressor
def test_conformal_bounds_are_the_right_order_statistic(model):
    model, (X, y) = clone(model).fit(*noisy(100, 0)), noisy(49, 1)
    y = y + 30 * (np.arange(49) < 6)  # far beyond where a normal tail underflows
    before = model.predict(X)
    assert model.conformalize(X, y) is model
    assert_array_equal(model.predict(X), before)
    for level, rank in ((0.5, 25), (0.9, 45), (0.91, 46), (0.98, 49)):
        assert covered(model.predict_interval(X, level) + np.array([-1e-6, 1e-6]), y).sum() == rank


@each_regressor
def test_too_few_rows_give_infinite_bounds_and_say_how_many_are_needed(model):
    model, (X, y) = clone(model).fit(*noisy(60, 0)), noisy(19, 1)
    with pytest.warns(NnstatWarning, match="needs 19 rows"):
        assert_array_equal(
            model.conformalize(X[:5], y[:5]).predict_interval(X[:1], 0.95), [[-np.inf, np.inf]]
        )
    assert np.isfinite(model.conformalize(X, y).predict_interval(X, 0.95)).all()
    for level in (0, 1, 90, -0.1, np.nan, "0.9"):
        with pytest.raises(ValueError, match="level must lie between 0 and 1"):
            model.predict_interval(X, level)


def test_an_interval_is_the_distributions_own_before_calibration_and_after_more_fitting():
    model, (X, y) = MLPRegressor((), alpha=1.0, random_state=0).fit(*noisy(100, 0)), noisy(50, 1)

    def is_own():
        with warnings.catch_warnings(action="ignore"):
            return np.array_equal(
                model.predict_interval(X).T, model.predict_distribution(X).interval(0.9)
            )

    assert is_own()
    model.conformalize(X, y)
    assert not is_own()
    model.partial_fit(X, y)
    assert is_own()
    with pytest.warns(NnstatWarning, match="training rows"):
        model.conformalize(*noisy(100, 0))


def test_an_overfitted_network_warns_until_it_is_calibrated():
    model, (X, y) = MLPRegressor(40, alpha=1e-3, random_state=0).fit(*noisy(80, 0)), noisy(3000, 1)
    with pytest.warns(NnstatWarning, match="too narrow"):
        model.predict_interval(X)
    with warnings.catch_warnings(action="error", category=NnstatWarning):
        inside = covered(
            model.conformalize(X[:1000], y[:1000]).predict_interval(X[1000:]), y[1000:]
        )
    assert inside.mean() == pytest.approx(0.9, abs=0.03)


@each_regressor
def test_target_bounds_hold_for_every_answer_and_zeros_are_covered(model):
    (X, y), (X_new, y_new) = noisy(400, 0), noisy(2000, 1)
    model = clone(model).set_params(target_bounds=(0, None)).fit(X, np.maximum(y, 0))
    distribution, interval = model.predict_distribution(X_new), model.predict_interval(X_new)
    answers = (
        model.predict(X_new),
        interval,
        distribution.ppf(1e-6),
        distribution.rvs(),
        distribution.mode(),
    )
    assert min(answer.min() for answer in answers) >= 0
    assert covered(interval, np.maximum(y_new, 0)).mean() > 0.86
    if not isinstance(model, MLPRegressor):
        assert_allclose(distribution.mean(), model.predict(X_new))


@each_regressor
@pytest.mark.parametrize("y", [np.full(80, 7.0), np.zeros(80), 1.0 * (np.arange(80) < 3)])
def test_a_constant_or_tied_target_gives_no_nan(model, y):
    X, _ = noisy(80, 0)
    model = clone(model).fit(X, y)
    interval, distribution = model.predict_interval(X), model.predict_distribution(X)
    assert np.isfinite([*interval.T, distribution.logpdf(y), distribution.crps(y)]).all()
    assert (interval[:, 0] <= interval[:, 1]).all()
    assert np.median(model.predict(X)) == pytest.approx(np.median(y), abs=0.1)


@each_regressor
def test_several_targets_are_covered_one_by_one_and_survive_a_file(model, tmp_path):
    X, y = noisy(3500, 0)
    Y = np.column_stack([y, 1000 * X[:, 2] + 50 * np.random.default_rng(1).standard_t(3, 3500)])
    model = clone(model).fit(X[:500], Y[:500]).conformalize(X[500:1500], Y[500:1500])
    nnstat.save(model, tmp_path / "m")
    interval = nnstat.load(tmp_path / "m").predict_interval(X[1500:])
    assert_array_equal(interval, model.predict_interval(X[1500:]))
    assert_allclose(covered(interval, Y[1500:]).mean(axis=0), [0.9, 0.9], atol=0.03)


def test_a_poisson_network_gives_poisson_distributions():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = rng.poisson(np.exp(2 + 0.5 * X[:, 0]))
    model = MLPRegressor(loss="poisson", random_state=0).fit(X[:500], y[:500])
    assert_allclose(model.predict_distribution(X).var(), np.exp(2 + 0.5 * X[:, 0]), rtol=0.25)
    inside = covered(
        model.conformalize(X[500:1500], y[500:1500]).predict_interval(X[1500:]), y[1500:]
    )
    assert inside.mean() == pytest.approx(0.9, abs=0.03)


def classes(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    chances = softmax(1.5 * X, axis=1)
    return X, (chances.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)


def test_the_ensembles_probabilities_and_sets_come_calibrated():
    model, (X, y) = TabularClassifier(random_state=0).fit(*classes(1500, 0)), classes(6000, 1)
    chances, sets = model.predict_proba(X), model.predict_set(X)
    for bin_ in np.array_split(np.argsort(chances.ravel()), 5):
        assert np.eye(4)[y].ravel()[bin_].mean() == pytest.approx(
            chances.ravel()[bin_].mean(), abs=0.03
        )
    assert sets.dtype == bool and sets[np.arange(6000), model.predict(X)].all()
    assert 0.88 <= sets[np.arange(6000), y].mean() <= 0.92


@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier(30, alpha=0.01, max_iter=200, random_state=0),
        nnstat.SVC(probability=True, random_state=0),
    ],
)
def test_conformal_sets_cover_whatever_the_model(model):
    model, (X, y) = clone(model).fit(*classes(150, 0)), classes(5000, 1)
    chances = model.predict_proba(X)
    assert ((chances * model.predict_set(X, 0.8)).sum(axis=1) >= 0.8).all()
    sets = model.conformalize(X[:2000], y[:2000]).predict_set(X[2000:])
    assert sets[np.arange(3000), y[2000:]].mean() == pytest.approx(0.9, abs=0.025)
    with pytest.warns(NnstatWarning, match="needs 9 rows"):
        assert model.conformalize(X[:3], y[:3]).predict_set(X).all()
