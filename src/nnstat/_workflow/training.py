"""From a table and the flags of `fit` to a fitted model and its held-out scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from nnstat._checks import CheckLog, logging_to
from nnstat._cluster.executors import Call, executor
from nnstat._errors import InputError, Notice, Place, Placer, counted, warn
from nnstat._estimators.base import TableEstimator, amend, fitted, restate
from nnstat._estimators.ensemble import fit_to_stream
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._reading.sources.pieces import after, placing
from nnstat._scoring import refits
from nnstat._scoring.baselines import Baselines
from nnstat._scoring.examples import Examples, Roles, examples_in, warn_about_reading
from nnstat._scoring.folds import FOLDS, ONE_SPLIT_ROWS, Fold, describe_holdout, folds_for
from nnstat._scoring.refits import HeldOutResults, OutOfFold
from nnstat._scoring.repeats import TrainingRows
from nnstat._scoring.tally import Tally
from nnstat._scoring.targets import UNKNOWN_CLASS, Target, learn_targets, sole, task_of
from nnstat._scoring.tasks import CLASSIFICATION, REGRESSION
from nnstat._streaming.buckets import Layout
from nnstat._streaming.stream import Stream
from nnstat._table.names import matching
from nnstat._table.targets import with_mean_one
from nnstat._workflow.model_description import describe_fit
from nnstat._workflow.model_kinds import build, kind_named
from nnstat._workflow.provenance import Provenance

_LEAST_ROWS = 4
_FACTS = ("kind", "column", "row", "count", "message")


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
    memory_limit: float | None = None
    weight_type: str | None = None


class Training:
    """Made from a table, with every mistake that shows beforehand refused; then `run`.

    With a stream, the table is its sample, and the examples stand for all of its rows.
    """

    def __init__(self, reading: Reading, request: FitRequest, stream: Stream | None = None) -> None:
        self.roles = roles = request.roles.found_in(reading.table.columns)
        inputs = roles.inputs_among(reading.table.columns)
        if not inputs:
            raise InputError(
                "No column is left to predict from. Check the separator and --drop.",
                kind="no_usable_column",
            )
        warn_about_reading(reading, [*inputs, *roles.weight, *roles.time], roles.target)
        table = _with_declared_text(reading, inputs, roles)
        with placing(stream.row_number if stream else after(0)):
            examples = examples_in(table, roles, inputs)
        self._checked = CheckLog(_row_numbers(reading.table, roles, stream))
        self.examples = _with_targets(examples, reading, request)
        self._targets = targets = self.examples.targets
        self._method, self._n_rows, self._stream = describe_holdout(examples), len(examples), None
        if stream and not stream.is_whole:
            self._stream = replace(stream, table=table, y_of=Call(_y_of, targets))
            self._n_rows = stream.survey.n_read - stream.survey.n_unknown
            self._method += ", on a sample"
            units, moments = stream.bucketing.apart(stream.buckets)
            groups = units if roles.group or not roles.time else None
            self.examples = replace(
                self.examples, weights=stream.weights, groups=groups, moments=moments
            )
        elif request.weight_type == "sampling" and examples.weights is not None:
            self.examples = replace(self.examples, weights=with_mean_one(examples.weights))
        self.held_out: HeldOutResults
        """Set by `run`. Of a test table, only the first piece."""
        self.n_repeated = 0
        """The test rows that `run` finds among the examples."""
        provenance = Provenance.of_training(reading, roles, targets)
        self.provenance = provenance.with_weight_type(request.weight_type)
        self._seed = request.seed
        self._categorical = [name for name in roles.categorical if name in inputs]
        task = task_of(targets)
        job = "multi_label" if task == CLASSIFICATION and len(targets) > 1 else task
        flags: dict[str, Any] = {"random_state": request.seed}
        flags["categorical_features"] = self._categorical or None
        flags["text_features"] = [name for name in roles.text if name in inputs] or None
        flags["exposure"] = sole(roles.exposure) if roles.exposure else None
        # The flags speak of the positive class, and the parameter of the second.
        sign = (
            -1
            if len(targets) == 1 and len(targets[0].classes) == 2 and not targets[0].positive
            else 1
        )
        directions = dict.fromkeys(roles.increasing, sign) | dict.fromkeys(roles.decreasing, -sign)
        flags["monotonic_cst"] = directions or None
        self.estimator = build(request.model, job, {**request.flags, **flags}, request.settings)

    def run(self, test: Iterable[Examples] | None = None) -> dict[str, Any]:
        """Fit to all rows, score on `test`'s pieces or on held-out rows, and describe it all."""
        with logging_to(self._checked), placing(None if self._stream else self._checked.row_number):
            model, output = self._fit_all_rows()
        check_seed(self._seed)  # The model has not, if --set gave it a random_state.
        baselines = Baselines(model, self.examples, self._categorical, self._seed)
        pieces: Iterable[HeldOutResults]
        if test is None:
            pieces = [baselines.beside_folds(self._out_of_fold(model, output), self._method)]
        else:
            pieces = (baselines.beside_model(model, piece) for piece in self._checking(model, test))
        tallies: dict[str, Tally] = {}
        for piece in pieces:
            self.held_out = self.held_out if tallies else piece
            for name, answer in piece.answers.items():
                tallies[name] = tallies.get(name, Tally()) + Tally.of(piece.rows, answer)
        results = {name: tally.scores() for name, tally in tallies.items()}
        summary = {
            "task": task_of(self._targets),
            "rows": self._n_rows,
            **results.pop("model"),
            "held_out": {"rows": tallies["model"].rows, "method": self.held_out.method},
            "baselines": {name: result["metrics"] for name, result in results.items()},
        }
        if findings := self._checked.findings:
            summary["findings"] = [{key: getattr(f, key) for key in _FACTS} for f in findings]
        self.provenance = replace(self.provenance, summary=summary)
        amend(self.estimator, replace(model, provenance=self.provenance.as_dict()))
        if "checkpoint" in self.estimator.get_params():
            self.estimator.set_params(checkpoint=None)  # A later refit must not use that folder.
        return summary | describe_fit(self.estimator, self._targets, self.roles.set_aside())

    def _checking(self, model: Model, test: Iterable[Examples]) -> Iterator[Examples]:
        trained = TrainingRows(model, self.examples, self._checked.copies)
        for piece in test:
            self.n_repeated += int(trained.among(piece).sum())
            yield piece
        if count := self.n_repeated:
            warn(
                f"The test table repeats {'at least ' * bool(self._stream)}"
                f"{counted(count, 'training row')}, so its scores are optimistic. Take such rows "
                "out of one table, or leave --test out to score on folds.",
                kind="training_rows",
                count=count,
            )

    def _fit_all_rows(self) -> tuple[Model, np.ndarray | None]:
        estimator = self.estimator
        if self.examples.moments is None or "cv" not in estimator.get_params():
            return _fit(estimator, self.examples, self._stream)
        count = estimator.cv
        result = _fit(estimator.set_params(cv=self._folds()), self.examples, self._stream)
        restate(estimator, cv=count)  # the lists of rows would only swell the model file
        return result

    def _folds(self) -> list[Fold]:
        count = self.estimator.get_params().get("cv")
        count = count if isinstance(count, int) and count > 1 else FOLDS
        return folds_for(self.examples, self._seed, count, self._checked.copies)

    def _out_of_fold(self, model: Model, output: np.ndarray | None) -> OutOfFold:
        """From an ensemble's own members, or else from copies."""
        folds = self._folds()
        if own := refits.from_members(output, model, self._targets, folds):
            return own
        folds = folds[-1:] if self._n_rows >= ONE_SPLIT_ROWS else folds
        on_cluster = not executor().is_local and len(folds) > 1 and not self._stream
        keep_checkpoint = not on_cluster  # The workers need not see its folder.
        copy = refits.copy_for_refit(self.estimator, keep_checkpoint=keep_checkpoint)
        fit_copy = Call(_fitted_copy, copy, self.examples, self._stream)
        return refits.cross_fit(fit_copy, self.examples, folds, on_cluster)


