"""The compiled loops against NumPy. They must hold at every vector width."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics.pairwise import pairwise_kernels

from nnstat._kernels.margin import smo
from nnstat._margin import perceptron
from nnstat._margin.dual import Outcome, Settings
from nnstat._margin.expansion import Expansion
from nnstat._margin.gram import DOUBLE, SINGLE, FormulaGram, Gram, Scratch
from nnstat._margin.kernels import Kernel
from nnstat._margin.linear import DualPlanes
from nnstat._margin.planes import LinearSettings, PlaneProblem
from nnstat._margin.rows import as_rows, scores
from nnstat._margin.tasks import Regression, fit_task

KERNELS = [
    Kernel("linear"),
    Kernel("poly", 0.2, 1, 5),
    Kernel("rbf", 0.3),
    Kernel("sigmoid", 0.4, -1),
]


def matrix(n_rows, width, density=1.0, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n_rows, width)) * (random.random((n_rows, width)) < density)


def exact(kernel, left, right):
    shape = {"gamma": kernel.gamma, "coef0": kernel.coef0, "degree": kernel.degree}
    return pairwise_kernels(left, right, kernel.name, filter_params=True, **shape)


@pytest.mark.parametrize("width", [1, 2, 7, 8, 16, 37])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
def test_linear_scores(width, layout):
    X, weights = matrix(9, width, 0.6), matrix(3, width, seed=1)
    np.testing.assert_allclose(scores(as_rows(layout(X)), weights), X @ weights.T, atol=1e-13)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("density", [1, 0.3])
@pytest.mark.parametrize("dtype", [SINGLE, DOUBLE], ids=str)
def test_products_and_blocks_of_the_kernel_matrix(kernel, density, dtype):
    X, random = matrix(301, 7, density), np.random.default_rng(1)
    gram = FormulaGram(X, kernel, np.arange(301))
    K = exact(kernel, X - gram.origin, X - gram.origin)
    error = 30 * np.finfo(dtype).eps * np.abs(K).max()
    targets, sources = random.permutation(301)[:270], random.permutation(301)[:71]
    coef = random.normal(size=71).astype(dtype)
    found = gram.times(targets, sources, coef)
    np.testing.assert_allclose(found, K[np.ix_(targets, sources)] @ coef, atol=3 * error)
    block = Gram.block(gram, targets, 0, dtype, Scratch(0)).space[smo.LINES :, :270]
    np.testing.assert_allclose(block, K[np.ix_(targets, targets)], atol=error)
    np.testing.assert_allclose(gram.diagonal, K.diagonal(), atol=error)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_an_expansion_gives_each_pair_its_own_terms_in_any_batch(kernel):
    vectors, X, coef = matrix(100, 5), matrix(150, 5, 0.5, seed=1), matrix(2, 100, seed=2)
    groups = np.split(np.arange(100), [33, 40])
    for group in groups:
        coef[:, group] -= coef[:, group].mean(axis=1, keepdims=True)
    model = Expansion(kernel, np.arange(100), vectors, np.array([33, 7, 60]), coef, np.ones(3))
    K, found = exact(kernel, X, vectors), model.decide(X, np.transpose, 1)
    for k, (a, b) in enumerate([(0, 1), (0, 2), (1, 2)]):
        wanted = K[:, groups[a]] @ coef[b - 1, groups[a]] + K[:, groups[b]] @ coef[a, groups[b]]
        np.testing.assert_allclose(found[:, k], wanted + 1, atol=1e-10)
    np.testing.assert_array_equal(model.decide(X[77:78], np.transpose, 1), found[77:78])


@pytest.mark.parametrize("tol", [1e-3, 1e-9], ids=["float32", "float64"])
@pytest.mark.parametrize("cache_size", [200, 0.05], ids=["whole", "in parts"])
def test_the_dual_solver_meets_the_kkt_conditions(tol, cache_size):
    X, kernel = matrix(333, 4), Kernel("rbf", 0.3)
    task = Regression(np.sin(X[:, 0]) + matrix(333, 1, seed=1)[:, 0] / 4, np.ones(333), 0.1)
    gram = FormulaGram(X, kernel, np.arange(333))
    (solution,) = fit_task(gram, task, 2.0, Settings(tol, cache_size=cache_size), True).solutions
    coef = solution.coef
    residual = task.target - exact(kernel, X, X) @ coef
    gains = (residual - np.where(coef >= 0, 0.1, -0.1))[coef < 2]
    losses = (residual + np.where(coef <= 0, 0.1, -0.1))[coef > -2]
    assert solution.outcome is Outcome.CONVERGED
    assert gains.max() - losses.min() < 1.1 * tol
    assert abs(coef.sum()) < 1e-10 and np.abs(coef).max() <= 2


@pytest.mark.parametrize("density", [1, 0.3])
def test_coordinate_descent_zeroes_the_gradient_of_the_squared_hinge(density):
    X = matrix(200, 21, density)
    y = np.sign(X[:, 0] + matrix(200, 1, seed=1)[:, 0] + 0.5)
    plane = DualPlanes(X, np.ones(200), LinearSettings(True, True, 1e-10, 1000, 0)).solve(
        PlaneProblem(y)
    )
    pull = 2 * y * np.maximum(1 - y * (X @ plane.weights + plane.intercept), 0)
    np.testing.assert_allclose([*plane.weights, 0], [*(pull @ X), pull.sum()], atol=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("answer", ["last", "mean", "best"])
def test_the_perceptron_follows_the_textbook(layout, answer):
    X, y = matrix(90, 21, 0.6), np.sign(matrix(90, 1, seed=1)[:, 0])
    extended, plane, history = np.column_stack([X, np.ones(90)]), np.zeros(22), []
    for row, label in [*zip(extended, y, strict=True)] * 6:
        plane = plane + label * row * (label * row @ plane <= 0)
        history.append(plane)
    rule = perceptron.PassSchedule(6, True, answer == "mean", answer == "best", None)
    learner = perceptron.Learner(np.zeros(22), np.zeros(22), 0, rule)
    list(learner.run(as_rows(layout(X)), y))
    if answer == "best":
        errors = ((np.array(history) @ extended.T > 0) != (y > 0)).sum(axis=1)
        place = np.flatnonzero(np.isclose(history, learner.answer).all(axis=1))[0]
        assert errors[place] <= errors[89::90].min()
    else:
        wanted = plane if answer == "last" else np.mean(history, axis=0)
        np.testing.assert_allclose(learner.answer, wanted, atol=1e-12)


@pytest.mark.parametrize("density", [1, 0.5])
def test_long_rows_are_summed_in_parts(density):
    X, coef, everyone = matrix(70, 333, density), matrix(1, 70, seed=1)[0], np.arange(70)
    kernel = Kernel("rbf", 0.003)
    found = FormulaGram(X, kernel, everyone).times(everyone, everyone, coef)
    np.testing.assert_allclose(found, exact(kernel, X, X) @ coef, atol=1e-12)


@pytest.mark.parametrize("density", [1, 0.5])
def test_long_rows_get_their_kernel_values_in_batches(density):
    X, kernel = matrix(300, 200, density), Kernel("rbf", 0.005)
    task = Regression(X[:, :5].sum(axis=1), np.ones(300), 1.0)
    gram = FormulaGram(X, kernel, np.arange(300))
    (solution,) = fit_task(gram, task, 5.0, Settings(1e-9), True).solutions
    assert solution.outcome is Outcome.CONVERGED and np.count_nonzero(solution.coef) > 100
    wanted = task.target - exact(kernel, X, X) @ solution.coef
    np.testing.assert_allclose(solution.residual, wanted, atol=1e-10)


@pytest.mark.parametrize("dtype", [SINGLE, DOUBLE], ids=str)
def test_the_rbf_kernel_is_exact_to_rounding_from_one_down_to_underflow(dtype):
    X = np.append(0, np.arange(2000) / 64)[:, None]
    gram, one = FormulaGram(X, Kernel("rbf", 1.0), np.arange(1)), np.ones(1, dtype)
    found, exponents = gram.times(np.arange(len(X)), np.arange(1), one), X[:, 0] ** 2
    allowed = np.finfo(dtype).eps * (2 + exponents) * np.exp(-exponents) + 2 * np.finfo(dtype).tiny
    assert (np.abs(found - np.exp(-exponents)) <= allowed).all()
    assert found[0] == 1 and found[-1] == 0
