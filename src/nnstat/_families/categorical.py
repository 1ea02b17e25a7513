"""One of several classes: the outputs are logits."""

import numpy as np

from nnstat._families.base import ExponentialFamily, Family, HeadShape
from nnstat._families.bernoulli import BERNOULLI
from nnstat._kernels.network import losses
from nnstat._scipy import softmax
from nnstat._table.coding import CLASSES, Targets


class CategoricalFamily(Family):
    name = activation = "softmax"
    classifies = True
    loss = staticmethod(losses.categorical)

    @property
    def marginal(self) -> ExponentialFamily:
        return BERNOULLI

    def n_targets(self, shape: HeadShape) -> int:
        return 1

    def suits(self, targets: Targets, shape: HeadShape) -> bool:
        return targets.kind == CLASSES and shape.n_outputs == len(targets.classes)

    def mean(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return softmax(a, axis=1)

    def root(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        p = softmax(a, axis=1)
        return (np.eye(a.shape[1]) - p[:, :, None]) * np.sqrt(p)[:, None, :]

    def resting(self, y: np.ndarray, weights: np.ndarray, shape: HeadShape) -> np.ndarray:
        mass = np.bincount(y[:, 0].astype(int), weights, shape.n_outputs)
        logs = np.log(np.maximum(mass / mass.sum(), 1e-3 / shape.n_outputs))
        return logs - logs.mean()

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return np.log(softmax(a, axis=1)[np.arange(len(a)), y[:, 0].astype(int)] + 1e-300)


CATEGORICAL = CategoricalFamily()


def head_for_classes(targets: Targets) -> tuple[Family, HeadShape]:
    """Two classes need only one output."""
    if targets.is_multilabel or len(targets.classes) == 2:
        return BERNOULLI, HeadShape(targets.count)
    return CATEGORICAL, HeadShape(len(targets.classes))


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """One column for each class, where two classes have only one output."""
    outputs = outputs.astype(float)
    return np.concatenate([0 * outputs, outputs], -1) if outputs.shape[-1] == 1 else outputs


def both_columns(means: np.ndarray) -> np.ndarray:
    """Probabilities with a column for every class, where two classes have only one output."""
    return np.hstack([1 - means, means]) if means.shape[1] == 1 else means
