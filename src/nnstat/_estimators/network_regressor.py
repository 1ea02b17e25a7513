"""What the two single-network regressors share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from nnstat._errors import warn
from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.network import NetworkEstimator, takes_steps
from nnstat._estimators.network_fitting import Outcome
from nnstat._estimators.piecewise import scoring
from nnstat._estimators.scaled_targets import TargetScale
from nnstat._estimators.uncertainty import BOUNDS, Intervals
from nnstat._network.spread import Spread, judge_spread


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkRegressor(RegressorMixin, Intervals, NetworkEstimator):
    target_bounds: Any = None

    _rules: ClassVar[dict[str, rules.Rule]] = NetworkEstimator._rules | {"target_bounds": BOUNDS}

    score = scoring(RegressorMixin.score)

    @available_if(takes_steps)
    @fitting
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more pass over these rows. The first call fixes the encoding and the scales."""
        return self._partial_fit(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _scales_target(self) -> bool:
        return self.standardize

    def _learn_targets(self, y: Any, weights: np.ndarray, partial: bool) -> None:
        targets = self._bounded_targets(y, weights)
        self._target_scale = (
            TargetScale.learn(targets, weights)
            if self._scales_target()
            else TargetScale.identity(targets.shape[1])
        )

    def _code_targets(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._target_scale.scaled(self._bounded_targets(y, weights)), weights

    def _adopt(self, outcome: Outcome, partial: bool = False) -> None:
        super()._adopt(outcome, partial)
        self._adopt_spread(judge_spread(outcome.plan, outcome.best, partial))

    def _adopt_spread(self, spread: Spread) -> None:
        self._spread_is_doubtful = spread.share > 1 / 3

    def _doubt_spread(self) -> None:
        if self._spread_is_doubtful:
            warn(
                "This network's spread was not measured on held-out rows, and it is too flexible "
                "to trust its residuals, so its distribution may be too narrow. Call "
                "conformalize on other rows and use predict_interval, or use TabularRegressor."
            )
