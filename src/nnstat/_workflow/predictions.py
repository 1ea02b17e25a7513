"""The table that `predict` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._scoring.examples import find_columns, voice_doubts
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.targets import Target
from nnstat._workflow.intervals import forecast_with_bounds
from nnstat._workflow.loading import inputs_in, model_inputs
from nnstat._workflow.provenance import Provenance


@dataclass(frozen=True)
class PredictionRequest:
    """The checked flags of `predict`, as a function from some rows to their output."""

    model: Model
    provenance: Provenance
    keep: Sequence[str]
    interval: float | None
    quantiles: Mapping[str, float]
    threshold: float | None
    reasons: int | None

    def __call__(self, reading: Reading) -> tuple[pl.DataFrame, int]:
        """The output, and how many of its first columns are copies."""
        model, table, targets = self.model, reading.table, self.provenance.targets
        kept = find_columns(self.keep, table.columns, "--keep")
        inputs = inputs_in(reading, self.provenance, kept)
        voice_doubts(reading, [*inputs, *kept])
        rows = model_inputs(table, inputs, self.provenance)
        answers, bounds = forecast_with_bounds(model, rows, targets, self.interval, self.quantiles)
        copies = [table[name] for name in kept]
        result = prediction_table(copies, targets, answers, self.threshold, bounds)
        if self.reasons is not None:
            from nnstat._workflow.reasons import with_reasons

            result = with_reasons(result, model, rows, targets, answers, self.reasons)
        return result, len(kept)


def check_threshold(threshold: float, targets: Sequence[Target], has_probabilities: bool) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a probability, from 0 to 1, and not {threshold:g}.")
    if not has_probabilities or any(len(target.classes) != 2 for target in targets):
        raise InputError(
            "--threshold needs a model that gives the probabilities of two classes. Leave it out."
        )


def prediction_table(
    kept: Sequence[pl.Series],
    targets: Sequence[Target],
    forecasts: Sequence[Forecast],
    threshold: float | None = None,
    bounds: Mapping[str, np.ndarray] | None = None,
) -> pl.DataFrame:
    """`bounds` are further columns for numeric targets, each of shape (rows, targets)."""
    columns = list(kept)
    for at, (target, answer) in enumerate(zip(targets, forecasts, strict=True)):
        if target.classes:
            own = _class_columns(target, answer, threshold)
        else:
            own = {"prediction": pl.Series(answer.point)}
            own |= {name: pl.Series(values[:, at]) for name, values in (bounds or {}).items()}
        suffix = f"_{target.name}" if len(targets) > 1 else ""
        columns += [values.alias(name + suffix) for name, values in own.items()]
    if clash := {cells.name for cells in kept} & {cells.name for cells in columns[len(kept) :]}:
        raise InputError(f"--keep: {min(clash)!r} is also a column of the output. Rename it.")
    return pl.DataFrame(columns)


def as_written(cells: pl.Series) -> pl.Series:
    """A kept column of text gets a type only if that changes none of its cells."""
    if cells.dtype == pl.String and cells.count():
        typed = [cells.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64)]
        for values in (*typed, cells.str.to_date("%Y-%m-%d", strict=False)):
            if values.cast(pl.String).equals(cells):
                return values
    return cells


def _class_columns(
    target: Target, answer: Forecast, threshold: float | None
) -> dict[str, pl.Series]:
    chosen, chances = answer.point, answer.probabilities
    if threshold is not None and chances is not None:
        is_positive = chances[:, target.positive] >= threshold
        chosen = np.where(is_positive, target.positive, 1 - target.positive)
    classes = pl.Series(target.classes)
    if classes.cast(pl.String).to_list() != list(target.labels):
        classes = pl.Series(target.labels)
    columns = {"prediction": classes.gather(chosen)}
    if chances is not None:
        columns |= {
            f"p_{label}": pl.Series(chances[:, at]) for at, label in enumerate(target.labels)
        }
    return columns
