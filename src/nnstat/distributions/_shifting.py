"""Moving a bounded mixture until it has a given mean.

Putting the mass beyond a bound on that bound moves the mean inward, for a rare count by many times
its size. The components are therefore moved outward together, as far as makes up for that.
"""

import numpy as np
from scipy.special import ndtr

from nnstat.distributions._gaussian import Bounds

REACH = 9.0
"""In standard deviations: no mass that counts lies further from a component's mean."""
_MOST_STEPS, _TOLERANCE = 100, 1e-9


def shifted_means(
    weights: np.ndarray, means: np.ndarray, scales: np.ndarray, bounds: Bounds, wanted: np.ndarray
) -> np.ndarray:
    """The components' new means. Shapes are `GaussianMixture`'s, and `wanted` is each row's."""
    wanted = wanted.reshape(len(means), means.shape[2])
    shifts = [
        _shift(weights, means[..., k], scales[..., k], bounds, wanted[:, k])
        for k in range(means.shape[2])
    ]
    return means + np.column_stack(shifts)[:, None]


def _shift(
    weights: np.ndarray, means: np.ndarray, scales: np.ndarray, bounds: Bounds, wanted: np.ndarray
) -> np.ndarray:
    """Newton's method for each row, with bisection where a step would leave the bracket."""
    shift = wanted - (weights * means).sum(axis=1)
    least = wanted - (means + REACH * scales).max(axis=1)
    most = wanted - (means - REACH * scales).min(axis=1)
    rows = np.arange(len(shift))
    for _ in range(_MOST_STEPS):
        now, shares, spreads = shift[rows], weights[rows], scales[rows]
        each, inside = _censored(means[rows] + now[:, None], spreads, bounds)
        excess, slope = (shares * each).sum(axis=1) - wanted[rows], (shares * inside).sum(axis=1)
        least[rows] = low = np.where(excess < 0, now, least[rows])
        most[rows] = high = np.where(excess > 0, now, most[rows])
        step = now - excess / np.maximum(slope, 1e-100)
        shift[rows] = np.where((low <= step) & (step <= high), step, (low + high) / 2)
        rows = rows[np.abs(shift[rows] - now) > _TOLERANCE * (shares * spreads).sum(axis=1)]
        if not len(rows):
            break
    return shift


def _censored(
    means: np.ndarray, scales: np.ndarray, bounds: Bounds
) -> tuple[np.ndarray, np.ndarray]:
    """Each component's mean once it is bounded, and its mass between the bounds."""
    moved, inside = means, np.ones_like(means)
    for bound, side in zip(bounds, (1, -1), strict=True):
        if np.isfinite(bound):
            z = side * (bound - means) / scales
            beyond, density = ndtr(z), np.exp(-0.5 * z.clip(-38, 38) ** 2) / np.sqrt(2 * np.pi)
            moved, inside = moved + side * scales * (density + z * beyond), inside - beyond
    return moved, inside
