"""Intervals for the regressors, and sets of classes for the classifiers."""

import math
import numbers
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from nnstat._ensemble.conformal import Conformal, surprise
from nnstat._errors import InputError, row_number, warn
from nnstat._estimators.base import TableEstimator
from nnstat._estimators.piecewise import piecewise
from nnstat._estimators.rules import NONE, Rule
from nnstat._table.frames import Table
from nnstat._table.targets import as_class_target, as_numeric_target, recode, separate_target
from nnstat.distributions._base import Distribution
from nnstat.distributions._gaussian import UNBOUNDED, Bounds


def _as_bounds(given: Any) -> Bounds:
    low, high = (None, None) if given is None else given
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def _are_bounds(given: Any) -> bool:
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != 2:
        return False
    numeric = all(end is None or isinstance(end, numbers.Real) for end in given)
    return numeric and _as_bounds(given)[0] < _as_bounds(given)[1]


BOUNDS = Rule("a pair (low, high) with low < high, and None for no bound,", _are_bounds) | NONE


def check_level(level: Any) -> None:
    if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
        raise InputError(f"level must lie between 0 and 1, as 0.9 does for 90%. Got {level!r}.")


class _Calibrated(TableEstimator):
    def _calibration_rows(self, X: Any, y: Any) -> tuple[Table, Any]:
        table, y, _ = separate_target(X, y)
        if self._was_trained_on(table):
            warn(
                "conformalize was given the training rows, on which errors are too small, so "
                "coverage will fall short. Pass rows that the model has not seen."
            )
        return table, y


class Intervals(_Calibrated):
    """For a regressor that defines `_distribution`."""

    target_bounds: Any
    _bounds: Bounds = UNBOUNDED

    def predict_distribution(self, X: Any) -> Distribution:
        """The distribution of the target in each row, as one indexable object.

        It has SciPy's ``mean``, ``var``, ``std``, ``median``, ``pdf``, ``logpdf``, ``cdf``,
        ``ppf``, ``rvs`` and ``interval``, and also ``mode`` and ``crps``.
        """
        distribution = self._distribution(X)
        self._doubt_spread()
        return distribution

    @piecewise
    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Bounds that hold the target with probability `level`.

        They are the distribution's own until the model is calibrated, and conformal afterwards.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2)
        """
        check_level(level)
        return self._interval_of(self._distribution(X), level)

    def conformalize(self, X: Any, y: Any) -> Self:
        """Calibrate `predict_interval`, in place, on rows that the model did not train on.

        `predict` does not change, and further fitting discards the calibration.
        """
        table, y = self._calibration_rows(X, y)
        distribution, targets = self._distribution(table), as_numeric_target(y, table.n_rows)
        if targets.shape != distribution._shape:
            raise InputError(
                f"y has {targets.shape[1]} columns, but the model has {distribution._shape[1]} "
                "targets."
            )
        self._refuse_outside(targets)
        self._conformal = Conformal.of(distribution._nonconformity(targets))
        return self

    def _distribution(self, X: Any) -> Distribution:
        raise NotImplementedError

    def _point_and_distribution(self, X: Any) -> tuple[np.ndarray, Distribution]:
        parsed = self._parse(X)
        return self.predict(parsed), self._distribution(parsed)

    def _interval_of(self, distribution: Distribution, level: float) -> np.ndarray:
        if self._conformal is not None:
            return np.stack(distribution._band(self._conformal.threshold(level)), axis=-1)
        self._doubt_spread()
        return np.stack(distribution.interval(level), axis=-1)

    def _doubt_spread(self) -> None:
        """Warn if the distribution is known to be too narrow."""

    def _bounded_targets(self, y: Any, weights: np.ndarray) -> np.ndarray:
        targets, self._bounds = as_numeric_target(y, len(weights)), _as_bounds(self.target_bounds)
        self._refuse_outside(targets, weights > 0)
        return targets

    def _refuse_outside(self, targets: np.ndarray, counts: Any = True) -> None:
        outside = (targets < self._bounds[0]) | (targets > self._bounds[1])
        if len(places := np.argwhere(outside & np.reshape(counts, (-1, 1)))):
            raise InputError(
                f"The target is {targets[*places[0]]:g} in row "
                + row_number(places[0, 0] + 1, "d")
                + f", outside target_bounds={self.target_bounds!r}. Correct it, or widen the "
                "bounds."
            )


def _has_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


class Sets(_Calibrated):
    """For a classifier that has `predict_proba`."""

    classes_: np.ndarray

    @available_if(_has_probabilities)
    @piecewise
    def predict_set(self, X: Any, level: float = 0.9) -> np.ndarray:
        """A set of classes for each row that holds the true one with probability `level` or more.

        Until the model is calibrated, it is the fewest classes whose probabilities add up to
        `level`; afterwards it is conformal. The most probable class is always in it.

        Returns
        -------
        ndarray of bool, shape (rows, classes)
        """
        check_level(level)
        chances = self._exclusive_chances(X)
        order = np.argsort(-chances, axis=1, kind="stable")
        if self._conformal is None:
            ranked, chosen = np.take_along_axis(chances, order, 1), np.empty(chances.shape, bool)
            np.put_along_axis(chosen, order, ranked.cumsum(axis=1) - ranked < level, 1)
        else:
            chosen = surprise(chances) <= self._conformal.threshold(level)
        np.put_along_axis(chosen, order[:, :1], True, 1)
        return chosen

    @available_if(_has_probabilities)
    def conformalize(self, X: Any, y: Any) -> Self:
        """Calibrate `predict_set`, in place, on rows that the model did not train on.

        `predict` and `predict_proba` do not change, and further fitting discards the calibration.
        """
        table, y = self._calibration_rows(X, y)
        chances, advice = self._exclusive_chances(table), "Train on every class first."
        codes = recode(as_class_target(y, table.n_rows), self.classes_, advice)
        self._conformal = Conformal.of(surprise(np.take_along_axis(chances, codes[:, None], 1)))
        return self

    def _exclusive_chances(self, X: Any) -> np.ndarray:
        if getattr(self, "_multilabel", False):
            raise InputError(
                "A set of classes has no meaning with several labels. Use predict_proba."
            )
        return self.predict_proba(X)
