"""What the support vector classifiers share: the geometry of the margin, and probabilities."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from nnstat._errors import InputError
from nnstat._estimators.rules import BOOLEAN, Rule, one_of
from nnstat._estimators.uncertainty import Sets
from nnstat._model.margin import Margin, MarginPredictor

PROBABILITY = Rule(BOOLEAN.wanted, (BOOLEAN | one_of("deprecated")).allows)
"""scikit-learn's own default is the word, which means False."""


def wants_probabilities(estimator: Any) -> bool:
    return not isinstance(estimator.probability, str) and bool(estimator.probability)


def _gives_probabilities(estimator: Any) -> bool:
    if not wants_probabilities(estimator):
        raise AttributeError("predict_proba is not available when probability=False.")
    return True


class SupportVectorClassifier(Sets):
    @property
    def margin_(self) -> float:
        """The width of the margin, 2/‖β‖. Two classes only."""
        return self._margin("margin_", AttributeError).width

    @property
    def slack_(self) -> Any:
        """Each training row's shortfall from its margin, max(0, 1 − y·f). Two classes only."""
        return self._margin("slack_", AttributeError).slack

    def decision_function(self, X: Any) -> np.ndarray:
        """One value for two classes, positive for ``classes_[1]``; else one for each class.

        With ``probability=True`` the values are calibrated log-odds. `SVC` gives one for each pair
        of classes if `decision_function_shape` is "ovo".
        """
        return self._current_model("decision_function").decision_values(X)

    def signed_distance(self, X: Any) -> np.ndarray:
        """The distance of each row from the separating plane, positive for ``classes_[1]``.

        It is measured in the kernel's feature space, where the margin's edges lie at
        ``±margin_ / 2``, and ``probability`` does not affect it. Two classes only.
        """
        self._margin("signed_distance", InputError)
        model = self._current_model()
        return model.predictor_as(MarginPredictor).signed_distance(model, X)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of ``classes_``."""
        return self._with_probabilities("predict_proba").probabilities(X)

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        return self._with_probabilities("predict_log_proba").log_probabilities(X)

    def _margin(self, what: str, error: type[Exception]) -> Margin:
        model = self._current_model()
        if len(model.targets.classes) != 2:
            raise error(
                f"{what} needs two classes, and this model has {len(model.targets.classes)}. Fit "
                "the pair of classes that is of interest."
            )
        margin = model.predictor_as(MarginPredictor).margin
        assert margin is not None
        return margin
