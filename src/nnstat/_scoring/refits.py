"""Fitting a model to some examples, and copies of it to their folds."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from nnstat._cluster.executors import Call, executor
from nnstat._ensemble.folds import Fold
from nnstat._errors import all_silenced
from nnstat._estimators.base import TableEstimator, fitted
from nnstat._model.record import Model
from nnstat._progress import Listener, listener, listening
from nnstat._scoring.examples import Examples
from nnstat._scoring.forecasts import Forecast, forecast, from_output, joined
from nnstat._scoring.targets import Target

_TASK = "Scoring on held-out rows"


class HeldOutFit(NamedTuple):
    """A fitted model, and rows to measure it on."""

    model: Model
    rows: Examples


class OutOfFold(NamedTuple):
    """Forecasts for the held-out rows of each fold, one fold after another."""

    folds: Sequence[Fold]
    forecasts: list[Forecast]
    fits: Sequence[HeldOutFit] = ()
    """The copies that made them, if any did."""


class HeldOutResults(NamedTuple):
    rows: Examples
    answers: dict[str, list[Forecast]]
    """Those of "model", "linear" and "constant" for the rows. Empty if there are none to be had."""
    method: str
    """How the rows were held out, or why they could not be."""
    fits: Sequence[HeldOutFit] = ()
    """Models, each with rows that were held out from it."""
    caveats: Sequence[str] = ()


def takes_groups(estimator: TableEstimator) -> bool:
    return "groups" in inspect.signature(estimator.fit).parameters


def fit_to(estimator: TableEstimator, examples: Examples) -> Model:
    groups = {"groups": examples.groups} if takes_groups(estimator) else {}
    return fitted(estimator.fit(examples.inputs, examples.y(), examples.weights, **groups))


def copy_for_refit(
    estimator: TableEstimator, *, keep_checkpoint: bool, **changes: Any
) -> TableEstimator:
    """An unfitted copy. Only with `keep_checkpoint` does it write to the original's folder."""
    if not keep_checkpoint and "checkpoint" in estimator.get_params():
        changes["checkpoint"] = None
    return clone(estimator).set_params(**changes)


def cross_fit(
    fit_copy: Callable[[np.ndarray], Model],
    examples: Examples,
    folds: Sequence[Fold],
    on_cluster: bool = False,
) -> OutOfFold:
    """From a copy for each fold, which `fit_copy` fits to the positions of its training rows."""
    calls = [Call(_fit_and_forecast, fit_copy, examples, fold) for fold in folds]
    if on_cluster:
        results = executor().run(calls, 1, _TASK)
    else:
        results = []
        for number, call in enumerate(calls):
            with listening(share := _Share(listener(), number, len(calls))):
                share.progress(_TASK, 0)
                results.append(call())
    copies, forecasts = zip(*results, strict=True)
    fits = [HeldOutFit(copy, examples[test]) for copy, (_, test) in zip(copies, folds, strict=True)]
    return OutOfFold(folds, joined(forecasts), fits)


def from_members(
    output: np.ndarray | None, model: Model, targets: Sequence[Target], folds: Sequence[Fold]
) -> OutOfFold | None:
    """From an ensemble's own out-of-fold `output`, which is NaN for rows that it never held out.

    Each row is scored once, in the first fold that holds it out.
    """
    if output is None:
        return None
    waiting, kept = ~np.isnan(output.reshape(len(output), -1)).any(axis=1), []
    for train, test in folds:
        if len(test := test[waiting[test]]):
            kept.append((train, test))
            waiting[test] = False
    parts = [from_output(output[test], model, targets) for _, test in kept]
    return OutOfFold(kept, joined(parts)) if kept else None


def _fit_and_forecast(
    fit_copy: Callable[[np.ndarray], Model], examples: Examples, fold: Fold
) -> tuple[Model, list[Forecast]]:
    train, test = fold
    with all_silenced():  # The fit to all rows has given them.
        copy = fit_copy(train)
        return copy, forecast(copy, examples.inputs[test], examples.targets)


class _Share(Listener):
    """Shows the progress of one fold as a part of all of them."""

    def __init__(self, whole: Listener, number: int, count: int) -> None:
        self._whole, self._number, self._count = whole, number, count

    def progress(self, task: str, done: float) -> None:
        self._whole.progress(_TASK, (self._number + done) / self._count)

    def note(self, message: str) -> None:
        self._whole.note(message)
