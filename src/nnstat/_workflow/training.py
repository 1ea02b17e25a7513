"""From a table and the flags of `fit` to a fitted model and its held-out scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._cluster.executors import Call, executor
from nnstat._errors import InputError, counted, listing
from nnstat._estimators.base import TableEstimator, fitted, keep
from nnstat._estimators.ensemble import fit_to_stream
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._reading.sources.pieces import after, placing
from nnstat._scoring import refits
from nnstat._scoring.baselines import Baselines
from nnstat._scoring.examples import Examples, Roles, examples_in, voice_doubts
from nnstat._scoring.forecasts import Forecast, forecast
from nnstat._scoring.holdout import FOLDS, ONE_SPLIT_ROWS, Fold, describe_holdout, folds_for
from nnstat._scoring.metrics import truth_of
from nnstat._scoring.refits import HeldOutFit, OutOfFold
from nnstat._scoring.tally import Tally
from nnstat._scoring.targets import (
    UNKNOWN_CLASS,
    Target,
    as_class_labels,
    choose_task,
    class_target,
    task_of,
)
from nnstat._scoring.tasks import CLASSIFICATION, REGRESSION
from nnstat._streaming.stream import Stream
from nnstat._workflow.model_kinds import build, kind_named
from nnstat._workflow.provenance import Provenance

_LEAST_ROWS = 4

Answers = tuple[Examples, dict[str, list[Forecast]]]
"""Some rows, and the forecasts for them of the model and of each baseline."""


@dataclass(frozen=True)
class FitRequest:
    """The flags of `fit` that are about the model. `flags` and `settings` are its parameters."""

    roles: Roles
    model: str = "auto"
    task: str | None = None
    positive: str | None = None
    seed: int = 0
    flags: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)


class Training:
    """Made from a table, with every mistake that shows beforehand refused; then `run`.

    With a stream, the table is its sample, and the examples stand for all of its rows.
    """

    def __init__(self, reading: Reading, request: FitRequest, stream: Stream | None = None) -> None:
        self.roles = roles = request.roles.found_in(reading.table.columns)
        others = roles.reasons()
        inputs = [name for name in reading.table.columns if name not in others]
        if not inputs:
            raise InputError("No column is left to predict from. Check the separator and --drop.")
        voice_doubts(reading, [*inputs, *roles.weight, *roles.time], roles.target)
        with placing(stream.row_number if stream else after(0)):
            examples = examples_in(reading.table, roles, inputs)
        self.examples, self.targets = _with_targets(examples, reading, request)
        self._method, self._n_rows, self._stream = describe_holdout(examples), len(examples), None
        if stream and not stream.is_whole:
            self._stream = replace(stream, y_of=Call(_y_of, self.targets))
            self._n_rows = stream.survey.n_read - stream.survey.n_unknown
            self._method += ", on a sample"
            units, moments = stream.bucketing.apart(stream.buckets)
            groups = units if roles.group or not roles.time else None
            self.examples = replace(
                self.examples, weights=stream.weights, groups=groups, moments=moments
            )
        self.held_out: Answers
        self.copies: Sequence[HeldOutFit] = ()
        self.provenance = Provenance.of_training(reading, roles, self.targets)
        self._seed = request.seed
        self._categorical = [name for name in roles.categorical if name in inputs]
        task = task_of(self.targets)
        job = "multi_label" if task == CLASSIFICATION and len(self.targets) > 1 else task
        flags = {"random_state": request.seed, "categorical_features": self._categorical or None}
        self.estimator = build(request.model, job, {**request.flags, **flags}, request.settings)

    def run(self, test: Iterable[Examples] | None = None) -> dict[str, Any]:
        """Fit to all rows. Return the scores on `test`'s pieces, or on held-out rows."""
        model, output = self._fit_all_rows()
        check_seed(self._seed)  # The model has not, if --set gave it a random_state.
        baselines = Baselines(self.examples, self.targets, self._categorical, self._seed)
        tallies: dict[str, Tally] = {}
        for piece in [None] if test is None else test:
            held_out = (
                self._tested(model, piece, baselines)
                if piece
                else self._cross_validated(model, output, baselines)
            )
            self.held_out = self.held_out if tallies else held_out
            for name, answer in held_out[1].items():
                tally = Tally.of(held_out[0], self.targets, answer)
                tallies[name] = tallies.get(name, Tally()) + tally
        results = {name: tally.scores() for name, tally in tallies.items()}
        method = self._method if test is None else "the test table"
        summary = {
            "task": task_of(self.targets),
            "rows": self._n_rows,
            **results.pop("model"),
            "held_out": {"rows": tallies["model"].rows, "method": method},
            "baselines": {name: result["metrics"] for name, result in results.items()},
        }
        provenance = replace(self.provenance, summary=summary).as_dict()
        keep(self.estimator, replace(model, provenance=provenance))
        if (
            "checkpoint" in self.estimator.get_params()
        ):  # a later refit has no business in that folder
            self.estimator.set_params(checkpoint=None)
        return summary

    def _tested(self, model: Model, test: Examples, baselines: Baselines) -> Answers:
        answers = {"model": forecast(model, test.inputs, self.targets)}
        return test, answers | baselines.forecasts(np.arange(len(self.examples)), test.inputs)

    def _fit_all_rows(self) -> tuple[Model, np.ndarray | None]:
        estimator, data = self.estimator, (self.examples, self.targets, self._stream)
        if self.examples.moments is None or "cv" not in estimator.get_params():
            return _fit(estimator, *data)
        count = estimator.cv
        result = _fit(estimator.set_params(cv=self._folds()), *data)
        estimator.set_params(cv=count)  # the lists of rows would only swell the model file
        return result

    def _folds(self) -> list[Fold]:
        count = self.estimator.get_params().get("cv")
        count = count if isinstance(count, int) and count > 1 else FOLDS
        return folds_for(self.examples, self.targets, self._seed, count)

    def _cross_validated(
        self, model: Model, output: np.ndarray | None, baselines: Baselines
    ) -> Answers:
        folds = self._folds()
        own = refits.from_members(output, model, self.targets, folds)
        own = own or self._from_copies(folds[-1:] if self._n_rows >= ONE_SPLIT_ROWS else folds)
        self.copies = own.fits
        tested = self.examples[own.positions]
        return tested, {"model": own.forecasts, **baselines.on_folds(own.folds)}

    def _from_copies(self, folds: Sequence[Fold]) -> OutOfFold:
        on_cluster = not executor().is_local and len(folds) > 1 and not self._stream
        data = self.examples, self.targets, self._stream
        # The workers need not see the checkpoint's folder.
        fit_copy = Call(_fitted_copy, self.estimator, *data, keep_checkpoint=not on_cluster)
        return refits.cross_fit(fit_copy, self.examples, self.targets, folds, on_cluster)


