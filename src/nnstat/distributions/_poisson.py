"""Independent Poisson counts."""

from typing import Any, Self

import numpy as np
from scipy.special import i0e, i1e
from scipy.stats import poisson

from nnstat.distributions._base import Distribution


class Poisson(Distribution):
    def __init__(self, rates: np.ndarray) -> None:
        self._rates, self._shape = rates, (len(rates), rates.shape[1])

    def _take(self, rows: Any) -> Self:
        return type(self)(self._rates[rows])

    def _marginal(self, target: int) -> Self:
        return type(self)(self._rates[:, target, None])

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self._rates, self._rates

    def _mode(self) -> np.ndarray:
        return np.floor(self._rates)

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        return poisson.logpmf(y, self._rates).sum(axis=1, keepdims=True)

    def _cdf(self, y: np.ndarray) -> np.ndarray:
        return poisson.cdf(y, self._rates)

    def _ppf(self, q: np.ndarray) -> np.ndarray:
        return np.maximum(poisson.ppf(q, self._rates), 0)

    def _crps(self, y: np.ndarray) -> np.ndarray:
        """E|X − y| − ½ E|X − X'|, where X − X' has Skellam's distribution."""
        rates = self._rates
        apart = (y - rates) * (2 * self._cdf(y) - 1) + 2 * rates * poisson.pmf(np.floor(y), rates)
        return apart - rates * (i0e(2 * rates) + i1e(2 * rates))

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        return generator.poisson(self._rates)

    def _reach(self, y: np.ndarray) -> np.ndarray:
        """The root of a count has a standard deviation near ½, whatever the rate."""
        return 2 * np.abs(np.sqrt(np.maximum(y, 0)) - np.sqrt(self._rates))

    def _end(self, reach: np.ndarray) -> np.ndarray:
        return np.maximum(np.sqrt(self._rates) + reach / 2, 0) ** 2
