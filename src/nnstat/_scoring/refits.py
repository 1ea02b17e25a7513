"""Fitting a model, or a copy of it, to some examples."""

import inspect
from collections.abc import Sequence
from typing import Any

import polars as pl

from nnstat._scoring.examples import Examples
from nnstat._scoring.metrics import truth_of
from nnstat._scoring.targets import Target


def y_of(examples: Examples, targets: Sequence[Target]) -> pl.Series | pl.DataFrame:
    """The targets in the form in which `fit` takes them."""
    if len(targets) == 1:
        return examples.targets.to_series()
    return pl.DataFrame(truth_of(examples, targets), examples.targets.columns, orient="row")


def takes_groups(model: Any) -> bool:
    return "groups" in inspect.signature(model.fit).parameters


def fit_to(model: Any, examples: Examples, targets: Sequence[Target]) -> Any:
    groups = {"groups": examples.groups} if takes_groups(model) else {}
    return model.fit(examples.inputs, y_of(examples, targets), examples.weights, **groups)
