"""One feed-forward network, for regression or for classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from nnstat._errors import InputError, listing, row_number
from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.classes import both_columns, head_for, weighted_by_class
from nnstat._estimators.docstrings import documented
from nnstat._estimators.network import NetworkEstimator, takes_steps
from nnstat._estimators.network_regressor import NetworkRegressor
from nnstat._estimators.piecewise import piecewise, scoring
from nnstat._estimators.scaled_targets import TargetScale
from nnstat._estimators.uncertainty import Sets
from nnstat._network.architecture import Architecture
from nnstat._network.heads import HEADS
from nnstat._network.mixture import Components
from nnstat._network.spread import UNKNOWN, Spread
from nnstat._table.targets import (
    Labels,
    as_class_target,
    recode,
    require_two_classes,
)
from nnstat.distributions._base import Distribution
from nnstat.distributions._gaussian import UNBOUNDED, GaussianMixture

_HEAD_OF = {head.option: name for name, head in HEADS.items() if head.option}


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(NetworkRegressor):
    """A feed-forward network for one numeric target or several.

    Parameters
    ----------
    {network parameters}
    target_bounds : (low, high), optional
        No prediction, quantile or bound lies outside. ``(0, None)`` suits counts and prices.
    loss : {"squared_error", "poisson"}, default="squared_error"
        "poisson" is for counts: the network gives the log of the mean, and y is not scaled.

    Attributes
    ----------
    {network attributes}

    Examples
    --------
    >>> import nnstat
    >>> penguins = nnstat.datasets.load_penguins().drop_nulls("body_mass_g")
    >>> model = nnstat.MLPRegressor(random_state=0).fit(penguins, "body_mass_g")
    >>> model.score(penguins, penguins["body_mass_g"]) > 0.85
    True
    """

    loss: str = "squared_error"

    _needed = ("_target_scale", "_noise", "_spread_is_doubtful", "_alphas", "_history")
    _rules: ClassVar[dict[str, rules.Rule]] = NetworkRegressor._rules | {
        "loss": rules.one_of(*_HEAD_OF)
    }

    @piecewise
    def predict(self, X: Any) -> np.ndarray:
        """The mean of the target for each row: shape (rows,), or (rows, targets)."""
        means = self._means(X)
        means = self._target_scale.restored(means)
        return means if self._bounds == UNBOUNDED else means.clip(*self._bounds)

    @classmethod
    def from_weights(
        cls,
        coefs: Sequence[Any],
        intercepts: Sequence[Any],
        *,
        activation: str,
        classes: Any = None,
    ) -> Self:
        """A fitted model with the given layers, each inputs by outputs, that acts on X itself."""
        if classes is not None:
            raise InputError("A regressor has no classes. Use MLPClassifier.from_weights.")
        model = cls._with_weights(coefs, intercepts, activation)
        model._target_scale = TargetScale.identity(np.size(intercepts[-1]))
        model._adopt_spread(Spread(np.ones(np.size(intercepts[-1])), UNKNOWN))
        return model._plant(coefs, intercepts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _distribution(self, X: Any) -> Distribution:
        means = self._means(X)
        if self._network.architecture.head == "poisson":
            from nnstat.distributions._poisson import Poisson  # brings in the slow scipy.stats

            return Poisson(means)
        scales = np.broadcast_to(self._noise, means.shape)
        parts = Components(np.ones((len(means), 1)), means[:, None], scales[:, None])
        return GaussianMixture(*self._target_scale.restored_mixture(parts), self._bounds)

    def _adopt_spread(self, spread: Spread) -> None:
        super()._adopt_spread(spread)
        self._noise = spread.noise

    def _scales_target(self) -> bool:
        return self.standardize and HEADS[_HEAD_OF[self.loss]].link == "identity"

    def _code_targets(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        targets, weights = super()._code_targets(y, weights)
        if self.loss == "poisson" and (self._bounds[0] > 0 or self._bounds[1] < np.inf):
            raise InputError("loss='poisson' is bounded by 0 and no more. Pass target_bounds=None.")
        if self.loss == "poisson" and len(negative := np.argwhere(targets < 0)):
            raise InputError(
                "loss='poisson' is for counts, but the target is negative in row "
                + row_number(negative[0, 0] + 1, "d")
                + ". Correct it, or use loss='squared_error'."
            )
        return targets, weights

    def _outline(self, n_inputs: int) -> Architecture:
        head = _HEAD_OF[self.loss]
        return Architecture(n_inputs, (), len(self._target_scale.centre), "identity", head)


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(ClassifierMixin, Sets, NetworkEstimator):
    """A feed-forward network for two classes, many classes, or several yes/no labels.

    Parameters
    ----------
    {network parameters}
    class_weight : "balanced" or dict, optional
        Factors on the weight of each class's rows. They shift the probabilities.

    Attributes
    ----------
    classes_ : ndarray
    {network attributes}

    Examples
    --------
    >>> import nnstat
    >>> xor = nnstat.MLPClassifier.from_weights(
    ...     [[[20, -30], [20, -30]], [[-20], [-20]]], [[-30, 20], [10]], activation="logistic"
    ... )
    >>> xor.predict([[0, 0], [0, 1], [1, 0], [1, 1]]).tolist()
    [0, 1, 1, 0]
    """

    class_weight: Any = None

    _needed = ("classes_", "_multilabel", "_alphas", "_history")

    score = scoring(ClassifierMixin.score)

    @piecewise
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row, or a 0/1 matrix for several labels."""
        outputs = self._outputs(X)
        if self._multilabel:
            return (outputs > 0).astype(int)
        codes = outputs.argmax(axis=1) if outputs.shape[1] > 1 else (outputs[:, 0] > 0).astype(int)
        return self.classes_[codes]

    @piecewise
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class or label: shape (rows, classes)."""
        return both_columns(self._means(X))

    @piecewise
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The log of `predict_proba`, finite even where that rounds to 0."""
        outputs = self._outputs(X)
        if self._network.architecture.head == "softmax":
            return log_softmax(outputs, axis=1)
        return log_expit(outputs if self._multilabel else np.hstack([-outputs, outputs]))

    @available_if(takes_steps)
    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more pass over these rows. The first call fixes the encoding and the `classes`."""
        if isinstance(self.class_weight, str):
            raise InputError("partial_fit cannot balance classes it has yet to see. Pass a dict.")
        stated = None if classes is None else as_class_target(classes, len(classes)).classes
        if not self.__sklearn_is_fitted__():
            self._stated_classes = stated
        elif stated is not None and stated.tolist() != self.classes_.tolist():
            raise InputError(
                f"classes is {listing(stated)}, but the first call fixed {listing(self.classes_)}. "
                "Use fit to start again."
            )
        return self._partial_fit(X, y, sample_weight)

    @classmethod
    def from_weights(
        cls,
        coefs: Sequence[Any],
        intercepts: Sequence[Any],
        *,
        activation: str,
        classes: Any = None,
    ) -> Self:
        """A fitted model with the given layers, each inputs by outputs, that acts on X itself.

        One output is the log-odds of the second of two `classes`; more go through a softmax.
        """
        model = cls._with_weights(coefs, intercepts, activation)
        n_outputs = np.size(intercepts[-1])
        count = max(2, n_outputs)
        model.classes_ = np.arange(count) if classes is None else np.asarray(classes)
        if model.classes_.shape != (count,) or len(set(model.classes_.tolist())) != count:
            raise InputError(f"The last layer needs {count} different classes, not {classes!r}.")
        model._multilabel, model._head = (
            False,
            ("softmax" if n_outputs > 1 else "binary", n_outputs),
        )
        return model._plant(coefs, intercepts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _learn_targets(self, y: Any, weights: np.ndarray, partial: bool) -> None:
        labels = as_class_target(y, len(weights), several=True)
        self._multilabel = labels.codes.ndim == 2
        stated = self.__dict__.pop("_stated_classes", None)
        if stated is not None and not self._multilabel:
            labels = Labels(stated, np.arange(len(stated)))
            weights = np.ones(len(stated))
        elif partial and len(labels.classes) < 2:
            raise InputError("These rows have one class only. Pass all of them as classes=.")
        require_two_classes(labels, weights)
        self.classes_ = labels.classes
        self._head = head_for(len(self.classes_), self._multilabel)

    def _code_targets(self, y: Any, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = as_class_target(y, len(weights), several=self._multilabel)
        if self._multilabel and labels.codes.ndim == 1:
            raise InputError(f"y has one column, but the model has {len(self.classes_)} labels.")
        advice = "Name every class at the start, in fit's y or the first partial_fit's classes=."
        labels = Labels(self.classes_, recode(labels, self.classes_, advice))
        return labels.codes, weighted_by_class(self.class_weight, labels, weights)

    def _outline(self, n_inputs: int) -> Architecture:
        head, n_outputs = self._head
        return Architecture(n_inputs, (), n_outputs, "identity", head)
