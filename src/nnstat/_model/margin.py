"""What the predictors of planes and of kernel machines share: a margin, and Platt's sigmoids."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._files.records import require_array, storable
from nnstat._model.record import Model, Predictor
from nnstat._scipy import expit

FLOAT = np.dtype(np.float64)


@storable("margin")
@dataclass(frozen=True, eq=False)
class Margin:
    """Of the first machine, which with two classes is the only one."""

    norm: float
    """‖β‖"""
    slack: np.ndarray | None
    """Each training row's, for two classes."""

    @property
    def width(self) -> float:
        return 2 / self.norm if self.norm else np.inf


@dataclass(frozen=True, eq=False, kw_only=True)
class MarginPredictor(Predictor):
    margin: Margin | None = None
    """None for a perceptron or a regression."""
    sigmoids: np.ndarray | None = None
    """For each machine, the slope and offset of its log-odds."""

    @property
    def has_probabilities(self) -> bool:
        return self.sigmoids is not None

    def raw_values(self, model: Model, X: Any) -> np.ndarray:
        """The decision values before calibration: one for each row, if there is one machine."""
        raise NotImplementedError

    def signed_distance(self, model: Model, X: Any) -> np.ndarray:
        assert self.margin is not None
        with np.errstate(invalid="ignore"):
            return self.raw_values(model, X) * (self.margin.width / 2)

    def probabilities(self, model: Model, X: Any) -> np.ndarray:
        if len(model.targets.classes) > 2:
            return self._several_probabilities(model, X)
        odds = self._log_odds(self.raw_values(model, X))
        return expit(np.column_stack([-odds, odds]))

    def log_probabilities(self, model: Model, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(model.probabilities(X))

    def _several_probabilities(self, model: Model, X: Any) -> np.ndarray:
        raise NotImplementedError

    def _log_odds(self, values: np.ndarray) -> np.ndarray:
        """Calibrate decision values, whose last axis is the machines if there are several."""
        assert self.sigmoids is not None
        return values * self.sigmoids[:, 0] + self.sigmoids[:, 1]

    def _check_sigmoids(self, n_machines: int) -> None:
        if self.sigmoids is not None:
            require_array(self.sigmoids, (n_machines, 2), "d", "calibration")
