"""A dataset as the margin solvers take it: a matrix of features, and classes with weight."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from nnstat._checks import check
from nnstat._checks.rows import CheckedRows
from nnstat._errors import InputError, counted
from nnstat._margin.kernels import Moments
from nnstat._margin.tasks import Regression
from nnstat._memory import require_memory
from nnstat._model.margin import FLOAT
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CLASSES, NUMBERS, Targets
from nnstat._table.encoding import Encoding, for_indicators, learn_encoding
from nnstat._table.parsed import Parsed
from nnstat._table.targets import (
    as_class_target,
    as_numeric_target,
    class_factors,
    require_two_classes,
)


@dataclass(frozen=True, eq=False)
class Features:
    encoding: Encoding
    matrix: Any
    parsed: Parsed | None = None
    """None for a kernel matrix, which has no columns to check."""

    @classmethod
    def learn(
        cls,
        data: Dataset,
        categorical: Any,
        standardize: bool,
        first_batch: bool = False,
        is_linear: bool = True,
    ) -> "Features":
        encoding, parsed = learn_encoding(
            data.table, data.weights, categorical, standardize, first_batch
        )
        encoding = for_indicators(encoding, is_linear)
        values, has_missing = parsed.numbers, encoding.scaling.has_missing.any()
        is_ready = values.dtype == FLOAT and not (standardize or has_missing or parsed.codes.size)
        if not (is_ready and data.weights.all()):
            return cls(encoding, encoding.features(parsed, FLOAT, quiet=True), parsed)
        # The encoding has checked each value, and would change none.
        matrix = values if scipy.sparse.issparse(values) else np.ascontiguousarray(values)
        return cls(encoding, matrix, parsed)

    def check(self, data: Dataset, targets: Targets, y: np.ndarray) -> None:
        if self.parsed is not None:
            check(CheckedRows.of(data, self.encoding, self.parsed, targets, y))

    def scaling_advice(self, weights: np.ndarray) -> str:
        """A sentence that names the widest column, if scales are what slows a solver."""
        rows = np.flatnonzero(weights)
        rows = rows[:: len(rows) // 2000 + 1]
        spreads = np.sqrt(Moments.of(self.matrix[rows], weights[rows]).variances)
        if self.encoding.standardize or not spreads.max() > 10:
            return ""
        name = self.encoding.feature_names()[spreads.argmax()]
        return (
            f" The columns are badly scaled ({name!r} has a standard deviation of "
            f"{spreads.max():.3g}): standardise them, or pass standardize=True."
        )


class WeightedClasses(NamedTuple):
    """A class without weight is no class, and its rows have the code −1."""

    targets: Targets
    codes: np.ndarray
    weights: np.ndarray
    """The rows' frequencies times their classes' factors."""
    factors: np.ndarray

    @classmethod
    def learn(cls, data: Dataset, class_weight: Any) -> "WeightedClasses":
        labels = as_class_target(data.y, len(data.weights))
        factors = class_factors(class_weight, labels, data.weights)
        if not (weights := data.weights * factors[labels.codes]).any():
            raise InputError(
                "class_weight makes all weights zero. Give two classes some weight.",
                kind="zero_weights",
            )
        present = np.bincount(labels.codes, weights, len(labels.classes)) > 0
        classes, codes = labels.classes[present], labels.codes
        if len(classes) < 2:
            require_two_classes(labels, weights)
        if len(classes) < len(present):
            codes = np.where(present, np.cumsum(present) - 1, -1)[codes]
        return cls(Targets(CLASSES, data.target_names, classes), codes, weights, factors[present])


class ScaledTarget(NamedTuple):
    """A regression's target less its mean, and under `standardize` in standard deviations."""

    targets: Targets
    values: np.ndarray
    centre: float
    unit: float

    @classmethod
    def learn(cls, data: Dataset, features: Features, standardize: bool) -> "ScaledTarget":
        target = as_numeric_target(data.y, data.table.n_rows, several=False)[:, 0]
        if not np.abs(target).max() < 1e100:
            raise InputError(
                "The target has values too large to compute with. Rescale it.", kind="overflow"
            )
        features.check(data, targets := Targets(NUMBERS, data.target_names), target)
        given = Regression(target, data.weights, 0.0)
        unit = given.unit if standardize else 1.0
        return cls(targets, (target - given.centre) / unit, given.centre, unit)


def require_room_for_planes(n_planes: int, width: int) -> None:
    require_memory(
        FLOAT.itemsize * width * (2 * n_planes + 4),
        f"Fitting {counted(n_planes, 'plane')} to {width:,} features",
        "Group the rare classes, or drop the columns that are empty.",
    )
