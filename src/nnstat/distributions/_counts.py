"""Poisson and negative binomial counts."""

import numpy as np
from scipy.special import betainc, betaincc, i0e, i1e, pdtr, pdtrc
from scipy.stats import nbinom, poisson

from nnstat.distributions._skewed import Counts, Tails


class Poisson(Counts):
    def _variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return mean

    def _tails(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        return np.where(y < 0, 0, pdtr(y, mean)), np.where(y < 0, 1, pdtrc(y, mean))

    def _mode(self) -> np.ndarray:
        return np.floor(self._means)

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        return poisson.logpmf(y, self._means).sum(axis=1, keepdims=True)

    def _cdf(self, y: np.ndarray) -> np.ndarray:
        return poisson.cdf(y, self._means)

    def _crps(self, y: np.ndarray) -> np.ndarray:
        """E|X − y| − ½ E|X − X'|, where X − X' has Skellam's distribution."""
        rates = self._means
        apart = (y - rates) * (2 * self._cdf(y) - 1) + 2 * rates * poisson.pmf(np.floor(y), rates)
        return apart - rates * (i0e(2 * rates) + i1e(2 * rates))

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        return generator.poisson(self._means)


class NegativeBinomial(Counts):
    """Its dispersion is 1/θ."""

    def _variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return mean + dispersion * mean**2

    def _tails(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        return _tails(y, 1 / dispersion, mean * dispersion)

    def _share_of_mean(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return _tails(y - 1, 1 / dispersion + 1, mean * dispersion)[0]

    def _log_modulus(self, t: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        odds = mean * dispersion
        return -np.log1p(4 * odds * (1 + odds) / (1 + t**-2)) / dispersion

    def _mode(self) -> np.ndarray:
        return np.floor(self._means * (1 - self._dispersion)).clip(0)

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        return nbinom.logpmf(y, *self._trials).sum(axis=1, keepdims=True)

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        return generator.negative_binomial(*self._trials)

    @property
    def _trials(self) -> tuple[np.ndarray, np.ndarray]:
        """The successes that are waited for, and the chance of each."""
        return 1 / self._dispersion, 1 / (1 + self._means * self._dispersion)


def _tails(y: np.ndarray, size: np.ndarray, odds: np.ndarray) -> Tails:
    arguments = np.floor(y).clip(0, 1e300) + 1, size, odds / (1 + odds)
    return np.where(y < 0, 0, betaincc(*arguments)), np.where(y < 0, 1, betainc(*arguments))
