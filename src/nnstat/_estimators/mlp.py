"""One feed-forward network, for regression or for classification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from nnstat._errors import InputError, listing
from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.docstrings import documented
from nnstat._estimators.layers import widths_of
from nnstat._estimators.network import NetworkEstimator, fitted_family, takes_steps
from nnstat._estimators.network_rules import NETWORK_RULES
from nnstat._estimators.uncertainty import Intervals, Sets
from nnstat._families import BERNOULLI, LOSSES, HeadShape, chosen_family
from nnstat._families.amounts import TWEEDIE
from nnstat._families.categorical import CATEGORICAL, head_for_classes
from nnstat._families.gaussian import GAUSSIAN
from nnstat._fitting.network import Head
from nnstat._model.network import NetworkPredictor
from nnstat._model.piecewise import piecewise
from nnstat._model.record import Model
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import CLASSES, LABELS, NUMBERS, Targets, TargetScale, as_bounds
from nnstat._table.targets import Labels, as_class_target, require_two_classes


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(Intervals, NetworkEstimator):
    """A feed-forward network for one numeric target or several.

    Parameters
    ----------
    {network parameters}
    {response parameters}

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
    tweedie_power: float = 1.5
    exposure: Any = None
    monotonic_cst: Any = None

    _rules: ClassVar[dict[str, rules.Rule]] = NETWORK_RULES | rules.RESPONSE

    def predict(self, X: Any) -> np.ndarray:
        """The mean of the target for each row: shape (rows,), or (rows, targets)."""
        return piecewise(Model.predict, self._current_model("predict"), X)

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
        n_outputs = widths_of(coefs, intercepts)[-1]
        targets = Targets(NUMBERS, scale=TargetScale.identity(n_outputs))
        head = Head(targets, GAUSSIAN, HeadShape(n_outputs))
        return cls._of_weights(coefs, intercepts, activation, head)

    def _learn_head(self, data: Dataset) -> Head:
        family, bounds = chosen_family(self.loss, self.tweedie_power), as_bounds(self.target_bounds)
        scaled = self.standardize and family.scales_target
        targets = Targets.of_numbers(data.y, data.weights, data.target_names, bounds, scaled)
        return Head(targets, family, HeadShape(targets.count))

    def _head_as_before(self, previous: Model) -> Head:
        targets = replace(previous.targets, bounds=as_bounds(self.target_bounds))
        family = chosen_family(self.loss, self.tweedie_power)
        fitted = previous.predictor_as(NetworkPredictor).family
        # All parameters but Tweedie's power were learned, and the fit goes on with them.
        is_same_power = (
            family.name != TWEEDIE.name or fitted.parameters[:1] == family.parameters[:1]
        )
        family = fitted if fitted.name == family.name and is_same_power else family
        return Head(targets, family, HeadShape(targets.count))

    def _could_have_fitted(self, model: Model) -> bool:
        return (family := fitted_family(model)) is not None and family.option in LOSSES


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(Sets, NetworkEstimator):
    """A feed-forward network for two classes, many classes, or several yes/no labels.

    Parameters
    ----------
    {network parameters}
    class_weight : "balanced" or dict, optional
        Factors on the weight of each class's rows. They shift the probabilities.
    {monotone classes}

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
    monotonic_cst: Any = None

    _rules: ClassVar[dict[str, rules.Rule]] = NETWORK_RULES | rules.MONOTONE

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row, or a 0/1 matrix for several labels."""
        return piecewise(Model.predict, self._current_model("predict"), X)

    @available_if(takes_steps)
    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One more pass over these rows. The first call fixes the encoding and the `classes`."""
        if isinstance(self.class_weight, str):
            raise InputError("partial_fit cannot balance classes it has yet to see. Pass a dict.")
        stated = None if classes is None else as_class_target(classes, len(classes)).classes
        is_fitted = self.__sklearn_is_fitted__()
        if is_fitted and stated is not None and stated.tolist() != self.classes_.tolist():
            raise InputError(
                f"classes is {listing(stated)}, but the first call fixed {listing(self.classes_)}. "
                "Use fit to start again."
            )
        return self._pass_once(
            X, y, sample_weight, partial(self._learn_head, stated=stated, batch=True)
        )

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
        n_outputs = widths_of(coefs, intercepts)[-1]
        count, family = (n_outputs, CATEGORICAL) if n_outputs > 1 else (2, BERNOULLI)
        labels = np.arange(count) if classes is None else np.asarray(classes)
        if labels.shape != (count,) or len(set(labels.tolist())) != count:
            raise InputError(f"The last layer needs {count} different classes, not {classes!r}.")
        head = Head(Targets(CLASSES, classes=labels), family, HeadShape(n_outputs))
        return cls._of_weights(coefs, intercepts, activation, head)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _learn_head(
        self, data: Dataset, stated: np.ndarray | None = None, batch: bool = False
    ) -> Head:
        """A first `batch` may lack some of the `stated` classes."""
        labels, weights = as_class_target(data.y, len(data.weights), several=True), data.weights
        kind = LABELS if labels.codes.ndim == 2 else CLASSES
        if stated is not None and kind == CLASSES:
            labels, weights = Labels(stated, np.arange(len(stated))), np.ones(len(stated))
        elif batch and len(labels.classes) < 2:
            raise InputError(
                "These rows have one class only. Pass all of them as classes=.", kind="one_class"
            )
        require_two_classes(labels, weights)
        targets = Targets(kind, data.target_names, labels.classes, class_weight=self.class_weight)
        return Head(targets, *head_for_classes(targets))

    def _head_as_before(self, previous: Model) -> Head:
        architecture = previous.predictor_as(NetworkPredictor).network.architecture
        targets = replace(previous.targets, class_weight=self.class_weight)
        return Head(targets, architecture.family, architecture.head_shape)

    def _could_have_fitted(self, model: Model) -> bool:
        return fitted_family(model) is not None and model.targets.classifies
