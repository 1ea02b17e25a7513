"""Counts: Poisson ones, whose variance is their mean, and negative binomial ones, with more."""

import numpy as np

from nnstat._errors import warn
from nnstat._families.base import HeadShape
from nnstat._families.links import TINY
from nnstat._families.log_link import LogLinkFamily
from nnstat._kernels.network import losses
from nnstat._scipy import gammaln, pdtr, pdtrc, xlog1py, xlogy
from nnstat.distributions._base import Distribution

_LOG_THETAS = (-9.0, 14.0)
"""At the upper end, the counts are as good as Poisson."""


class PoissonFamily(LogLinkFamily):
    name = option = "poisson"
    title, resting_range = "Poisson", (1e-6, np.inf)
    loss = staticmethod(losses.poisson)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean, TINY)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (xlogy(y, y) - xlogy(y, mean) - y + mean)

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        mean = self.mean(a, shape)
        return (xlogy(y, mean) - mean - gammaln(y + 1)).sum(axis=1)

    def around(self, means: np.ndarray, dispersion: np.ndarray) -> Distribution:
        from nnstat.distributions._counts import Poisson  # brings in the slow scipy.stats

        return Poisson(means)


class NegativeBinomialFamily(LogLinkFamily):
    """Its parameter is θ, and its dispersion 1/θ."""

    name = option = "negative_binomial"
    title, parameters = "negative binomial", (1.0,)
    loss = staticmethod(losses.negative_binomial)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean + mean**2 / self.parameters[0], TINY)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        (theta,) = self.parameters
        return 2 * (xlogy(y, y) - xlogy(y, mean) - xlog1py(y + theta, (y - mean) / (mean + theta)))

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        (theta,), mean = self.parameters, self.mean(a, shape)
        return (_in_theta(y, mean, theta) + xlogy(y, mean) - gammaln(y + 1)).sum(axis=1)

    def dispersion(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The likeliest."""
        from scipy.optimize import minimize_scalar  # slow to import, and not needed to predict

        def loss(log_theta: float, own: np.ndarray, mean: np.ndarray) -> float:
            return -weights @ _in_theta(own, mean, np.exp(log_theta))

        pairs = zip(y.T.astype(float), means.T, strict=True)
        return np.exp([-minimize_scalar(loss, bounds=_LOG_THETAS, args=pair).x for pair in pairs])

    def with_dispersion(self, dispersion: np.ndarray) -> LogLinkFamily:
        return self.at((1 / float(dispersion.mean()),))

    def suited_to(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> LogLinkFamily:
        return self.with_dispersion(self.dispersion(y, means, weights))

    def around(self, means: np.ndarray, dispersion: np.ndarray) -> Distribution:
        from nnstat.distributions._counts import NegativeBinomial

        return NegativeBinomial(means, dispersion)


def _in_theta(y: np.ndarray, mean: np.ndarray, theta: float) -> np.ndarray:
    """The terms of the log-likelihood that have θ."""
    rising = gammaln(y + theta) - gammaln(theta) - y * np.log(theta)
    return rising - (y + theta) * np.log1p(mean / theta)


POISSON, NEGATIVE_BINOMIAL = PoissonFamily(), NegativeBinomialFamily()


def is_overdispersed(y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> bool:
    """Whether Poisson's central 90% intervals clearly miss over 12% of these counts."""
    counts = np.ceil(y)
    is_missed = (pdtr(counts, means) < 0.05) | ((y >= 1) & (pdtrc(y.clip(1) - 1, means) < 0.05))
    shares = weights / weights.sum()
    return bool((shares @ is_missed).max() > 0.12 + 0.6 * np.linalg.norm(shares))


def warn_of_overdispersion() -> None:
    warn(
        "The counts vary more than Poisson ones do, so this distribution is too narrow, though its "
        "means are right. Use loss='negative_binomial', or a calibrated model's predict_interval.",
        kind="narrow_distribution",
    )
