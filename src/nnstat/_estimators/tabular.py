"""The default models: ensembles of networks that need no tuning."""

import time
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from nnstat._ensemble import calibration
from nnstat._ensemble.recipe import Menu
from nnstat._estimators.base import fitting
from nnstat._estimators.classes import head_for, weighted_by_class
from nnstat._estimators.docstrings import documented
from nnstat._estimators.ensemble import EnsembleEstimator, Lesson
from nnstat._estimators.large import at_any_size
from nnstat._estimators.piecewise import piecewise, scoring
from nnstat._estimators.rules import Rule
from nnstat._estimators.scaled_targets import TargetScale
from nnstat._estimators.uncertainty import BOUNDS, Intervals, Sets
from nnstat._network.architecture import Architecture
from nnstat._network.heads import as_logits
from nnstat._network.mixture import Components, automatic_floor, components, n_mixture_outputs
from nnstat._table.targets import as_class_target, recode, require_two_classes
from nnstat.distributions._gaussian import UNBOUNDED, GaussianMixture


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class TabularRegressor(RegressorMixin, Intervals, EnsembleEstimator):
    """An ensemble of networks for one numeric target or several, with calibrated intervals.

    Each member gives a mixture of Gaussians, so the predicted distribution can change its width
    and its shape from row to row. `predict` is its mean.

    Parameters
    ----------
    {ensemble parameters}
    target_bounds : (low, high), optional
        No prediction, quantile or bound lies outside. ``(0, None)`` suits counts and prices.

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

    target_bounds: Any = None

    _needed = ("_target_scale", "_sharpening")
    _rules: ClassVar[dict[str, Rule]] = EnsembleEstimator._rules | {"target_bounds": BOUNDS}

    score = scoring(RegressorMixin.score)

    @fitting
    @at_any_size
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
        began = time.monotonic()
        table, y, weights = self._receive(X, y, sample_weight)
        targets = self._bounded_targets(y, weights)
        self._target_scale = scale = TargetScale.learn(targets, weights)
        held_out = self._train(Lesson(table, y, scale.scaled(targets), weights, groups, began))
        limits = scale.scaled(np.repeat(self._bounds, targets.shape[1]).reshape(2, -1))
        self._sharpening, self._conformal = calibration.calibrate_mixture(
            held_out.sampled(),
            self._members[0].architecture,
            len(self._members),
            scale.scaled(targets),
            [(low, high) for low, high in limits.T],
        )
        self.oof_prediction_ = held_out.scatter(self._mean(held_out.outputs), table.n_rows)
        return self

    @piecewise
    def predict(self, X: Any) -> np.ndarray:
        """The mean of each row's distribution: shape (rows,), or (rows, targets)."""
        return self._answer(X, lambda outputs: [self._mean(outputs)])[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _distribution(self, X: Any) -> GaussianMixture:
        weights, means, scales = self._answer(X, self._pooled)
        return GaussianMixture(weights, means, scales, self._bounds)

    def _point_and_distribution(self, X: Any) -> tuple[np.ndarray, GaussianMixture]:
        point, weights, means, scales = self._answer(X, lambda a: [self._mean(a), *self._pooled(a)])
        return point, GaussianMixture(weights, means, scales, self._bounds)

    def _code_targets(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._target_scale.scaled(self._bounded_targets(y, weights)), weights

    def _pooled(self, outputs: np.ndarray) -> Components:
        architecture = self._members[0].architecture
        members = [components(a, architecture) for a in outputs]
        parts = calibration.pool(members, self._sharpening, architecture.floors)
        return self._target_scale.restored_mixture(parts)

    def _mean(self, outputs: np.ndarray) -> np.ndarray:
        if self._bounds != UNBOUNDED:
            return GaussianMixture(*self._pooled(outputs), self._bounds).mean()
        means = sum(self._members[0].architecture.mean(a) for a in outputs) / len(outputs)
        return self._target_scale.restored(np.asarray(means))

    def _outline(self, menu: Menu, lesson: Lesson) -> Architecture:
        # At 0.4 steps, no density exceeds that of a value that is certain but for its rounding.
        floors = tuple(automatic_floor(y, lesson.weights, per_step=0.4) for y in lesson.targets.T)
        n_outputs = n_mixture_outputs("diagonal", menu.components, len(floors))
        return Architecture(
            1, (), n_outputs, "identity", "diagonal", floors=floors, mean_pull=menu.mean_pull
        )


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class TabularClassifier(ClassifierMixin, Sets, EnsembleEstimator):
    """An ensemble of networks for two classes or more, with calibrated probabilities.

    Parameters
    ----------
    {ensemble parameters}
    class_weight : "balanced" or dict, optional
        Factors on the weight of each class's rows. They shift the probabilities.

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

    _needed = ("classes_", "_prior", "_sharpening")

    score = scoring(ClassifierMixin.score)

    @fitting
    @at_any_size
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train the members, and calibrate them on their folds. See `TabularRegressor.fit`."""
        began = time.monotonic()
        table, y, frequencies = self._receive(X, y, sample_weight)
        labels = as_class_target(y, table.n_rows)
        weights = weighted_by_class(self.class_weight, labels, frequencies)
        require_two_classes(labels, weights)
        self.classes_ = labels.classes
        held_out = self._train(Lesson(table, y, labels.codes, weights, groups, began, labels.codes))
        mass = np.bincount(labels.codes, weights, len(self.classes_))
        self._prior = np.log(np.maximum(mass / mass.sum(), 1e-9))
        of_held_out, self._sharpening, self._conformal = calibration.calibrate_classes(
            held_out.sampled(), self._prior, len(self._members), labels.codes, frequencies
        )
        chances = np.exp(self._log_chances(held_out.outputs, of_held_out))
        self.oof_prediction_ = held_out.scatter(chances, table.n_rows)
        return self

    @piecewise
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    @piecewise
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class: shape (rows, classes)."""
        return np.exp(self.predict_log_proba(X))

    @piecewise
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The log of `predict_proba`, finite even where that rounds to 0."""
        return self._answer(X, lambda outputs: [self._log_chances(outputs, self._sharpening)])[0]

    def _code_targets(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = as_class_target(y, len(weights))
        return recode(labels, self.classes_, "There are too many classes to stream."), weights

    def _log_chances(self, outputs: np.ndarray, sharpening: float) -> np.ndarray:
        logits = as_logits(outputs.mean(axis=0, dtype=float))
        return calibration.tempered(logits, self._prior, sharpening)

    def _outline(self, menu: Menu, lesson: Lesson) -> Architecture:
        head, n_outputs = head_for(len(self.classes_))
        return Architecture(1, (), n_outputs, "identity", head)