def _fitted_copy(
    estimator: TableEstimator, examples: Examples, stream: Stream | None, train: np.ndarray
) -> Model:
    try:
        return _fit(clone(estimator), examples[train], stream and stream.take(train))[0]
    except InputError as error:
        cause = f"Scoring needs a fit to {counted(len(train), 'row')} of the table, which failed. "
        advice = " Or pass --test to score on another table."
        raise InputError(cause + Notice.of(error) + advice) from error


def _row_numbers(table: pl.DataFrame, roles: Roles, stream: Stream | None) -> Placer:
    """From an example to its row of the file, in which other rows may lack a target."""
    rows = np.flatnonzero(Layout((), tuple(roles.target)).known(table)) + 1
    return lambda example: (stream.row_number if stream else Place)(int(rows[example - 1]))


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"--seed is a whole number from 0 up, and not {seed}.")


def _with_targets(examples: Examples, reading: Reading, request: FitRequest) -> Examples:
    if len(examples) < _LEAST_ROWS:
        raise InputError(
            f"The table has {counted(len(examples), 'row')} with a target, and fitting and scoring "
            f"need at least {_LEAST_ROWS}. Add rows.",
            kind="too_few_rows",
            count=len(examples),
        )
    asked = request.task or kind_named(request.model).only_task
    if request.roles.exposure or request.flags.get("loss") or "loss" in request.settings:
        asked = asked or REGRESSION  # Counts of few values would be taken for classes.
    cells, targets = learn_targets(examples.cells, asked, request.positive, reading.styles)
    return replace(examples, cells=cells, targets=targets)


def _y_of(targets: Sequence[Target], cells: pl.DataFrame) -> pl.Series | pl.DataFrame:
    """A streamed piece's targets, as `_with_targets` and `_fit` would hand them to the model."""
    values = pl.DataFrame({t.name: t.numbers(cells[t.name]) for t in targets})
    if targets[0].classes and values.min_horizontal().min() == UNKNOWN_CLASS:
        raise InputError(
            "The target has too many classes to stream. Check --target and --task.",
            kind="too_many_classes",
        )
    if len(targets) > 1 or not targets[0].classes:
        return values if len(targets) > 1 else values.to_series()
    return pl.Series(targets[0].name, targets[0].classes).gather(values.to_series().cast(pl.Int64))


def _fit(
    estimator: TableEstimator, examples: Examples, stream: Stream | None
) -> tuple[Model, np.ndarray | None]:
    """The model, and an ensemble's held-out predictions for the examples."""
    if stream is not None:
        held_out = fit_to_stream(estimator, stream)
        return fitted(estimator), held_out
    model = refits.fit_to(estimator, examples)
    return model, model.predictor.held_out


def _with_declared_text(reading: Reading, inputs: list[str], roles: Roles) -> pl.DataFrame:
    """A model reads text that looks like dates as dates, unless its dtype is categorical."""
    declared = [name for name, kind in reading.options.dtypes.items() if kind == "text"]
    names = {matching(name, inputs) for name in declared} - {*roles.time}
    texts = (name for name in names if name and reading.table[name].dtype == pl.String)
    return reading.table.cast(dict.fromkeys(texts, pl.Categorical))
