"""What every family must say about a response."""

import copy
from typing import NamedTuple, Self

import numpy as np

from nnstat._families.links import IDENTITY, Link
from nnstat._kernels.compiling import Function
from nnstat._table.coding import Targets
from nnstat.distributions._base import Distribution


class HeadShape(NamedTuple):
    """What a family needs to know of a network's last layer."""

    n_outputs: int
    floors: tuple[float, ...] = ()
    """A mixture's least scale for each target."""


class Family:
    """`a` is the outputs, (rows, outputs), and `y` the targets as `Targets.code` gives them."""

    name: str
    loss: Function
    """The compiled negative log-likelihood, which also writes its gradient."""
    activation: str
    """scikit-learn's name for `mean`."""
    option: str | None = None
    """The value of a regressor's `loss` that chooses it."""
    classifies = False
    scales_target = False
    """Whether y may be standardised."""
    is_least_squares = False
    """Whether the loss is half the squared error: its curvature is 1, and the noise is free."""
    needs_positive_target = False
    has_dispersion = False
    """Whether the variance has a factor that is estimated. The loss is then half the deviance."""
    parameters: tuple[float, ...] = ()
    """Positive numbers that shape the loss, and that training does not move."""

    def at(self, parameters: tuple[float, ...]) -> Self:
        """The same family, with these parameters."""
        if parameters == self.parameters:
            return self
        other = copy.copy(self)
        other.parameters = parameters
        return other

    @property
    def marginal(self) -> "ExponentialFamily | None":
        """The family of one target, or of one class against the rest, if inference knows it."""
        return None

    def n_targets(self, shape: HeadShape) -> int:
        """The columns of y."""
        return shape.n_outputs

    def allows(self, shape: HeadShape) -> bool:
        """Whether the loss can be computed on such a layer."""
        return True

    def suits(self, targets: Targets, shape: HeadShape) -> bool:
        """Whether such a layer predicts these targets."""
        return not targets.classifies and self.n_targets(shape) == targets.count

    def check(self, y: np.ndarray, targets: Targets) -> None:
        """Raise InputError for values that the family cannot have."""

    def output_directions(self, shape: HeadShape) -> np.ndarray:
        """For the mean to rise: 1 for an output that must rise, 0 if it must stay, NaN if free."""
        return np.ones(shape.n_outputs)

    def mean(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        raise NotImplementedError

    def dispersion(self, y: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each numeric target, by Pearson's statistic."""
        residuals = (means - y) / np.sqrt(self.variance(means))
        return np.einsum("i,ik,ik->k", weights, residuals, residuals) / weights.sum()

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """At a dispersion of 1. It is never 0."""
        raise NotImplementedError

    def noisy_mass(self, y: np.ndarray, weights: np.ndarray) -> float:
        """The weight of the values whose density has the factor 1/√dispersion."""
        return float(weights.sum()) * y.shape[1]

    def root(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """One matrix R for each row, with R·Rᵀ the loss's expected curvature in the outputs."""
        raise NotImplementedError

    def resting(self, y: np.ndarray, weights: np.ndarray, shape: HeadShape) -> np.ndarray:
        """Good constant outputs."""
        raise NotImplementedError

    def log_likelihood(self, y: np.ndarray, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        """Of each row, at a dispersion of 1."""
        raise NotImplementedError

    def distribution(
        self, a: np.ndarray, shape: HeadShape, dispersion: np.ndarray, targets: Targets
    ) -> Distribution:
        """For numbers, in the user's units. `dispersion` is `NetworkPredictor`'s."""
        raise NotImplementedError


class ExponentialFamily(Family):
    """One output for each target, as in a generalised linear model.

    The link's slope equals the variance only under the canonical link, so each is stated.
    """

    link: Link = IDENTITY
    resting_range = (-np.inf, np.inf)
    """A constant prediction starts within it, away from where the link is infinite."""

    def __init__(self) -> None:
        self.activation = self.link.activation

    @property
    def marginal(self) -> "ExponentialFamily":
        return self

    def score(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The log-likelihood's derivative in the linear predictor."""
        return (y - mean) * (self.link.slope(mean) / self.variance(mean))

    def information(self, mean: np.ndarray) -> np.ndarray:
        """The score's variance: slope² / variance."""
        slope = self.link.slope(mean)
        return slope * (slope / self.variance(mean))

    def mean(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return self.link.mean(a)

    def root(self, a: np.ndarray, shape: HeadShape) -> np.ndarray:
        return np.sqrt(self.information(self.mean(a, shape)))[:, :, None] * np.eye(a.shape[1])

    def resting(self, y: np.ndarray, weights: np.ndarray, shape: HeadShape) -> np.ndarray:
        mean = np.einsum("i,ik->k", weights, y) / weights.sum()
        return self.link.inverse(mean.clip(*self.resting_range))
