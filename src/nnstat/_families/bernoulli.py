"""Two classes, or several yes/no labels: each output is a log-odds."""

import numpy as np

from nnstat._families.base import ExponentialFamily, HeadShape
from nnstat._families.links import LOGIT, TINY
from nnstat._kernels.network import losses
from nnstat._scipy import xlogy
from nnstat._table.coding import Targets


class BernoulliFamily(ExponentialFamily):
    name, link, classifies, resting_range = "binary", LOGIT, True, (1e-3, 0.999)
    loss = staticmethod(losses.bernoulli)

    def suits(self, targets: Targets, shape: HeadShape) -> bool:
        is_yes_or_no = targets.is_multilabel or len(targets.classes) == 2
        return targets.classifies and is_yes_or_no and shape.n_outputs == targets.count

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean * (1 - mean), TINY)

    def root(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """Without the floor under the variance: a row that is certain has no curvature."""
        p = self.mean(a, shape)
        return np.sqrt(p - p * p)[:, :, None] * np.eye(a.shape[1])

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        p = self.mean(a, shape)
        return (xlogy(y, p) + xlogy(1 - y, 1 - p)).sum(axis=1)


BERNOULLI = BernoulliFamily()
