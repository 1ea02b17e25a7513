"""Held-out predictions: from test rows, an ensemble's own folds, or copies of the model."""

import numbers
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nnstat._cluster.executors import Call
from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import InputError, counted, warn
from nnstat._model.record import Model
from nnstat._report.inputs import ReportInputs
from nnstat._report.repeats import overlap
from nnstat._scoring import refits
from nnstat._scoring.baselines import Baselines
from nnstat._scoring.examples import Examples, weights_of
from nnstat._scoring.forecasts import Forecast, forecast
from nnstat._scoring.holdout import FOLDS, ONE_SPLIT_ROWS, describe_holdout, folds_for
from nnstat._scoring.refits import HeldOutFit, OutOfFold, y_of
from nnstat._streaming.dataset import Dataset

_SPARE_COPY_ROWS = range(60, 5001)
"""With fewer, a third is too little to judge by; with more, a fit is too long to wait for."""


@dataclass(frozen=True)
class HeldOutResults:
    rows: Examples
    answers: dict[str, list[Forecast]]
    """Those of "model", "linear" and "constant" for the rows. Empty if there are none to be had."""
    method: str
    """How the rows were held out, or why they could not be."""
    fits: Sequence[HeldOutFit] = ()
    """Models, each with rows that were held out from it."""
    caveats: Sequence[str] = ()


def held_out_results(inputs: ReportInputs, test: Examples | None = None) -> HeldOutResults:
    """From the test rows, or else from the ensemble's own folds, or else from copies."""
    test, caveats = (None, []) if test is None else _held_out_part(inputs, test)
    if test is not None:
        held_out = _on_test_rows(inputs, test)
    elif not inputs.subject.has_learned:
        held_out = on_other_rows(inputs)
    else:
        held_out = _from_own_folds(inputs) or _from_copies(inputs)
    if inputs.subject.has_learned and not inputs.may_be_training:
        warn(
            caveat := "X is not recognised as the table that the model was trained on. Pass the "
            "training rows as X, and other rows as X_test."
        )
        caveats.append(caveat)
    return replace(held_out, caveats=caveats)


def _held_out_part(inputs: ReportInputs, test: Examples) -> tuple[Examples | None, list[str]]:
    if not (seen := overlap(inputs, test)).any():
        return test, []
    if seen.all():
        caveat = "The test rows are all training rows, so the scores come from folds instead."
    else:
        caveat = (
            f"{int(seen.sum()):,} of the {counted(len(test), 'test row')} are also training rows, "
            "and are left out of the scores."
        )
    warn(caveat)
    return None if seen.all() else test[np.flatnonzero(~seen)], [caveat]


def _on_test_rows(inputs: ReportInputs, test: Examples) -> HeldOutResults:
    answers = {"model": forecast(inputs.model, test.inputs, inputs.targets)}
    answers |= _baselines(inputs).forecasts(np.arange(len(inputs.examples)), test.inputs)
    return HeldOutResults(test, answers, "the test table", [HeldOutFit(inputs.model, test)])


def on_other_rows(inputs: ReportInputs) -> HeldOutResults:
    """For rows that are not the training table. The baselines have only these to learn from."""
    folds = _folds(inputs, inputs.examples, FOLDS)
    rows = inputs.examples[np.concatenate([test for _, test in folds])]
    answers = {"model": forecast(inputs.model, rows.inputs, inputs.targets)}
    method = "the rows given, on which the baselines are cross-validated"
    answers |= _baselines(inputs).on_folds(folds)
    caveat = (
        "These rows are not the training table, so they are taken as held out. If the model was "
        "trained on some of them, the scores are optimistic."
    )
    caveats = [caveat] if inputs.subject.has_learned else []
    return HeldOutResults(rows, answers, method, [HeldOutFit(inputs.model, rows)], caveats)


def with_a_held_out_fit(inputs: ReportInputs, held_out: HeldOutResults) -> HeldOutResults:
    """Out-of-fold predictions leave no model to try new things on, so fit one if that is quick."""
    n_rows = inputs.sampled_from or len(inputs.examples)
    if held_out.fits or not held_out.answers or n_rows not in _SPARE_COPY_ROWS:
        return held_out
    try:
        train, test = (_splitters_folds(inputs) or _folds(inputs, inputs.examples, 3))[-1]
        fit = HeldOutFit(_fitted_copy(inputs, train), inputs.examples[test])
    except InputError:
        return held_out
    return replace(held_out, fits=[fit])


