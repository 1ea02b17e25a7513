"""From the arguments of `report` to examples, and back to the code that would repeat the call."""

import os
from collections.abc import Sequence
from typing import Any

import polars as pl

from nnstat._estimators.base import TableEstimator
from nnstat._files.atomic import PathLike
from nnstat._model.record import Model
from nnstat._scoring.examples import Examples
from nnstat._scoring.forecasts import targets_of
from nnstat._scoring.refits import takes_groups
from nnstat._streaming.dataset import Dataset
from nnstat._table.targets import as_class_target

_LONGEST_VALUE = 200


def examples_from(
    model: Model, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> Examples:
    data, targets = Dataset.of(X, y, sample_weight, groups), targets_of(model)
    names, n_rows = [target.name for target in targets], data.table.n_rows
    if targets[0].classes and len(targets) == 1:
        labels = as_class_target(data.y, n_rows)
        answers = pl.Series(names[0], labels.classes.tolist()).gather(labels.codes).to_frame()
    else:
        answers = pl.DataFrame(model.targets.numbers(data.y, n_rows), names, orient="row")
    weights = None if sample_weight is None else data.weights
    return Examples(model.own_columns(data.table), answers, targets, weights, data.groups)


def python_call(
    estimator: TableEstimator, path: PathLike, y: str, given: Sequence[str], stated: dict[str, Any]
) -> str:
    defaults = type(estimator)().get_params()
    values = {name: repr(value) for name, value in estimator.get_params().items()}
    settings = [
        f"{name}={value if len(value) <= _LONGEST_VALUE else '...'}"
        for name, value in values.items()
        if value != repr(defaults[name])
    ]
    for_fit = {"sample_weight", *(["groups"] if takes_groups(estimator) else [])}
    fitted = "".join(f", {name}={name}" for name in given if name in for_fit)
    passed = "".join(f", {name}={name}" for name in given)
    passed += "".join(f", {name}={value!r}" for name, value in stated.items() if value is not None)
    return (
        f"import nnstat\n\nmodel = nnstat.{type(estimator).__name__}({', '.join(settings)})\n"
        f"model.fit(X, {y}{fitted})\n"
        f"nnstat.report(model, X, {y}, {os.path.basename(path)!r}{passed})"
    )
