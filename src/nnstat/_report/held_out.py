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
from nnstat._report.inputs import Case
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


class Witness(NamedTuple):
    """A fitted model, and rows to try it on."""

    model: Any
    rows: Examples


@dataclass(frozen=True)
class Evidence:
    rows: Examples
    answers: dict[str, list[Forecast]]
    """Those of "model", "linear" and "constant" for the rows. Empty if there are none to be had."""
    method: str
    """How the rows were held out, or why they could not be."""
    witnesses: Sequence[Witness] = ()
    """Models that have not seen their rows."""
    doubts: Sequence[str] = ()


def gather(study: Case, test: Examples | None = None) -> Evidence:
    """From the test rows, or else from the ensemble's own folds, or else from copies."""
    test, doubts = (None, []) if test is None else _unseen_part(study, test)
    if test is not None:
        evidence = _on_test_rows(study, test)
    elif not study.subject.has_learned:
        evidence = on_other_rows(study)
    else:
        evidence = _from_own_folds(study) or _from_copies(study)
    if study.subject.has_learned and not study.may_be_training:
        warn(
            doubt := "X is not recognised as the table that the model was trained on. Pass the "
            "training rows as X, and other rows as X_test."
        )
        doubts.append(doubt)
    return replace(evidence, doubts=doubts)


def _unseen_part(study: Case, test: Examples) -> tuple[Examples | None, list[str]]:
    if not (seen := overlap(study, test)).any():
        return test, []
    if seen.all():
        doubt = "The test rows are all training rows, so the scores come from folds instead."
    else:
        doubt = (
            f"{int(seen.sum()):,} of the {counted(len(test), 'test row')} are also training rows, "
            "and are left out of the scores."
        )
    warn(doubt)
    return None if seen.all() else test[np.flatnonzero(~seen)], [doubt]


def _on_test_rows(study: Case, test: Examples) -> Evidence:
    answers = {"model": forecast(study.model, test.inputs, study.targets)}
    answers |= _baselines(study).forecasts(np.arange(len(study.examples)), test.inputs)
    return Evidence(test, answers, "the test table", [Witness(study.model, test)])


def on_other_rows(study: Case) -> Evidence:
    """For rows that are not the training table. The baselines have only these to learn from."""
    folds = _folds(study, study.examples, FOLDS)
    rows = _tested(study, folds)
    answers = {"model": forecast(study.model, rows.inputs, study.targets)}
    method = "the rows given, on which the baselines are cross-validated"
    answers |= _baselines(study).on_folds(folds)
    doubt = (
        "These rows are not the training table, so they are taken as unseen. If the model was "
        "trained on some of them, the scores flatter it."
    )
    doubts = [doubt] if study.subject.has_learned else []
    return Evidence(rows, answers, method, [Witness(study.model, rows)], doubts)


def with_a_witness(study: Case, evidence: Evidence) -> Evidence:
    """Out-of-fold predictions leave no model to try new things on, so fit one if that is quick."""
    n_rows = study.sampled_from or len(study.examples)
    if evidence.witnesses or not evidence.answers or n_rows not in _SPARE_COPY_ROWS:
        return evidence
    try:
        train, test = (_splitters_folds(study) or _folds(study, study.examples, 3))[-1]
        witness = Witness(_copy(study, study.examples[train]), study.examples[test])
    except ValueError:
        return evidence
    return replace(evidence, witnesses=[witness])


def _from_own_folds(study: Case) -> Evidence | None:
    model, examples = study.model, study.examples
    if not hasattr(model, "oof_prediction_") or study.has_new_groups:
        return None
    if not _stand_as_in_training(study):
        return None
    output = model.oof_prediction_
    waiting, folds = ~np.isnan(output.reshape(len(output), -1)).any(axis=1), []
    own = _splitters_folds(study)
    for train, test in own or _folds(study, examples, model.cv if _is_count(model.cv) else FOLDS):
        if len(test := test[waiting[test]]):
            folds.append((train, test))
            waiting[test] = False
    if not folds:
        return None
    rows = np.concatenate([test for _, test in folds])
    answers = {"model": from_output(output[rows], model, study.targets)}
    how = "the model's own folds" if own else describe_holdout(examples)
    method = f"{how}, by the members that did not train on each row"
    return Evidence(examples[rows], answers | _baselines(study).on_folds(folds), method)


