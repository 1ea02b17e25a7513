"""SVC and SVR against scikit-learn, closed forms and the KKT conditions."""

import itertools
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from sklearn import datasets, svm
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel, pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score

import nnstat
from nnstat import SVC, SVR, LinearSVC
from nnstat._margin import search

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 3, "gamma": 0.2, "coef0": 1.0},
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
]
over_kernels = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])


def sample(n_rows=200, n_classes=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    signal = X[:, 0] + X[:, 1] ** 2 / 2 + random.normal(size=n_rows) / 2
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def gram(X, kernel):
    shape = dict(kernel)
    return pairwise_kernels(X, metric=shape.pop("kernel"), **shape)


def machines(model, y):
    """Each machine's rows, their labels and their signed coefficients."""
    pairs = list(itertools.combinations(range(len(model.classes_)), 2))
    coef = np.zeros((len(model.dual_coef_), len(y)))
    coef[:, model.support_] = model.dual_coef_
    for a, b in pairs:
        rows = np.flatnonzero((y == a) | (y == b))
        labels = np.where(y[rows] == (b if len(pairs) == 1 else a), 1, -1)
        yield rows, labels, np.where(y[rows] == a, coef[b - 1, rows], coef[a, rows])


def violation(K, labels, coef, bounds):
    alpha, residual = labels * coef, labels - K @ coef
    assert alpha.min() >= 0 and (alpha <= bounds * (1 + 1e-12)).all() and abs(coef.sum()) < 1e-8
    below, above = alpha < bounds * (1 - 1e-12), alpha > 0
    can_rise, can_fall = np.where(labels > 0, below, above), np.where(labels > 0, above, below)
    return residual[can_rise].max() - residual[can_fall].min()


@over_kernels
@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_svc_reaches_the_optimum_of_libsvm(kernel, n_classes, weighted):
    X, y = sample(200, n_classes)
    weights = np.random.default_rng(1).uniform(0.2, 3, 200) if weighted else np.ones(200)
    settings = {"C": 2, "tol": 1e-6, "class_weight": {0: 2.5} if weighted else None, **kernel}
    ours, theirs = (kind(**settings).fit(X, y, weights) for kind in (SVC, svm.SVC))
    bounds, whole = 2 * weights * theirs.class_weight_[y], gram(X, kernel)
    for (rows, labels, coef), (*_, other) in zip(
        machines(ours, y), machines(theirs, y), strict=True
    ):
        K = whole[np.ix_(rows, rows)]
        found, wanted = (labels @ c - c @ K @ c / 2 for c in (coef, other))
        assert found == pytest.approx(wanted, rel=1e-6)
        assert violation(K, labels, coef, bounds[rows]) < 1.1e-6
    if n_classes == 2:
        assert ours.dual_objective_ == pytest.approx(wanted, rel=1e-6)
    new, _ = sample(seed=2)
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    for shape in ("ovr", "ovo"):
        ours.decision_function_shape = theirs.decision_function_shape = shape
        np.testing.assert_allclose(*(m.decision_function(new) for m in (ours, theirs)), atol=2e-3)


@over_kernels
def test_svr_reaches_the_optimum_of_libsvm(kernel):
    (X, y), weights = sample(200, 0), np.random.default_rng(1).uniform(0.2, 3, 200)
    ours, theirs = (
        kind(tol=1e-6, epsilon=0.2, **kernel).fit(X, y, weights) for kind in (SVR, svm.SVR)
    )

    def objective(model):
        (coef,), rows = model.dual_coef_, model.support_
        return y[rows] @ coef - 0.2 * np.abs(coef).sum() - coef @ gram(X[rows], kernel) @ coef / 2

    assert objective(ours) == pytest.approx(objective(theirs), rel=1e-6)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=2e-3)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
def test_every_parameter_and_attribute_of_scikit_learn_is_there(n_classes, layout):
    X, y = sample(80, n_classes)
    kinds = (SVC, svm.SVC) if n_classes else (SVR, svm.SVR)
    ours, theirs = (kind(kernel="linear", tol=1e-8).fit(layout(X), y) for kind in kinds)
    assert ours.get_params().keys() >= theirs.get_params().keys()
    public = [name for name in vars(theirs) if name.endswith("_") and name[0] != "_"]
    for name in [*public, "coef_", "n_support_"]:
        found, wanted = getattr(ours, name), getattr(theirs, name)
        assert np.shape(found) == np.shape(wanted), name
        if scipy.sparse.issparse(wanted):
            found, wanted = found.toarray(), wanted.toarray()
        if name != "n_iter_":
            np.testing.assert_allclose(found, wanted, atol=1e-3, err_msg=name)


