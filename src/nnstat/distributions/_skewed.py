"""What the distributions of counts and amounts share. Each is set by its mean and a dispersion."""

import copy
from typing import Any, Self

import numpy as np

from nnstat._scipy import ndtr, ndtri
from nnstat.distributions._base import Distribution

Tails = tuple[np.ndarray, np.ndarray]
"""The probability of a value at or below y, and of one above it. The smaller keeps its digits."""

FARTHEST = 30.0
"""The normal deviate of a tail that is about to underflow."""
_LEAST_MEAN, _ROUNDING = 1e-300, 1e-9
_STEP = 0.2
_FREQUENCIES = np.exp(np.arange(-20, 20, _STEP))


class Skewed(Distribution):
    """A subclass's methods of y, a mean and a dispersion act on each element by itself."""

    def __init__(self, means: np.ndarray, dispersion: Any = 0.0) -> None:
        self._means, self._shape = means, (len(means), means.shape[1])
        self._dispersion = np.broadcast_to(dispersion, means.shape)

    def _tails(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        raise NotImplementedError

    def _variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _share_of_mean(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The part of the mean that comes from values at or below y."""
        raise NotImplementedError

    def _log_modulus(self, t: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """log |φ(t)|² for the characteristic function φ. For a count, t is tan(angle / 2)."""
        raise NotImplementedError

    def _quantile(self, deviate: np.ndarray) -> np.ndarray:
        """The least value whose `_deviate` is at least this."""
        raise NotImplementedError

    def _just_below(self, y: np.ndarray) -> np.ndarray:
        """A value whose tails are those of y, but for any mass at y itself."""
        return np.where(y == 0, -1.0, y)

    @property
    def _parameters(self) -> tuple[np.ndarray, np.ndarray]:
        """A row without exposure has a mean of 0."""
        return np.maximum(self._means, _LEAST_MEAN), self._dispersion

    def _take(self, rows: Any) -> Self:
        part = copy.copy(self)
        Skewed.__init__(part, self._means[rows], self._dispersion[rows])
        return part

    def _marginal(self, target: int) -> Self:
        return self._take((slice(None), [target]))

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self._means, self._variance(self._means, self._dispersion)

    def _cdf(self, y: np.ndarray) -> np.ndarray:
        return self._tails(y, *self._parameters)[0]

    def _ppf(self, q: np.ndarray) -> np.ndarray:
        return self._quantile(ndtri(q))

    def _crps(self, y: np.ndarray) -> np.ndarray:
        """E|X − y| − ½ E|X − X'|. The second is an integral of (1 − |φ|²) / t²."""
        mean, dispersion = self._parameters
        apart = y * (2 * self._cdf(y) - 1) + mean * (
            1 - 2 * self._share_of_mean(y, mean, dispersion)
        )
        variance = self._variance(mean, dispersion)
        t = _FREQUENCIES[:, None, None] / np.maximum(np.sqrt(variance), variance / mean).clip(
            1e-150
        )
        integral = -_STEP * (np.expm1(self._log_modulus(t, mean, dispersion)) / t).sum(axis=0)
        return apart - integral / (2 * np.pi if isinstance(self, Counts) else np.pi)

    def _reach(self, y: np.ndarray) -> np.ndarray:
        """From y's CDF, at a random place within any mass at y."""
        share, parameters = np.random.default_rng(0).random(y.shape), self._parameters
        before, after = self._tails(self._just_below(y), *parameters), self._tails(y, *parameters)
        below, above = (a + share * (b - a) for a, b in zip(before, after, strict=True))
        size, zero = np.abs(self._deviate(y, *parameters, (below, above))), self._cdf(0 * share)
        misses = np.minimum(below + np.maximum(below, zero), above * (1 + (above >= zero)))
        return np.where(size < FARTHEST, -ndtri(misses / 2), size)

    def _end(self, reach: np.ndarray) -> np.ndarray:
        """No interval cuts off a part of the mass at zero, so the upper tail gets that share."""
        tail, is_upper = ndtr(-np.abs(reach)), (reach >= 0) & (reach < FARTHEST)
        upper = -ndtri(self._cdf(np.zeros(reach.shape)).clip(tail, 2 * tail))
        return self._quantile(np.where(is_upper, upper, reach))

    def _deviate(
        self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray, tails: Tails | None = None
    ) -> np.ndarray:
        """Φ⁻¹(F(y)). Where that would be infinite, it goes on rising with y."""
        below, above = tails or self._tails(y, mean, dispersion)
        z = np.where(below < above, ndtri(below), -ndtri(above)).clip(-FARTHEST, FARTHEST)
        beyond = (y - mean) / np.sqrt(self._variance(mean, dispersion)).clip(1e-150)
        return z + np.where(np.abs(z) < FARTHEST, 0, beyond)


class Counts(Skewed):
    def _just_below(self, y: np.ndarray) -> np.ndarray:
        return y - 1

    def _quantile(self, deviate: np.ndarray) -> np.ndarray:
        """The least count with such a deviate: a bracket is doubled, and then halved."""
        mean, dispersion = self._parameters
        low, high = np.full(mean.shape, -1.0), np.where(deviate > -np.inf, np.ceil(mean), 0)
        high = np.where(deviate < np.inf, high, np.abs(deviate))

        def reaches(counts: np.ndarray, at: np.ndarray) -> np.ndarray:
            return ~(self._deviate(counts, mean[at], dispersion[at]) < deviate[at] - _ROUNDING)

        is_open = np.isfinite(high)
        while is_open.any():
            is_open[is_open.copy()] = ~reaches(high[is_open], is_open)
            low[is_open], high[is_open] = high[is_open], 2 * high[is_open] + 1
            is_open &= np.isfinite(high)
        while (is_open := (low < (middle := (low + high) // 2)) & (middle < high)).any():
            is_high = is_open.copy()
            is_high[is_open] = reaches(middle[is_open], is_open)
            low, high = np.where(is_open & ~is_high, middle, low), np.where(is_high, middle, high)
        return high


class Roots(Skewed):
    """Calibrates counts that are not whole, such as rates, and gives bounds that are not."""

    def _reach(self, y: np.ndarray) -> np.ndarray:
        """The root of a count has a standard deviation near ½, whatever the rate."""
        return 2 * np.abs(np.sqrt(np.maximum(y, 0)) - np.sqrt(self._means))

    def _end(self, reach: np.ndarray) -> np.ndarray:
        return np.maximum(np.sqrt(self._means) + reach / 2, 0) ** 2
