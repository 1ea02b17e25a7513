"""The training rows as inference needs them, once they are known to be the training rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError, counted
from nnstat._estimators.base import fitted_if_own
from nnstat._families import GAUSSIAN, ExponentialFamily
from nnstat._families.links import LOG
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.outputs import Output
from nnstat._model.record import Model
from nnstat._schedule import cached_property
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CodedRows
from nnstat._table.encoding import MOST_LINEAR_FEATURES
from nnstat._table.fingerprint import Circumstances
from nnstat._table.parsed import Parsed
from nnstat._table.targets import as_numeric_target
from nnstat._table.variables import Variable, dense, variables_of

MOST_FEATURES = MOST_LINEAR_FEATURES


@dataclass(frozen=True, eq=False)
class Study:
    """Rows of positive weight. `y` is in the user's units, or 1 for the class and 0 for others."""

    coded: CodedRows
    y: np.ndarray
    frequencies: np.ndarray
    family: ExponentialFamily
    robust: bool
    variables: tuple[Variable, ...]
    """Those that the model uses."""
    rows: np.ndarray
    """The rows' positions in the user's table."""
    position: int
    """Of the class or the target, among the model's."""
    offset: int | None = None
    """`Encoding.offset`."""

    def offsets(self, rows: Parsed) -> np.ndarray:
        """The log of each row's exposure, which is added to a linear predictor."""
        if self.offset is None:
            return np.zeros(len(rows.codes))
        return LOG.inverse(rows.numbers[:, self.offset])

    @property
    def parsed(self) -> Parsed:
        return self.coded.parsed

    @property
    def weights(self) -> np.ndarray:
        """The frequencies times any class weights."""
        return self.coded.weights

    @property
    def groups(self) -> np.ndarray | None:
        return self.coded.groups

    @cached_property
    def size(self) -> float:
        return float(self.frequencies.sum())

    @cached_property
    def mean_exposure(self) -> float:
        return float(np.average(np.exp(self.offsets(self.parsed)), weights=self.weights))

    @cached_property
    def clusters(self) -> list[np.ndarray]:
        """The rows of each group."""
        assert self.groups is not None
        order = np.argsort(self.groups, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.groups[order])) + 1)

    def take(self, rows: np.ndarray) -> "Study":
        coded = self.coded.take(rows)
        if coded.groups is not None:
            coded = coded._replace(groups=np.unique(coded.groups, return_inverse=True)[1])
        y, frequencies, positions = self.y[rows], self.frequencies[rows], self.rows[rows]
        return replace(self, coded=coded, y=y, frequencies=frequencies, rows=positions)

    def sampled(self, most: int, seed: int) -> "Study":
        if len(self.y) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(seed).choice(len(self.y), most, False)))


class Origin(NamedTuple):
    """What it takes to fit a model again."""

    estimator: Any
    """Only its parameters are read."""
    data: Dataset
    in_order: bool
    """Whether the rows are known to stand as they did in training."""
    seed: int


def family_of(model: Model) -> ExponentialFamily | None:
    """That of one target or class, or None for a model that has no inference."""
    if (family := model.predictor.family) is None:
        return None
    return family.marginal or (GAUSSIAN if isinstance(model.predictor, EnsemblePredictor) else None)


def model_for_inference(estimator: object) -> Model:
    if (model := fitted_if_own(estimator)) is None or family_of(model) is None:
        raise InputError(
            f"infer has no valid standard errors for a {type(estimator).__name__}. Fit an "
            "MLPRegressor, MLPClassifier, TabularRegressor or TabularClassifier to the table, or "
            "use nnstat.explain to describe this model.",
            kind="unsupported_model",
        )
    return model


