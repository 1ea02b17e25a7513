"""Counts whose variance is their mean: each output is the log of a mean."""

import numpy as np
from scipy.special import gammaln, xlogy

from nnstat._errors import InputError, row_number
from nnstat._families.base import ExponentialFamily, HeadShape
from nnstat._families.links import LOG, TINY
from nnstat._kernels.network import losses
from nnstat._table.coding import Targets
from nnstat.distributions._base import Distribution


class PoissonFamily(ExponentialFamily):
    name = option = "poisson"
    link, needs_positive_target, resting_range = LOG, True, (1e-6, np.inf)
    loss = staticmethod(losses.poisson)

    def check(self, y: np.ndarray, targets: Targets) -> None:
        if targets.bounds[0] > 0 or targets.bounds[1] < np.inf:
            raise InputError("loss='poisson' is bounded by 0 and no more. Pass target_bounds=None.")
        if len(negative := np.argwhere(y < 0)):
            raise InputError(
                "loss='poisson' is for counts, but the target is negative in row "
                + row_number(negative[0, 0] + 1, "d")
                + ". Correct it, or use loss='squared_error'.",
                kind="negative_target",
            )

    def mean(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """Without the link's cap, which only keeps Newton's method finite."""
        return np.exp(a)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean, TINY)

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        mean = self.mean(a, shape)
        return (xlogy(y, mean) - mean - gammaln(y + 1)).sum(axis=1)

    def distribution(
        self, a: np.ndarray, shape: HeadShape, dispersion: np.ndarray, targets: Targets
    ) -> Distribution:
        from nnstat.distributions._poisson import Poisson  # brings in the slow scipy.stats

        return Poisson(self.mean(a, shape))


POISSON = PoissonFamily()
