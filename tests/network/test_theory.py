"""The claims of the classical theory, each against an independent answer."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge

from nnstat import MLPClassifier, MLPRegressor, NnstatWarning, theory

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
EXACT = {"solver": "lbfgs", "standardize": False, "tol": 1e-10, "max_iter": 5000, "random_state": 0}

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 3))
LINEAR = X @ [1.0, -2.0, 0.5] + 3 + rng.normal(size=150)
CURVED = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.2 * rng.normal(size=150)
WEIGHTS = rng.uniform(0.5, 2, 150)
del rng


def test_the_textbook_weights_compute_xor():
    coefs, intercepts = [[[20, -30], [20, -30]], [[-20], [-20]]], [[-30, 20], [10]]
    model = MLPClassifier.from_weights(coefs, intercepts, activation="logistic")
    assert model.predict(CORNERS).tolist() == [0, 1, 1, 0]
    assert_allclose(
        model.hidden_activations(CORNERS)[0], [[0, 1], [0, 0], [0, 0], [1, 0]], atol=1e-4
    )


@pytest.mark.parametrize("settings", [{"activation": "logistic", "alpha": 1e-4}, {}])
def test_several_starts_learn_xor_and_the_lowest_wins(settings):
    model = MLPClassifier(2, n_init=10, random_state=0, **settings).fit(CORNERS, [0, 1, 1, 0])
    assert model.predict(CORNERS).tolist() == [0, 1, 1, 0]
    assert len(model.init_objectives_) == 10
    assert model.objective_ == model.init_objectives_.min() < model.init_objectives_.max()


@pytest.mark.parametrize(
    ("model", "peer", "y"),
    [
        (MLPRegressor(), Ridge(3.0), LINEAR),
        (MLPRegressor(), Ridge(3.0), np.column_stack([LINEAR, CURVED])),
        (MLPClassifier(), LogisticRegression(C=1 / 3, tol=1e-12, solver="newton-cg"), LINEAR > 3),
        (
            MLPClassifier(),
            LogisticRegression(C=1 / 3, tol=1e-12, solver="newton-cg"),
            np.digitize(LINEAR, [2, 4]),
        ),
        (
            MLPRegressor(loss="poisson"),
            PoissonRegressor(alpha=3 / WEIGHTS.sum(), tol=1e-12),
            np.abs(LINEAR).round(),
        ),
    ],
)
def test_no_hidden_layer_is_the_penalised_linear_model(model, peer, y):
    model.set_params(hidden_layer_sizes=(), alpha=3.0, **EXACT).fit(X, y, WEIGHTS)
    peer.fit(X, y, WEIGHTS)
    assert_allclose(model.coefs_[0].T, np.atleast_2d(peer.coef_), atol=1e-5)
    biases = model.intercepts_[0]
    assert_allclose(biases - biases.mean() * (len(biases) == 3), peer.intercept_, atol=1e-5)


@pytest.mark.parametrize("extra", [{}, {"skip": True, "alpha": (0.1, 1.0)}, {"curvature": 5.0}])
def test_the_stated_objectives_gradient_vanishes_at_a_converged_fit(extra):
    model = MLPRegressor(4, activation="tanh", **{"alpha": 0.3, **EXACT, **extra}).fit(
        X, CURVED, WEIGHTS
    )
    problem, parameters = oracle.fitted_problem(model, X, CURVED, WEIGHTS)
    assert model.objective_ == pytest.approx(oracle.objective(problem, parameters), rel=1e-6)
    gradient = oracle.differences(lambda p: oracle.objective(problem, p), parameters, h=1e-4)
    assert np.abs(gradient).max() / WEIGHTS.sum() < 1e-5


@pytest.mark.parametrize("solver", ["sgd", "adam", "lbfgs"])
def test_a_constant_start_keeps_units_identical_and_a_random_one_does_not(solver):
    model = MLPRegressor(
        (9, 7), activation="tanh", solver=solver, alpha=0.1, max_iter=30, random_state=0
    )
    assert all(np.ptp(z, axis=1).min() > 0.01 for z in model.fit(X, CURVED).hidden_activations(X))
    with pytest.warns(NnstatWarning, match="stay equal"):
        model.set_params(init="constant").fit(X, CURVED)
    assert np.ptp(model.coefs_[0]) > 0
    assert all(np.ptp(z, axis=1).max() == 0 for z in model.hidden_activations(X))


@pytest.mark.parametrize("solver", ["sgd", "adam", "lbfgs"])
def test_standardised_fits_do_not_depend_on_units(solver):
    model = MLPRegressor(6, solver=solver, alpha=0.1, max_iter=20, dtype="float64", random_state=0)
    moved = X * [1e6, 1e-4, 3] + [2e6, 0, -40]
    expected = model.fit(X, CURVED).predict(X)
    assert_allclose(
        (model.fit(moved, 500 * CURVED - 7).predict(moved) + 7) / 500, expected, atol=1e-8
    )


@pytest.mark.parametrize("hidden", [(6,), (5, 4)])
def test_a_large_curvature_gives_the_linear_fit(hidden):
    line = LinearRegression().fit(X, CURVED).predict(X)
    gaps = []
    for curvature in (0.0, 1e6):
        model = MLPRegressor(
            hidden, alpha=0.01, curvature=curvature, tol=1e-8, max_iter=3000, random_state=0
        )
        gaps.append(np.std(model.fit(X, CURVED).predict(X) - line) / CURVED.std())
    assert gaps[0] > 0.8
    assert gaps[1] < 0.02


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("batch", [1, 16, 150])
def test_the_batch_size_does_not_move_the_optimum(solver, batch):
    steps = {
        "learning_rate_init": 0.01 if batch > 1 else 0.001,
        "max_iter": 1500,
        "n_iter_no_change": np.inf,
    }
    model = MLPRegressor(
        (), solver=solver, alpha=60.0, batch_size=batch, standardize=False, random_state=0, **steps
    )
    ridge = Ridge(60.0).fit(X, LINEAR, WEIGHTS)
    assert_allclose(model.fit(X, LINEAR, WEIGHTS).coefs_[0][:, 0], ridge.coef_, atol=0.015)


def output_weights(model):
    return np.vstack([model.coefs_[-1], model.intercepts_[-1]])


@pytest.mark.parametrize(("solver", "slack"), [("lbfgs", 1e-5), ("sgd", 3e-3), ("adam", 3e-3)])
def test_the_output_bound_meets_the_kkt_conditions(solver, slack):
    y = np.column_stack([CURVED, 0.1 * LINEAR - 0.3])
    model = MLPRegressor(5, activation="tanh", alpha=1.0, output_bound=1.5, **EXACT)
    model.set_params(
        solver=solver, batch_size=150, learning_rate_init=0.03, n_iter_no_change=np.inf
    )
    problem, parameters = oracle.fitted_problem(model.fit(X, y), X, y)
    gradient = oracle.differences(lambda p: oracle.objective(problem, p), parameters) / len(X)
    inner, last = problem.architecture.layers(gradient)
    assert np.abs(inner).max() < slack
    sums = np.abs(output_weights(model)).sum(axis=0)
    assert sums[0] == pytest.approx(1.5, abs=1e-9)
    for v, g, used in zip(output_weights(model).T, last.T, sums, strict=True):
        price = np.abs(g).max() if used > 1.5 - 1e-9 else 0
        assert used <= 1.5 + 1e-9
        assert_allclose(g[v != 0], -price * np.sign(v[v != 0]), atol=slack)


def test_the_sieve_keeps_its_bound_and_its_error_falls():
    def truth(x):
        return np.sin(3 * x[:, 0]) + x[:, 1] ** 2

    generator, errors = np.random.default_rng(1), []
    grid = generator.uniform(-1, 1, (4000, 2))
    for n in (200, 2000, 20_000):
        x = generator.uniform(-1, 1, (n, 2))
        model = theory.sieve_regressor(n).set_params(random_state=0)
        model.fit(x, truth(x) + 0.5 * generator.normal(size=n))
        assert np.abs(output_weights(model)).sum() <= model.output_bound * (1 + 1e-12)
        assert model.alpha_ == 0 and not model.early_stopping_
        errors.append(np.mean((model.predict(grid) - truth(grid)) ** 2))
    assert errors[0] > 2 * errors[1] > 4 * errors[2]


def test_the_sieve_grows_as_the_theorem_asks():
    models = {n: theory.sieve_regressor(n) for n in (10**3, 10**9, 10**15, 10**21)}
    k, beta = np.array([(m.hidden_layer_sizes[0], m.output_bound) for m in models.values()]).T
    ratio = k * beta**4 * np.log(k * beta**2) / np.array(list(models), float)
    assert (np.diff(k) > 0).all() and (np.diff(beta) > 0).all() and (np.diff(ratio) < 0).all()


def test_capacity_counts_biases_and_skip_edges_but_not_masked_edges():
    masks = [np.array([[1, 0], [0, 1], [1, 1]]), None]
    model = MLPRegressor(2, masks=masks, skip=True, alpha=1.0, random_state=0).fit(X, CURVED)
    count = 4 + 2 + 2 + 1 + 3
    assert theory.capacity(model) == (count, pytest.approx(count * np.log(count)))
    assert_array_equal(model.coefs_[0] != 0, masks[0])
