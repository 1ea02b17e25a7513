"""What a model predicts, and how the user's y becomes the numbers that an engine learns."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, counted, row_number
from nnstat._files.records import require, require_array, storable
from nnstat._schedule import cached_property
from nnstat._table.balance import Balance
from nnstat._table.encoding import Encoding
from nnstat._table.fingerprint import Circumstances
from nnstat._table.parsed import Parsed
from nnstat._table.scaling import learn_scaling
from nnstat._table.targets import (
    Labels,
    as_class_target,
    as_numeric_target,
    class_factors,
    recode,
)
from nnstat.distributions._gaussian import UNBOUNDED, Bounds

NUMBERS, CLASSES, LABELS = "numbers", "classes", "labels"
_NAME_ALL = "Name every class at the start, in fit's y or the first partial_fit's classes=."


@storable("target_scale")
@dataclass(frozen=True, eq=False)
class TargetScale:
    """Numeric targets in units of their own standard deviation."""

    centre: np.ndarray
    spread: np.ndarray

    def __post_init__(self) -> None:
        for array in (self.centre, self.spread):
            require_array(array, (len(self.centre),), "d", "target scale")

    @classmethod
    def learn(cls, targets: np.ndarray, weights: np.ndarray) -> "TargetScale":
        scaling = learn_scaling(targets, weights, ["y"] * targets.shape[1], True, True)
        return cls(scaling.centre, 1 / scaling.factor)

    @classmethod
    def identity(cls, n_targets: int) -> "TargetScale":
        return cls(np.zeros(n_targets), np.ones(n_targets))

    @property
    def is_standardized(self) -> bool:
        return bool(np.count_nonzero(self.centre) or np.count_nonzero(self.spread - 1))

    def scaled(self, targets: np.ndarray) -> np.ndarray:
        return (targets - self.centre) / self.spread

    def restored(self, scaled: np.ndarray) -> np.ndarray:
        """In the user's units, and one-dimensional for a single target."""
        values = scaled * self.spread
        values += self.centre
        return values[:, 0] if len(self.centre) == 1 else values


