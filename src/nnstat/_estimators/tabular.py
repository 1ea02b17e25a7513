"""The default models: ensembles of networks that need no tuning."""

import time
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from nnstat._ensemble.recipe import Recipe
from nnstat._estimators.base import fitting
from nnstat._estimators.classes import both_columns, head_for, weighted_by_class
from nnstat._estimators.ensemble import EnsembleEstimator, Lesson, out_of_fold
from nnstat._estimators.scaled_targets import TargetScale
from nnstat._network.architecture import Architecture
from nnstat._network.mixture import automatic_floor, n_mixture_outputs
from nnstat._table.targets import as_class_target, as_numeric_target, require_two_classes


@dataclass(eq=False, repr=False, kw_only=True)
class TabularRegressor(RegressorMixin, EnsembleEstimator):
    """An ensemble of networks for one numeric target or several."""

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        began = time.monotonic()
        table, y, weights = self._receive(X, y, sample_weight)
        targets = as_numeric_target(y, table.n_rows)
        self._target_scale = scale = TargetScale.learn(targets, weights)
        held = self._train(Lesson(table, y, scale.scaled(targets), weights, groups, began))
        means = out_of_fold(
            held, [m.network.architecture.mean(m.outputs) for m in held], table.n_rows
        )
        self.oof_prediction_ = scale.restored(means)
        return self

    def predict(self, X: Any) -> np.ndarray:
        means = np.mean([self._members[0].architecture.mean(a) for a in self._outputs(X)], 0)
        return self._target_scale.restored(means)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _outline(self, recipe: Recipe, lesson: Lesson) -> Architecture:
        if not recipe.components:
            return Architecture(1, (), lesson.targets.shape[1], "identity", "regression")
        floors = tuple(automatic_floor(column, lesson.weights) for column in lesson.targets.T)
        n_outputs = n_mixture_outputs("diagonal", recipe.components, len(floors))
        return Architecture(
            1, (), n_outputs, "identity", "diagonal", floors=floors, mean_pull=recipe.mean_pull
        )


@dataclass(eq=False, repr=False, kw_only=True)
class TabularClassifier(ClassifierMixin, EnsembleEstimator):
    """An ensemble of networks for two classes or more."""

    class_weight: Any = None

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        began = time.monotonic()
        table, y, weights = self._receive(X, y, sample_weight)
        labels = as_class_target(y, table.n_rows)
        weights = weighted_by_class(self.class_weight, labels, weights)
        require_two_classes(labels, weights)
        self.classes_ = labels.classes
        held = self._train(Lesson(table, y, labels.codes, weights, groups, began, labels.codes))
        chances = [self._chances(member.outputs) for member in held]
        self.oof_prediction_ = out_of_fold(held, chances, table.n_rows)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.mean([self._chances(outputs) for outputs in self._outputs(X)], axis=0)

    def predict(self, X: Any) -> np.ndarray:
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def _chances(self, outputs: np.ndarray) -> np.ndarray:
        return both_columns(self._members[0].architecture.mean(outputs.astype(float)))

    def _outline(self, recipe: Recipe, lesson: Lesson) -> Architecture:
        head, n_outputs = head_for(len(self.classes_))
        return Architecture(1, (), n_outputs, "identity", head)
