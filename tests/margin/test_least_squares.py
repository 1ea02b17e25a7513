"""The least-squares machine and the learning of its metric, against NumPy in float64."""

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nnstat._margin.least_squares import Noise, TrainingPoints, solve
from nnstat._margin.metric import Hyperparameters, Schedule, gradient, learn_metric
from nnstat._schedule import finish

NOISE = Noise(0.05, 0.3)

both_norms = pytest.mark.parametrize("norm", [1, 2])
grouped_or_not = pytest.mark.parametrize("grouped", [False, True])


def surface(points):
    return np.column_stack([np.sin(2 * points[:, 0]), points[:, 0] * points[:, 1]])


def examples_of(rng, n_rows, depth=3, grouped=False):
    points, weights = rng.uniform(-1, 1, (n_rows, depth)), rng.uniform(0.5, 1.5, n_rows)
    targets = surface(points) + 0.05 * rng.normal(size=(n_rows, 2))
    groups = rng.integers(n_rows // 4, size=n_rows) if grouped else None
    return TrainingPoints(points.astype(np.float32), targets.astype(np.float32), weights, groups)


def covariance(examples, norm, noise):
    points, groups = examples.points, examples.groups
    shared = 0 if groups is None else noise.shared * np.equal.outer(groups, groups)
    return 1 + oracle.laplace(points, points, norm) + np.diag(noise.own / examples.weights) + shared


def solved_directly(examples, norm, points):
    alphas = np.linalg.solve(covariance(examples, norm, NOISE), examples.targets)
    return (1 + oracle.laplace(points, examples.points, norm)) @ alphas


@both_norms
@grouped_or_not
def test_the_machine_is_the_direct_solution(rng, norm, grouped):
    examples, new = examples_of(rng, 90, grouped=grouped), examples_of(rng, 40).points
    machine = finish(solve(examples, norm, NOISE, 90))
    assert len(machine.centres) == 1
    assert_allclose(machine.values(new, 1), solved_directly(examples, norm, new), atol=1e-4)


@both_norms
def test_each_leaf_is_the_direct_solution_for_the_rows_on_its_side(rng, norm):
    examples, new = examples_of(rng, 300), examples_of(rng, 200).points
    machine = finish(solve(examples, norm, NOISE, 100))
    assert len(machine.centres) == 4

    def leaves_of(points):
        is_above = points @ machine.planes[:, :-1].T > machine.planes[:, -1]
        return np.where(is_above[:, 0], 2 + is_above[:, 2], is_above[:, 1])

    values = machine.values(new, 1)
    for leaf, centres in enumerate(machine.centres):
        is_held = (examples.points[:, :, None] == centres).all(axis=1).any(axis=1)
        assert is_held.sum() <= 100 and is_held[leaves_of(examples.points) == leaf].all()
        inside = leaves_of(new) == leaf
        expected = solved_directly(examples.take(is_held), norm, new[inside])
        assert_allclose(values[inside], expected, atol=1e-4)
    assert np.abs(values - surface(new)).mean() < 0.08


@both_norms
def test_the_large_coefficients_of_tied_rows_cancel_without_rounding(rng, norm):
    points, targets = np.zeros((200, 3), np.float32), rng.normal(size=(200, 2)).astype(np.float32)
    tied = TrainingPoints(points, targets, np.ones(200), None)
    machine, new = finish(solve(tied, norm, Noise(1e-3, 0), 200)), examples_of(rng, 40).points
    exact = (1 + oracle.laplace(new, points[:1], norm)) * machine.coef[0].sum(axis=1, dtype=float)
    assert np.abs(machine.coef).max() > 1000
    assert_allclose(machine.values(new, 1), exact, atol=1e-6)


def test_a_points_value_depends_on_neither_its_batch_nor_the_threads(rng):
    machine = finish(solve(examples_of(rng, 300), 2, NOISE, 100))
    points = examples_of(rng, 30_000).points
    values = machine.values(points, 1)
    assert_array_equal(machine.values(points, 3), values)
    for rows in (slice(1), slice(17, 50), slice(None, None, -7)):
        assert_array_equal(machine.values(points[rows], 1), values[rows])


def test_rows_that_are_all_alike_give_their_mean(rng):
    """Their matrix is singular but for the noise, and no plane parts them."""
    examples = examples_of(rng, 200)
    alike = examples._replace(points=0 * examples.points, targets=0 * examples.targets + 1)
    machine = finish(solve(alike, 2, Noise(1e-9, 0), 70))
    assert_allclose(machine.values(alike.points[:1], 1), 1, atol=0.01)


def objective(examples, norm, logs, turn):
    """With the variance profiled out. Each leave-one-out residual comes from a solve of its own."""
    points = examples.points * np.exp(logs[:-3] + logs[-3])
    points = points @ (np.eye(len(turn)) + turn) if len(turn) else points
    matrix = covariance(examples._replace(points=points), norm, Noise(*np.exp(logs[-2:])))
    y, n_rows = examples.targets.astype(float), len(points)
    size = np.vdot(y, np.linalg.solve(matrix, y))
    marginal = -(n_rows * np.log(size) + np.linalg.slogdet(matrix)[1]) / 2
    if examples.groups is not None:
        return marginal
    residuals = [
        y[row] - matrix[row, rest] @ np.linalg.solve(matrix[rest][:, rest], y[rest])
        for row, rest in enumerate(~np.eye(n_rows, dtype=bool))
    ]
    return (marginal - n_rows * np.log(examples.weights @ np.square(residuals).sum(1)) / 2) / 2


@grouped_or_not
@pytest.mark.parametrize(("norm", "turned"), [(1, 0), (2, 0), (2, 3)])
def test_the_metrics_gradient_agrees_with_finite_differences(rng, norm, turned, grouped):
    examples = examples_of(rng, 24, grouped=grouped)
    logs = np.log([1.5, 0.7, 1.1, 0.6, *NOISE])
    at = Hyperparameters(logs, 0.2 * rng.normal(size=(turned, turned)))

    def flat(parts):
        return np.concatenate([part.ravel() for part in parts])

    def value(moved):
        return objective(examples, norm, moved[:6], moved[6:].reshape(turned, turned))

    steps = 1e-5 * np.eye(len(flat(at)))
    expected = np.array(
        [(value(flat(at) + step) - value(flat(at) - step)) / 2e-5 for step in steps]
    )
    of_prior, of_both = (flat(gradient(examples, at, norm, times)) for times in (0, 3))
    assert_allclose(of_both - of_prior, 3 * expected, atol=1e-3 * np.abs(expected).max())
    assert of_prior @ flat(at) < 0


@both_norms
@pytest.mark.parametrize("n_rows", [100, 1000])
def test_the_metric_shrinks_useless_coordinates(rng, norm, n_rows):
    """The larger table is learned in batches."""
    examples = examples_of(rng, n_rows, depth=10)
    lengths = finish(learn_metric(examples, norm, Schedule(24, 128), rng)).metric.lengths
    assert lengths[:2].min() > 1.5 * lengths[2:].max()
