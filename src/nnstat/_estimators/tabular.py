"""The default models: ensembles of networks that need no tuning."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nnstat._estimators.docstrings import documented
from nnstat._estimators.ensemble import ENSEMBLE_RULES, EnsembleEstimator
from nnstat._estimators.rules import MONOTONE, RESPONSE, Rule
from nnstat._estimators.uncertainty import Intervals, Sets
from nnstat._families import chosen_family
from nnstat._families.categorical import head_for_classes
from nnstat._families.mixture import DIAGONAL
from nnstat._fitting.ensemble import EnsembleTask
from nnstat._model.piecewise import piecewise
from nnstat._model.record import Model
from nnstat._streaming.arguments import FitArguments
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CLASSES, Targets, as_bounds, weighted_by_class
from nnstat._table.roles import ColumnRoles
from nnstat._table.targets import as_class_target, require_two_classes


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class TabularRegressor(Intervals, EnsembleEstimator):
    """An ensemble of networks for one numeric target or several, with calibrated intervals.

    Under the default loss each member gives a mixture of Gaussians, so the predicted distribution
    can change its width and its shape from row to row. `predict` is its mean.

    Parameters
    ----------
    {ensemble parameters}
    {response parameters}

    Attributes
    ----------
    oof_prediction_ : ndarray of shape (rows,) or (rows, targets)
        Each training row's prediction by members that did not train on it, or NaN if all did.
    {ensemble attributes}

    Examples
    --------
    >>> import nnstat
    >>> penguins = nnstat.datasets.load_penguins().drop_nulls("body_mass_g")
    >>> model = nnstat.TabularRegressor(random_state=0).fit(penguins, "body_mass_g")
    >>> model.predict_interval(penguins.head(3), level=0.9).shape
    (3, 2)
    """

    loss: str = "squared_error"
    tweedie_power: float = 1.5
    exposure: Any = None
    monotonic_cst: Any = None

    _rules: ClassVar[dict[str, Rule]] = ENSEMBLE_RULES | RESPONSE

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train the members, and calibrate them on their folds.

        Parameters
        ----------
        X : array, or pandas or polars frame
            A lazy frame, a Dask frame or the path of a file or folder is streamed if need be.
        y : array, or the name of a column of X
        sample_weight : array or column name, optional
            Frequencies: a row of weight 2 counts twice.
        groups : array or column name, optional
            Rows of one group, such as one patient's, stay on one side of every fold.
        """
        self._fit_ensemble(FitArguments(X, y, sample_weight, groups))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean of each row's distribution: shape (rows,), or (rows, targets)."""
        return piecewise(Model.predict, self._current_model("predict"), X)

    def _learn_task(self, data: Dataset) -> EnsembleTask:
        family, bounds = chosen_family(self.loss, self.tweedie_power), as_bounds(self.target_bounds)
        names, scaled = data.target_names, family.scales_target
        targets = Targets.of_numbers(data.y, data.weights, names, bounds, scaled)
        y, weights = targets.code(data.y, data.weights)
        family.check(y, targets)
        roles = ColumnRoles.declared(data.table, self.exposure, self.monotonic_cst)
        return EnsembleTask(
            targets, y, weights, DIAGONAL if family.is_least_squares else family, roles
        )


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class TabularClassifier(Sets, EnsembleEstimator):
    """An ensemble of networks for two classes or more, with calibrated probabilities.

    Parameters
    ----------
    {ensemble parameters}
    class_weight : "balanced" or dict, optional
        Factors on the weight of each class's rows. They shift the probabilities.
    {monotone classes}

    Attributes
    ----------
    classes_ : ndarray
    oof_prediction_ : ndarray of shape (rows, classes)
        Each training row's probabilities from members that did not train on it, or NaN if all did.
    {ensemble attributes}

    Examples
    --------
    >>> import nnstat
    >>> penguins = nnstat.datasets.load_penguins()
    >>> model = nnstat.TabularClassifier(random_state=0).fit(penguins, "species")
    >>> model.predict(penguins.head(1)).tolist()
    ['Adelie']
    """

    class_weight: Any = None
    monotonic_cst: Any = None

    _rules: ClassVar[dict[str, Rule]] = ENSEMBLE_RULES | MONOTONE

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train the members, and calibrate them on their folds. See `TabularRegressor.fit`."""
        self._fit_ensemble(FitArguments(X, y, sample_weight, groups))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        return piecewise(Model.predict, self._current_model("predict"), X)

    def _learn_task(self, data: Dataset) -> EnsembleTask:
        labels = as_class_target(data.y, data.table.n_rows)
        weights = weighted_by_class(self.class_weight, labels, data.weights)
        require_two_classes(labels, weights)
        targets = Targets(
            CLASSES, data.target_names, labels.classes, class_weight=self.class_weight
        )
        roles = ColumnRoles.declared(data.table, None, self.monotonic_cst)
        return EnsembleTask(targets, labels.codes, weights, head_for_classes(targets)[0], roles)
