"""Any fitted classifier, ours or another library's, as the plots of classes need it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from nnstat._model.record import Model
from nnstat._table.coding import CLASSES
from nnstat.explain._pipelines import unwrapped

Answering = Callable[[Any], np.ndarray]


class Classifier(NamedTuple):
    model: Model | None
    """None for a pipeline, or another library's estimator."""
    classes: np.ndarray
    predict: Answering
    probabilities: Answering | None
    decision_values: Answering


def as_classifier(estimator: Any) -> Classifier | None:
    """None unless it gives each row one class."""
    steps, model = unwrapped(estimator)
    if model is not None and not steps:
        if model.targets.kind != CLASSES:
            return None
        classes, predictor = model.targets.classes, model.predictor
        chances = model.probabilities if predictor.has_probabilities else None
        return Classifier(model, classes, model.predict, chances, model.decision_values)
    chances = getattr(estimator, "predict_proba", None)
    is_tagged = hasattr(estimator, "__sklearn_tags__")
    if chances is None and not (is_tagged and is_classifier(estimator)):
        return None
    if not hasattr(estimator, "classes_"):
        check_is_fitted(estimator)
    # It need have only the methods that the figure calls.
    predict, decide = lambda X: estimator.predict(X), lambda X: estimator.decision_function(X)
    return Classifier(None, estimator.classes_, predict, chances, decide)
