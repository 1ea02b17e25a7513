"""The training rows as inference needs them, once they are known to be the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError, counted
from nnstat._estimators.classes import weighted_by_class
from nnstat._estimators.mlp import MLPClassifier, MLPRegressor
from nnstat._estimators.outputs import Output, choose_output
from nnstat._estimators.tabular import TabularClassifier, TabularRegressor
from nnstat._table.encoder import Parsed
from nnstat._table.fingerprint import Circumstances
from nnstat._table.frames import Table
from nnstat._table.targets import (
    Labels,
    as_class_target,
    as_groups,
    as_numeric_target,
    as_weights,
    recode,
    separate_target,
    warn_if_misaligned,
)
from nnstat._table.variables import Variable, dense, variables_of
from nnstat.inference._links import IDENTITY, LOG, LOGIT, Link

NETWORKS = (MLPRegressor, MLPClassifier)
ENSEMBLES = (TabularRegressor, TabularClassifier)
MOST_FEATURES = 2000


@dataclass(frozen=True, eq=False)
class Study:
    """Rows of positive weight. `y` is in the user's units, or 1 for the class and 0 for others."""

    parsed: Parsed
    y: np.ndarray
    frequencies: np.ndarray
    weights: np.ndarray
    """The frequencies times any class weights."""
    groups: np.ndarray | None
    link: Link
    robust: bool
    variables: tuple[Variable, ...]
    """Those that the model uses."""
    targets: np.ndarray
    """All the targets, as the model's head takes them."""
    rows: np.ndarray
    """The rows' positions in the user's table."""

    @cached_property
    def size(self) -> float:
        return float(self.frequencies.sum())

    @cached_property
    def clusters(self) -> list[np.ndarray]:
        """The rows of each group."""
        assert self.groups is not None
        order = np.argsort(self.groups, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.groups[order])) + 1)

    def take(self, rows: np.ndarray) -> "Study":
        parts: dict[str, Any] = {
            name: getattr(self, name)[rows]
            for name in ("y", "frequencies", "weights", "targets", "rows")
        }
        if self.groups is not None:
            parts["groups"] = np.unique(self.groups[rows], return_inverse=True)[1]
        return replace(self, parsed=self.parsed.take(rows), **parts)

    def sampled(self, most: int, seed: int) -> "Study":
        if len(self.y) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self.y), most, False)))


@dataclass(frozen=True)
class Given:
    """The arguments of `infer`, for an ensemble that has to be fitted to them again."""

    table: Table
    y: Any
    frequencies: np.ndarray
    groups: np.ndarray | None
    in_order: bool
    """Whether the rows are known to stand as they did in training."""


def link_of(model: Any) -> Link:
    if hasattr(model, "classes_"):
        return LOGIT
    return LOG if getattr(model, "loss", "") == "poisson" else IDENTITY


def study_of(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, output: Any, robust: bool
) -> tuple[Study, Output, Given]:
    _check_kind(model)
    chosen = choose_output(model, output)
    table, y, _ = separate_target(X, y)
    for values, name in ((sample_weight, "sample_weight"), (groups, "groups")):
        warn_if_misaligned(table, values, name)
    frequencies = as_weights(sample_weight, table.n_rows)
    groups = None if groups is None else as_groups(groups, table.n_rows)
    _check_size(model, frequencies, groups, robust)
    if not model._was_trained_on(table):
        raise InputError(
            "X is not the table that the model was trained on, and the uncertainty of a fit "
            "depends on its own rows. Pass the training rows, or fit the model to these."
        )
    parsed = model.encoder_._parse_as_in_training(table)
    response, targets, weights = _coded(model, y, frequencies, chosen.position)
    found = model._circumstances_of(parsed, targets, weights, groups)
    _check_circumstances(model._circumstances, found)
    used = tuple(variable for variable in variables_of(model.encoder_) if variable.column.used)
    rows, link = np.arange(table.n_rows), link_of(model)
    study = Study(
        dense(parsed), response, frequencies, weights, groups, link, robust, used, targets, rows
    ).take(np.flatnonzero(weights > 0))
    if np.ptp(study.y) == 0:
        raise InputError(f"The target ({chosen.phrase}) is the same in every row: nothing varies.")
    in_order = model._circumstances is not None and model._circumstances.order == found.order
    return study, chosen, Given(table, y, frequencies, groups, in_order)


