"""Input that sends other solvers astray or keeps them running."""

import _thread
import threading
import warnings

import numpy as np
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from nnstat import SVC, SVR, LinearSVC, NnstatWarning, Perceptron
from nnstat._kernels.margin import smo

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def noisy(n_rows=200):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 4))
    return X, (X[:, 0] + X[:, 1] + random.normal(size=n_rows) > 0).astype(int)


@pytest.mark.parametrize(
    ("kernel", "X", "y"),
    [
        ("linear", CORNERS, [0, 1, 1, 0]),
        ("linear", *noisy()),
        ("linear", *noisy(5000)),
        ("poly", *noisy(1000)),
        ("rbf", [[0], [1], [1]], [0, 0, 1]),
        ("linear", [[1], [1]], [0, 1]),
    ],
)
def test_a_hard_margin_on_inseparable_classes_is_refused(kernel, X, y):
    with pytest.raises(ValueError, match=r"not separable.*finite C"):
        SVC(kernel=kernel, C=np.inf, max_iter=200_000).fit(X, y)


def test_a_thin_hard_margin_is_found_in_a_large_table():
    X, _ = noisy(4000)
    y = X[:, 0] > X[:, 1]
    model = SVC(kernel="linear", C=np.inf).fit(X, y)
    assert ((2 * y - 1) * model.decision_function(X)).min() > 0.998


def test_a_tube_that_cannot_hold_all_rows_is_refused():
    with pytest.raises(ValueError, match=r"within epsilon.*finite C"):
        SVR(kernel="linear", C=np.inf).fit(*noisy())


@pytest.mark.parametrize("model", [SVC(kernel="linear"), LinearSVC(random_state=0)], ids=repr)
def test_a_badly_scaled_column_is_named(model):
    X, y = noisy()
    X[:, 1] *= 1e8
    with pytest.warns(ConvergenceWarning, match=r"'x1'.*standardize=True"):
        model.fit(X, y)
    assert clone(model).set_params(standardize=True).fit(X, y).score(X, y) > 0.75


@pytest.mark.parametrize(
    "model", [SVC(), SVC(kernel="linear"), LinearSVC(), Perceptron()], ids=repr
)
def test_values_that_overflow_are_refused(model):
    X, y = noisy()
    with pytest.raises(ValueError, match="too large"), warnings.catch_warnings(action="ignore"):
        model.fit(X * 1e200, y)


@pytest.mark.parametrize("kind", [SVC, LinearSVC, Perceptron])
def test_one_class_and_zero_weights_are_refused(kind):
    X, y = noisy()
    with pytest.raises(ValueError, match="one class"):
        kind().fit(X, 0 * y)
    with pytest.raises(ValueError, match="one class"):
        kind().fit(X, y, sample_weight=y)
    with pytest.raises(ValueError, match="weights are zero"):
        kind().fit(X, y, sample_weight=0 * y)


def test_a_kernel_of_the_wrong_shape_is_refused():
    X, y = noisy()
    with pytest.raises(ValueError, match=r"square.*200x4"):
        SVC(kernel="precomputed").fit(X, y)
    with pytest.raises(ValueError, match="returned shape"):
        SVC(kernel=lambda left, right: left).fit(X, y)


@pytest.mark.parametrize("kind", [SVC, LinearSVC])
def test_two_rows_get_the_right_probabilities(kind):
    X = [[-1, -1], [1, 1]]
    model = kind(probability=True).fit(X, [0, 1])
    assert model.predict(X).tolist() == model.predict_proba(X).argmax(axis=1).tolist() == [0, 1]


def test_rows_of_weight_zero_are_absent():
    X, y = noisy()
    weights = (np.arange(200) % 3 > 0) * 1.0
    X[weights == 0] *= 1000
    y[0] = 2
    present = np.flatnonzero(weights)
    model, wanted = SVC(tol=1e-9).fit(X, y, weights), SVC(tol=1e-9).fit(X[present], y[present])
    assert model.gamma_ == pytest.approx(wanted.gamma_) and model.slack_.shape == (200,)
    np.testing.assert_array_equal(model.support_, present[wanted.support_])
    np.testing.assert_allclose(model.slack_[present], wanted.slack_, atol=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    "model", [SVC(kernel="linear"), SVC(gamma=0.3), LinearSVC(random_state=0)], ids=repr
)
def test_large_offsets_change_nothing(model, layout):
    X, y = noisy()
    X = np.round(X * 1024) / 1024
    moved = layout(X + np.array([2024, 1.7e9, 0, 0]))
    found = clone(model).fit(moved, y).decision_function(moved)
    np.testing.assert_allclose(found, clone(model).fit(X, y).decision_function(X), atol=1e-5)


def test_offsets_that_collapse_gamma_get_a_warning():
    X, y = noisy()
    with pytest.warns(NnstatWarning, match=r"offsets.*'x2'"):
        SVC().fit(X + np.array([0, 0, 2024, 0]), y)


def test_max_iter_is_obeyed():
    with pytest.warns(ConvergenceWarning, match="max_iter=7"):
        model = SVC(max_iter=7).fit(*noisy(3000))
    assert model.n_iter_.tolist() == [7] and model.fit_status_ == 1


def test_a_constant_target_needs_no_support_vectors():
    X, _ = noisy()
    model = SVR(C="cv").fit(X, np.full(200, 3.0))
    assert not len(model.support_) and model.predict(X[:2]).tolist() == [3, 3]


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_solver_and_leaves_the_model_unfitted(n_jobs, monkeypatch):
    X, y = noisy(600)
    y[:200], descend, once = 2, smo.descend, threading.Lock()

    def interrupted(*arguments):
        if once.acquire(blocking=False):
            threading.Timer(0.05, _thread.interrupt_main).start()
        return descend(*arguments)

    model = SVC(kernel="linear", C=1e12, max_iter=10**15, n_jobs=n_jobs)
    monkeypatch.setattr(smo, "descend", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "support_")