def study_of(model: Model, data: Dataset, output: Output, robust: bool) -> tuple[Study, bool]:
    """Also whether the rows are known to stand as they did in training."""
    _check_size(model, data, robust)
    if not model.trained_on(data.table):
        raise InputError(
            "X is not the table that the model was trained on, and the uncertainty of a fit "
            "depends on its own rows. Pass the training rows, or fit the model to these.",
            kind="not_training_rows",
        )
    rows, kept, family = model.coded_as_in_training(data), model.circumstances, family_of(model)
    _check_circumstances(kept, found := rows.circumstances(model.encoding))
    if model.targets.is_multilabel:
        y = rows.targets[:, output.position].astype(float)
    elif model.targets.classifies:
        y = (rows.targets == output.position).astype(float)
    else:
        y = as_numeric_target(data.y, len(data.weights))[:, output.position]
    assert family is not None
    used = tuple(variable for variable in variables_of(model.encoding) if variable.column.is_input)
    usual = model.encoding.scaling.without_absurd(dense(rows.parsed).numbers)
    rows = rows._replace(parsed=rows.parsed._replace(numbers=usual))
    study = Study(rows, y, data.weights, family, robust, used, np.arange(len(y)), output.position)
    study = replace(study, offset=model.encoding.offset).take(np.flatnonzero(rows.weights > 0))
    if np.ptp(study.y) == 0:
        raise InputError(
            f"The target ({output.phrase}) is the same in every row: nothing varies.",
            kind="constant_target",
        )
    return study, kept is not None and kept.order == found.order


def _check_size(model: Model, data: Dataset, robust: bool) -> None:
    encoding, frequencies, groups = model.encoding, data.weights, data.groups
    n_rows = int(np.count_nonzero(frequencies))
    n_variables, n_features = len(encoding.required), encoding.n_features
    n_free = n_features - len(encoding.categories)
    if n_free + 1 >= n_rows:
        levels = f" ({n_free:,}, counting levels)" if n_free != n_variables else ""
        raise InputError(
            f"Inference needs more rows than variables, but there are {counted(n_rows, 'row')} "
            f"and {counted(n_variables, 'variable')}{levels}. Add rows, or drop columns.",
            kind="too_few_rows",
            count=n_rows,
        )
    if n_free + 1 >= frequencies.sum():
        raise InputError(
            f"Weights count as frequencies, and these add up to {frequencies.sum():.3g} rows, too "
            f"few for {counted(n_variables, 'variable')}. Scale them to a mean of 1 and fit again.",
            kind="too_few_rows",
        )
    if n_features > MOST_FEATURES:
        raise InputError(
            f"Inference takes at most {MOST_FEATURES:,} features, counting levels, and this table "
            f"has {n_features:,}. Drop columns, or use nnstat.explain.",
            kind="too_many_columns",
        )
    if groups is not None and not robust:
        raise InputError("cov_type='model' takes rows as independent. With groups, use 'robust'.")
    if groups is not None and len(np.unique(groups[frequencies > 0])) < 3:
        raise InputError(
            "Errors clustered by group need three groups or more. Check groups.",
            kind="too_few_groups",
        )


def _check_circumstances(kept: Circumstances | None, found: Circumstances) -> None:
    if kept is None:  # The earliest model files know only X.
        return
    if not kept.targets:
        raise InputError(
            "This model learned from several batches, so no one table holds its training rows. "
            "Fit it with one call of fit, to a table in memory.",
            kind="unsupported_model",
        )
    if kept.targets != found.targets:
        raise InputError(
            "y is not the target that the model was trained on, or its rows are in another order "
            "than those of X. Pass the training target.",
            kind="not_training_target",
        )
    if kept.weights != found.weights:
        raise InputError(
            "sample_weight is not as it was in training. Pass the same weights as to fit."
            if kept.weights
            else "The model was trained without weights. Leave sample_weight out, or fit with it.",
            kind="not_training_weights",
        )
    if kept.groups and kept.groups != found.groups:
        raise InputError(
            "The model was trained with groups, and errors that ignore them would be too small. "
            "Pass the same groups as to fit.",
            kind="not_training_groups",
        )
