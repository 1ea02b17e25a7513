"""Gaussian mixtures. With bounds, whatever mass lies beyond a bound sits on it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from nnstat._kernels.distribution import mixtures as kernels
from nnstat._scipy import log_ndtr, logsumexp, ndtr, ndtri
from nnstat.distributions._base import Distribution

Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-np.inf, np.inf)

_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)
LINEAR_BEYOND = 5.0
"""Past this normal score, a reach goes on in standard deviations, which cannot underflow."""


class Tail(NamedTuple):
    """A normal distribution at a bound: its standard score, the mass beyond, and the density."""

    z: Any = 0.0
    mass: Any = 0.0
    density: Any = 0.0


def censored(
    means: np.ndarray, scales: np.ndarray, bounds: Bounds
) -> tuple[np.ndarray, Tail, Tail]:
    """How many standard deviations the bounds move each component's mean, and its two tails."""

    def tail(bound: float, side: int) -> Tail:
        if np.isinf(bound):
            return Tail()
        z = ((bound - means) / scales).clip(-38, 38)
        return Tail(z, ndtr(side * z), np.exp(-0.5 * z * z - _LOG_ROOT_TAU))

    low, high = tail(bounds[0], 1), tail(bounds[1], -1)
    return low.z * low.mass + high.z * high.mass + low.density - high.density, low, high


