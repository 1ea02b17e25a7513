"""The columns that `predict --reasons` adds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import InputError, counted, warn
from nnstat._model.record import Model
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.targets import Target
from nnstat._table.parsed import Parsed
from nnstat.explain._contributions import shapley_values
from nnstat.explain._subject import Subject, check_explainable

_MOST_CELLS = 2**24


def check_reasons(model: Model, count: int) -> int:
    """The number of reasons that can be given."""
    if count < 1:
        raise InputError(f"--reasons is a count of columns, such as 3, and not {count}.")
    check_explainable(model)
    if count > (used := len(model.encoding.required)):
        warn(
            f"The model uses {counted(used, 'column')}, so it gives no more reasons than that.",
            kind="too_many_reasons",
        )
    return min(count, used)


def reasons_for(
    model: Model,
    rows: pl.DataFrame,
    targets: Sequence[Target],
    forecasts: Sequence[Forecast],
    count: int,
) -> list[dict[str, Any]]:
    """Each target's `reason_k` and `contribution_k`: the variables that move a prediction most."""
    parsed, names, by_target = model.parse(rows), pl.Series(model.encoding.required), []
    for target, answer in zip(targets, forecasts, strict=True):
        places, amounts = np.zeros((rows.height, count), int), np.zeros((rows.height, count))
        for output, own in _outputs(target, answer, len(targets) > 1):
            places[own], amounts[own] = _largest(Subject(model, output), parsed.take(own), count)
        columns: dict[str, Any] = {}
        for k in range(count):
            columns[f"reason_{k + 1}"] = names.gather(places[:, k])
            columns[f"contribution_{k + 1}"] = amounts[:, k]
        by_target.append(columns)
    return by_target


def _outputs(target: Target, answer: Forecast, several: bool) -> list[tuple[Any, np.ndarray]]:
    """What is explained in which rows: the positive of two classes, or the predicted of more."""
    every = np.arange(len(answer.point))
    if several or not target.classes:
        return [(target.name, every)]
    if len(target.classes) == 2:
        return [(target.classes[target.positive], every)]
    return [(target.classes[at], every[answer.point == at]) for at in np.unique(answer.point)]


def _largest(subject: Subject, parsed: Parsed, count: int) -> tuple[np.ndarray, np.ndarray]:
    places, amounts = [], []
    every = np.arange(len(parsed.codes))
    for rows in np.array_split(every, len(every) * subject.width // _MOST_CELLS + 1):
        _, values = shapley_values(subject, parsed.take(rows))
        places.append(np.argsort(-np.abs(values), axis=1, kind="stable")[:, :count])
        amounts.append(np.take_along_axis(values, places[-1], axis=1))
    return np.vstack(places), np.vstack(amounts)