@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_gamma_and_broken_ties_mean_what_they_mean_in_scikit_learn(gamma):
    X, y = sample(200, 5)
    X = 2 * X + np.arange(5)
    ours, theirs = (
        kind(gamma=gamma, break_ties=True, tol=1e-7).fit(X, y) for kind in (SVC, svm.SVC)
    )
    assert ours.gamma_ == pytest.approx(theirs._gamma)
    np.testing.assert_array_equal(ours.predict(X + 1), theirs.predict(X + 1))


@pytest.mark.parametrize(("C", "far"), [(1, 1), (30, 1), (30, 3000)])
def test_a_large_sorted_table_meets_the_default_tolerance_in_float64(C, far):
    X, y = sample(3000)
    X[:200, 0] += far  # A distant cluster is where float32 loses the distances.
    X, y = X[np.argsort(y)], np.sort(y)
    ((_, labels, coef),) = machines(SVC(C=C, gamma=0.3).fit(X, y), y)
    assert violation(rbf_kernel(X, gamma=0.3), labels, coef, C) < 1.5e-3


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("cache_size", [200, 0.03])
def test_precomputed_and_callable_kernels_agree_with_scikit_learn(n_classes, cache_size):
    (X, y), (new, _) = sample(200, n_classes), sample(30, seed=1)
    ours, theirs, method = (
        (SVC, svm.SVC, "decision_function") if n_classes else (SVR, svm.SVR, "predict")
    )
    wanted = getattr(theirs(kernel=laplacian_kernel, tol=1e-7).fit(X, y), method)(new)
    model = ours(kernel=laplacian_kernel, tol=1e-7, cache_size=cache_size).fit(X, y)
    np.testing.assert_allclose(getattr(model, method)(new), wanted, atol=1e-4)
    model.set_params(kernel="precomputed").fit(laplacian_kernel(X), y)
    np.testing.assert_allclose(getattr(model, method)(laplacian_kernel(new, X)), wanted, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_wide_sparse_input_agrees_with_scikit_learn(kernel):
    X = scipy.sparse.random(500, 20_000, 0.001, "csr", random_state=np.random.default_rng(0))
    y = np.arange(400) % 2
    ours, theirs = (kind(kernel=kernel, tol=1e-6).fit(X[:400], y) for kind in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_an_explicit_quadratic_map_equals_the_polynomial_kernel():
    X, y = sample()
    extended = np.column_stack([X, np.ones(len(X))])
    mapped = np.einsum("ij,ik->ijk", extended, extended).reshape(len(X), -1)
    explicit = SVC(kernel="linear", tol=1e-8).fit(mapped, y)
    implicit = SVC(kernel="poly", degree=2, gamma=1, coef0=1, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(
        explicit.decision_function(mapped), implicit.decision_function(X), atol=1e-5
    )
    np.testing.assert_allclose(
        explicit.coef_, explicit.dual_coef_ @ mapped[explicit.support_], atol=1e-10
    )
    assert explicit.margin_ == pytest.approx(implicit.margin_)


def test_the_hard_margin_between_two_irises():
    X, y = datasets.load_iris(return_X_y=True)
    X, y = X[:100, 2:], y[:100]
    model = SVC(kernel="linear", C=np.inf).fit(X, y)
    np.testing.assert_allclose(
        [*model.coef_[0], *model.intercept_], [1.29412, 0.82353, -3.78823], atol=1e-5
    )
    assert np.abs(model.signed_distance(X)).min() == pytest.approx(model.margin_ / 2)
    assert model.slack_.max() < 1e-9


def test_slack_and_distance_stay_geometric_under_probabilities():
    X, y = sample()
    model = SVC(kernel="linear", C=0.5, tol=1e-8, probability=True, random_state=0).fit(X, y)
    values, norm = X @ model.coef_[0] + model.intercept_, np.linalg.norm(model.coef_)
    np.testing.assert_allclose(model.signed_distance(X), values / norm, atol=1e-9)
    np.testing.assert_allclose(model.slack_, np.maximum(1 - (2 * y - 1) * values, 0), atol=1e-9)
    assert norm**2 / 2 + 0.5 * model.slack_.sum() == pytest.approx(model.dual_objective_)
    platt = 1 / (1 + np.exp(model.probA_ * -values + model.probB_))
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], platt)


@pytest.mark.parametrize("kind", [SVC, nnstat.LinearSVC])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated_and_agree_with_the_predictions(kind, n_classes):
    random = np.random.default_rng(0)
    y, centres = random.integers(n_classes, size=3000), 1.5 * np.eye(4)[:n_classes]
    X = centres[y] + random.normal(size=(3000, 4))
    truth = scipy.special.softmax(X @ centres.T, axis=1)
    model = kind(probability=True, random_state=0).fit(X[:800], y[:800])
    chances, odds = model.predict_proba(X), model.decision_function(X)
    assert log_loss(y[800:], chances[800:]) < 1.15 * log_loss(y[800:], truth[800:])
    np.testing.assert_array_equal(model.predict(X), chances.argmax(axis=1))
    np.testing.assert_allclose(
        scipy.special.expit(odds), chances[:, 1] if odds.ndim == 1 else chances
    )


def test_probabilities_claim_nothing_for_memorised_noise():
    X, _ = sample(300)
    X, y = np.tile(X, (2, 1)), np.arange(600) % 2
    model = SVC(C=100, gamma=5, probability=True, random_state=0).fit(X, y)
    assert model.predict_proba(X).max() < 0.75


@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_threads_change_nothing(n_classes):
    X, y = sample(3500, n_classes)
    one, three = ((SVC if n_classes else SVR)(n_jobs=n).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.dual_coef_, three.dual_coef_)
    np.testing.assert_array_equal(one.predict(X), three.predict(X))


def test_memory_follows_the_cache_size():
    X, y = sample(6000, 3)
    SVC().fit(X[:50], y[:50])
    tracemalloc.start()
    SVC(cache_size=4, n_jobs=4).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (4 + 3) * 2**20


@pytest.mark.parametrize("kind", [SVC, SVR])
def test_the_search_finds_a_scale_that_the_defaults_miss(kind, monkeypatch):
    monkeypatch.setattr(search, "MOST_ROWS", 500)
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    wave = np.sin(7 * X[:, 0]) * np.sin(7 * X[:, 1])
    y = wave > 0 if kind is SVC else 20 * wave
    model = kind(C="cv", gamma="cv", random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.88 > kind().fit(X[:1000], y[:1000]).score(X, y)
    again = kind(C=model.C_, gamma=model.gamma_).fit(X[:1000], y[:1000])
    np.testing.assert_array_equal(again.dual_coef_, model.dual_coef_)


def test_the_search_works_on_a_kernel_matrix_with_a_class_of_one_row():
    X, y = sample(150)
    y[0] = 2
    model = SVC(kernel="precomputed", C="cv", probability=True, random_state=0)
    assert model.fit(rbf_kernel(X), y).score(rbf_kernel(X), y) > 0.8
    assert model.classes_.tolist() == [0, 1, 2]


def test_a_standardised_regression_takes_a_raw_table():
    table = (
        nnstat.datasets.load_penguins()
        .drop_nulls("body_mass_g")
        .sample(fraction=1, shuffle=True, seed=0)
    )
    X, y = table.drop("body_mass_g"), table["body_mass_g"].to_numpy()
    assert cross_val_score(SVR(standardize=True), X, y, cv=3).mean() > 0.83


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_copied_rows_of_pure_noise_show_no_skill_on_the_machines_own_folds(form):
    random = np.random.default_rng(0)
    rows = random.permutation(np.arange(80).repeat(4))
    X, y = form(random.normal(size=(80, 60))[rows]), random.normal(size=80)[rows]
    for model in (SVC(C=100), LinearSVC()):
        model.set_params(probability=True, random_state=0).fit(X, y > 0)
        assert model.predict_proba(X).max(axis=1).mean() < 0.75  # and 0.99 if copies are parted
    for model, target in ((SVC(), y > 0), (SVR(), y)):
        searched = model.set_params(C="cv", random_state=0).fit(X, target).C_
        assert searched < 1  # Parted copies reward a C large enough to memorise.
