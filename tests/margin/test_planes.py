"""The perceptron, its mistake bound, and the linear support vector classifier."""

import warnings

import numpy as np
import pytest
import scipy.sparse
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

from nnstat import SVC, LinearSVC, Perceptron
from nnstat._estimators.perceptron_bound import mistake_bound

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
inseparable = pytest.mark.filterwarnings("ignore:No separating plane")


def sample(n_classes=2):
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=300)
    return 1.5 * np.eye(6)[y] + random.normal(size=(300, 6)) + 1, y


@pytest.mark.parametrize("y", [[0, 1, 1, 1], [0, 0, 0, 1], [1, 1, 1, 0]], ids=["OR", "AND", "NAND"])
def test_separable_gates_converge(y):
    with warnings.catch_warnings(action="error"):
        model = Perceptron().fit(CORNERS, y)
    assert model.converged_ and model.predict(CORNERS).tolist() == y
    assert model.n_updates_ <= mistake_bound(CORNERS, y)


def test_xor_stops_and_says_why():
    with pytest.warns(ConvergenceWarning, match="No separating plane was found"):
        model = Perceptron().fit(CORNERS, [0, 1, 1, 0])
    assert not model.converged_ and model.n_iter_ == 1000
    with pytest.raises(ValueError, match="not separable"):
        mistake_bound(CORNERS, [0, 1, 1, 0])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 2**31), st.integers(2, 80), st.integers(1, 12), st.floats(0.3, 3), st.booleans()
)
def test_updates_never_exceed_the_bound(seed, n_rows, width, scale, shuffle):
    random = np.random.default_rng(seed)
    X, normal = random.normal(size=(n_rows, width)), random.normal(size=width)
    side = X @ normal / np.linalg.norm(normal) + random.normal() / 2
    X, y = scale * X[np.abs(side) > 0.05], side[np.abs(side) > 0.05] > 0
    assume(len(set(y)) == 2)
    bound = mistake_bound(X, y)
    model = Perceptron(max_iter=int(bound) + 2, shuffle=shuffle, random_state=seed).fit(X, y)
    assert model.converged_ and model.n_updates_ <= bound and model.score(X, y) == 1


def test_the_bound_is_that_of_the_hard_margin_through_the_origin():
    X, _ = sample()
    y = X[:, 0] > 1.5
    signed = np.column_stack([X, np.ones(300)]) * (2 * y - 1)[:, None]
    mirrored = SVC(kernel="linear", C=np.inf, tol=1e-7).fit(
        [*signed, *-signed], [1] * 300 + [0] * 300
    )
    wanted = np.square(signed).sum(axis=1).max() * np.square(mirrored.coef_).sum()
    assert mistake_bound(X, y) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_partial_fit_takes_the_steps_of_scikit_learn(n_classes):
    (X, y), options = sample(n_classes), {"eta0": 0.5, "shuffle": False, "class_weight": {0: 2.0}}
    ours, theirs = Perceptron(**options), linear_model.Perceptron(**options)
    for rows in np.split(np.arange(300), 3):
        for model in (ours, theirs):
            model.partial_fit(X[rows], y[rows], np.arange(n_classes), sample_weight=1 + rows % 2)
    np.testing.assert_allclose(ours.coef_, theirs.coef_)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_)


@inseparable
def test_the_mean_carries_over_between_calls():
    X, y = sample(3)
    whole, parts = (
        Perceptron(average=True, max_iter=3).fit(X, y),
        Perceptron(average=True, max_iter=1),
    )
    parts.partial_fit(X[:100], y[:100], [0, 1, 2]).partial_fit(X[100:], y[100:])
    parts.set_params(warm_start=True, max_iter=2).fit(X, y)
    np.testing.assert_allclose(parts.coef_, whole.coef_)
    assert parts.n_updates_ == whole.n_updates_


@inseparable
def test_more_passes_never_keep_worse_weights():
    X, y = sample()
    accuracies = [Perceptron(max_iter=passes).fit(X, y).score(X, y) for passes in range(1, 25)]
    assert accuracies == sorted(accuracies) and accuracies[-1] > 0.8


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("C", [1e-5, 0.05, 10])
def test_linear_svc_solves_the_problem_of_the_kernel_machine(layout, C):
    (X, y), weights = sample(), np.random.default_rng(1).uniform(0.1, 2, 300)
    model = LinearSVC(C=C, tol=1e-7, random_state=0).fit(layout(X), y, weights)
    wanted = svm.SVC(kernel="linear", C=C, tol=1e-7).fit(X, y, weights)
    np.testing.assert_allclose(model.decision_function(X), wanted.decision_function(X), atol=5e-3)
    dual = np.abs(wanted.dual_coef_).sum() - np.square(wanted.coef_).sum() / 2
    assert 2 / model.margin_**2 + C * weights @ model.slack_ == pytest.approx(dual, rel=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_without_an_intercept_linear_svc_is_liblinear(loss):
    X, y = sample(3)
    options = {
        "loss": loss,
        "fit_intercept": False,
        "tol": 1e-7,
        "max_iter": 10**5,
        "random_state": 0,
    }
    ours, theirs = (kind(**options).fit(X, y) for kind in (LinearSVC, svm.LinearSVC))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert not ours.intercept_.any() and not hasattr(ours, "margin_")
