"""Each compiled kernel against plain NumPy. `test_processors` repeats these for other targets."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import oracle
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from nnstat._kernels.laplace import algebra, distances
from nnstat._kernels.network import products, rows
from nnstat._kernels.network.tape import BEFORE_EPOCH, Tape
from nnstat._margin.least_squares import as_columns
from nnstat._network import passes, prediction
from nnstat._network.architecture import Architecture, Embedding, Network
from nnstat._network.problem import Sample
from nnstat._network.stochastic import Descent, Steps
from nnstat._schedule import run_jobs
from nnstat.distributions._gaussian import GaussianMixture

both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def close(actual, desired, dtype, slack=1):
    tolerance = 40 * slack * np.finfo(dtype).eps
    assert_allclose(actual, desired, rtol=0, atol=tolerance * max(1, np.abs(desired).max()))


@both_dtypes
@pytest.mark.parametrize(
    ("n_in", "n_out", "width"), [(1, 1, 1), (7, 13, 29), (19, 9, 83), (34, 71, 253)]
)
def test_matrix_products(dtype, n_in, n_out, width):
    rng, tape = np.random.default_rng(0), Tape(dtype, width, width)
    z, delta, ahead, back = (tape.buffer(n) for n in (n_in, n_out, n_out, n_in))
    for lines in (z, delta, ahead, back):
        lines[:, :width] = rng.normal(size=(len(lines), width))
    weights, gradient = rng.normal(size=(2, n_in, n_out)).astype(dtype)
    expected = (
        ahead + weights.T.astype(float) @ z,
        back * (weights.astype(float) @ delta),
        gradient + z.astype(float) @ delta.T,
    )
    passes.add_product(tape, ahead, weights, z, products.ADD)
    passes.add_back_product(tape, back, weights, delta, products.MULTIPLY)
    passes.add_gradient(tape, gradient, z, delta)
    tape.play_through()
    for actual, desired in zip((ahead, back, gradient), expected, strict=True):
        close(actual, desired, dtype)


@both_dtypes
@pytest.mark.parametrize("n_columns", [1, 5, 17, 35])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_gathered_rows_come_back_in_order(dtype, n_columns, form):
    rng, tape = np.random.default_rng(0), Tape(dtype, 301, 301)
    table = np.maximum(rng.normal(size=(400, n_columns)), 0).astype(dtype)
    order, lines = rng.permutation(400)[:301], tape.buffer(n_columns)
    passes.add_gather(tape, lines, form(table), order)
    collected = passes.add_collect(tape, lines, 301)
    tape.play_through()
    assert_array_equal(collected, table[order])


@both_dtypes
@pytest.mark.parametrize("name", oracle.ACTIVATIONS)
def test_activations_over_their_whole_range(dtype, name):
    a = np.concatenate([np.linspace(-30, 30, 1001), [-1e30, -800, -1e-12, 1e-12, 800, 1e30]])
    network = Network(Architecture(1, (1,), 1, name, "regression"), np.array([1, 0, 1, 0], dtype))
    a = a.astype(dtype)[:, None]
    values = prediction.trace(network, a, np.arange(len(a))).units[1][:, :1]
    eps = np.finfo(dtype).eps
    assert_allclose(
        values,
        oracle.ACTIVATIONS[name](a.astype(float)),
        rtol=30 * eps,
        atol=4 * eps,
        equal_nan=False,
    )


@both_dtypes
@pytest.mark.parametrize("head", oracle.LOSSES)
def test_losses_through_wide_layers(dtype, head):
    problem, parameters = oracle.random_problem(
        head, "silu", (131, 7), rows=301, inputs=21, dtype=dtype
    )
    close(oracle.by_engine(problem, parameters)[0], oracle.objective(problem, parameters), dtype)


@both_dtypes
@pytest.mark.parametrize("head", ["regression", "softmax"])
def test_a_linear_model_reads_sparse_rows_in_place(dtype, head):
    problem, parameters = oracle.random_problem(head, hidden=(), rows=301, inputs=21, dtype=dtype)
    problem.sample.inputs[problem.sample.inputs < 0.5] = 0
    rows = replace(problem.sample, inputs=scipy.sparse.csr_matrix(problem.sample.inputs))
    value, gradient = oracle.by_engine(replace(problem, sample=rows), parameters)
    close(value, oracle.objective(problem, parameters), dtype)
    close(gradient, oracle.by_engine(problem, parameters)[1], dtype)


@pytest.mark.parametrize("head", oracle.LOSSES)
def test_float32_gradient_is_the_float64_one(head):
    single, parameters = oracle.random_problem(head, "silu", (131, 7), rows=301, dtype=np.float32)
    sample = Sample(
        single.sample.inputs.astype(float), single.sample.truth.astype(float), single.sample.rows
    )
    double = replace(single, sample=sample)
    close(
        oracle.by_engine(single, parameters)[1], oracle.by_engine(double, parameters)[1], np.float32
    )


def test_embeddings_and_their_gradient():
    problem, _ = oracle.random_problem(activation="silu")
    rng, embeddings = np.random.default_rng(1), (Embedding(7, 3, True, 0.4), Embedding(5, 2, False))
    places = np.column_stack([rng.uniform(-1, 7, 37).clip(0, 6), rng.integers(5, size=37)])
    sample = replace(problem.sample, inputs=np.hstack([problem.sample.inputs, places]))
    problem = replace(
        problem, architecture=replace(problem.architecture, embeddings=embeddings), sample=sample
    )
    parameters = rng.normal(0, 0.5, problem.architecture.size)
    value, gradient = oracle.by_engine(problem, parameters)
    assert value == pytest.approx(oracle.objective(problem, parameters), rel=1e-12)
    assert_allclose(
        gradient, oracle.differences(lambda p: oracle.objective(problem, p), parameters), atol=1e-6
    )


@both_dtypes
@pytest.mark.parametrize(("solver", "nesterov"), [("sgd", False), ("sgd", True), ("adam", False)])
@pytest.mark.parametrize("hold", [0, 0.4])
def test_steps(dtype, solver, nesterov, hold):
    problem, start = oracle.random_problem(activation="silu", dtype=dtype)
    settings = Steps(solver, 2, 16, 0.01, "cosine", nesterov=nesterov, shuffle=False, hold=hold)
    descent = Descent(problem, settings, start, seed=0)
    run_jobs([descent.run()], 1)

    p, first, second = start, 0, 0
    for step, batch in enumerate(2 * np.split(np.arange(37), [16, 32]), 1):
        share = len(batch) / 37
        alphas = tuple(share * alpha for alpha in problem.penalties.alphas)
        part = replace(
            problem,
            sample=problem.sample.take(batch),
            penalties=replace(problem.penalties, alphas=alphas),
        )
        g = oracle.by_engine(part, p)[1] / share / problem.sample.mass
        rate = 0.01 * (1 + np.cos(np.pi * max((step - 1) / 6 - hold, 0) / (1 - hold))) / 2
        if solver == "sgd":
            first = 0.9 * first - rate * g
            p = p + (0.9 * first - rate * g if nesterov else first)
        else:
            first, second = 0.9 * first + 0.1 * g, 0.999 * second + 0.001 * g * g
            p = p - rate * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * first / (
                np.sqrt(second) + 1e-8
            )
    close(descent.parameters, p, dtype, slack=10)


def test_shuffle_is_a_fair_permutation():
    tape, order, seen = Tape(np.float32, 4, 4), np.arange(4), []
    tape.add(rows.shuffle, order, 7, when=BEFORE_EPOCH)
    for _ in range(2400):
        order[:] = range(4)
        tape.play_through()
        seen.append(tuple(order))
    found, counts = np.unique(seen, axis=0, return_counts=True)
    assert_array_equal(np.sort(found), np.tile(np.arange(4), (24, 1)))
    assert stats.chisquare(counts).pvalue > 0.001


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    shape, n = Architecture(1, (41,), 1, "silu", "regression"), 3001
    parameters, tape = np.ones(shape.size, np.float32), Tape(np.float32, n, 100)
    forward = passes.add_forward(
        tape, shape, parameters, np.ones((n, 1), np.float32), np.arange(n), passes.Dropout(0.3, 5)
    )
    units = passes.add_collect(tape, forward.units[1][:-1], n)
    tape.play_through()
    assert (units == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert units.mean() == pytest.approx(oracle.ACTIVATIONS["silu"](2.0), rel=0.01)
    assert np.abs(np.corrcoef(units.T) - np.eye(41)).max() < 0.09
    assert all(
        abs(np.corrcoef(units[lag:].ravel(), units[:-lag].ravel())[0, 1]) < 0.02
        for lag in (1, 8, 16, 100)
    )


def test_mixture_quantiles_and_crps():
    rng = np.random.default_rng(0)
    w, m, s = (
        rng.dirichlet(np.ones(5), 37),
        rng.normal(0, 5, (37, 5)),
        rng.lognormal(-1, 1.5, (37, 5)),
    )
    mixture, q, y = (
        GaussianMixture(w, m[..., None], s[..., None]),
        rng.uniform(size=37),
        rng.normal(size=37),
    )
    assert_allclose((w * stats.norm.cdf(mixture.ppf(q)[:, None], m, s)).sum(axis=1), q, atol=1e-9)

    def size(mean, scale):
        return stats.foldnorm.mean(np.abs(mean) / scale, scale=scale)

    pairs = size(m[:, None] - m[:, :, None], np.hypot(s[:, None], s[:, :, None]))
    expected = (w * size(m - y[:, None], s)).sum(axis=1) - 0.5 * np.einsum(
        "ij,ijk,ik->i", w, pairs, w
    )
    assert_allclose(mixture.crps(y), expected, rtol=1e-10)


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_a_few_rows_get_the_bits_of_a_batch_on_any_thread_and_follow_the_weights(activation):
    shape, generator = (
        Architecture(5, (130, 7), 2, activation, "regression"),
        np.random.default_rng(0),
    )
    network = Network(shape, generator.normal(size=shape.size).astype(np.float32))
    inputs = generator.normal(size=(200, 5)).astype(np.float32)
    for _ in range(2):
        (whole,) = prediction.outputs([network], inputs)
        parts = np.split(inputs, [1, 33, 36, *range(40, 200)])
        with ThreadPoolExecutor(4) as pool:
            singly = list(pool.map(lambda rows: prediction.outputs([network], rows)[0], parts))
        np.testing.assert_array_equal(np.vstack(singly), whole)
        network.parameters[:] *= 0.5


both_norms = pytest.mark.parametrize("norm", [1, 2])
odd_shapes = pytest.mark.parametrize(
    ("n_points", "n_centres", "depth"),
    [(1, 1, 1), (16, 64, 3), (37, 65, 7), (5, 200, 41), (131, 70, 2)],
)


def scattered(rng, *shape):
    """Points about one unit apart, at any depth."""
    return (rng.normal(size=shape) / shape[-1]).astype(np.float32)


@both_norms
@odd_shapes
def test_the_laplace_kernel_is_tabulated(rng, norm, n_points, n_centres, depth):
    points, centres = scattered(rng, n_points, depth), scattered(rng, n_centres, depth)
    points[0], centres[-1] = centres[0], 1e4
    columns = as_columns(centres)
    out = np.full((n_points + 1, columns.shape[1]), 7, np.float32)
    distances.tabulate(points, columns, norm, out[:-1])
    close(out[:-1, :n_centres], oracle.laplace(points, centres, norm), np.float32)
    assert (out[-1] == 7).all()


@both_norms
@odd_shapes
def test_laplace_sums_are_those_of_each_points_leaf(rng, norm, n_points, n_centres, depth):
    points, centres = scattered(rng, n_points, depth), scattered(rng, 2, n_centres, depth)
    coef = rng.normal(size=(2, n_centres, 3)).astype(np.float32)
    columns, factors = (np.array([as_columns(leaf) for leaf in each]) for each in (centres, coef))
    scratch = np.full((distances.PANEL, columns.shape[2]), np.nan, np.float32)
    for leaves in (rng.integers(2, size=n_points), np.ones(n_points, np.int64)):
        out = np.full((n_points + 1, 3), 7.0)
        distances.expand(points, leaves, columns, factors, norm, scratch, out[:-1])
        sums = np.array([oracle.laplace(points, centres[k], norm) @ coef[k] for k in range(2)])
        close(out[:-1], sums[leaves, np.arange(n_points)], np.float32)
        assert (out[-1] == 7).all()


@both_norms
@odd_shapes
def test_the_laplace_kernels_slopes_are_summed(rng, norm, n_points, n_centres, depth):
    """A point that lies on a centre gets no slope from it."""
    points, centres = scattered(rng, n_points, depth), scattered(rng, n_centres, depth)
    points[1:2] = centres[0]
    values, factors = oracle.laplace(points, centres, norm), rng.normal(size=(n_points, n_centres))
    away = centres - points[:, None].astype(float)
    lengths = np.abs(away) if norm == 1 else np.linalg.norm(away, axis=2, keepdims=True)
    expected = np.einsum("ik,ikj->ij", factors * values, away / np.maximum(lengths, 1e-300))
    out = np.empty_like(points)
    padded = as_columns(centres), as_columns(values.T), as_columns(factors.T)
    distances.pull(points, *padded, norm, out)
    close(out, expected, np.float32, slack=4)


def test_a_projection_is_added_and_a_factor_is_choleskys(rng):
    points, matrix, out = scattered(rng, 9, 5), scattered(rng, 5, 19), scattered(rng, 9, 19)
    expected = out + points.astype(float) @ matrix
    algebra.project(points, matrix, out)
    close(out, expected, np.float32)
    square = np.eye(9, dtype=np.float32) + points @ points.T
    close(algebra.cholesky(square), np.linalg.cholesky(square.astype(float)), np.float32)
    with pytest.raises(np.linalg.LinAlgError):
        algebra.cholesky(-square)


@pytest.mark.parametrize("levels", [0, 1, 3])
def test_each_point_descends_to_its_leaf(rng, levels):
    points, planes = scattered(rng, 200, 4), rng.normal(size=(2**levels - 1, 5)) * [1, 1, 1, 1, 0.1]
    is_above, nodes = points @ planes[:, :-1].T > planes[:, -1], np.zeros(200, int)
    for _ in range(levels):
        nodes = 2 * nodes + 1 + is_above[np.arange(200), nodes]
    algebra.descend(points, planes, leaves := np.empty(200, np.int64))
    assert_array_equal(leaves, nodes - len(planes))