def _from_own_folds(inputs: ReportInputs) -> HeldOutResults | None:
    model, examples = inputs.model, inputs.examples
    output = model.predictor.held_out
    if output is None or inputs.has_new_groups or not _stand_as_in_training(inputs):
        return None
    given, cv = _splitters_folds(inputs), inputs.estimator.cv
    folds = given or _folds(inputs, examples, cv if _is_count(cv) else FOLDS)
    if (own := refits.from_members(output, model, inputs.targets, folds)) is None:
        return None
    how = "the model's own folds" if given else describe_holdout(examples)
    return _with_baselines(inputs, own, f"{how}, by the members that held each row out")


def _stand_as_in_training(inputs: ReportInputs) -> bool:
    """Whether these are the training rows and their targets, in their order."""
    model, examples = inputs.model, inputs.examples
    if not (inputs.is_training and model.circumstances):
        return False
    try:
        data = Dataset.of(examples.inputs, y_of(examples, inputs.targets), examples.weights)
        rows = model.coded_as_in_training(data)
    except InputError:
        return False
    return rows.circumstances(model.encoding).order == model.circumstances.order


def _from_copies(inputs: ReportInputs) -> HeldOutResults:
    examples = inputs.examples
    try:
        folds = _splitters_folds(inputs) or _folds(inputs, examples, FOLDS)
        folds = [fold for fold in folds if weights_of(examples)[fold[1]].any()]
        folds = folds[-1:] if len(examples) >= ONE_SPLIT_ROWS else folds[-FOLDS:]
        own = refits.cross_fit(Call(_fitted_copy, inputs), examples, inputs.targets, folds)
    except InputError as error:
        why_not = f"A copy could not be fitted to part of the rows. {error}"
        return HeldOutResults(examples, {}, why_not)
    copies = "a copy of the model" if len(folds) == 1 else f"{len(folds)} copies of the model"
    return _with_baselines(inputs, own, f"{describe_holdout(examples)}, with {copies}")


def _with_baselines(inputs: ReportInputs, own: OutOfFold, method: str) -> HeldOutResults:
    answers = {"model": own.forecasts, **_baselines(inputs).on_folds(own.folds)}
    return HeldOutResults(inputs.examples[own.positions], answers, method, own.fits)


def _fitted_copy(inputs: ReportInputs, train: np.ndarray) -> Model:
    """Silent, seeded, and with folds that suit the rows that it is given."""
    rows, parameters = inputs.examples[train], inputs.estimator.get_params()
    changes: dict[str, Any] = {"verbose": False} if "verbose" in parameters else {}
    if parameters["random_state"] is None:
        changes["random_state"] = 0
    if "cv" in parameters and rows.moments is not None:
        changes["cv"] = _folds(inputs, rows, FOLDS)
    elif "cv" in parameters and not (_is_count(cv := parameters["cv"]) or hasattr(cv, "split")):
        changes["cv"] = FOLDS
    copy = refits.copy_for_refit(inputs.estimator, keep_checkpoint=False, **changes)
    return refits.fit_to(copy, rows, inputs.targets)


def _folds(inputs: ReportInputs, examples: Examples, count: int) -> list[Fold]:
    return folds_for(examples, inputs.targets, _seed(inputs), count)


def _splitters_folds(inputs: ReportInputs) -> list[Fold]:
    """Those that the model was told to use, as for rows in time order. Empty if it was not."""
    cv, examples = inputs.estimator.get_params().get("cv"), inputs.examples
    if cv is None or _is_count(cv) or not (hasattr(cv, "split") or inputs.is_training):
        return []
    data = examples.inputs, np.asarray(y_of(examples, inputs.targets))
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            return make_folds(cv, len(examples), groups=examples.groups, data=data)
    except (InputError, UserWarning):  # It needs groups that were not given, or splits some.
        return []


def _baselines(inputs: ReportInputs) -> Baselines:
    categorical = []
    if inputs.estimator.categorical_features is not None:
        columns = inputs.model.encoding.columns
        categorical = [at for at, column in enumerate(columns) if column.levels]
    return Baselines(inputs.examples, inputs.targets, categorical, _seed(inputs))


def _seed(inputs: ReportInputs) -> int:
    return int(inputs.estimator.random_state) if _is_count(inputs.estimator.random_state) else 0


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral)
