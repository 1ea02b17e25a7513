"""Squared errors that add up over the pieces of a table, and the one R² that follows from them."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class SquaredErrors:
    """Each array has one value for each target. Roots are kept, since squares could overflow."""

    mass: float
    mean: np.ndarray
    deviation: np.ndarray
    """The targets' standard deviation: exactly 0 for a constant."""
    rmse: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> "SquaredErrors":
        """From (rows, targets) arrays. Some row must have weight."""
        truth, shares = np.asarray(truth, float), weights / weights.sum()
        origin = truth[weights.argmax()]
        shifted = truth - origin
        shift = np.einsum("i,ik->k", shares, shifted)
        deviation, rmse = (
            _root_mean_square(e, shares) for e in (shifted - shift, truth - predicted)
        )
        return cls(float(weights.sum()), origin + shift, deviation, rmse)

    def __add__(self, other: "SquaredErrors") -> "SquaredErrors":
        share = other.mass / (self.mass + other.mass)
        ours, theirs, apart = math.sqrt(1 - share), math.sqrt(share), other.mean - self.mean
        within = np.hypot(ours * self.deviation, theirs * other.deviation)
        return SquaredErrors(
            self.mass + other.mass,
            self.mean + share * apart,
            np.hypot(within, ours * theirs * apart),
            np.hypot(ours * self.rmse, theirs * other.rmse),
        )

    def r_squared(self) -> np.ndarray:
        """NaN for a constant target."""
        with np.errstate(over="ignore"):
            return 1 - (self.rmse / np.where(self.deviation > 0, self.deviation, np.nan)) ** 2

    def score(self) -> float:
        """The mean R². As in scikit-learn, a constant target has 1 if it is met, and else 0."""
        return float(np.where(self.deviation > 0, self.r_squared(), self.rmse == 0).mean())


def _root_mean_square(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    unit = np.abs(values).max(axis=0)
    scaled = values / np.where((unit > 0) & (unit < np.inf), unit, 1)
    return unit * np.sqrt(np.einsum("i,ik,ik->k", shares, scaled, scaled))
