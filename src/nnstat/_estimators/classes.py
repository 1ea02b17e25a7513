"""What the classifiers built on networks share: the head for some classes, and its outputs."""

from typing import Any

import numpy as np

from nnstat._table.targets import Labels, class_factors, require_two_classes


def head_for(n_classes: int, multilabel: bool = False) -> tuple[str, int]:
    """The head's name and its number of outputs."""
    if multilabel:
        return "binary", n_classes
    return ("binary", 1) if n_classes == 2 else ("softmax", n_classes)


def both_columns(means: np.ndarray) -> np.ndarray:
    """Probabilities with a column for every class, where two classes have only one output."""
    return np.hstack([1 - means, means]) if means.shape[1] == 1 else means


def weighted_by_class(class_weight: Any, labels: Labels, weights: np.ndarray) -> np.ndarray:
    if class_weight is None:
        return weights
    weights = weights * class_factors(class_weight, labels, weights)[labels.codes]
    if not weights.any():
        require_two_classes(labels, weights)
    return weights