class GaussianMixture(Distribution):
    def __init__(
        self, weights: np.ndarray, means: np.ndarray, scales: np.ndarray, bounds: Bounds = UNBOUNDED
    ) -> None:
        """`weights` is (rows, components); the others are (rows, components, targets)."""
        self._weights, self._means, self._scales, self._bounds = weights, means, scales, bounds
        self._shape = len(means), means.shape[2]

    def _take(self, rows: Any) -> Self:
        return type(self)(self._weights[rows], self._means[rows], self._scales[rows], self._bounds)

    def _marginal(self, target: int) -> Self:
        means, scales = self._means[..., target, None], self._scales[..., target, None]
        return type(self)(self._weights, means, scales, self._bounds)

    def _mix(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ijk->ik", self._weights, values)

    def _standardised(self, y: Any) -> np.ndarray:
        return (np.broadcast_to(y, self._shape)[:, None] - self._means) / self._scales

    def _unbounded(self) -> "GaussianMixture":
        return GaussianMixture(self._weights, self._means, self._scales)

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        means, variances = self._means, self._scales**2
        if self._bounds != UNBOUNDED:
            first, (low, below, at_low), (high, above, at_high) = censored(
                means, self._scales, self._bounds
            )
            tails = low * (low * below + at_low) + high * (high * above - at_high)
            second = tails + 1 - below - above
            means = (means + self._scales * first).clip(*self._bounds)
            variances = variances * np.maximum(second - first**2, 0)
        mean = self._mix(means).clip(*self._bounds)
        return mean, self._mix(variances + (means - mean[:, None]) ** 2)

    def _log_joint(self, y: np.ndarray) -> np.ndarray:
        """log π_j + log p_j(y), with shape (rows, components)."""
        z = self._standardised(y).clip(-1e150, 1e150)
        each = -0.5 * z * z - np.log(self._scales) - _LOG_ROOT_TAU
        for bound, side in zip(self._bounds, (1, -1), strict=True):
            if np.isfinite(bound):
                each = np.where((y == bound)[:, None], log_ndtr(side * z), each)
        return np.log(np.maximum(self._weights, 1e-300)) + each.sum(axis=2)

    def _logpdf(self, y: np.ndarray) -> np.ndarray:
        outside = (y < self._bounds[0]) | (y > self._bounds[1]) | np.isinf(y)
        inside = logsumexp(self._log_joint(y), axis=1, keepdims=True)
        return np.where(outside.any(axis=1, keepdims=True), -np.inf, inside)

    def _cdf(self, y: np.ndarray) -> np.ndarray:
        inside = np.minimum(self._mix(ndtr(self._standardised(y))), 1)
        return np.where(y < self._bounds[0], 0, np.where(y >= self._bounds[1], 1, inside))

    def _ppf(self, q: np.ndarray) -> np.ndarray:
        side = np.where(q > 0.5, 1.0, -1.0)
        return self._tail_point(np.minimum(q, 1 - q), side).clip(*self._bounds)

    def _tail_point(self, mass: np.ndarray, side: np.ndarray) -> np.ndarray:
        """The point with this much mass beyond it on that side, bounds aside."""
        level = np.maximum(mass, 1e-290)
        if self._weights.shape[1] == 1:
            point = self._means[:, 0] - side * self._scales[:, 0] * ndtri(level)
        else:  # An upper tail is the lower tail of the mirror image.
            mirrored = -side[:, None] * self._means
            point = -side * self._by_kernel(kernels.lower_quantiles, mirrored, level, ndtri(level))
        return np.where(mass > 0, point, side * np.inf)

    def _by_kernel(self, kernel: Callable[..., None], means: np.ndarray, *given: Any) -> np.ndarray:
        n_rows, n_targets = self._shape
        rows = np.minimum(np.arange(-(-n_rows // 8) * 8), n_rows - 1)
        parts, out = np.empty((3, means.shape[1], len(rows))), np.empty((n_targets, len(rows)))
        for k in range(n_targets):
            components = self._weights, means[..., k], self._scales[..., k]
            for part, values in zip(parts, components, strict=True):
                part[:, :n_rows], part[:, n_rows:] = values.T, values[-1:].T
            kernel(parts, *(values[rows, k] for values in given), out[k])
        return out.T[:n_rows]

    def _crps(self, y: np.ndarray) -> np.ndarray:
        inside = y.clip(*self._bounds)
        score = self._by_kernel(kernels.ranked_scores, self._means, inside) + np.abs(y - inside)
        # Take off ∫ F² beyond each bound, which is ∫ 2u·|bound − quantile(u)| du over its mass.
        for bound, side in zip(self._bounds, (-1.0, 1.0), strict=True):
            mass = self._mix(ndtr(-side * self._standardised(bound)))
            if len(rows := np.flatnonzero((mass > 1e-6).any(axis=1))):
                part, mass = self._take(rows), mass[rows].clip(1e-12, 1 - 1e-12)
                for node, weight in zip(*np.polynomial.legendre.leggauss(48), strict=True):
                    # u = mass·sin²(t) crowds the nodes at both ends, where the quantile is steep.
                    t = np.pi / 4 * (node + 1)
                    u, du = mass * np.sin(t) ** 2, mass * np.sin(2 * t) * weight * np.pi / 4
                    point = part._tail_point(np.minimum(u, 1 - u), np.where(u > 0.5, -side, side))
                    score[rows] -= 2 * u * np.maximum(side * (point - bound), 0) * du
        return np.maximum(score, 0)

    def _mode(self) -> np.ndarray:
        """Climb from the few component means of highest density, and keep the highest summit."""
        free, rows = self._unbounded(), np.arange(len(self))
        heights = np.hstack([free._logpdf(centre) for centre in self._means.transpose(1, 0, 2)])
        starts = np.argsort(-heights, axis=1, kind="stable")[:, :5]
        summits = np.array([free._climb(self._means[rows, start]) for start in starts.T])
        highest = np.hstack([free._logpdf(summit) for summit in summits]).argmax(axis=1)
        return summits[highest, rows].clip(*self._bounds)

    def _climb(self, points: np.ndarray) -> np.ndarray:
        """Iterate x = Σ r_j μ_j/σ_j² / Σ r_j/σ_j², each step of which raises the density."""
        moving = np.arange(len(points))
        for _ in range(1000):
            part = self._take(moving)
            joint = part._log_joint(points[moving])
            pulls = np.exp(joint - joint.max(axis=1, keepdims=True))[:, :, None] / part._scales**2
            step = (pulls * (part._means - points[moving, None])).sum(axis=1) / pulls.sum(axis=1)
            points[moving] += step
            moving = moving[(np.abs(step) > 1e-8 * part._scales.min(axis=1)).any(axis=1)]
            if not len(moving):
                break
        return points

    def _draw(self, generator: np.random.Generator) -> np.ndarray:
        passed = self._weights.cumsum(axis=1)[:, :-1] <= generator.random((len(self), 1))
        chosen = np.arange(len(self)), passed.sum(axis=1)
        return generator.normal(self._means[chosen], self._scales[chosen]).clip(*self._bounds)

    def _reach(self, y: np.ndarray) -> np.ndarray:
        """The size of the normal score Φ⁻¹(F(y)), so an interval's width follows the input."""
        z = self._standardised(y)
        below, above = self._mix(ndtr(z)), self._mix(ndtr(-z))
        side, reach = np.where(below > above, 1.0, -1.0), -ndtri(np.minimum(below, above))
        if (far := reach > LINEAR_BEYOND).any():
            edge = self._tail_point(np.full(y.shape, ndtr(-LINEAR_BEYOND)), side)
            beyond = side * (y - edge) / np.sqrt(self._unbounded()._moments()[1])
            reach = np.where(far, LINEAR_BEYOND + beyond, reach)
        # A value on a bound is in every prediction interval whose middle lies beyond that bound.
        held = ((y == self._bounds[0]) & (side > 0)) | ((y == self._bounds[1]) & (side < 0))
        return np.where(held, 0, np.maximum(reach, 0))

    def _end(self, reach: np.ndarray) -> np.ndarray:
        side, size = np.where(reach > 0, 1.0, -1.0), np.abs(reach)
        point = self._tail_point(ndtr(-np.minimum(size, LINEAR_BEYOND)), side)
        if (size > LINEAR_BEYOND).any():
            spread = np.sqrt(self._unbounded()._moments()[1])
            point = point + side * np.maximum(size - LINEAR_BEYOND, 0) * spread
        return point.clip(*self._bounds)


class OpenMixture(GaussianMixture):
    """A mixture that shows its components, in the target's units and before any bounds."""

    @property
    def weights(self) -> np.ndarray:
        """(rows, components)"""
        return self._weights

    @property
    def means(self) -> np.ndarray:
        """(rows, components), or (rows, components, targets)"""
        return self._means[..., 0] if self._shape[1] == 1 else self._means

    @property
    def scales(self) -> np.ndarray:
        """Standard deviations, shaped like `means`."""
        return self._scales[..., 0] if self._shape[1] == 1 else self._scales

    def responsibilities(self, y: Any) -> np.ndarray:
        """The probability of each component given y, with shape (rows, components)."""
        values = np.asarray(y, float)
        values = values.reshape(-1, 1) if self._shape[1] == 1 else values
        joint = self._log_joint(np.broadcast_to(values, self._shape))
        odds = np.exp(joint - joint.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
