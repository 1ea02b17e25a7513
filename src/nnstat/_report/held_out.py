"""Held-out predictions: from test rows, an ensemble's own folds, or copies of the model."""

import numbers
from typing import Any

import numpy as np

from nnstat._cluster.executors import Call
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import InputError, all_silenced, collecting, counted, warn
from nnstat._fitting.distillation import distilled
from nnstat._model.record import Model
from nnstat._report.inputs import ReportInputs
from nnstat._scoring import refits
from nnstat._scoring.baselines import Baselines
from nnstat._scoring.examples import Examples
from nnstat._scoring.folds import FOLDS, ONE_SPLIT_ROWS, describe_holdout, folds_for
from nnstat._scoring.forecasts import forecast
from nnstat._scoring.refits import HeldOutFit, HeldOutResults, OutOfFold
from nnstat._scoring.repeats import TrainingRows
from nnstat._streaming.dataset import Dataset

_SPARE_COPY_ROWS = range(60, 5001)
"""With fewer, a third is too little to judge by; with more, a fit is too long to wait for."""


def held_out_results(inputs: ReportInputs, test: Examples | None = None) -> HeldOutResults:
    """From the test rows, or else from the ensemble's own folds, or else from copies."""
    test, caveats = (None, []) if test is None else _held_out_part(inputs, test)
    if test is not None:
        held_out = _baselines(inputs).beside_model(inputs.model, test)
    elif not inputs.subject.has_learned:
        held_out = on_other_rows(inputs)
    else:
        held_out = _from_own_folds(inputs) or _from_copies(inputs)
    if inputs.subject.has_learned and not inputs.may_be_training:
        caveat = (
            "X is not recognised as the table that the model was trained on. Pass the "
            "training rows as X, and other rows as X_test."
        )
        warn(caveat, kind="not_training_rows")
        caveats.append(caveat)
    return held_out._replace(caveats=caveats)


def _held_out_part(inputs: ReportInputs, test: Examples) -> tuple[Examples | None, list[str]]:
    if not (shared := TrainingRows(inputs.model, inputs.examples, inputs.copies).among(test)).any():
        return test, []
    count = int(shared.sum())
    if shared.all():
        caveat = "The test rows are all training rows, so the report scores on folds instead."
    else:
        caveat = (
            f"{count:,} of the {counted(len(test), 'test row')} are also training rows, "
            "and are left out of the report's scores."
        )
    warn(caveat, kind="training_rows", count=count)
    return None if shared.all() else test[np.flatnonzero(~shared)], [caveat]


def on_other_rows(inputs: ReportInputs) -> HeldOutResults:
    """For rows that are not the training table. The baselines have only these to learn from."""
    folds = inputs.folds(FOLDS)
    rows = inputs.examples[np.concatenate([test for _, test in folds])]
    forecasts = forecast(inputs.model, rows.inputs, inputs.targets)
    own = OutOfFold(folds, forecasts, [HeldOutFit(inputs.model, rows)])
    method = "the rows given, on which the baselines are cross-validated"
    caveat = (
        "These rows are not the training table, so they are taken as held out. If the model was "
        "trained on some of them, the scores are optimistic."
    )
    caveats = [caveat] if inputs.subject.has_learned else []
    return _baselines(inputs).beside_folds(own, method)._replace(caveats=caveats)


def with_a_held_out_fit(inputs: ReportInputs, held_out: HeldOutResults) -> HeldOutResults:
    """Out-of-fold predictions leave no model to try new things on, so fit one if that is quick."""
    n_rows = inputs.sampled_from or len(inputs.examples)
    if held_out.fits or not held_out.answers or n_rows not in _SPARE_COPY_ROWS:
        return held_out
    try:
        train, test = (_splitters_folds(inputs) or inputs.folds(3))[-1]
        fit = HeldOutFit(_fitted_copy(inputs, train), inputs.examples[test])
    except InputError:
        return held_out
    return held_out._replace(fits=[fit])


