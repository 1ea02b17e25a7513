"""The table that `predict` writes."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.targets import Target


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
    spreads: Mapping[str, np.ndarray] | None = None,
) -> pl.DataFrame:
    """`spreads` are further columns for numeric targets, each of shape (rows, targets)."""
    columns = list(kept)
    for at, (target, answer) in enumerate(zip(targets, forecasts, strict=True)):
        if target.classes:
            own = _class_columns(target, answer, threshold)
        else:
            own = {"prediction": pl.Series(answer.point)}
            own |= {name: pl.Series(values[:, at]) for name, values in (spreads or {}).items()}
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
