"""Planes as a predictor: one for a number or two classes, else one for each against the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._files.records import require, require_array, storable
from nnstat._margin.calibration import log_odds_of
from nnstat._margin.rows import as_rows, scores
from nnstat._model.margin import FLOAT, MarginPredictor
from nnstat._model.record import Model
from nnstat._scipy import log_expit, softmax
from nnstat._table.coding import CLASSES, NUMBERS, Targets
from nnstat._table.encoding import Encoding


def positive_codes(n_classes: int) -> range:
    """The class on the positive side of each plane."""
    return range(n_classes == 2, n_classes)


@storable("perceptron_state")
@dataclass(frozen=True, eq=False)
class PerceptronState:
    n_updates: int = 0
    converged: bool = False
    averages: list[tuple[np.ndarray, np.ndarray, int]] | None = None
    """Each plane's progress, where the coefficients are a mean and not the place to go on from."""


@storable("plane_predictor")
@dataclass(frozen=True, eq=False)
class PlanePredictor(MarginPredictor):
    coef: np.ndarray
    intercept: np.ndarray
    n_iter: int = 0
    perceptron: PerceptronState | None = None

    @property
    def has_decision_values(self) -> bool:
        return self.margin is not None or self.perceptron is not None

    def values_at(self, features: np.ndarray) -> np.ndarray:
        values = scores(as_rows(features), self.coef) + self.intercept
        return values[:, 0] if values.shape[1] == 1 else values

    def raw_values(self, model: Model, X: Any) -> np.ndarray:
        return self.values_at(model.encoding.features(model.parse(X), FLOAT))

    def decision_values(self, model: Model, X: Any) -> np.ndarray:
        if self.sigmoids is None:
            return self.raw_values(model, X)
        if len(self.coef) == 1:
            return self._log_odds(self.raw_values(model, X))
        return log_odds_of(self.probabilities(model, X))

    def predict(self, model: Model, X: Any) -> np.ndarray:
        if not model.targets.classifies:
            return self.raw_values(model, X)
        values = model.decision_values(X)
        codes = (values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)
        return model.targets.classes[codes]

    def check(self, encoding: Encoding, targets: Targets) -> None:
        require(targets.kind == (CLASSES if self.has_decision_values else NUMBERS), "classes")
        require(self.margin is None or self.perceptron is None, "planes")
        require(targets.classifies or (targets.count == 1 and self.sigmoids is None), "targets")
        n_planes = len(positive_codes(len(targets.classes))) if targets.classifies else 1
        require_array(self.coef, (n_planes, encoding.n_features), "d", "coefficients")
        require_array(self.intercept, (n_planes,), "d", "intercepts")
        self._check_sigmoids(n_planes)
        averages = self.perceptron.averages if self.perceptron else None
        require(averages is None or len(averages) == n_planes, "averages")
        for plane, lagged, seen in averages or ():
            require(seen >= 0, "averages")
            for array in (plane, lagged):
                require_array(array, (encoding.n_features + 1,), "d", "averages")

    def _several_probabilities(self, model: Model, X: Any) -> np.ndarray:
        return softmax(log_expit(self._log_odds(self.raw_values(model, X))), axis=1)
