"""The training rows as inference needs them, once they are known to be the training rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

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
from nnstat._table.fingerprint import Circumstances
from nnstat._table.parsed import Parsed
from nnstat._table.targets import as_numeric_target, with_mean_one
from nnstat._table.variables import Variable, dense, variables_of

MOST_FEATURES, MOST_LEVELS = 2000, 20_000
MANY_LEVELS = 50
"""The largest category is absorbed if it has more."""


@dataclass(frozen=True, eq=False)
class Study:
    """Rows of positive weight."""

    coded: CodedRows
    ys: np.ndarray
    """One target in the user's units, or 1 for a class and 0 for others: all of several classes."""
    given: np.ndarray
    """The user's weights."""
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
    is_sampled: bool = False
    """Whether the weights are a survey's, and not frequencies."""
    grouping: tuple[int, ...] = ()
    """The variables that name the groups, or parts of them."""

    def offsets(self, rows: Parsed) -> np.ndarray:
        """The log of each row's exposure, which is added to a linear predictor."""
        if self.offset is None:
            return np.zeros(len(rows.codes))
        return LOG.inverse(rows.numbers[:, self.offset])

    @property
    def parsed(self) -> Parsed:
        return self.coded.parsed

    @property
    def column(self) -> int:
        """Of `y` in `ys`."""
        return self.position if self.ys.shape[1] > 1 else 0

    @property
    def y(self) -> np.ndarray:
        return self.ys[:, self.column]

    @property
    def groups(self) -> np.ndarray | None:
        return self.coded.groups

    @cached_property
    def frequencies(self) -> np.ndarray:
        """How many observations each row is."""
        return np.ones(len(self.given)) if self.is_sampled else self.given

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the population."""
        return self.given / self.given.sum()

    @cached_property
    def weights(self) -> np.ndarray:
        """With any class weights. A survey's add up to Kish's effective size."""
        if not self.is_sampled:
            return self.coded.weights
        return self.coded.weights / self.given.sum() / (self.shares @ self.shares)

    @cached_property
    def size(self) -> float:
        return float(self.frequencies.sum())

    @cached_property
    def unit_of(self) -> np.ndarray:
        """Units are independent: the groups, or else the rows."""
        return np.arange(len(self.given)) if self.groups is None else self.groups

    @cached_property
    def unit_counts(self) -> np.ndarray:
        return self.frequencies if self.groups is None else np.ones(self.groups.max() + 1)

    @cached_property
    def units(self) -> csr_array:
        """Adds up the rows' weighted values within one copy of each unit."""
        return adder(self.unit_of, self.weights / self.unit_counts[self.unit_of])

    @cached_property
    def n_levels(self) -> list[int]:
        """For each variable, or 0 if it is no category."""
        return [0 if v.column.basis else len(v.column.levels) for v in self.variables]

    @cached_property
    def absorbed(self) -> int | None:
        return int(np.argmax(self.n_levels)) if max(self.n_levels) > MANY_LEVELS else None


def adder(places: np.ndarray, weights: np.ndarray, count: int | None = None) -> csr_array:
    """The matrix that adds each row, times its weight, to its place."""
    shape = places.max() + 1 if count is None else count, len(places)
    return csr_array((weights, (places, np.arange(len(places)))), shape)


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


def as_weighted_in_training(model: Model, data: Dataset) -> Dataset:
    """A survey's weights mean the same in any unit, and a fit may have had them at mean 1."""
    kept, scaled = model.circumstances, replace(data, weights=with_mean_one(data.weights))
    if kept is None or not model.trained_on(data.table):
        return data
    found = model.coded_as_in_training(scaled).circumstances(model.encoding)
    return scaled if found.weights == kept.weights else data


