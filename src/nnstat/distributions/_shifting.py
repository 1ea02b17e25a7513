"""Moving a bounded mixture until it has a given mean.

Putting the mass beyond a bound on that bound moves the mean inward, for a rare count by many times
its size. The components are therefore moved outward, as far as makes up for that. Each moves at a
pace that grows with its scale and its mass beyond the bounds, so that a wide one cannot drag the
others along.

Training ignores the bounds, so it centres a component on a heap of rows that lie on one, and half
of that component falls inside. A pull, learned after training, puts such mass on the bound.
"""

import numpy as np

from nnstat.distributions._gaussian import Bounds, censored

REACH = 9.0
"""In standard deviations: no mass that counts lies further from a component's mean."""
LEAST_PACE = 0.1
"""In standard deviations, beside 1 more for a component that is wholly beyond the bounds."""
_MOST_STEPS, _TOLERANCE = 100, 1e-9


def pulled(
    means: np.ndarray, scales: np.ndarray, bounds: Bounds, pulls: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The means and scales once each component is drawn outward by its mass beyond the bounds.

    A lone component's place is fixed by the mean, so it is widened instead, as in a Tobit model.
    """
    if means.shape[1] == 1:
        return means, scales * (1 + pulls)
    _, low, high = censored(means, scales, bounds)
    return means + pulls * scales * (high.mass - low.mass), scales


def shifted_means(
    weights: np.ndarray, means: np.ndarray, scales: np.ndarray, bounds: Bounds, wanted: np.ndarray
) -> np.ndarray:
    """The components' new means. Shapes are `GaussianMixture`'s, and `wanted` is each row's."""
    wanted = wanted.reshape(len(means), means.shape[2])
    shifts = [
        _shift(weights, means[..., k], scales[..., k], bounds, wanted[:, k])
        for k in range(means.shape[2])
    ]
    return means + np.stack(shifts, axis=2)


def _shift(
    weights: np.ndarray, means: np.ndarray, scales: np.ndarray, bounds: Bounds, wanted: np.ndarray
) -> np.ndarray:
    """Newton's method for each row, with bisection where a step leaves the bracket or cycles."""
    paces = scales * (LEAST_PACE + 1 - _censored(means, scales, bounds)[1])
    least = ((wanted[:, None] - means - REACH * scales) / paces).min(axis=1)
    most = ((wanted[:, None] - means + REACH * scales) / paces).max(axis=1)
    times, rows = np.zeros(len(means)).clip(least, most), np.arange(len(means))
    moves = np.full(len(means), np.inf)
    for _ in range(_MOST_STEPS):
        now, shares, speeds = times[rows], weights[rows], paces[rows]
        each, inside = _censored(means[rows] + now[:, None] * speeds, scales[rows], bounds)
        excess = (shares * each).sum(axis=1) - wanted[rows]
        least[rows] = low = np.where(excess < 0, now, least[rows])
        most[rows] = high = np.where(excess > 0, now, most[rows])
        step = now - excess / np.maximum((shares * inside * speeds).sum(axis=1), 1e-100)
        is_sound = (low <= step) & (step <= high) & (np.abs(step - now) < 0.9 * moves[rows])
        times[rows] = np.where(is_sound, step, (low + high) / 2)
        moves[rows] = np.abs(times[rows] - now)
        rows = rows[moves[rows] > _TOLERANCE]
        if not len(rows):
            break
    return times[:, None] * paces


def _censored(
    means: np.ndarray, scales: np.ndarray, bounds: Bounds
) -> tuple[np.ndarray, np.ndarray]:
    """Each component's mean once it is bounded, and its mass between the bounds."""
    moves, low, high = censored(means, scales, bounds)
    return (means + scales * moves).clip(*bounds), 1 - low.mass - high.mass
