"""Centring and scaling of the numeric features, and the filling of their missing values."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from nnstat._errors import InputError, Notice, about_column, counted, row_number, slot, warn
from nnstat._files.records import require_array, storable
from nnstat._kernels.table import columns as kernels
from nnstat._kernels.table.columns import read_only
from nnstat._memory import require_memory
from nnstat._schedule import cached_property
from nnstat._scipy import issparse
from nnstat._table.extremes import find_extremes

_BYTES_A_COLUMN = 100
_SHOWN = 5
_FAR_RANGES = 3
"""A value is far out when it lies this many training ranges beyond the training values."""


@storable("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """A feature is (x − centre)·factor, and a missing value is read as `mean`."""

    centre: np.ndarray
    factor: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    has_missing: np.ndarray
    limits: np.ndarray | None = None
    """Two rows: the least and greatest value that is not absurd, if training met one that was.

    An absurd value is read as `mean`, and has no part in the other fields.
    """

    def __post_init__(self) -> None:
        for array in (self.centre, self.factor, self.mean, self.low, self.high):
            require_array(array, (len(self.has_missing),), "d", "scaling")
        require_array(self.has_missing, self.mean.shape, "?", "scaling")
        if self.limits is not None:
            require_array(self.limits, (2, len(self.mean)), "d", "scaling")

    @classmethod
    def identity(cls, size: int) -> "Scaling":
        zeros = np.zeros(size)
        return cls(zeros, zeros + 1, zeros, zeros, zeros, zeros > 0)

    @cached_property
    def _rule(self) -> np.ndarray:
        biggest = np.finfo(float).max
        with np.errstate(over="ignore"):
            reach = np.where(self.high > self.low, _FAR_RANGES * (self.high - self.low), biggest)
            usual = np.clip([self.low - reach, self.high + reach], -biggest, biggest)
        return np.vstack([self.centre, self.factor, self.mean, usual])

    def has_limits(self, position: int) -> bool:
        return self.limits is not None and bool(np.isfinite(self.limits[:, position]).any())

    @property
    def whole_range(self) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the training values, with the absurd ones."""
        if self.limits is None:
            return self.low, self.high
        is_open = np.isfinite(self.limits).any(axis=0)
        return np.where(is_open, -np.inf, self.low), np.where(is_open, np.inf, self.high)

    def without_absurd(self, numbers: Any) -> Any:
        if self.limits is None or issparse(numbers):
            return numbers
        return np.where(_beyond(numbers, self.limits), self.mean, numbers)

    def apply(
        self,
        numbers: np.ndarray,
        out: np.ndarray,
        names: Sequence[str],
        quiet: bool,
        told: Sequence[int] = (),
    ) -> None:
        """Write the features to the first columns of `out`. None of `told` is called far out."""
        if self.limits is not None and not quiet:
            what = "absurd values are read as the column's mean"
            _warn_by_column(what, "extreme_value", _beyond(numbers, self.limits).sum(axis=0), names)
        counts = np.zeros((3, len(self.mean)), np.int64)
        kernels.rescale(read_only(self.without_absurd(numbers)), self._rule, out, counts)
        if not np.count_nonzero(counts):
            return
        counts *= (self.factor != 0) | self.has_missing
        if counts[kernels.INFINITE].any():
            refuse_infinity(numbers, names)
        counts[kernels.MISSING] *= ~self.has_missing
        counts[kernels.FAR, list(told)] = 0
        if not quiet:
            what = "missing values, which training never had, are read as the column's mean"
            _warn_by_column(what, "unseen_missing", counts[kernels.MISSING], names)
            what = "values lie far outside the training range, where predictions are guesses"
            _warn_by_column(what, "extrapolation", counts[kernels.FAR], names)


