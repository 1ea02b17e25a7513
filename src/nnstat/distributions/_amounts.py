"""Gamma amounts, and Tweedie ones: a Poisson number of gamma amounts, which may be none."""

from typing import Any

import numpy as np
from scipy.optimize import elementwise
from scipy.special import (
    gammainc,
    gammaincc,
    gammainccinv,
    gammaincinv,
    gammaln,
    logsumexp,
    ndtr,
    xlogy,
)

from nnstat.distributions._skewed import FARTHEST, Skewed, Tails

_SPAN, _MOST_EVENTS = 7.0, 1e12
_MOST_LOG = 690.0


class Gamma(Skewed):
    """Its dispersion is 1 / shape."""

    def _variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return dispersion * mean**2

    def _tails(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        arguments = 1 / dispersion, y.clip(0) / mean / dispersion
        return gammainc(*arguments), gammaincc(*arguments)

    def _share_of_mean(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return gammainc(1 / dispersion + 1, y.clip(0) / mean / dispersion)

    def _log_modulus(self, t: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return -np.log1p((t * mean * dispersion) ** 2) / dispersion

    def _mode(self) -> np.ndarray:
        return self._means * (1 - self._dispersion).clip(0)

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        mean, dispersion = self._parameters
        return _log_gamma_density(y, 1 / dispersion, mean * dispersion).sum(axis=1, keepdims=True)

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        return generator.gamma(1 / self._dispersion, self._means * self._dispersion)

    def _quantile(self, deviate: np.ndarray) -> np.ndarray:
        shape, tail = 1 / self._dispersion, ndtr(-np.abs(deviate)) * (np.abs(deviate) < FARTHEST)
        ends = np.where(deviate < 0, gammaincinv(shape, tail), gammainccinv(shape, tail))
        return ends * self._parameters[0] / shape


class Tweedie(Skewed):
    """Its variance is dispersion · mean^power, for a power between 1 and 2."""

    def __init__(self, means: np.ndarray, dispersion: Any, power: float) -> None:
        super().__init__(means, dispersion)
        self._power, self._event_shape = power, (2 - power) / (power - 1)

    def _variance(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        return dispersion * mean**self._power

    def _rate(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """The mean number of events."""
        return mean ** (2 - self._power) / (dispersion * (2 - self._power))

    def _scale(self, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """Of one event's gamma distribution."""
        return dispersion * (self._power - 1) * mean ** (self._power - 1)

    def _events(
        self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Along a new first axis, the numbers of events that could make y, and their log weights.

        Of many, only some are taken. The terms are smooth, so each can stand for its neighbours.
        """
        middle = np.nan_to_num(self._rate(y.clip(0), dispersion)).clip(max=_MOST_EVENTS)
        reach = _SPAN * np.sqrt(middle)
        first, last = np.floor(middle - reach).clip(1), middle + reach + _SPAN + 1
        step = np.floor(np.sqrt(middle / (1 + self._event_shape)) / 2).clip(1)
        places = np.arange(np.max((last - first) / step, initial=1))
        counts, rate = first + np.multiply.outer(places, step), self._rate(mean, dispersion)
        logs = xlogy(counts, rate) - rate - gammaln(counts + 1) + np.log(step)
        return counts, np.where(counts <= last, logs, -np.inf)

    def _nearer_tail(
        self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray, of_mean: bool
    ) -> np.ndarray:
        """Of the positive values: the share that is further from the mean than y, on its side."""
        counts, logs = self._events(y, mean, dispersion)
        weights = np.exp(logs) * (counts / self._rate(mean, dispersion) if of_mean else 1)
        shapes, tails = counts * self._event_shape + of_mean, np.zeros(counts.shape)
        sizes = np.broadcast_to(y.clip(0) / self._scale(mean, dispersion), counts.shape)
        for tail, side in ((gammainc, y < mean), (gammaincc, ~(y < mean))):
            at = side & (weights > 0)
            tails[at] = tail(shapes[at], sizes[at])
        return (weights * tails).sum(axis=0)

    def _tails(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> Tails:
        near, rate = self._nearer_tail(y, mean, dispersion, False), self._rate(mean, dispersion)
        below = np.where(y < mean, (np.exp(-rate) + near) * (y >= 0), 1 - near)
        above = np.where(y < mean, np.where(y < 0, 1, -np.expm1(-rate) - near), near)
        return below.clip(0, 1), above.clip(0, 1)

    def _share_of_mean(self, y: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        near = self._nearer_tail(y, mean, dispersion, True)
        return np.where(y < mean, near, 1 - near)

    def _log_modulus(self, t: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        turn = t * self._scale(mean, dispersion)
        log_size, angle = -np.log1p(turn**2) / 2, np.arctan(turn)
        logs = self._event_shape * (log_size + 1j * angle)
        return 2 * self._rate(mean, dispersion) * np.expm1(logs).real

    def _each_logpdf(self, y: np.ndarray) -> np.ndarray:
        mean, dispersion = self._parameters
        counts, logs = self._events(y, mean, dispersion)
        logs += _log_gamma_density(y, counts * self._event_shape, self._scale(mean, dispersion))
        return np.where(y == 0, -self._rate(mean, dispersion), logsumexp(logs, axis=0))

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        return self._each_logpdf(y).sum(axis=1, keepdims=True)

    def _mode(self) -> np.ndarray:
        """0 if that is the likeliest number of events, and otherwise the density's peak."""
        best, width = self._means.copy(), self._means / 16
        for first in (-15, -8, -8, -8, -8):
            grid = (best + np.multiply.outer(np.arange(first, 9), width)).clip(1e-300)
            heights = np.array([self._each_logpdf(values) for values in grid])
            best, width = np.take_along_axis(grid, heights.argmax(axis=0)[None], 0)[0], width / 8
        return best * (self._rate(*self._parameters) > 1) * (best > 1e-300)

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        counts = generator.poisson(self._rate(*self._parameters))
        return generator.gamma(counts * self._event_shape, self._scale(*self._parameters))

    def _quantile(self, deviate: np.ndarray) -> np.ndarray:
        mean, dispersion = self._parameters
        ends = np.where(deviate < np.inf, 0, np.abs(deviate))
        is_open = np.isfinite(deviate) & (self._deviate(0 * mean, mean, dispersion) < deviate)
        given, start = (mean[is_open], dispersion[is_open], deviate[is_open]), np.log(mean[is_open])

        def excess(logs: np.ndarray, mean: Any, dispersion: Any, deviate: Any) -> np.ndarray:
            return self._deviate(np.exp(logs.clip(max=_MOST_LOG)), mean, dispersion) - deviate

        if is_open.any():
            bracket = elementwise.bracket_root(excess, start, args=given).bracket
            close = {"xatol": 1e-12, "fatol": 1e-11}
            found = elementwise.find_root(excess, bracket, args=given, tolerances=close)
            ends[is_open] = np.exp(found.x)
        return ends


def _log_gamma_density(y: np.ndarray, shape: np.ndarray, scale: np.ndarray) -> np.ndarray:
    logs = xlogy(shape - 1, y) - shape * np.log(scale) - y / scale - gammaln(shape)
    return np.where((y < 0) | (y == np.inf), -np.inf, logs)
