"""The perceptron and the support vector machines as graphs."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

from nnstat._errors import InputError
from nnstat._margin.expansion import Expansion
from nnstat._margin.kernels import Kernel
from nnstat._model.kernel import KernelPredictor
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model, Predictor
from nnstat._onnx.answers import Answer, likeliest
from nnstat._onnx.encoding import Encoded, features
from nnstat._onnx.functions import logistic, softmax
from nnstat._onnx.graph import Tensor, join


def planes(model: Model, encoded: Encoded) -> Answer:
    predictor = model.predictor_as(PlanePredictor)
    values = features(encoded, model.encoding) @ predictor.coef.T + predictor.intercept
    if not model.targets.classifies:
        return Answer(values)
    if predictor.sigmoids is None:
        return Answer(likeliest(values, len(predictor.coef)))
    odds = _log_odds(values, predictor.sigmoids)
    if len(predictor.coef) == 1:
        return _two_classes(odds)
    log_chances = odds.clip(high=0) - (1 + (-odds.apply("Abs")).apply("Exp")).apply("Log")
    return _by_probability(softmax(log_chances))


def kernel_machine(model: Model, encoded: Encoded) -> Answer:
    predictor, n_classes = model.predictor_as(KernelPredictor), len(model.targets.classes)
    expansion, calibrated = predictor.expansion, predictor.has_probabilities
    values = _decisions(expansion, features(encoded, model.encoding))
    if not model.targets.classifies:
        return Answer(values)
    values = values if predictor.sigmoids is None else _log_odds(values, predictor.sigmoids)
    if n_classes == 2:
        return _two_classes(values) if calibrated else Answer(likeliest(values, 1))
    if calibrated:
        return _by_probability(_coupled(values, n_classes))
    # Each class's contests, (rows, classes, rivals), and whether it is the first of each pair.
    contests = values.take(expansion.layout[1], axis=1)
    is_first = ~np.tri(n_classes, n_classes - 1, -1, bool)
    # Under break_ties a dead heat goes to the first class of a pair, and otherwise to the second.
    sign, wins_if = (-1, ~is_first) if model.options.break_ties else (1, is_first)
    votes = (contests * sign > 0).apply("Equal", wins_if).as_real().reduce("Sum", 2, keep=False)
    if model.options.break_ties:
        sums = (contests * np.where(is_first, 1.0, -1.0)).reduce("Sum", 2, keep=False)
        votes = votes + sums / (3 * (sums.apply("Abs") + 1))
    return Answer(votes.argmax(axis=1))


def require_formula(predictor: Predictor) -> None:
    if isinstance(predictor, KernelPredictor) and not predictor.expansion.kernel.is_formula:
        raise InputError(
            "A precomputed or callable kernel cannot be written as ONNX, since the model does not "
            "hold its formula. Fit with kernel='rbf', 'linear', 'poly' or 'sigmoid'.",
            kind="unsupported_model",
        )


def _log_odds(values: Tensor, sigmoids: np.ndarray) -> Tensor:
    return values * sigmoids[:, 0] + sigmoids[:, 1]


def _two_classes(odds: Tensor) -> Answer:
    return Answer(likeliest(odds, 1), 1, logistic(join([-odds, odds])))


def _by_probability(chances: Tensor) -> Answer:
    return Answer(chances.argmax(axis=1), 1, chances)


def _decisions(expansion: Expansion, rows: Tensor) -> Tensor:
    """(rows, machines)"""
    kernel, vectors = expansion.kernel, expansion.vectors
    if not len(expansion.support):
        return rows @ np.zeros((vectors.shape[1], len(expansion.intercept))) + expansion.intercept
    if kernel.name == "linear":
        return rows @ expansion.weights.T + expansion.intercept
    rows.graph.reserve(8 * vectors.shape[0] * vectors.shape[1])
    vectors = vectors.toarray() if scipy.sparse.issparse(vectors) else vectors
    # A squared distance is a difference of squares, which the columns' offsets would swamp.
    origin = vectors.mean(axis=0) * kernel.ignores_origin
    values = _KERNELS[kernel.name](kernel, rows - origin, vectors - origin)
    starts, machines = expansion.layout
    sums = [
        values.columns(start, stop) @ expansion.coef[:, start:stop].T
        if stop > start
        else values.columns(0, 1) @ np.zeros((1, len(expansion.coef)))
        for start, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)
    ]
    if len(sums) == 1:
        return sums[0] + expansion.intercept
    halves = np.argsort(machines.ravel(), kind="stable").reshape(-1, 2)
    return join(sums).take(halves, axis=1).reduce("Sum", 2, keep=False) + expansion.intercept


def _radial(kernel: Kernel, rows: Tensor, vectors: np.ndarray) -> Tensor:
    squares = (rows * rows).reduce("Sum", 1) + np.square(vectors).sum(axis=1)
    return ((squares + rows @ (-2 * vectors.T)).clip(low=0) * -kernel.gamma).apply("Exp")


def _affine(kernel: Kernel, rows: Tensor, vectors: np.ndarray) -> Tensor:
    return rows @ (kernel.gamma * vectors.T) + kernel.coef0


_KERNELS: dict[str, Callable[[Kernel, Tensor, np.ndarray], Tensor]] = {
    "rbf": _radial,
    "poly": lambda kernel, *sides: _affine(kernel, *sides).apply("Pow", float(kernel.degree)),
    "sigmoid": lambda kernel, *sides: _affine(kernel, *sides).apply("Tanh"),
}


def _coupled(odds: Tensor, n_classes: int) -> Tensor:
    """As `calibration.couple`. The form is positive definite, so elimination needs no pivoting."""
    graph, eye = odds.graph, np.eye(n_classes)
    pairs = np.zeros((n_classes, n_classes), np.int64)
    pairs[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    chances = logistic(odds).clip(1e-7, 1 - 1e-7).take(pairs + pairs.T, axis=1)
    below = np.tri(n_classes, k=-1)
    wins = chances * below.T + (1 - chances) * below
    losses = wins.apply("Transpose", perm=[0, 2, 1])
    form = 1 - wins * losses + eye * (losses * losses).reduce("Sum", 2)
    system, units = form.apply("Pad", [0, 0, 0, 0, 0, 1], 1.0), graph.constant(eye[:, :, None])

    def eliminate(turn: Tensor, system: Tensor) -> tuple[Tensor, bool]:
        at = turn.with_axis(0)
        line = system.take(at, axis=1)
        factors = system.take(at, axis=2) - units.take(turn, axis=0)
        return system - factors * (line / line.take(at, axis=2)), True

    solved = graph.repeat(n_classes, system, eliminate).take(n_classes, axis=2).clip(low=1e-15)
    return solved / solved.reduce("Sum", 1)