def _fitted_copy(
    estimator: TableEstimator,
    examples: Examples,
    targets: Sequence[Target],
    stream: Stream | None,
    train: np.ndarray,
    keep_checkpoint: bool,
) -> Model:
    copy = refits.copy_for_refit(estimator, keep_checkpoint=keep_checkpoint)
    try:
        return _fit(copy, examples[train], targets, stream and stream.take(train))[0]
    except InputError as error:
        raise InputError(
            f"Scoring needs a fit to {counted(len(train), 'row')} of the table, which "
            f"failed. {error} Or pass --test to score on another table."
        ) from error


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed is a whole number from 0 up, and not {seed}.")


def _with_targets(
    examples: Examples, reading: Reading, request: FitRequest
) -> tuple[Examples, list[Target]]:
    if len(examples) < _LEAST_ROWS:
        raise InputError(
            f"The table has {counted(len(examples), 'row')} with a target, and fitting and scoring "
            f"need at least {_LEAST_ROWS}. Add rows."
        )
    asked = request.task or kind_named(request.model).only_task
    if choose_task(examples.targets, asked) == REGRESSION:
        if request.positive is not None:
            raise InputError("--positive names a class, but this is a regression. Leave it out.")
        targets = [Target(name) for name in examples.targets.columns]
        values = pl.DataFrame(truth_of(examples, targets), examples.targets.columns, orient="row")
        return replace(examples, targets=values), targets
    labels = pl.DataFrame([as_class_labels(cells) for cells in examples.targets])
    targets = [class_target(s, reading.styles.get(s.name), request.positive) for s in labels]
    if len(targets) > 1 and (many := [t.name for t in targets if len(t.classes) != 2]):
        raise InputError(
            f"Several class targets must have two classes each, unlike {listing(many)}. "
            "Fit them one by one."
        )
    return replace(examples, targets=labels), targets


def _y_of(targets: Sequence[Target], cells: pl.DataFrame) -> pl.Series | pl.DataFrame:
    """A streamed piece's targets, as `_with_targets` and `_fit` would hand them to the model."""
    values = pl.DataFrame({t.name: t.numbers(cells[t.name]) for t in targets})
    if targets[0].classes and values.min_horizontal().min() == UNKNOWN_CLASS:
        raise InputError("The target has too many classes to stream. Check --target and --task.")
    if len(targets) > 1 or not targets[0].classes:
        return values if len(targets) > 1 else values.to_series()
    return pl.Series(targets[0].name, targets[0].classes).gather(values.to_series().cast(pl.Int64))


def _fit(
    estimator: TableEstimator, examples: Examples, targets: Sequence[Target], stream: Stream | None
) -> tuple[Model, np.ndarray | None]:
    """The model, and an ensemble's held-out predictions for the examples."""
    if stream is not None:
        held_out = fit_to_stream(estimator, stream)
        return fitted(estimator), held_out
    model = refits.fit_to(estimator, examples, targets)
    return model, model.predictor.held_out
