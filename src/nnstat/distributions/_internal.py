"""What the rest of the package asks of a distribution, beyond the methods that users have."""

import numpy as np

from nnstat.distributions._base import Distribution
from nnstat.distributions._skewed import Counts, Roots, Skewed


def marginal(distribution: Distribution, target: int) -> Distribution:
    """The distribution of one of several targets."""
    return distribution._marginal(target)


def moments(distribution: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance, each (rows, targets)."""
    return distribution._moments()


def with_means(distribution: Distribution, means: np.ndarray) -> Distribution:
    """Counts or amounts with the first row's dispersion, and these means: (rows, targets)."""
    assert isinstance(distribution, Skewed)
    other = distribution._take(np.zeros(len(means), int))
    other._means = means
    return other


def nonconformity(distribution: Distribution, y: np.ndarray) -> np.ndarray:
    """The least `reach` at which `conformal_interval` holds y. Both are (rows, targets)."""
    scores = distribution._over(type(distribution)._reach, y[:, 0] if y.shape[1] == 1 else y)
    return scores.reshape(y.shape)


def conformal_interval(
    distribution: Distribution, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Nested intervals, one `reach` for each target, in about standard deviations."""
    wide = np.broadcast_to(reach, distribution._shape)
    wide = wide[:, 0] if len(reach) == 1 else wide
    lower, upper = (distribution._over(type(distribution)._end, side * wide) for side in (-1, 1))
    return np.minimum(lower, upper), upper


def are_counts(distribution: Distribution, y: np.ndarray) -> bool:
    """Whether y can be calibrated on its randomised CDF, with whole numbers for bounds."""
    return isinstance(distribution, Counts) and not (y % 1).any()


def calibrated_as(distribution: Distribution, counts: bool) -> Distribution:
    """What `nonconformity` and `conformal_interval` take, given `are_counts`."""
    is_mismatched = isinstance(distribution, Counts) and not counts
    return Roots(distribution._moments()[0]) if is_mismatched else distribution