def study_of(
    model: Model, data: Dataset, output: Output, robust: bool, is_sampled: bool, groups: Any
) -> tuple[Study, bool]:
    """Also whether the rows are known to stand as they did in training. `groups` are as given."""
    _check_size(model, data, robust, is_sampled)
    if not model.trained_on(data.table):
        raise InputError(
            "X is not the table that the model was trained on, and the uncertainty of a fit "
            "depends on its own rows. Pass the training rows, or fit the model to these.",
            kind="not_training_rows",
        )
    rows, kept, family = model.coded_as_in_training(data), model.circumstances, family_of(model)
    _check_circumstances(kept, found := rows.circumstances(model.encoding))
    if model.targets.is_multilabel:
        ys = rows.targets[:, [output.position]]
    elif (n_classes := len(model.targets.classes)) and model.targets.classifies:
        ys = rows.targets[:, None] == (np.arange(n_classes) if n_classes > 2 else [output.position])
    else:
        ys = as_numeric_target(data.y, len(data.weights))[:, [output.position]]
    assert family is not None
    used = tuple(variable for variable in variables_of(model.encoding) if variable.column.is_input)
    usual = model.encoding.scaling.without_absurd(dense(rows.parsed).numbers)
    present = np.flatnonzero(rows.weights > 0)
    rows, grouping = rows._replace(parsed=rows.parsed._replace(numbers=usual)).take(present), []
    if rows.groups is not None:
        rows = rows._replace(groups=np.unique(rows.groups, return_inverse=True)[1])
        labels = np.asarray(groups).ravel()[present]
        grouping = [j for j, each in enumerate(used) if _names_groups(each, rows, labels)]
    facts = family, robust, used, present, output.position, model.encoding.offset, is_sampled
    study = Study(rows, ys[present].astype(float), data.weights[present], *facts, tuple(grouping))
    if np.ptp(study.y) == 0:
        raise InputError(
            f"The target ({output.phrase}) is the same in every row: nothing varies.",
            kind="constant_target",
        )
    return study, kept is not None and kept.order == found.order


def _names_groups(variable: Variable, rows: CodedRows, labels: np.ndarray) -> bool:
    """Whether it is the numbers that label the groups, or each of its levels is in one group."""
    values = variable.values(rows.parsed)
    if variable.code is None or variable.column.basis:
        return labels.dtype.kind in "biuf" and np.array_equal(values, labels)
    pairs = np.unique(np.column_stack([values, np.asarray(rows.groups)]), axis=0)
    return len(pairs) == len(np.unique(values))


def _check_size(model: Model, data: Dataset, robust: bool, is_sampled: bool) -> None:
    encoding, frequencies, groups = model.encoding, data.weights, data.groups
    n_rows, n_variables = int(np.count_nonzero(frequencies)), len(encoding.required)
    levels = [len(column.levels) - 1 for column in encoding.categories if not column.basis]
    n_free, most = encoding.n_numbers + len(encoding.flagged) + sum(levels), max(levels, default=0)
    if n_free + 1 >= n_rows:
        counting = f" ({n_free:,}, counting levels)" if n_free != n_variables else ""
        raise InputError(
            f"Inference needs more rows than variables, but there are {counted(n_rows, 'row')} "
            f"and {counted(n_variables, 'variable')}{counting}. Add rows, or drop columns.",
            kind="too_few_rows",
            count=n_rows,
        )
    if n_free + 1 >= frequencies.sum() and not is_sampled:
        raise InputError(
            f"Weights count as frequencies, and these add up to {frequencies.sum():.3g} rows, too "
            f"few for {counted(n_variables, 'variable')}. For a survey's weights, pass "
            "weight_type='sampling'.",
            kind="too_few_rows",
        )
    if n_free - most > MOST_FEATURES or most >= MOST_LEVELS:
        raise InputError(
            f"Inference takes one category of up to {MOST_LEVELS:,} levels and {MOST_FEATURES:,} "
            f"other features, counting levels, and this table has {most + 1:,} and "
            f"{n_free - most:,}. Drop columns, or use nnstat.explain.",
            kind="too_many_columns",
        )
    if (groups is not None or is_sampled) and not robust:
        raise InputError(
            "cov_type='model' takes rows as independent and equally likely to be drawn. With "
            "groups or sampling weights, use 'robust'."
        )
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