def _check_kind(model: Any) -> None:
    if not isinstance(model, NETWORKS + ENSEMBLES):
        raise InputError(
            f"infer has no valid standard errors for a {type(model).__name__}. Fit an "
            "MLPRegressor, MLPClassifier, TabularRegressor or TabularClassifier to the table, or "
            "use nnstat.explain to describe this model."
        )
    check_is_fitted(model)


def _check_size(
    model: Any, frequencies: np.ndarray, groups: np.ndarray | None, robust: bool
) -> None:
    encoder, n_rows = model.encoder_, int(np.count_nonzero(frequencies))
    n_variables, n_features = len(encoder._required()), encoder._n_features()
    n_free = n_features - len(encoder._categories())
    if n_free + 1 >= n_rows:
        levels = f" ({n_free:,}, counting levels)" if n_free != n_variables else ""
        raise InputError(
            f"Inference needs more rows than variables, but there are {counted(n_rows, 'row')} "
            f"and {counted(n_variables, 'variable')}{levels}. Add rows, or drop columns."
        )
    if n_free + 1 >= frequencies.sum():
        raise InputError(
            f"Weights count as frequencies, and these add up to {frequencies.sum():.3g} rows, too "
            f"few for {counted(n_variables, 'variable')}. Scale them to a mean of 1 and fit again."
        )
    if n_features > MOST_FEATURES:
        raise InputError(
            f"Inference takes at most {MOST_FEATURES:,} features, counting levels, and this table "
            f"has {n_features:,}. Drop columns, or use nnstat.explain."
        )
    if groups is not None and not robust:
        raise InputError("cov_type='model' takes rows as independent. With groups, use 'robust'.")
    if groups is not None and len(np.unique(groups[frequencies > 0])) < 3:
        raise InputError("Errors clustered by group need three groups or more. Check groups.")


def _coded(
    model: Any, y: Any, frequencies: np.ndarray, position: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The response, the head's targets and the weights, as `fit` made them."""
    if isinstance(model, NETWORKS):
        targets, weights = model._code_targets(y, frequencies)
    elif isinstance(model, TabularClassifier):
        given = as_class_target(y, len(frequencies))
        labels = Labels(model.classes_, recode(given, model.classes_, "Pass the training target."))
        targets, weights = labels.codes, weighted_by_class(model.class_weight, labels, frequencies)
    else:
        targets = model._target_scale.scaled(as_numeric_target(y, len(frequencies)))
        weights = frequencies
    if not hasattr(model, "classes_"):
        return as_numeric_target(y, len(weights))[:, position], targets, weights
    response = targets[:, position] if targets.ndim == 2 else targets == position
    return response.astype(float), targets, weights


def _check_circumstances(kept: Circumstances | None, found: Circumstances) -> None:
    if kept is None:  # The earliest model files know only X.
        return
    if not kept.targets:
        raise InputError(
            "This model learned from several batches, so no one table holds its training rows. "
            "Fit it with one call of fit, to a table in memory."
        )
    if kept.targets != found.targets:
        raise InputError(
            "y is not the target that the model was trained on, or its rows are in another order "
            "than those of X. Pass the training target."
        )
    if kept.weights != found.weights:
        raise InputError(
            "sample_weight is not as it was in training. Pass the same weights as to fit."
            if kept.weights
            else "The model was trained without weights. Leave sample_weight out, or fit with it."
        )
    if kept.groups and kept.groups != found.groups:
        raise InputError(
            "The model was trained with groups, and errors that ignore them would be too small. "
            "Pass the same groups as to fit."
        )
