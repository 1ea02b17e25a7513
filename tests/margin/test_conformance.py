"""scikit-learn's own checks, and the equivalence of weights at a tight tolerance."""

import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from nnstat import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, Perceptron

WEIGHT_CHECKS = (
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
)


def expected_failures(estimator):
    is_convex = not isinstance(estimator, Perceptron)
    reason = "equal only to within tol" if is_convex else "the path depends on the rows' order"
    infeasible = {"check_class_weight_classifiers": "its weights make every nu infeasible"}
    return dict.fromkeys(WEIGHT_CHECKS, reason) | (
        infeasible if isinstance(estimator, NuSVC) else {}
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::nnstat.NnstatWarning")
@parametrize_with_checks(
    [
        Perceptron(),
        SVC(),
        SVC(probability=True),
        SVC(kernel="precomputed"),
        LinearSVC(),
        LinearSVC(probability=True),
        LinearSVC(penalty="l1", loss="squared_hinge"),
        SVR(),
        LinearSVR(),
        NuSVC(nu=0.3),
        NuSVR(),
        OneClassSVM(),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model",
    [
        SVC(tol=1e-10, decision_function_shape="ovo"),
        SVC(tol=1e-10, probability=True, standardize=True, class_weight="balanced", random_state=0),
        SVR(tol=1e-10, standardize=True),
        NuSVC(tol=1e-10, decision_function_shape="ovo"),
        NuSVR(tol=1e-10),
        OneClassSVM(tol=1e-10),
        LinearSVR(tol=1e-10, loss="squared_epsilon_insensitive", dual=True),
        LinearSVC(tol=1e-10, probability=True, random_state=0),
        LinearSVC(tol=1e-10, loss="squared_hinge", random_state=0),
    ],
    ids=repr,
)
def test_a_weight_is_a_number_of_copies(model):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(150, 4)), random.integers(0, 4, 150)
    y = np.digitize(X[:, 0] + random.normal(size=150) / 2, [-0.5, 0.5])
    weighted = clone(model).fit(X, y, sample_weight=weights)
    copied = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    method = "predict" if is_regressor(model) else "decision_function"
    np.testing.assert_allclose(getattr(weighted, method)(X), getattr(copied, method)(X), atol=1e-6)
