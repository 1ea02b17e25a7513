"""Amounts whose noise grows with their mean: gamma ones, and Tweedie ones, which may be zero."""

import numpy as np

from nnstat._families.base import HeadShape
from nnstat._families.links import TINY
from nnstat._families.log_link import LogLinkFamily
from nnstat._kernels.network import losses
from nnstat.distributions._base import Distribution


class GammaFamily(LogLinkFamily):
    name = option = title = "gamma"
    has_dispersion, allows_zero = True, False
    loss = staticmethod(losses.gamma)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean, TINY) ** 2

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (y / mean - np.log(y / mean) - 1)

    def around(self, means: np.ndarray, dispersion: np.ndarray) -> Distribution:
        from nnstat.distributions._amounts import Gamma  # brings in the slow scipy.optimize

        return Gamma(means, dispersion)


class TweedieFamily(LogLinkFamily):
    """Its parameters are the power, and a factor on the variance.

    The factor takes the target's units out of the loss, so that alpha and tol mean the same in any.
    """

    name = option = "tweedie"
    title, has_dispersion, parameters = "Tweedie", True, (1.5, 1.0)
    loss = staticmethod(losses.tweedie)

    def allows(self, shape: HeadShape) -> bool:
        return 1 < self.parameters[0] < 2

    def variance(self, mean: np.ndarray) -> np.ndarray:
        power, factor = self.parameters
        return factor * np.maximum(mean, TINY) ** power

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        low, high = 1 - self.parameters[0], 2 - self.parameters[0]
        cross = y * np.maximum(mean, 1e-300) ** low
        return 2 * (y**high / (low * high) - cross / low + mean**high / high)

    def noisy_mass(self, y: np.ndarray, weights: np.ndarray) -> float:
        """The probability of a zero is exp(−deviance / 2φ), with no factor in φ before it."""
        return float((weights @ (y > 0)).sum())

    def suited_to(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> LogLinkFamily:
        power, typical = self.parameters[0], np.average(means, 0, weights).mean() or 1.0
        return self.at((power, float(typical ** (2 - power))))

    def around(self, means: np.ndarray, dispersion: np.ndarray) -> Distribution:
        from nnstat.distributions._amounts import Tweedie

        power, factor = self.parameters
        return Tweedie(means, factor * dispersion, power)


GAMMA, TWEEDIE = GammaFamily(), TweedieFamily()
