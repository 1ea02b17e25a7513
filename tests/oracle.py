"""The networks' mathematics in plain NumPy, written apart from the engine to check it."""

import numpy as np
from scipy.special import erfcx, expit, log_softmax, logsumexp, ndtr, softmax
from scipy.stats import norm

from nnstat._estimators.base import fitted
from nnstat._families import FAMILIES
from nnstat._kernels.network.activations import ACTIVATIONS as DEFINED
from nnstat._network.architecture import Architecture
from nnstat._network.objective import evaluate, full_batch
from nnstat._network.problem import Penalties, Problem, Sample
from nnstat._network.tracing import PRIMITIVES, value_with
from nnstat._schedule import finish

ACTIVATIONS = {
    "identity": lambda a: a,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda a: np.maximum(a, 0),
    "leaky_relu": lambda a: np.where(a > 0, a, 0.01 * a),
    "gaussian_cdf": ndtr,
    "silu": lambda a: a * expit(a),
}
_PRIMITIVES = {
    "scaled_tail": lambda x: erfcx(x / 2**0.5) / 2,
    "full": np.full_like,
    **{name: getattr(np, name) for name in PRIMITIVES if name not in ("scaled_tail", "full")},
}
# A new activation is checked against its own definition, run by NumPy, until it has a line above.
ACTIVATIONS = {name: value_with(_PRIMITIVES, name) for name in DEFINED} | ACTIVATIONS


def forward(coefs, intercepts, activation, X, skip=None):
    z = X
    for weights, biases in zip(coefs[:-1], intercepts[:-1], strict=True):
        z = ACTIVATIONS[activation](z @ weights + biases)
    return z @ coefs[-1] + intercepts[-1] + (0 if skip is None else X[:, : len(skip)] @ skip)


def _mixture(a, y, shape):
    n, k = y.shape
    count = a.shape[1] // (1 + k + (k if shape.head == "diagonal" else 1))
    means = a[:, count : count * (1 + k)].reshape(n, count, k)
    scales = np.exp(a[:, count * (1 + k) :]).reshape(n, count, -1) + shape.floors
    joint = log_softmax(a[:, :count], axis=1) + norm.logpdf(y[:, None], means, scales).sum(axis=2)
    mean = (softmax(a[:, :count], axis=1)[:, :, None] * means).sum(axis=1)
    return -logsumexp(joint, axis=1) + 0.5 * shape.mean_pull * ((y - mean) ** 2).sum(axis=1)


def _negative_binomial(a, y, shape):
    (theta,) = shape.head_parameters
    return ((y + theta) * np.log1p(np.exp(a) / theta) - y * a).sum(axis=1)


def _tweedie(a, y, shape):
    (p, factor), mean = shape.head_parameters, np.exp(a)
    terms = (
        y ** (2 - p) / (1 - p) / (2 - p) - y * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)
    )
    return terms.sum(axis=1) / factor


LOSSES = {
    "regression": lambda a, y, _: 0.5 * ((a - y) ** 2).sum(axis=1),
    "binary": lambda a, y, _: (np.logaddexp(0, a) - y * a).sum(axis=1),
    "softmax": lambda a, y, _: -log_softmax(a, axis=1)[np.arange(len(a)), y[:, 0].astype(int)],
    "poisson": lambda a, y, _: (np.exp(a) - y * a).sum(axis=1),
    "negative_binomial": _negative_binomial,
    "gamma": lambda a, y, _: (y / np.exp(a) + a - np.log(y) - 1).sum(axis=1),
    "tweedie": _tweedie,
    "isotropic": _mixture,
    "diagonal": _mixture,
}


def embed(shape, parameters, inputs):
    columns, places = [inputs[:, : shape.n_inputs]], inputs[:, shape.n_inputs :].T
    for steps, embedding, place in zip(
        shape.tables(parameters), shape.embeddings, places, strict=True
    ):
        knots, middle = embedding.gain * steps, embedding.knots // 2
        if embedding.ordered:
            below = np.cumsum(knots[middle::-1], axis=0)[:0:-1]
            knots = np.vstack([below, np.cumsum(knots[middle:], axis=0)])
        columns += [np.interp(place, np.arange(len(knots)), values)[:, None] for values in knots.T]
    return np.hstack(columns)


