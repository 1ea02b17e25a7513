"""Kernel functions, and the scale of the data that their gamma refers to."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError
from nnstat._files.records import require, storable
from nnstat._kernels.margin import panels
from nnstat._scipy import issparse

_KINDS = {
    "linear": panels.LINEAR,
    "poly": panels.POLY,
    "rbf": panels.RBF,
    "sigmoid": panels.SIGMOID,
}
KERNELS = (*_KINDS, "precomputed")


def is_precomputed(name: Any) -> bool:
    return isinstance(name, str) and name == "precomputed"


@storable("kernel")
@dataclass(frozen=True)
class Kernel:
    name: Any
    """One of KERNELS, or a function of two matrices."""
    gamma: float = 0.0
    coef0: float = 0.0
    degree: int = 3
    is_balanced: bool = True
    """Whether the coefficients that go with it sum to 0, as all do but those of one class."""

    def __post_init__(self) -> None:
        require(callable(self.name) or self.name in KERNELS, "kernel")
        require(math.isfinite(self.gamma + self.coef0) and 0 <= self.degree < 2**63, "kernel")

    @property
    def formula(self) -> panels.Formula:
        return _KINDS[self.name], float(self.gamma), float(self.coef0), int(self.degree)

    @property
    def is_formula(self) -> bool:
        return isinstance(self.name, str) and self.name in _KINDS

    @property
    def has_gamma(self) -> bool:
        return self.is_formula and self.name != "linear"

    @property
    def ignores_origin(self) -> bool:
        """Whether moving all rows alike changes no more than the intercept."""
        return self.name == "rbf" or (self.name == "linear" and self.is_balanced)

    def call(self, left: Any, right: Any) -> np.ndarray:
        """The values of a user's kernel function, checked."""
        values = self.name(left, right)
        values = np.asarray(values.toarray() if issparse(values) else values, float)
        if values.shape != (wanted := (left.shape[0], right.shape[0])):
            raise InputError(
                f"The kernel function returned shape {values.shape}, not {wanted}. It must give "
                "one value for each row of its first argument and each row of its second.",
                kind="bad_kernel_matrix",
            )
        if not np.isfinite(values).all():
            raise InputError(
                "The kernel function returned NaN or infinity. It must be finite.",
                kind="bad_kernel_matrix",
            )
        return values

    def diagonal(self, squares: np.ndarray) -> np.ndarray:
        """k(x, x), from ‖x‖²."""
        if self.name in ("linear", "rbf"):
            return squares if self.name == "linear" else np.ones_like(squares)
        affine = self.gamma * squares + self.coef0
        return affine**self.degree if self.name == "poly" else np.tanh(affine)

    def roughness(self, squares: np.ndarray) -> np.ndarray:
        """The size of the rounding error in a row's kernel values, in units of the precision."""
        if self.name == "rbf":
            return 1 + self.gamma * squares
        if self.name == "linear":
            return np.sqrt(squares * squares.max())
        affine = self.gamma * np.sqrt(squares * squares.max()) + abs(self.coef0)
        return self.degree * affine**self.degree if self.name == "poly" else 1 + affine


def column_means(matrix: Any, shares: np.ndarray) -> np.ndarray:
    """Not by BLAS, whose rounding depends on its threads."""
    if issparse(matrix):
        return shares @ matrix
    return np.einsum("i,ij->j", shares, matrix)


class Moments(NamedTuple):
    """The weighted mean and variance of each column."""

    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, matrix: Any, weights: np.ndarray) -> "Moments":
        means = column_means(matrix, shares := weights / weights.sum())
        if issparse(matrix):
            return cls(means, np.maximum(shares @ matrix.power(2) - means**2, 0))
        variances = np.zeros(matrix.shape[1])
        step = max(1, 2**16 // matrix.shape[1])
        for first in range(0, len(matrix), step):
            deviations = matrix[first : first + step] - means
            variances += np.einsum("i,ij,ij->j", shares[first : first + step], *[deviations] * 2)
        return cls(means, np.where(variances > (1e-14 * means) ** 2, variances, 0))

    def within_and_pooled(self) -> tuple[float, float]:
        """The mean variance of a column, and the variance of all entries together."""
        width = len(self.means)
        within, apart = self.variances.sum() / width, self.means - self.means.sum() / width
        return float(within), float(within + (apart * apart).sum() / width)
