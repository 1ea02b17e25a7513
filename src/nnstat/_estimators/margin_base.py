"""What the perceptron and the support vector machines share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError, counted
from nnstat._estimators.base import TableEstimator
from nnstat._estimators.rules import NONE, Rule, one_of
from nnstat._estimators.uncertainty import Sets
from nnstat._files.records import require, require_array
from nnstat._margin.kernels import Moments
from nnstat._margin.rows import as_rows, scores
from nnstat._memory import require_memory
from nnstat._table.frames import Table
from nnstat._table.targets import as_class_target, class_factors, require_two_classes

FLOAT = np.dtype(np.float64)
CLASS_WEIGHT = one_of("balanced") | Rule("a dict", lambda v: isinstance(v, Mapping)) | NONE


class NoProbabilities(InputError, NotFittedError):
    """A mistake of the user's, for which scikit-learn's SVC raises NotFittedError."""


class MarginEstimator(TableEstimator):
    standardize: bool

    def _learn_features(self, table: Table, weights: np.ndarray, first_batch: bool = False) -> Any:
        parsed = self._learn_encoding(table, weights, self.standardize, first_batch)
        values, has_gaps = parsed.numbers, self.encoder_._scaling.has_gaps.any()
        is_ready = values.dtype == FLOAT and not (self.standardize or has_gaps or parsed.codes.size)
        if is_ready and weights.all():  # The encoder has checked each value, and would change none.
            return values if scipy.sparse.issparse(values) else np.ascontiguousarray(values)
        return self.encoder_._features(parsed, FLOAT, quiet=True)

    def _features_of(self, X: Any) -> Any:
        parsed = self._parse(X)
        return self.encoder_._features(parsed, FLOAT)

    def _n_encoded(self) -> int:
        return self.encoder_._n_features()

    def _scaling_advice(self, features: Any, weights: np.ndarray) -> str:
        """A sentence that names the widest column, if scales are what slows a solver."""
        rows = np.flatnonzero(weights)
        rows = rows[:: len(rows) // 2000 + 1]
        spreads = np.sqrt(Moments.of(features[rows], weights[rows]).variances)
        if self.standardize or not spreads.max() > 10:
            return ""
        name = self.encoder_.get_feature_names_out()[spreads.argmax()]
        return (
            f" The columns are badly scaled ({name!r} has a standard deviation of "
            f"{spreads.max():.3g}): standardise them, or pass standardize=True."
        )


class MarginClassifier(ClassifierMixin, MarginEstimator):
    class_weight: Any
    classes_: np.ndarray

    def _learn_classes(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        """Each row's class and full weight, and each class's factor.

        A class without weight is no class, and its rows get the code −1.
        """
        labels = as_class_target(y, len(weights))
        factors = class_factors(self.class_weight, labels, weights)
        if not (weights := weights * factors[labels.codes]).any():
            raise InputError("class_weight makes all weights zero. Give two classes some weight.")
        present = np.bincount(labels.codes, weights, len(labels.classes)) > 0
        if present.sum() < 2:
            require_two_classes(labels, weights)
        self.classes_ = labels.classes[present]
        return (
            np.where(present, np.cumsum(present) - 1, -1)[labels.codes],
            weights,
            factors[present],
        )

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.classes_.ndim == 1 and len(self.classes_) >= 2, "classes")


class PlaneClassifier(MarginClassifier):
    """One plane for two classes, and otherwise one for each class against the rest."""

    coef_: np.ndarray
    intercept_: np.ndarray

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score; for two classes one value, positive for ``classes_[1]``."""
        return self._plane_values(self._features_of(X))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row."""
        values = self.decision_function(X)
        return self.classes_[
            (values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)
        ]

    def _require_room(self, width: int) -> None:
        planes = len(self._positive_codes())
        require_memory(
            FLOAT.itemsize * width * (2 * planes + 4),
            f"Fitting {counted(planes, 'plane')} to {width:,} features",
            "Group the rare classes, or drop the columns that are empty.",
        )

    def _plane_values(self, features: Any) -> np.ndarray:
        values = scores(as_rows(features), self.coef_) + self.intercept_
        return values[:, 0] if values.shape[1] == 1 else values

    def _positive_codes(self) -> range:
        """The class on the positive side of each plane."""
        return range(len(self.classes_) == 2, len(self.classes_))

    def _check_loaded(self) -> None:
        super()._check_loaded()
        planes = len(self._positive_codes())
        require_array(self.coef_, (planes, self._n_encoded()), "d", "coefficients")
        require_array(self.intercept_, (planes,), "d", "intercepts")


def _gives_probabilities(estimator: Any) -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba is not available when probability=False.")
    return True


class SupportVectorClassifier(Sets, MarginClassifier):
    """Adds the geometry of the two-class margin, and calibrated probabilities."""

    probability: bool
    _norm: float
    """‖β‖ of the two-class machine."""
    _slack: np.ndarray | None
    _sigmoids: np.ndarray | None
    """For each machine, the slope and offset of its log-odds."""

    @property
    def margin_(self) -> float:
        """The width of the margin, 2/‖β‖. Two classes only."""
        self._require_one_plane("margin_", AttributeError)
        return 2 / self._norm if self._norm else np.inf

    @property
    def slack_(self) -> Any:
        """Each training row's shortfall from its margin, max(0, 1 − y·f). Two classes only."""
        self._require_one_plane("slack_", AttributeError)
        return self._slack

    def signed_distance(self, X: Any) -> np.ndarray:
        """The distance of each row from the separating plane, positive for ``classes_[1]``.

        It is measured in the kernel's feature space, where the margin's edges lie at
        ``±margin_ / 2``, and ``probability`` does not affect it. Two classes only.
        """
        self._require_one_plane("signed_distance", InputError)
        with np.errstate(invalid="ignore"):
            return self._geometric_values(X) * (self.margin_ / 2)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of ``classes_``."""
        check_is_fitted(self)
        if self._sigmoids is None:
            raise NoProbabilities("The model was fitted with probability=False. Fit it again.")
        return self._probabilities(X)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _log_odds(self, values: np.ndarray) -> np.ndarray:
        """Calibrate decision values, whose last axis is the machines if there are several."""
        assert self._sigmoids is not None
        return values * self._sigmoids[:, 0] + self._sigmoids[:, 1]

    def _geometric_values(self, X: Any) -> np.ndarray:
        """The two-class decision values before calibration."""
        raise NotImplementedError

    def _probabilities(self, X: Any) -> np.ndarray:
        if len(self.classes_) > 2:
            return self._several_probabilities(X)
        odds = self._log_odds(self._geometric_values(X))
        return expit(np.column_stack([-odds, odds]))

    def _several_probabilities(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _require_one_plane(self, what: str, error: type[Exception]) -> None:
        check_is_fitted(self)
        if len(self.classes_) != 2:
            raise error(
                f"{what} needs two classes, and this model has {len(self.classes_)}. Fit the pair "
                "of classes that is of interest."
            )

    def _check_sigmoids(self, machines: int) -> None:
        if self._sigmoids is not None:
            require_array(self._sigmoids, (machines, 2), "d", "calibration")
