"""How a mean follows from a linear predictor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nnstat._scipy import expit, logit

Map = Callable[[np.ndarray], np.ndarray]

TINY = 1e-12
"""Slopes and variances stay above this, so that they can be divided by."""


class Link(NamedTuple):
    activation: str
    """scikit-learn's name for `mean`."""
    mean: Map
    inverse: Map
    slope: Map
    """Of the mean in the predictor, given the mean."""


IDENTITY = Link("identity", np.asarray, np.asarray, np.ones_like)
LOGIT = Link(
    "logistic",
    expit,
    lambda p: logit(np.clip(p, TINY, 1 - TINY)),
    lambda p: np.maximum(p * (1 - p), TINY),
)
LOG = Link(
    "exp",
    lambda a: np.exp(np.minimum(a, 300)),
    lambda m: np.log(np.maximum(m, TINY)),
    lambda m: np.maximum(m, TINY),
)
