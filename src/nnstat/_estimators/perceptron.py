"""Rosenblatt's perceptron."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from nnstat._errors import InputError, listing
from nnstat._estimators import edits, rules
from nnstat._estimators.base import TableEstimator, fitting, scoring
from nnstat._estimators.rules import CLASS_WEIGHT, Rule
from nnstat._fitting.perceptron import PerceptronSettings, fit_perceptron, pass_once
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model
from nnstat._table.targets import as_class_target


class Perceptron(PerceptronSettings, ClassifierMixin, TableEstimator):
    """The classical perceptron: add each misclassified row to the weights, until none is left.

    On separable classes it ends with no mistakes, after at most `nnstat.theory.mistake_bound`
    updates. Otherwise it stops after `max_iter` passes, keeps the best weights it has seen, and
    warns. Several classes are fitted one against the rest.

    Parameters
    ----------
    max_iter : int, default=1000
        The most passes over the rows.
    eta0 : float, default=1.0
        The step size. From a start at zero it only rescales the weights.
    fit_intercept : bool, default=True
        Append a constant 1 to each row.
    shuffle : bool, default=False
        Take each pass in a new random order.
    average : bool, default=False
        Return the mean of the weights over all rows visited, which predicts better on noisy data.
    class_weight : dict or "balanced", optional
        A factor on the steps of each class's rows. With several classes it applies in the class's
        own plane, as in scikit-learn.
    warm_start : bool, default=False
        Let `fit` go on from the present weights, with the present encoding and classes.
    random_state : int or RandomState, optional
        Seeds `shuffle` and `early_stopping`.
    standardize : bool, default=False
        Bring numeric columns to mean 0 and variance 1. `coef_` is then in those units.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    penalty : {"l2", "l1", "elasticnet"}, optional
        Shrink the weights at every row. The last weights are then kept, and not the best.
    alpha : float, default=0.0001
        The penalty's strength.
    l1_ratio : float, default=0.15
        The share of "l1" in "elasticnet".
    tol : float, optional
        Also stop, with the last weights, once `n_iter_no_change` passes in a row fail to lower the
        mean loss by this much.
    early_stopping : bool, default=False
        Apply `tol`, or 0.001, to the accuracy on rows that are held out instead.
    validation_fraction : float, default=0.1
        The share of each class that is held out.
    n_iter_no_change : int, default=5
    verbose : bool or int, default=0
        Print a summary of the fit to standard error.
    n_jobs : int, optional
        Has no effect.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (planes, features)
        One plane for two classes, and otherwise one for each class.
    intercept_ : ndarray of shape (planes,)
    n_updates_ : int
        The updates since the weights were zero, over all planes.
    converged_ : bool
        Whether the last pass made no update.
    n_iter_ : int
        The passes of the last call.
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import Perceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = Perceptron().fit(X, [1, 1, 1, 0])
    >>> model.converged_, model.predict(X).tolist()
    (True, [1, 1, 1, 0])
    """

    score = scoring(ClassifierMixin.score)

    sparsify, densify = edits.sparsify, edits.densify

    _rules: ClassVar[dict[str, Rule]] = {
        "max_iter": rules.whole(1),
        "eta0": rules.POSITIVE,
        "fit_intercept": rules.BOOLEAN,
        "shuffle": rules.BOOLEAN,
        "average": rules.BOOLEAN,
        "class_weight": CLASS_WEIGHT,
        "warm_start": rules.BOOLEAN,
        "random_state": rules.SEED,
        "standardize": rules.BOOLEAN,
        "penalty": rules.one_of("l2", "l1", "elasticnet") | rules.NONE,
        "alpha": rules.NOT_NEGATIVE,
        "l1_ratio": rules.real("a number from 0 to 1", lambda v: 0 <= v <= 1),
        "tol": rules.NOT_NEGATIVE | rules.NONE,
        "early_stopping": rules.BOOLEAN,
        "validation_fraction": rules.real("a number between 0 and 1", lambda v: 0 < v < 1),
        "n_iter_no_change": rules.whole(1),
        "verbose": rules.VERBOSITY,
        "n_jobs": rules.JOBS,
    }

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Pass over the rows until a pass is clean. A row's weight multiplies its steps."""
        goes_on = self.warm_start and self.__sklearn_is_fitted__()
        previous = self._current_model() if goes_on else None
        data = self._dataset_of(X, y, sample_weight)
        return self._keep_record(fit_perceptron(self, data, previous))

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass from the present weights. The first call fixes `classes` and the encoding."""
        if isinstance(self.class_weight, str):
            raise InputError(
                "class_weight='balanced' needs all rows at once. Give partial_fit a dict."
            )
        if self.early_stopping:
            raise InputError("early_stopping needs all rows at once. Use fit, or pass False.")
        data = self._dataset_of(X, y, sample_weight)
        given = None if classes is None else as_class_target(classes, len(classes)).classes
        if not self.__sklearn_is_fitted__():
            if given is None or len(given) < 2:
                raise InputError(
                    "classes must be passed on the first call to partial_fit: two or more."
                )
            return self._keep_record(pass_once(self, data, None, given))
        if given is not None and given.tolist() != self.classes_.tolist():
            raise InputError(
                f"classes={listing(given)} is not the same as on the first call, "
                f"{listing(self.classes_)}. Leave it out."
            )
        return self._keep_record(pass_once(self, data, self._current_model(), self.classes_))

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score; for two classes one value, positive for ``classes_[1]``."""
        return self._current_model("decision_function").decision_values(X)

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        planes = model.predictor_as(PlanePredictor)
        assert planes.perceptron is not None
        return super()._fitted_attributes(model) | {
            "n_iter_": planes.n_iter,
            "n_updates_": planes.perceptron.n_updates,
            "converged_": planes.perceptron.converged,
        }

    def _could_have_fitted(self, model: Model) -> bool:
        return isinstance(model.predictor, PlanePredictor) and bool(model.predictor.perceptron)
