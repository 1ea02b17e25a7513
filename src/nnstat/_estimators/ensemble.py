"""What the two ensemble estimators share."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from nnstat._estimators import rules
from nnstat._estimators.base import TableEstimator, fitting
from nnstat._fitting.ensemble import EnsembleSettings, EnsembleTask, fit_ensemble
from nnstat._fitting.intake import intake
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.record import Model
from nnstat._streaming.arguments import FitArguments
from nnstat._streaming.dataset import Dataset
from nnstat._streaming.stream import Stream
from nnstat._table.frames import as_frame

ENSEMBLE_RULES = {
    "effort": rules.one_of("fast", "balanced", "best"),
    "time_limit": rules.real("a positive number of seconds", lambda v: v > 0) | rules.NONE,
    "cv": rules.machine_whole(2)
    | rules.Rule(
        "a splitter or a list of (train, test) rows",
        lambda v: not isinstance(v, str) and (hasattr(v, "split") or isinstance(v, Iterable)),
    )
    | rules.NONE,
    "kernel_machine": rules.BOOLEAN,
    "n_jobs": rules.JOBS,
    "random_state": rules.SEED,
    "verbose": rules.VERBOSITY,
    **rules.LARGE_TABLES,
}


class EnsembleEstimator(EnsembleSettings, TableEstimator):
    _rules: ClassVar[dict[str, rules.Rule]] = ENSEMBLE_RULES

    @property
    def members_(self) -> Any:
        """``kind, weight`` for the networks together, and for each kernel machine."""
        model = self._current_model()
        members = model.predictor_as(EnsemblePredictor).members
        cells = {"kind": list(members), "weight": list(members.values())}
        return as_frame(cells, model.encoding.from_pandas)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share in the rise of the networks' held-out loss when it is shuffled."""
        shares = self._current_model().predictor_as(EnsemblePredictor).importances
        if shares is None:
            raise AttributeError(
                "This model's file is from a release without feature_importances_. Fit it again, "
                "or give held-out rows to nnstat.explain.importance."
            )
        return shares.copy()

    @fitting
    def _fit_ensemble(self, given: FitArguments) -> np.ndarray:
        """Returns the held-out predictions of the rows, or of a stream's sample."""
        with intake(self, given) as data:
            model, held_out = fit_ensemble(self, data, self._learn_task(data))
        self._keep_record(model)
        return held_out

    def _learn_task(self, data: Dataset) -> EnsembleTask:
        raise NotImplementedError

    def _edited_record(self, model: Model) -> Model:
        """Without `oof_prediction_`, a file holds no prediction for each training row."""
        model, predictor = super()._edited_record(model), model.predictor_as(EnsemblePredictor)
        if predictor.held_out is None or isinstance(vars(self).get("oof_prediction_"), np.ndarray):
            return model
        return replace(model, predictor=replace(predictor, held_out=None))

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        predictor = model.predictor_as(EnsemblePredictor)
        attributes = super()._fitted_attributes(model) | {
            "stopped_by_time_": predictor.stopped_by_time
        }
        if predictor.held_out is None:
            return attributes
        return attributes | {"oof_prediction_": predictor.held_out}

    def _could_have_fitted(self, model: Model) -> bool:
        is_ensemble = isinstance(model.predictor, EnsemblePredictor)
        return is_ensemble and model.targets.classifies == is_classifier(self)


def fit_to_stream(estimator: Any, stream: Stream) -> np.ndarray | None:
    """Returns an ensemble's held-out predictions for the sample, which its record leaves out."""
    if isinstance(estimator, EnsembleEstimator):
        return estimator._fit_ensemble(FitArguments(stream, None))  # noqa: SLF001
    estimator.fit(stream, None)
    return None
