"""LinearSVC's and Perceptron's options, and LinearSVR, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.sparse import csr_matrix
from sklearn import linear_model, svm

import nnstat

RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.normal(size=(200, 6)) + 0.5, RANDOM.uniform(0.5, 2, 200)
AMOUNT = 3 + X[:, 0] - X[:, 2] + RANDOM.normal(0, 0.7, 200)
HIGH = AMOUNT > 3.5
SQUARED = "squared_epsilon_insensitive"
both_forms = pytest.mark.parametrize("form", [np.asarray, csr_matrix])


@both_forms
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LinearSVR", {}),
        ("LinearSVR", {"epsilon": 0.3, "fit_intercept": False}),
        ("LinearSVR", {"epsilon": 0.3, "loss": SQUARED, "dual": True}),
        ("LinearSVR", {"epsilon": 0.3, "loss": SQUARED, "dual": False}),
        ("LinearSVC", {"loss": "hinge"}),
        ("LinearSVC", {"loss": "squared_hinge", "dual": True}),
        ("LinearSVC", {"loss": "squared_hinge", "dual": False}),
        ("LinearSVC", {"loss": "squared_hinge", "dual": False, "penalty": "l1"}),
    ],
)
def test_planes_agree_with_liblinear(name, options, form):
    options, y = options | {"C": 0.05, "intercept_scaling": 2}, HIGH if "SVC" in name else AMOUNT
    ours = getattr(nnstat, name)(**options, random_state=0).fit(form(X), y, WEIGHTS)
    theirs = getattr(svm, name)(**options, tol=1e-8, max_iter=10**5).fit(X, y, WEIGHTS)
    assert_allclose(ours.coef_, theirs.coef_, atol=2e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-4)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


def test_a_free_intercept_is_the_same_by_either_solver_and_follows_the_target():
    dual, primal = (nnstat.LinearSVC(loss="squared_hinge", dual=d) for d in (True, False))
    assert_allclose(
        *(m.fit(X + 2000, HIGH).decision_function(X + 2000) for m in (dual, primal)), atol=1e-3
    )
    ours = nnstat.LinearSVR(intercept_scaling=None, epsilon=0.1).fit(X, AMOUNT + 1e4)
    theirs = svm.SVR(kernel="linear", tol=1e-6).fit(X, AMOUNT)
    assert_allclose(ours.predict(X) - 1e4, theirs.predict(X), atol=1e-3)


@both_forms
def test_the_plain_hinge_under_l1_is_the_linear_programmes_optimum(form):
    model, signs = (
        nnstat.LinearSVC(penalty="l1", dual=False, C=0.05).fit(form(X), HIGH),
        2 * HIGH - 1,
    )
    columns = signs[:, None] * np.column_stack([X, np.ones(len(X))])
    costs = np.r_[np.tile([1] * 6 + [0], 2), np.full(len(X), 0.05)]
    best = linprog(costs, -np.hstack([columns, -columns, np.eye(len(X))]), -np.ones(len(X))).fun
    assert np.abs(model.coef_).sum() + 0.05 * model.slack_.sum() == pytest.approx(best)
    assert 0 < np.count_nonzero(model.coef_) < 6


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nnstat.LinearSVC(multi_class="crammer_singer"), r"SVC\(kernel='linear'\)"),
        (nnstat.LinearSVC(penalty="l1", dual=True), "dual=False"),
        (nnstat.Perceptron(penalty="l2", average=True), "Leave one of them out"),
    ],
)
def test_what_is_not_offered_is_refused_with_a_remedy(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, HIGH)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "options", [*({"penalty": p, "tol": None} for p in ("l2", "l1", "elasticnet")), {"tol": 1e-3}]
)
def test_the_perceptron_takes_scikit_learns_steps(options):
    options, y = (
        options | {"alpha": 0.003, "max_iter": 40, "eta0": 0.5},
        np.digitize(AMOUNT, [2, 4]),
    )
    ours = nnstat.Perceptron(**options).fit(X, y, WEIGHTS)
    theirs = linear_model.Perceptron(**options, shuffle=False).fit(X, y, sample_weight=WEIGHTS)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_the_perceptron_stops_early_on_held_out_accuracy():
    passes = [
        nnstat.Perceptron(early_stopping=True, n_iter_no_change=n, random_state=0)
        .fit(X, HIGH)
        .n_iter_
        for n in (2, 20)
    ]
    assert 2 < passes[0] < 20 < passes[1] < 100


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR", "Perceptron"]
)
def test_scikit_learns_own_defaults_are_accepted_and_predict_alike(name):
    theirs, y = getattr(svm, name, linear_model.Perceptron)(), AMOUNT if "SVR" in name else HIGH
    ours = getattr(nnstat, name)(**theirs.get_params()).fit(X, y)
    alike = np.isclose(ours.predict(-X), theirs.fit(X, y).predict(-X), atol=0.05).mean()
    assert alike > (0.6 if name == "Perceptron" else 0.97) and not hasattr(ours, "predict_proba")


def test_sparse_coefficients_and_sparse_kernel_matrices_change_no_prediction():
    model = nnstat.LinearSVC(random_state=0).fit(X, HIGH)
    expected = model.decision_function(X)
    assert_array_equal(model.sparsify().decision_function(X), expected)
    assert isinstance(model.coef_, csr_matrix) and isinstance(model.densify().coef_, np.ndarray)
    kernel = X.clip(1) - 1
    kernel = kernel @ kernel.T
    answers = (
        nnstat.SVC(kernel="precomputed").fit(each, HIGH).decision_function(each)
        for each in (kernel, csr_matrix(kernel))
    )
    assert_array_equal(*answers)
