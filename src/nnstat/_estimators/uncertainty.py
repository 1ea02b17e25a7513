"""Intervals for the regressors, and sets of classes for the classifiers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from nnstat._checks import check_held_out
from nnstat._errors import InputError
from nnstat._estimators.base import TableEstimator, scoring
from nnstat._families import LOSSES
from nnstat._model.piecewise import piecewise
from nnstat._model.record import Model
from nnstat._table.targets import separate_target
from nnstat.distributions._base import Distribution


@dataclass(eq=False, repr=False, kw_only=True)
class Intervals(RegressorMixin, TableEstimator):
    """A regressor of one target or several that predicts their distribution."""

    target_bounds: Any = None

    score = scoring(RegressorMixin.score)

    def predict_distribution(self, X: Any) -> Distribution:
        """The distribution of the target in each row, as one indexable object.

        It has SciPy's ``mean``, ``var``, ``std``, ``median``, ``pdf``, ``logpdf``, ``cdf``,
        ``ppf``, ``rvs`` and ``interval``, and also ``mode`` and ``crps``.
        """
        return self._current_model().distribution(X)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Bounds that hold the target with probability `level`.

        They are the distribution's own until the model is calibrated, and conformal afterwards.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, targets, 2)
        """
        return piecewise(Model.interval, self._current_model(), X, level)

    def conformalize(self, X: Any, y: Any) -> Self:
        """Calibrate `predict_interval`, in place, on rows that the model did not train on.

        `predict` does not change, and further fitting discards the calibration.
        """
        model, (table, y, _) = self._current_model(), separate_target(X, y)
        check_held_out(model.targets, y, table.n_rows)
        return self._amend_record(model.conformalized(table, y))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        positive = [option for option, family in LOSSES.items() if family.needs_positive_target]
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = vars(self).get("loss") in positive
        return tags


class NoProbabilities(InputError, NotFittedError):
    """A mistake of the user's, for which scikit-learn's SVC raises NotFittedError."""


def _has_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


class Sets(ClassifierMixin, TableEstimator):
    """A classifier with probabilities, unless a subclass withholds them."""

    score = scoring(ClassifierMixin.score)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class or label: shape (rows, classes)."""
        return piecewise(Model.probabilities, self._current_model("predict_proba"), X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The log of `predict_proba`, finite even where that rounds to 0."""
        return piecewise(Model.log_probabilities, self._current_model("predict_log_proba"), X)

    @available_if(_has_probabilities)
    def predict_set(self, X: Any, level: float = 0.9, *, per_class: bool = False) -> np.ndarray:
        """A set of classes for each row that holds the true one with probability `level` or more.

        Until the model is calibrated, it is the fewest classes whose probabilities add up to
        `level`; afterwards it is conformal. The most probable class is always in it.

        Parameters
        ----------
        per_class : bool, default=False
            The level holds on average over all rows, so a rare class may seldom be in its own rows'
            sets. With True it holds for each class by itself, which needs a calibrated model.

        Returns
        -------
        ndarray of bool, shape (rows, classes)
        """
        return piecewise(Model.class_sets, self._with_probabilities(), X, level, per_class)

    @available_if(_has_probabilities)
    def conformalize(self, X: Any, y: Any) -> Self:
        """Calibrate `predict_set`, in place, on rows that the model did not train on.

        `predict` and `predict_proba` do not change, and further fitting discards the calibration.
        """
        model, (table, y, _) = self._with_probabilities(), separate_target(X, y)
        return self._amend_record(model.conformalized(table, y))

    def _with_probabilities(self, asked_by: str = "") -> Model:
        if not (model := self._current_model(asked_by)).predictor.has_probabilities:
            raise NoProbabilities("The model was fitted with probability=False. Fit it again.")
        return model
