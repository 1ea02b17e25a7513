"""How a mean follows from a linear predictor. The links are canonical: slope and variance agree."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit, xlogy

Map = Callable[[np.ndarray], np.ndarray]

_TINY = 1e-12


class Link(NamedTuple):
    name: str
    mean: Map
    inverse: Map
    slope: Map
    """Of the mean in the predictor, given the mean."""
    log_likelihood: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    """Of targets given means, where no noise level has to be estimated."""


IDENTITY = Link("identity", np.asarray, np.asarray, np.ones_like)
LOGIT = Link(
    "log-odds",
    expit,
    lambda p: logit(np.clip(p, _TINY, 1 - _TINY)),
    lambda p: np.maximum(p * (1 - p), _TINY),
    lambda y, p: xlogy(y, p) + xlogy(1 - y, 1 - p),
)
LOG = Link(
    "log",
    lambda a: np.exp(np.minimum(a, 300)),
    lambda m: np.log(np.maximum(m, _TINY)),
    lambda m: np.maximum(m, _TINY),
    lambda y, m: xlogy(y, m) - m - gammaln(y + 1),
)
