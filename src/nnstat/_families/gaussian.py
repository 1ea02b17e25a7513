"""Amounts with normal noise of one size: the squared error."""

import numpy as np

from nnstat._families.base import ExponentialFamily, HeadShape
from nnstat._families.mixture import Components
from nnstat._kernels.network import losses
from nnstat._table.coding import Targets
from nnstat.distributions._gaussian import GaussianMixture


class GaussianFamily(ExponentialFamily):
    name, option = "regression", "squared_error"
    scales_target = is_least_squares = has_dispersion = True
    loss = staticmethod(losses.squared_error)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def score(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Without the factors of 1, since inference asks for this thousands of times."""
        return y - mean

    def information(self, mean: np.ndarray) -> np.ndarray:
        return np.ones(mean.shape)

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return -0.5 * ((y - a) ** 2 + np.log(2 * np.pi)).sum(axis=1)

    def distribution(
        self, a: np.ndarray, shape: HeadShape, dispersion: np.ndarray, targets: Targets
    ) -> GaussianMixture:
        scales = np.broadcast_to(dispersion, a.shape)
        parts = Components(np.ones((len(a), 1)), a[:, None], scales[:, None])
        return GaussianMixture(*parts.restored(targets.scale).shifted(targets), targets.bounds)


GAUSSIAN = GaussianFamily()
