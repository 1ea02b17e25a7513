"""Predictions for rows that were not trained on, from wherever they can honestly be had."""

import numbers
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from nnstat._ensemble.folds import Fold, make_folds
from nnstat._errors import counted, warn
from nnstat._notices import listener
from nnstat._report.inputs import ReportInputs
from nnstat._report.repeats import overlap
from nnstat._scoring.baselines import Baselines
from nnstat._scoring.examples import Examples, weights_of
from nnstat._scoring.forecasts import Forecast, forecast, from_output, joined
from nnstat._scoring.holdout import FOLDS, ONE_SPLIT_ROWS, describe_holdout, folds_for
from nnstat._scoring.refits import fit_to, y_of
from nnstat._table.frames import as_table
from nnstat.inference._study import _coded

_SPARE_COPY_ROWS = range(60, 5001)
"""With fewer, a third is too little to judge by; with more, a fit is too long to wait for."""


class HeldOutFit(NamedTuple):
    """A fitted model, and rows to try it on."""

    model: Any
    rows: Examples


@dataclass(frozen=True)
class HeldOutResults:
    rows: Examples
    answers: dict[str, list[Forecast]]
    """Those of "model", "linear" and "constant" for the rows. Empty if there are none to be had."""
    method: str
    """How the rows were held out, or why they could not be."""
    fits: Sequence[HeldOutFit] = ()
    """Models that have not seen their rows."""
    caveats: Sequence[str] = ()


def held_out_results(inputs: ReportInputs, test: Examples | None = None) -> HeldOutResults:
    """From the test rows, or else from the ensemble's own folds, or else from copies."""
    test, caveats = (None, []) if test is None else _unseen_part(inputs, test)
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


def _unseen_part(inputs: ReportInputs, test: Examples) -> tuple[Examples | None, list[str]]:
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
    rows = _tested(inputs, folds)
    answers = {"model": forecast(inputs.model, rows.inputs, inputs.targets)}
    method = "the rows given, on which the baselines are cross-validated"
    answers |= _baselines(inputs).on_folds(folds)
    caveat = (
        "These rows are not the training table, so they are taken as unseen. If the model was "
        "trained on some of them, the scores flatter it."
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
        fit = HeldOutFit(_copy(inputs, inputs.examples[train]), inputs.examples[test])
    except ValueError:
        return held_out
    return replace(held_out, fits=[fit])


def _from_own_folds(inputs: ReportInputs) -> HeldOutResults | None:
    model, examples = inputs.model, inputs.examples
    if not hasattr(model, "oof_prediction_") or inputs.has_new_groups:
        return None
    if not _stand_as_in_training(inputs):
        return None
    output = model.oof_prediction_
    waiting, folds = ~np.isnan(output.reshape(len(output), -1)).any(axis=1), []
    own = _splitters_folds(inputs)
    for train, test in own or _folds(inputs, examples, model.cv if _is_count(model.cv) else FOLDS):
        if len(test := test[waiting[test]]):
            folds.append((train, test))
            waiting[test] = False
    if not folds:
        return None
    rows = np.concatenate([test for _, test in folds])
    answers = {"model": from_output(output[rows], model, inputs.targets)}
    how = "the model's own folds" if own else describe_holdout(examples)
    method = f"{how}, by the members that did not train on each row"
    return HeldOutResults(examples[rows], answers | _baselines(inputs).on_folds(folds), method)


def _stand_as_in_training(inputs: ReportInputs) -> bool:
    """Whether these are the training rows and their targets, in their order."""
    model, examples = inputs.model, inputs.examples
    if not (inputs.is_training and model._circumstances):
        return False
    try:
        _, coded, weights = _coded(model, y_of(examples, inputs.targets), weights_of(examples), 0)
    except ValueError:
        return False
    parsed = model.encoder_._parse_as_in_training(as_table(examples.inputs))
    return model._circumstances_of(parsed, coded, weights).order == model._circumstances.order


def _from_copies(inputs: ReportInputs) -> HeldOutResults:
    examples, fits = inputs.examples, []
    try:
        folds = _splitters_folds(inputs) or _folds(inputs, examples, FOLDS)
        folds = [fold for fold in folds if weights_of(examples)[fold[1]].any()]
        folds = folds[-1:] if len(examples) >= ONE_SPLIT_ROWS else folds[-FOLDS:]
        for at, (train, test) in enumerate(folds):
            listener().progress("Scoring on held-out rows", at / len(folds))
            fits.append(HeldOutFit(_copy(inputs, examples[train]), examples[test]))
    except ValueError as error:
        return HeldOutResults(
            examples, {}, f"A copy could not be fitted to part of the rows. {error}"
        )
    with warnings.catch_warnings(action="ignore"):
        own = joined([forecast(copy, rows.inputs, inputs.targets) for copy, rows in fits])
    copies = "a copy of the model" if len(folds) == 1 else f"{len(folds)} copies of the model"
    answers = {"model": own, **_baselines(inputs).on_folds(folds)}
    method = f"{describe_holdout(examples)}, with {copies}"
    return HeldOutResults(_tested(inputs, folds), answers, method, fits)


def _copy(inputs: ReportInputs, rows: Examples) -> Any:
    copy = clone(inputs.model)
    parameters = copy.get_params()
    quiet = {"verbose": False, "checkpoint": None}
    changes: dict[str, Any] = {name: value for name, value in quiet.items() if name in parameters}
    if parameters["random_state"] is None:
        changes["random_state"] = 0
    if "cv" in parameters and rows.moments is not None:
        changes["cv"] = _folds(inputs, rows, FOLDS)
    elif "cv" in parameters and not (_is_count(copy.cv) or hasattr(copy.cv, "split")):
        changes["cv"] = FOLDS
    with warnings.catch_warnings(action="ignore"):
        return fit_to(copy.set_params(**changes), rows, inputs.targets)


def _folds(inputs: ReportInputs, examples: Examples, count: int) -> list[Fold]:
    labels = None
    if (target := inputs.targets[0]).classes:
        labels = target.numbers(examples.targets.to_series()).astype(np.int64)
    return folds_for(examples, labels, _seed(inputs), count)


def _splitters_folds(inputs: ReportInputs) -> list[Fold]:
    """Those that the model was told to use, as for rows in time order. Empty if it was not."""
    cv, examples = getattr(inputs.model, "cv", None), inputs.examples
    if cv is None or _is_count(cv) or not (hasattr(cv, "split") or inputs.is_training):
        return []
    data = examples.inputs, np.asarray(y_of(examples, inputs.targets))
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            return make_folds(cv, len(examples), groups=examples.groups, data=data)
    except (ValueError, UserWarning):  # It needs groups that were not given, or splits some.
        return []


def _baselines(inputs: ReportInputs) -> Baselines:
    categorical = []
    if inputs.model.categorical_features is not None:
        columns = inputs.model.encoder_._columns
        categorical = [at for at, column in enumerate(columns) if column.levels]
    return Baselines(inputs.examples, inputs.targets, categorical, _seed(inputs))


def _tested(inputs: ReportInputs, folds: Sequence[Fold]) -> Examples:
    return inputs.examples[np.concatenate([test for _, test in folds])]


def _seed(inputs: ReportInputs) -> int:
    return int(inputs.model.random_state) if _is_count(inputs.model.random_state) else 0


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral)