def outputs(shape, parameters, inputs):
    layers = shape.layers(parameters)
    skip = shape.skip_edges(parameters) if shape.skip else None
    X = embed(shape, parameters, inputs)
    return forward([w[:-1] for w in layers], [w[-1] for w in layers], shape.activation, X, skip)


def mean_squared_hessian(function, X, weights, columns, h=1e-3):
    """J, by central differences."""
    steps, total = h * np.eye(X.shape[1])[columns], 0
    for r in steps:
        for s in steps:
            mixed = (
                function(X + r + s)
                - function(X + r - s)
                - function(X - r + s)
                + function(X - r - s)
            )
            total += ((mixed / (4 * h * h)) ** 2).sum(axis=1)
    return np.average(total, weights=weights)


def objective(problem, parameters):
    if problem.architecture.head not in LOSSES:  # A new head's gradient must suit its own loss.
        return by_engine(problem, parameters)[0]
    shape, sample, penalties = problem.architecture, problem.sample, problem.penalties
    X, y, w = sample.inputs[sample.rows].astype(float), sample.targets.astype(float), sample.weights
    value = w @ LOSSES[shape.head](outputs(shape, parameters, X), y, shape)
    for layer, alpha in zip(shape.layers(parameters), penalties.alphas, strict=True):
        value += 0.5 * alpha * (layer[:-1] ** 2).sum()
    value += 0.5 * penalties.alphas[-1] * (shape.skip_edges(parameters) ** 2).sum()
    value += 0.5 * penalties.alphas[0] * (shape.embedded(parameters) ** 2).sum()
    if penalties.curvature:
        columns = np.ones(X.shape[1], bool) if penalties.numeric is None else penalties.numeric
        J = mean_squared_hessian(lambda X: outputs(shape, parameters, X), X, w, columns)
        value += 0.5 * penalties.curvature * J
    return value


def differences(function, point, h=1e-6):
    return np.array([function(point + e) - function(point - e) for e in h * np.eye(len(point))]) / (
        2 * h
    )


def by_engine(problem, parameters):
    """The engine's own objective and gradient."""
    work = full_batch(problem)
    return finish(evaluate(work, parameters)), work.gradient.astype(float)


def random_problem(
    head="regression",
    activation="tanh",
    hidden=(5, 3),
    *,
    rows=37,
    inputs=3,
    dtype=float,
    skip=False,
    **penalties,
):
    """Sizes that are no multiple of any vector width, with uneven weights and two targets."""
    rng = np.random.default_rng(0)
    n_outputs = {"softmax": 3, "isotropic": 12, "diagonal": 15}.get(head, 2)
    extra = {
        "isotropic": {"floors": (0.2, 0.2)},
        "diagonal": {"floors": (0.1, 0.3), "mean_pull": 0.7},
        "negative_binomial": {"head_parameters": (2.5,)},
        "tweedie": {"head_parameters": (1.3, 0.7)},
    }.get(head, {})
    y = {
        "binary": rng.integers(2, size=(rows, 2)),
        "softmax": rng.integers(3, size=rows),
        "poisson": rng.poisson(2, (rows, 2)),
    }.get(head, rng.normal(size=(rows, 2)))
    y = np.abs(y) if FAMILIES[head].needs_positive_target else y
    shape = Architecture(inputs, hidden, n_outputs, activation, head, skip, **extra)
    sample = Sample.of(rng.normal(size=(rows, inputs)).astype(dtype), y, rng.uniform(0.2, 3, rows))
    alphas = tuple(rng.uniform(0.1, 1, len(hidden) + 1))
    parameters = rng.normal(0, 1 / np.sqrt(max(inputs, *hidden, 4)), shape.size)
    return Problem(shape, sample, Penalties(alphas, **penalties)), parameters.astype(dtype).astype(
        float
    )


def fitted_problem(model, X, y, weights=None):
    """The problem that an estimator with standardize=False solved, and its solution."""
    shape = fitted(model).predictor.network.architecture
    sample = Sample.of(
        np.ascontiguousarray(X, float), y, np.ones(len(X)) if weights is None else weights
    )
    return Problem(shape, sample, fitted(model).predictor.penalties), fitted(
        model
    ).predictor.network.parameters.astype(float)


def laplace(points, centres, norm):
    """exp(−‖point − centre‖) for each pair, in float64."""
    apart = np.asarray(points, float)[:, None] - centres
    return np.exp(-np.linalg.norm(apart, norm, axis=2))