def _stand_as_in_training(study: Case) -> bool:
    """Whether these are the training rows and their targets, in their order."""
    model, examples = study.model, study.examples
    if not (study.is_training and model._circumstances):
        return False
    try:
        _, coded, weights = _coded(model, y_of(examples, study.targets), weights_of(examples), 0)
    except ValueError:
        return False
    parsed = model.encoder_._parse_as_in_training(as_table(examples.inputs))
    return model._circumstances_of(parsed, coded, weights).order == model._circumstances.order


def _from_copies(study: Case) -> Evidence:
    examples, witnesses = study.examples, []
    try:
        folds = _splitters_folds(study) or _folds(study, examples, FOLDS)
        folds = [fold for fold in folds if weights_of(examples)[fold[1]].any()]
        folds = folds[-1:] if len(examples) >= ONE_SPLIT_ROWS else folds[-FOLDS:]
        for at, (train, test) in enumerate(folds):
            listener().progress("Scoring on held-out rows", at / len(folds))
            witnesses.append(Witness(_copy(study, examples[train]), examples[test]))
    except ValueError as error:
        return Evidence(examples, {}, f"A copy could not be fitted to part of the rows. {error}")
    with warnings.catch_warnings(action="ignore"):
        own = joined([forecast(copy, rows.inputs, study.targets) for copy, rows in witnesses])
    copies = "a copy of the model" if len(folds) == 1 else f"{len(folds)} copies of the model"
    answers = {"model": own, **_baselines(study).on_folds(folds)}
    method = f"{describe_holdout(examples)}, with {copies}"
    return Evidence(_tested(study, folds), answers, method, witnesses)


def _copy(study: Case, rows: Examples) -> Any:
    copy = clone(study.model)
    parameters = copy.get_params()
    quiet = {"verbose": False, "checkpoint": None}
    changes: dict[str, Any] = {name: value for name, value in quiet.items() if name in parameters}
    if parameters["random_state"] is None:
        changes["random_state"] = 0
    if "cv" in parameters and rows.moments is not None:
        changes["cv"] = _folds(study, rows, FOLDS)
    elif "cv" in parameters and not (_is_count(copy.cv) or hasattr(copy.cv, "split")):
        changes["cv"] = FOLDS
    with warnings.catch_warnings(action="ignore"):
        return fit_to(copy.set_params(**changes), rows, study.targets)


def _folds(study: Case, examples: Examples, count: int) -> list[Fold]:
    labels = None
    if (target := study.targets[0]).classes:
        labels = target.numbers(examples.targets.to_series()).astype(np.int64)
    return folds_for(examples, labels, _seed(study), count)


def _splitters_folds(study: Case) -> list[Fold]:
    """Those that the model was told to use, as for rows in time order. Empty if it was not."""
    cv, examples = getattr(study.model, "cv", None), study.examples
    if cv is None or _is_count(cv) or not (hasattr(cv, "split") or study.is_training):
        return []
    data = examples.inputs, np.asarray(y_of(examples, study.targets))
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            return make_folds(cv, len(examples), groups=examples.groups, data=data)
    except (ValueError, UserWarning):  # It needs groups that were not given, or splits some.
        return []


def _baselines(study: Case) -> Baselines:
    categorical = []
    if study.model.categorical_features is not None:
        columns = study.model.encoder_._columns
        categorical = [at for at, column in enumerate(columns) if column.levels]
    return Baselines(study.examples, study.targets, categorical, _seed(study))


def _tested(study: Case, folds: Sequence[Fold]) -> Examples:
    return study.examples[np.concatenate([test for _, test in folds])]


def _seed(study: Case) -> int:
    return int(study.model.random_state) if _is_count(study.model.random_state) else 0


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral)
