"""An estimate of the mean function that knows its own uncertainty."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csc_array
from scipy.special import stdtr, stdtrit

from nnstat._table.parsed import Parsed


class StandardErrors(NamedTuple):
    error: np.ndarray
    freedom: np.ndarray
    """The degrees of freedom of each standard error."""

    def half_width(self, level: float) -> np.ndarray:
        return self.error * stdtrit(np.minimum(self.freedom, 1e9), (1 + level) / 2)

    def p_values(self, estimates: np.ndarray) -> np.ndarray:
        deviates = np.abs(estimates) / np.maximum(self.error, 1e-150 * np.abs(estimates) + 1e-300)
        return 2 * stdtr(np.minimum(self.freedom, 1e9), -deviates)

    def beside(self, other: "StandardErrors") -> "StandardErrors":
        """Of the sum with an independent estimate, by Welch's rule."""
        error = np.hypot(self.error, other.error)
        share = (self.error / np.maximum(error, 1e-300)) ** 2
        inverse = share**2 / self.freedom + (1 - share) ** 2 / other.freedom
        return StandardErrors(error, 1 / np.maximum(inverse, 1e-12))


class Points(NamedTuple):
    """Rows at which a surface is read."""

    parsed: Parsed
    origins: np.ndarray | None = None
    """The study's rows that they equal in all but one variable, if they do."""
    moved: int = -1
    """That variable's position."""


class Surface(Protocol):
    def read(self, points: Points, weights: csc_array, on_link: bool) -> np.ndarray:
        """For each row of `weights`, a weighted sum over the points.

        That is the estimate, the model's own value, and then numbers that `spread` turns into a
        standard error. Readings are linear: a sum of them is the reading of the sum.
        """

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        """`closely` finds each reading's own degrees of freedom, at a pass over the rows."""


def chunks(n_rows: int, size: int = 4096) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_rows, size)]
