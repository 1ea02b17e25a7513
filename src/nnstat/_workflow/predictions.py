"""The table that `predict` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._model.record import Model
from nnstat._reading import Reading
from nnstat._scoring.decisions import check_threshold
from nnstat._scoring.examples import find_columns, warn_about_reading
from nnstat._scoring.forecasts import Forecast, forecast, from_output
from nnstat._scoring.targets import Target
from nnstat._workflow.loading import inputs_in, model_inputs
from nnstat._workflow.provenance import Provenance

Columns = dict[str, Any]
"""Arrays or series, by name."""


@dataclass
class PredictionRequest:
    """The flags of `predict`, checked against the model; a function from rows to their output."""

    model: Model
    keep: Sequence[str]
    interval: float | None
    quantiles: str | None
    threshold: float | None
    reasons: int | None

    def __post_init__(self) -> None:
        self.provenance = Provenance.of_model(self.model)
        self.targets = self.provenance.targets
        self._levels = _quantile_levels(self.model, self.interval, self.quantiles)
        if self.threshold is not None:
            check_threshold(self.threshold, self.model, self.targets)
        if self.reasons is not None:
            from nnstat._workflow.reasons import check_reasons

            self.reasons = check_reasons(self.model, self.reasons)

    def __call__(self, reading: Reading) -> tuple[pl.DataFrame, int]:
        """The output, and how many of its first columns are copies."""
        kept = find_columns(self.keep, reading.table.columns, "--keep")
        inputs = inputs_in(reading, self.provenance, kept)
        warn_about_reading(reading, [*inputs, *kept])
        rows = model_inputs(reading.table, inputs, self.provenance)
        answers, bounds = self._forecasts_and_bounds(rows)
        by_target = [
            _class_columns(target, answer, self.threshold)
            if target.classes
            else {"prediction": answer.point} | {name: b[:, at] for name, b in bounds.items()}
            for at, (target, answer) in enumerate(zip(self.targets, answers, strict=True))
        ]
        columns = self._named(by_target)
        if self.reasons is not None:
            from nnstat._workflow.reasons import reasons_for

            columns += self._named(
                reasons_for(self.model, rows, self.targets, answers, self.reasons)
            )
        if clash := {cells.name for cells in columns} & set(kept):
            name = min(clash)
            raise InputError(
                f"--keep: {name!r} is also a column of the output. Rename it.", column=name
            )
        return pl.DataFrame([*(reading.table[name] for name in kept), *columns]), len(kept)

    def _forecasts_and_bounds(self, rows: pl.DataFrame) -> tuple[list[Forecast], Columns]:
        """The bounds are those of the interval and the quantiles, each of shape (rows, targets)."""
        model, bounds = self.model, {}
        if self.interval is None and not self._levels:
            return forecast(model, rows, self.targets), {}
        point, distribution = model.predict_with_distribution(rows)
        if self.interval is not None:
            interval = model.interval_of(distribution, self.interval)
            bounds["lower"], bounds["upper"] = np.moveaxis(interval, -1, 0)
        if self._levels:
            model.predictor.warn_if_too_narrow()
            bounds |= {name: distribution.ppf(level) for name, level in self._levels.items()}
        bounds = {name: values.reshape(len(distribution), -1) for name, values in bounds.items()}
        return from_output(point, model, self.targets), bounds

    def _named(self, by_target: Sequence[Columns]) -> list[pl.Series]:
        """With several targets, a column's name ends in its target's."""
        return [
            pl.Series(f"{name}_{target.name}" if len(self.targets) > 1 else name, values)
            for target, columns in zip(self.targets, by_target, strict=True)
            for name, values in columns.items()
        ]


def _quantile_levels(
    model: Model, interval: float | None, quantiles: str | None
) -> dict[str, float]:
    """Refuse flags that this model cannot answer, and return each quantile's column and level."""
    for name, value in (("--interval", interval), ("--quantiles", quantiles)):
        if value is not None and not model.predictor.has_distribution:
            raise InputError(
                f"{name} needs the distribution of a number, which this {model.name} does not "
                "predict. Leave it out, or fit a regression with --model auto, mlp or mdn.",
                kind="unsupported_model",
            )
    if interval is not None and not 0 < interval < 1:
        raise InputError(f"--interval is a level between 0 and 1, such as 0.9, not {interval:g}.")
    typed = [] if quantiles is None else [part.strip() for part in quantiles.split(",")]
    plain = pl.Series([text if text.isascii() else None for text in typed], dtype=pl.String)
    levels = plain.cast(pl.Float64, strict=False).to_list()
    if not all(level is not None and 0 < level < 1 for level in levels):
        raise InputError(
            f"--quantiles takes levels between 0 and 1, such as 0.05,0.5,0.95, not {quantiles!r}."
        )
    return {f"q_{text}": level for text, level in zip(typed, levels, strict=True)}


def _class_columns(target: Target, answer: Forecast, threshold: float | None) -> Columns:
    chosen, chances = answer.point, answer.probabilities
    if threshold is not None and chances is not None:
        is_positive = chances[:, target.positive] >= threshold
        chosen = np.where(is_positive, target.positive, 1 - target.positive)
    classes = pl.Series(target.classes)
    if classes.cast(pl.String).to_list() != list(target.labels):
        classes = pl.Series(target.labels)
    columns: Columns = {"prediction": classes.gather(chosen)}
    if chances is not None:
        columns |= {f"p_{label}": chances[:, at] for at, label in enumerate(target.labels)}
    return columns
