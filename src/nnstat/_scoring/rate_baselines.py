"""A constant rate and a generalised linear model, to set beside a model of counts or amounts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from nnstat._families.links import LOG
from nnstat._families.log_link import LogLinkFamily, constant_rate

_STEPS, _SETTLED, _LONGEST = 50, 1e-4, 2.0


def linear_rates(
    family: LogLinkFamily,
    features: Any,
    truth: np.ndarray,
    exposures: np.ndarray,
    weights: np.ndarray,
) -> Callable[[Any], np.ndarray]:
    """By Fisher scoring. A standard normal prior on the slopes keeps all of them finite."""
    level = LOG.inverse(constant_rate(truth, exposures, weights))
    design, offsets = _with_ones(features), LOG.inverse(exposures) + level
    slopes, weights = np.zeros(design.shape[1]), weights / (weights.mean() or 1)
    prior = np.append(1e-6, np.ones(len(slopes) - 1))
    if family.has_dispersion:
        prior *= family.dispersion(truth[:, None], LOG.mean(offsets)[:, None], weights) + 1e-9
    for _ in range(_STEPS):
        mean = LOG.mean(design @ slopes + offsets)
        curvature = (design.T * (weights * family.information(mean))) @ design + np.diag(prior)
        gradient = design.T @ (weights * family.score(truth, mean)) - prior * slopes
        change = np.abs(design @ (step := np.linalg.solve(curvature, gradient))).max()
        slopes += step * _LONGEST / max(change, _LONGEST)
        if change < _SETTLED:
            break
    return lambda rows: LOG.mean(_with_ones(rows) @ slopes + level)


def _with_ones(features: Any) -> np.ndarray:
    dense = features.toarray() if scipy.sparse.issparse(features) else features
    return np.column_stack([np.ones(len(dense)), dense])