def _from_own_folds(inputs: ReportInputs) -> HeldOutResults | None:
    model, examples = inputs.model, inputs.examples
    output = model.predictor.held_out
    if output is None or inputs.has_new_groups or not _stand_as_in_training(inputs):
        return None
    given, cv = _splitters_folds(inputs), inputs.estimator.cv
    folds = given or inputs.folds(cv if _is_count(cv) else FOLDS)
    if (own := refits.from_members(output, model, inputs.targets, folds)) is None:
        return None
    how = "the model's own folds" if given else describe_holdout(examples)
    return _baselines(inputs).beside_folds(own, f"{how}, by the members that held each row out")


def _stand_as_in_training(inputs: ReportInputs) -> bool:
    """Whether these are the training rows and their targets, in their order."""
    model, examples = inputs.model, inputs.examples
    if not (inputs.is_training and model.circumstances):
        return False
    try:
        data = Dataset.of(examples.inputs, examples.y(), examples.weights)
        rows = model.coded_as_in_training(data)
    except InputError:
        return False
    return rows.circumstances(model.encoding).order == model.circumstances.order


def _from_copies(inputs: ReportInputs) -> HeldOutResults:
    examples = inputs.examples
    try:
        folds = _splitters_folds(inputs) or inputs.folds(FOLDS)
        folds = [fold for fold in folds if examples.frequencies[fold[1]].any()]
        folds = folds[-1:] if len(examples) >= ONE_SPLIT_ROWS else folds[-FOLDS:]
        own = refits.cross_fit(Call(_fitted_copy, inputs), examples, folds)
    except InputError as error:
        why_not = f"A copy could not be fitted to part of the rows. {error}"
        return HeldOutResults(examples, {}, why_not)
    copies = "a copy of the model" if len(folds) == 1 else f"{len(folds)} copies of the model"
    return _baselines(inputs).beside_folds(own, f"{describe_holdout(examples)}, with {copies}")


def _fitted_copy(inputs: ReportInputs, train: np.ndarray) -> Model:
    """Silent, seeded, and with folds that suit the rows that it is given."""
    rows, parameters = inputs.examples[train], inputs.estimator.get_params()
    changes: dict[str, Any] = {"verbose": False} if "verbose" in parameters else {}
    if parameters["random_state"] is None:
        changes["random_state"] = 0
    if "cv" in parameters and rows.moments is not None:
        changes["cv"] = folds_for(rows, inputs.seed, FOLDS)
    elif "cv" in parameters and not (_is_count(cv := parameters["cv"]) or hasattr(cv, "split")):
        changes["cv"] = FOLDS
    copy = refits.copy_for_refit(inputs.estimator, keep_checkpoint=False, **changes)
    model = refits.fit_to(copy, rows)
    if inputs.model.predictor.is_distilled:
        return distilled(model, model.parse(rows.inputs), inputs.seed)
    return model


def _splitters_folds(inputs: ReportInputs) -> list[Fold]:
    """Those that the model was told to use, as for rows in time order. Empty if it was not."""
    cv, examples = inputs.estimator.get_params().get("cv"), inputs.examples
    if cv is None or _is_count(cv) or not (hasattr(cv, "split") or inputs.is_training):
        return []
    data = examples.inputs, np.asarray(examples.y())
    try:
        with all_silenced(), collecting() as splits_groups:
            folds = make_folds(cv, len(examples), groups=examples.groups, data=data)
    except InputError:  # It needs groups that were not given.
        return []
    return [] if splits_groups else folds


def _baselines(inputs: ReportInputs) -> Baselines:
    categorical, columns = [], inputs.model.encoding.columns
    if inputs.estimator.categorical_features is not None:
        categorical = [
            at for at, column in enumerate(columns) if column.levels and not column.basis
        ]
    return Baselines(inputs.model, inputs.examples, categorical, inputs.seed)


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral)