def _beyond(numbers: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return ((numbers < limits[0]) | (numbers > limits[1])) & np.isfinite(numbers)


def _warn_by_column(what: str, kind: str, counts: np.ndarray, names: Sequence[str]) -> None:
    """Only the columns that can be shown are named, since there may be a million."""
    if affected := np.flatnonzero(counts).tolist():
        shown = [names[j] for j in affected[:_SHOWN]]
        found = tuple(zip_longest(affected, shown, counts[affected].tolist(), fillvalue=""))
        places = slot(_spelt_columns, by_column=found, count=int(counts.sum()))
        warn(f"Some {what}: " + places + ".", kind=kind, column=None if shown[1:] else shown[0])


def _spelt_columns(notice: Notice) -> str:
    found = notice.by_column or ()
    more = f" and {len(found) - _SHOWN} more columns" if len(found) > _SHOWN else ""
    return ", ".join(f"{name!r} ({counted(n, 'row')})" for _, name, n in found[:_SHOWN]) + more


def learn_scaling(
    numbers: Any,
    weights: np.ndarray,
    names: Sequence[str],
    standardize: bool,
    keep_constant: bool,
    literal: Container[int] = (),
) -> Scaling:
    """Sparse columns are scaled but not centred, which would fill them in.

    `keep_constant` takes the values as they come: none is called constant, and none absurd. Nor is
    any value absurd in the `literal` numbers.
    """
    sparse, width, limits = issparse(numbers), numbers.shape[1], None
    what = f"A table of {width:,} columns"
    require_memory(_BYTES_A_COLUMN * width, what, "Drop the columns that are empty.")
    if sparse:  # The range is not followed.
        mean, spread = _sparse_moments(numbers, weights, names)
        low, high, missing = np.zeros((3, width))
    else:
        low, high, missing, mean, spread = summarize_columns(numbers, weights)
        if standardize and not keep_constant:
            limits = _limits(numbers, weights, low, high, literal)
        if limits is not None:
            usual = np.where(_beyond(numbers, limits), np.nan, numbers)
            low, high, _, mean, spread = summarize_columns(usual, weights)
        is_empty = low > high
        low[is_empty] = high[is_empty] = 0
        if not np.isfinite((low, mean, spread)).all():
            refuse_infinity(numbers, names)
            name = names[int(np.argmin(np.isfinite(mean + spread)))]
            what = "has values too large to add up. Rescale it."
            raise InputError(about_column(name, what), kind="overflow")
    centre, factor = np.zeros(width), np.ones(width)
    if standardize:
        # A difference in the last bits is rounding, and scaling would blow it up.
        varies = spread > 2 * np.finfo(float).eps * np.abs(mean)
        factor = np.divide(1, spread, out=factor * keep_constant, where=varies)
        centre = centre if sparse else mean
    return Scaling(centre, factor, mean, low, high, missing > 0, limits)


def summarize_columns(numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's least and greatest value, missing values, mean and standard deviation."""
    summary = np.zeros((7, numbers.shape[1]))
    kernels.summarize(read_only(numbers), read_only(weights), summary)
    return summary[:5]


def _limits(
    numbers: np.ndarray,
    weights: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    literal: Container[int],
) -> np.ndarray | None:
    found = find_extremes(numbers, weights, low, high, literal)
    if not (absurd := {j: each.limits for j, each in found.items() if each.absurd}):
        return None
    limits = np.repeat([[-np.inf], [np.inf]], len(low), axis=1)
    limits[:, list(absurd)] = np.transpose(list(absurd.values()))
    return limits


def _sparse_moments(matrix: Any, weights: np.ndarray, names: Sequence[str]) -> tuple[Any, Any]:
    refuse_sparse_missing(matrix, names)
    matrix, shares = matrix.astype(float, copy=False), weights / weights.sum()
    mean = shares @ matrix
    spread = np.sqrt(np.maximum(shares @ matrix.power(2) - mean**2, 0))
    return mean, np.where(spread > 1e-7 * abs(mean), spread, 0)


def refuse_sparse_missing(matrix: Any, names: Sequence[str]) -> None:
    if len(bad := np.flatnonzero(~np.isfinite(matrix.data))):
        row = int(np.searchsorted(matrix.indptr, bad[0], side="right"))
        name = names[matrix.indices[bad[0]]]
        what = (
            "has NaN or infinity in row "
            + row_number(row, "d")
            + ". A sparse matrix must be finite: fill the value in, or pass a dense table to keep "
            "it as a missing value."
        )
        raise InputError(about_column(name, what), kind="sparse_not_finite", count=len(bad))


def refuse_infinity(numbers: np.ndarray, names: Sequence[str]) -> None:
    if len(places := np.argwhere(np.isinf(numbers))):
        row, name = places[0, 0], names[places[0, 1]]
        what = (
            "has an infinite value in row "
            + row_number(row + 1, "d")
            + f" ({counted(len(places), 'such value')} in all). Replace infinity by a number or a "
            "missing value."
        )
        raise InputError(about_column(name, what), kind="infinite_value", count=len(places))
