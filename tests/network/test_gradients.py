"""One battery for every head, activation and penalty."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

from nnstat._families import FAMILIES
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._kernels.network.tape import Tape
from nnstat._network.architecture import Network
from nnstat._network.evidence import gauss_newton
from nnstat._network.objective import write_objective
from nnstat._network.passes import Dropout
from nnstat._network.problem import Sample

SMOOTH = [name for name, activation in ACTIVATIONS.items() if activation.smooth]


@pytest.mark.parametrize("head", FAMILIES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("hidden", "skip"), [((), False), ((5, 3), True)])
def test_gradient_matches_finite_differences(head, activation, hidden, skip):
    problem, parameters = oracle.random_problem(head, activation, hidden, skip=skip)
    value, gradient = oracle.by_engine(problem, parameters)
    assert value == pytest.approx(oracle.objective(problem, parameters), rel=1e-12)
    numeric = oracle.differences(lambda p: oracle.objective(problem, p), parameters)
    assert_allclose(gradient, numeric, atol=2e-6, rtol=1e-6)


@pytest.mark.parametrize("activation", SMOOTH)
@pytest.mark.parametrize("hidden", [(5,), (5, 3), (3, 4, 2)])
def test_curvature_and_its_gradient_match_finite_differences(activation, hidden):
    numeric = np.array([True, False, True, True])
    plain, parameters = oracle.random_problem("regression", activation, hidden, inputs=4, skip=True)
    bent = replace(plain, penalties=replace(plain.penalties, curvature=50.0, numeric=numeric))
    parameters *= 2
    value, gradient = oracle.by_engine(bent, parameters)
    expected = oracle.objective(bent, parameters) - oracle.objective(plain, parameters)
    assert value - oracle.by_engine(plain, parameters)[0] == pytest.approx(
        expected, rel=1e-4, abs=1e-9
    )
    differences = oracle.differences(lambda p: oracle.by_engine(bent, p)[0], parameters)
    assert_allclose(gradient, differences, atol=1e-5, rtol=1e-6)


def test_random_probes_of_a_deep_network_are_fixed_and_unbiased():
    bent, parameters = oracle.random_problem(rows=3001, inputs=6, curvature=1e4)
    plain = replace(bent, penalties=replace(bent.penalties, curvature=0.0))
    value, gradient = oracle.by_engine(bent, parameters)
    expected = oracle.objective(bent, parameters) - oracle.objective(plain, parameters)
    assert value - oracle.by_engine(plain, parameters)[0] == pytest.approx(expected, rel=0.08)
    differences = oracle.differences(lambda p: oracle.by_engine(bent, p)[0], parameters)
    assert_allclose(gradient, differences, atol=1e-4, rtol=1e-6)


def test_the_gradient_under_dropout_is_that_of_the_thinned_network():
    problem, parameters = oracle.random_problem(activation="silu")

    def thinned(point):
        work = write_objective(Tape(float, 37, 37), problem, np.arange(37), Dropout(0.4, 1))
        work.parameters[:] = point
        work.tape.play_through()
        return work

    numeric = oracle.differences(lambda p: thinned(p).running[0], parameters)
    assert_allclose(thinned(parameters).gradient, numeric, atol=1e-6)


@pytest.mark.parametrize("head", FAMILIES)
@pytest.mark.parametrize("curvature", [0.0, 3.0])
def test_integer_weights_are_repeated_rows(head, curvature):
    problem, parameters = oracle.random_problem(head, curvature=curvature)
    X, y, counts = problem.sample.inputs, problem.sample.targets, np.arange(37) % 4
    weighted = Sample.of(X, y, counts)
    repeated = Sample.of(X.repeat(counts, 0), y.repeat(counts, 0), np.ones(counts.sum()))
    results = (
        oracle.by_engine(replace(problem, sample=s), parameters) for s in (weighted, repeated)
    )
    for one, other in zip(*results, strict=True):
        assert_allclose(one, other, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("hidden", [(5,), (5, 3)])
def test_rescaled_inputs_need_a_squared_factor_on_the_first_decay(hidden):
    problem, parameters = oracle.random_problem(hidden=hidden, curvature=2.0)
    a, b, shape, (first, *rest) = 7.0, -3.0, problem.architecture, problem.penalties.alphas

    def carried(flat):
        flat = flat.copy()
        layer = shape.layers(flat)[0]
        layer[:-1] /= a
        layer[-1] -= b * layer[:-1].sum(axis=0)
        return flat

    moved = replace(
        problem,
        sample=replace(problem.sample, inputs=a * problem.sample.inputs + b),
        penalties=replace(problem.penalties, alphas=(a**2 * first, *rest), curvature=2.0 * a**4),
    )
    value, gradient = oracle.by_engine(problem, parameters)
    moved_value, moved_gradient = oracle.by_engine(moved, carried(parameters))
    jacobian = np.array([carried(e) for e in np.eye(shape.size)])
    assert moved_value == pytest.approx(value, rel=1e-10)
    assert_allclose(jacobian @ moved_gradient, gradient, rtol=1e-10, atol=1e-10)


def test_a_rescaled_target_needs_a_squared_factor_on_every_decay_but_the_last():
    problem, parameters = oracle.random_problem()
    c, d, shape, (*inner, last) = 5.0, 11.0, problem.architecture, problem.penalties.alphas
    sample, factors, shift = problem.sample, np.ones(shape.size), np.zeros(shape.size)
    shape.layers(factors)[-1][:], shape.layers(shift)[-1][-1] = c, d
    moved = replace(
        problem,
        sample=Sample.of(sample.inputs, c * sample.targets + d, sample.weights),
        penalties=replace(problem.penalties, alphas=(*(c**2 * alpha for alpha in inner), last)),
    )
    value, gradient = oracle.by_engine(problem, parameters)
    moved_value, moved_gradient = oracle.by_engine(moved, factors * parameters + shift)
    assert moved_value == pytest.approx(c**2 * value, rel=1e-10)
    assert_allclose(factors * moved_gradient, c**2 * gradient, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("head", ["regression", "binary", "softmax", "poisson"])
def test_gauss_newton_is_the_hessian_of_a_linear_model(head):
    problem, parameters = oracle.random_problem(head, hidden=(), skip=True)
    problem = replace(problem, penalties=replace(problem.penalties, alphas=(0.0,)))
    hessian = oracle.differences(lambda p: oracle.by_engine(problem, p)[1], parameters)
    assert_allclose(
        gauss_newton(Network(problem.architecture, parameters), problem), hessian, atol=1e-6
    )


def test_gauss_newton_of_a_deep_network_is_built_from_its_jacobian():
    problem, parameters = oracle.random_problem(skip=True)
    shape, sample = problem.architecture, problem.sample
    jacobian = oracle.differences(lambda p: oracle.outputs(shape, p, sample.inputs), parameters)
    expected = np.einsum("pik,i,qik->pq", jacobian, sample.weights, jacobian)
    assert_allclose(gauss_newton(Network(shape, parameters), problem), expected, atol=1e-6)
