"""What the last layer's outputs mean. To add a head, write its loss and give it a line in HEADS."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from nnstat._kernels.compiling import Function
from nnstat._kernels.network import losses
from nnstat._kernels.network import mixture as mixture_losses
from nnstat._network import mixture

if TYPE_CHECKING:
    from nnstat._network.architecture import Architecture

OfOutputs = Callable[[np.ndarray, "Architecture"], np.ndarray]


class Head(NamedTuple):
    loss: Function
    link: str
    """scikit-learn's name for `mean`."""
    mean: OfOutputs
    """From the outputs a to the predictions f."""
    root: OfOutputs
    """From the outputs to one matrix R for each row, with R·Rᵀ the loss's curvature in them."""
    resting: Callable[[np.ndarray, np.ndarray, "Architecture"], np.ndarray]
    """From the targets and the weights to good constant outputs."""
    n_targets: Callable[["Architecture"], int] = lambda architecture: architecture.n_outputs
    option: str | None = None
    """The value of `MLPRegressor(loss=)` that chooses this head."""


def _one_output_each(
    loss: Function,
    link: str,
    mean: Function,
    inverse: Function,
    variance: Function,
    option: str | None = None,
) -> Head:
    """A generalised linear model's head, whose curvature is the variance at the mean."""
    return Head(
        loss,
        link,
        lambda a, _: mean(a),
        lambda a, _: np.sqrt(variance(mean(a)))[:, :, None] * np.eye(a.shape[1]),
        lambda targets, weights, _: inverse(np.einsum("i,ik->k", weights, targets) / weights.sum()),
        option=option,
    )


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """One column for each class, where two classes have only one output."""
    outputs = outputs.astype(float)
    return np.concatenate([0 * outputs, outputs], -1) if outputs.shape[-1] == 1 else outputs


def _log_shares(targets: np.ndarray, weights: np.ndarray, shape: "Architecture") -> np.ndarray:
    mass = np.bincount(targets[:, 0].astype(int), weights, shape.n_outputs)
    logs = np.log(np.maximum(mass / mass.sum(), 1e-3 / shape.n_outputs))
    return logs - logs.mean()


def _softmax_root(a: np.ndarray, _: "Architecture") -> np.ndarray:
    p = softmax(a, axis=1)
    return (np.eye(a.shape[1]) - p[:, :, None]) * np.sqrt(p)[:, None, :]


def _mixture_head(loss: Function) -> Head:
    def mean(a: np.ndarray, architecture: "Architecture") -> np.ndarray:
        return mixture.components(a, architecture).mean()

    return Head(loss, "mixture", mean, mixture.root, mixture.resting, lambda a: len(a.floors))


HEADS = {
    "regression": _one_output_each(
        losses.squared_error, "identity", np.asarray, np.asarray, np.ones_like, "squared_error"
    ),
    "binary": _one_output_each(
        losses.bernoulli,
        "logistic",
        expit,
        lambda f: logit(f.clip(1e-3, 0.999)),
        lambda f: f - f * f,
    ),
    "poisson": _one_output_each(
        losses.poisson, "exp", np.exp, lambda f: np.log(np.maximum(f, 1e-6)), np.asarray, "poisson"
    ),
    "softmax": Head(
        losses.categorical,
        "softmax",
        lambda a, _: softmax(a, axis=1),
        _softmax_root,
        _log_shares,
        lambda _: 1,
    ),
    "isotropic": _mixture_head(mixture_losses.isotropic),
    "diagonal": _mixture_head(mixture_losses.diagonal),
}
