"""What the last layer's outputs mean. To add a head, write its loss and give it a line in HEADS."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from nnstat._kernels.compiling import Function
from nnstat._kernels.network import losses


class Head(NamedTuple):
    loss: Function
    mean: Callable[[np.ndarray], np.ndarray]
    """From the outputs a to the predictions f."""
    resting: Callable[[np.ndarray, np.ndarray, int], np.ndarray]
    """From the targets, the weights and the number of outputs to the best constant outputs."""
    link: str
    """scikit-learn's name for `mean`."""
    root: Callable[[np.ndarray], np.ndarray]
    """From the outputs to one matrix R for each row, with R·Rᵀ the loss's curvature in them."""


def _average(targets: np.ndarray, weights: np.ndarray, n_outputs: int) -> np.ndarray:
    return np.einsum("i,ik->k", weights, targets, dtype=float) / weights.sum(dtype=float)


def _log_odds(targets: np.ndarray, weights: np.ndarray, n_outputs: int) -> np.ndarray:
    return logit(_average(targets, weights, n_outputs).clip(1e-3, 1 - 1e-3))


def _log_shares(targets: np.ndarray, weights: np.ndarray, n_outputs: int) -> np.ndarray:
    mass = np.bincount(targets[:, 0].astype(int), weights, n_outputs)
    logs = np.log(np.maximum(mass / mass.sum(), 1e-3 / n_outputs))
    return logs - logs.mean()


def _log_average(targets: np.ndarray, weights: np.ndarray, n_outputs: int) -> np.ndarray:
    return np.log(np.maximum(_average(targets, weights, n_outputs), 1e-6))


def _diagonal(entries: np.ndarray) -> np.ndarray:
    return entries[:, :, None] * np.eye(entries.shape[1])


def _softmax_root(a: np.ndarray) -> np.ndarray:
    p = softmax(a, axis=1)
    return _diagonal(np.sqrt(p)) - p[:, :, None] * np.sqrt(p)[:, None, :]


HEADS = {
    "regression": Head(
        losses.squared_error,
        lambda a: a,
        _average,
        "identity",
        lambda a: _diagonal(np.ones_like(a)),
    ),
    "binary": Head(
        losses.bernoulli,
        expit,
        _log_odds,
        "logistic",
        lambda a: _diagonal(np.sqrt(expit(a) * expit(-a))),
    ),
    "softmax": Head(
        losses.categorical, lambda a: softmax(a, axis=1), _log_shares, "softmax", _softmax_root
    ),
    "poisson": Head(
        losses.poisson, np.exp, _log_average, "exp", lambda a: _diagonal(np.exp(a / 2))
    ),
}