@storable("targets")
@dataclass(frozen=True, eq=False)
class Targets:
    kind: str
    """NUMBERS; CLASSES, of which a row has one; or LABELS, which are each yes or no."""
    names: tuple[str, ...] = ()
    """Empty if y had none."""
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    scale: TargetScale = field(default_factory=lambda: TargetScale.identity(1))
    bounds: Bounds = UNBOUNDED
    class_weight: Any = None
    """As the parameter was in the latest fit, if it multiplies the rows' weights."""
    balance: Balance | None = None
    """None without bounds. A bounded mixture that lacks one predicts its distribution's mean."""

    @classmethod
    def of_numbers(
        cls, y: Any, weights: np.ndarray, names: tuple[str, ...], bounds: Bounds, standardize: bool
    ) -> "Targets":
        values = as_numeric_target(y, len(weights))
        refuse_outside(values, bounds, weights > 0)
        if standardize:
            return cls(NUMBERS, names, scale=TargetScale.learn(values, weights), bounds=bounds)
        return cls(NUMBERS, names, scale=TargetScale.identity(values.shape[1]), bounds=bounds)

    @cached_property
    def classifies(self) -> bool:
        return self.kind != NUMBERS

    @cached_property
    def is_multilabel(self) -> bool:
        return self.kind == LABELS

    @property
    def count(self) -> int:
        """How many columns y has."""
        return len(self.classes if self.is_multilabel else self.scale.centre)

    @property
    def titles(self) -> tuple[str, ...]:
        """The names. Nameless targets are y, or y0, y1, …"""
        if self.names:
            return self.names
        return ("y",) if self.count == 1 else tuple(f"y{at}" for at in range(self.count))

    def in_order(self, y: Any) -> Any:
        """A frame that has just the targets' names goes by them, as X does."""
        given = [name for name in getattr(y, "columns", ()) if isinstance(name, str)]
        is_named = len(given) == len(set(given)) == self.count > 1
        return y[list(self.names)] if is_named and set(given) == set(self.names) else y

    def numbers(self, y: Any, n_rows: int) -> np.ndarray:
        """A numeric y, with a column for each target."""
        if (values := as_numeric_target(self.in_order(y), n_rows)).shape[1] != self.count:
            raise InputError(
                f"y has {counted(values.shape[1], 'column')}, but the model has "
                f"{counted(self.count, 'target')}. Pass one column for each.",
                kind="wrong_shape",
            )
        return values

    def code(
        self, y: Any, weights: np.ndarray, advice: str = _NAME_ALL
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scaled numbers, class codes or 0/1 labels; and the weights times any class weights.

        `advice` is the remedy for a class that the model lacks.
        """
        if not self.classifies:
            values = self.numbers(y, len(weights))
            refuse_outside(values, self.bounds, weights > 0)
            return self.scale.scaled(values), weights
        given = as_class_target(self.in_order(y), len(weights), several=self.is_multilabel)
        if self.is_multilabel and given.codes.ndim == 1:
            raise InputError(
                f"y has one column, but the model has {len(self.classes)} labels.",
                kind="wrong_shape",
            )
        labels = Labels(self.classes, recode(given, self.classes, advice))
        return labels.codes, weighted_by_class(self.class_weight, labels, weights)

    @property
    def shifts_distributions(self) -> bool:
        """Whether they are moved, so that with the bounds their means are the predictions."""
        return self.balance is not None and self.balance.margins is not None

    def bounded(self, means: Any) -> Any:
        """The predictions for a model's means in the user's units: arrays, or ONNX tensors."""
        if self.balance is not None:
            return self.balance.applied(means, self.bounds)
        return means if self.bounds == UNBOUNDED else means.clip(*self.bounds)

    @property
    def takes_censored_mean(self) -> bool:
        """Whether a mixture's prediction is the mean of its distribution, as that was trained."""
        return self.balance is None and self.bounds != UNBOUNDED

    def check(self) -> None:
        """Raise ValueError unless the parts read from a file fit together."""
        require(self.kind in (NUMBERS, CLASSES, LABELS), "kind of target")
        require(self.bounds[0] < self.bounds[1], "bounds")
        require(self.classes.ndim == 1, "classes")
        if self.balance is not None:
            require(self.bounds != UNBOUNDED, "balance")
            self.balance.check(self.count)
        if self.classifies:
            require(len(set(self.classes.tolist())) == len(self.classes) >= 2, "classes")
            require(len(self.scale.centre) == 1, "target scale")


class CodedRows(NamedTuple):
    """Rows as an engine takes them: `Encoding.parse` of X, and `Targets.code` of y."""

    parsed: Parsed
    targets: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "CodedRows":
        groups = None if self.groups is None else self.groups[rows]
        return CodedRows(self.parsed.take(rows), self.targets[rows], self.weights[rows], groups)

    def circumstances(self, encoding: Encoding) -> Circumstances:
        return Circumstances.of(encoding.without_unused(self.parsed), *self[1:])


def weighted_by_class(class_weight: Any, labels: Labels, weights: np.ndarray) -> np.ndarray:
    if class_weight is None:
        return weights
    return weights * class_factors(class_weight, labels, weights)[labels.codes]


def as_bounds(given: Any) -> Bounds:
    """From the parameter `target_bounds`."""
    low, high = (None, None) if given is None else given
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def refuse_outside(values: np.ndarray, bounds: Bounds, counts: Any = True) -> None:
    """`counts` marks the rows that matter."""
    if bounds == UNBOUNDED:
        return
    outside = (values < bounds[0]) | (values > bounds[1])
    if len(places := np.argwhere(outside & np.reshape(counts, (-1, 1)))):
        low, high = (f"{end:.15g}" if math.isfinite(end) else None for end in bounds)
        raise InputError(
            f"The target is {values[*places[0]]:g} in row "
            + row_number(places[0, 0] + 1, "d")
            + f", outside target_bounds=({low}, {high}). Correct it, or widen the bounds.",
            kind="outside_bounds",
        )
