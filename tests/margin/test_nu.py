"""NuSVC, NuSVR and OneClassSVM against LIBSVM, and against what ν promises."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

import nnstat

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
MACHINES = ["NuSVC", "NuSVR", "OneClassSVM"]


def sample(name, n, seed=0):
    """The columns are off centre, which a linear one-class machine must not ignore."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4)) + 0.5
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * random.normal(size=n)
    return X, y > np.median(y) if name == "NuSVC" else y, random.uniform(0.5, 2, n)


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid", "precomputed", "function"])
def test_every_kernel_agrees_with_libsvm(name, kernel):
    X, y, weights = sample(name, 150)
    X = np.exp(X @ X.T / 8) if kernel == "precomputed" else X
    gamma = 0.02 if kernel == "sigmoid" else 0.3
    kernel = (lambda a, b: (1 + a @ b.T / 4) ** 2) if kernel == "function" else kernel
    ours, theirs = (
        getattr(library, name)(kernel=kernel, gamma=gamma, nu=0.6, tol=1e-7).fit(X, y, weights)
        for library in (nnstat, svm)
    )
    assert_allclose(values(ours, X), values(theirs, X), atol=2e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-4)
    if kernel == "rbf":
        assert_array_equal(ours.support_, theirs.support_)
        assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3)
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=2e-4)


@pytest.mark.parametrize("name", MACHINES)
def test_working_sets_reach_the_same_answer_on_any_threads_and_from_sparse_rows(name):
    X, y, _ = sample(name, 3000)
    X = X.clip(0)
    one, two = (getattr(nnstat, name)(nu=0.4, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.dual_coef_, two.dual_coef_)
    expected = values(getattr(svm, name)(nu=0.4, tol=1e-4).fit(X, y), X[:300])
    sparse = getattr(nnstat, name)(nu=0.4).fit(csr_matrix(X), y)
    for model in (one, sparse):
        assert_allclose(values(model, X[:300]), expected, atol=5e-3)


def test_several_classes_agree_with_libsvm_and_get_probabilities():
    X, y, _ = sample("NuSVR", 240)
    y, options = np.digitize(y, [0, 1.2]), {"decision_function_shape": "ovo", "tol": 1e-6}
    ours, theirs = (library.NuSVC(**options).fit(X, y) for library in (nnstat, svm))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    chances = nnstat.NuSVC(probability=True, gamma="cv", random_state=0).fit(X, y).predict_proba(X)
    assert chances[np.arange(len(y)), y].mean() > 0.7


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.floats(0.15, 1), st.integers(0, 99))
def test_nu_lies_between_the_shares_of_margin_errors_and_of_support_vectors(nu, seed):
    for name in MACHINES:
        X, y, _ = sample(name, 120, seed)
        model = getattr(nnstat, name)(nu=nu, gamma=1.0, tol=1e-6).fit(X, y)
        if name == "NuSVR":
            errors = np.abs(model.dual_coef_) > 1 - 1e-9
        else:
            errors = model.slack_ > 1e-4 if name == "NuSVC" else model.predict(X) == -1
        assert errors.sum() - 1e-9 <= nu * len(X) <= len(model.support_) + 1e-9


def test_an_infeasible_nu_is_refused_with_the_largest_feasible_one():
    X, y = sample("NuSVR", 70)[0], np.repeat([0, 1, 2], [40, 20, 10])
    with pytest.raises(ValueError, match=r"nu=0.5, but .* at most 0.4\. "):
        nnstat.NuSVC().fit(X, y)
    assert np.isfinite(nnstat.NuSVC(nu=0.4).fit(X, y).decision_function(X)).all()
    nnstat.NuSVC(nu=0.9, class_weight="balanced").fit(X, y)


def test_a_nu_below_the_classes_overlap_gets_a_warning(rng):
    with pytest.warns(ConvergenceWarning, match="margin vanishes.*Raise nu"):
        nnstat.NuSVC(nu=0.1, kernel="linear").fit(rng.normal(size=(200, 2)), np.arange(200) % 2)


def test_one_class_finds_the_odd_rows_of_a_raw_table(rng):
    table = pl.DataFrame({"kind": rng.choice(["a", "b"], 200), "size": rng.normal(900, 30, 200)})
    table = table.with_columns(pl.col("size") + 200 * (pl.col("kind") == "b"))
    model = nnstat.OneClassSVM(nu=0.05, standardize=True).fit(table)
    new = pl.DataFrame({"kind": ["a", "b", "a"], "size": [900.0, 1100, 1100]})
    assert model.predict(new).tolist() == [1, 1, -1]
    assert_allclose(model.score_samples(new) - model.offset_, model.decision_function(new))
    parts = nnstat.explain.contributions(model, new).to_numpy()
    assert_allclose(parts.sum(axis=1), model.decision_function(new))


@pytest.mark.parametrize("name", [*MACHINES, "SVC", "SVR"])
def test_a_kernel_on_strings_is_called_with_the_strings(name):
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left], float)

    words, y = ["apple", "grape", "maple", "kiwi", "fig", "lime"], [0, 0, 0, 1, 1, 1]
    ours, theirs = (
        getattr(library, name)(kernel=shared_letters, tol=1e-8).fit(words, y)
        for library in (nnstat, svm)
    )
    assert_allclose(values(ours, ["pale", "wig"]), values(theirs, ["pale", "wig"]), atol=1e-5)
