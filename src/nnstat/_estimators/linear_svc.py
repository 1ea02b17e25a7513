"""The linear support vector classifier."""

from typing import Any, ClassVar, Self

from nnstat._estimators import rules
from nnstat._estimators.base import fitting
from nnstat._estimators.margins import SupportVectorClassifier
from nnstat._estimators.rules import CLASS_WEIGHT, Rule
from nnstat._fitting.linear_svc import LinearSVCSettings, fit_linear_svc
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model


class LinearSVC(LinearSVCSettings, SupportVectorClassifier):
    """A linear support vector classifier for many rows or sparse input.

    It minimises ``½‖w‖² + C Σ weight·loss``, as ``SVC(kernel="linear")`` does, in time that grows
    about in proportion to the non-zero entries. Several classes are fitted one against the rest.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack.
    loss : {"hinge", "squared_hinge"}, default="hinge"
    tol : float, default=1e-4
        The largest violation of the KKT conditions that is left.
    max_iter : int, default=1000
        The most passes over all rows. Each is followed by passes over those near the margin.
    fit_intercept : bool, default=True
        The intercept is not penalised.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows.
    probability : bool, default=False
        Calibrate probabilities on five folds. `decision_function` then gives log-odds, and
        `predict` the most probable class.
    random_state : int or RandomState, optional
        Orders the passes, and draws the folds of `probability`.
    verbose : bool or int, default=0
        Print a summary of the fit to standard error.
    standardize : bool, default=False
        Bring numeric columns to mean 0 and variance 1. `coef_` is then in those units.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    coef_ : ndarray of shape (planes, features)
        One plane for two classes, and otherwise one for each class.
    intercept_ : ndarray of shape (planes,)
    margin_ : float
        The width of the margin. Two classes only, like the next.
    slack_ : ndarray of shape (rows,)
    n_iter_ : int
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import LinearSVC
    >>> model = LinearSVC(random_state=0).fit([[0, 0], [3, 4], [6, 8]], ["a", "b", "b"])
    >>> round(model.margin_, 2), model.predict([[1, 1]]).tolist()
    (5.0, ['a'])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "C": rules.real("a positive number (for a hard margin use SVC)", rules.POSITIVE.allows),
        "loss": rules.one_of("hinge", "squared_hinge"),
        "tol": rules.POSITIVE,
        "max_iter": rules.whole(1),
        "fit_intercept": rules.BOOLEAN,
        "class_weight": CLASS_WEIGHT,
        "probability": rules.BOOLEAN,
        "random_state": rules.SEED,
        "verbose": rules.VERBOSITY,
        "standardize": rules.BOOLEAN,
    }

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table or a sparse matrix. Weights are frequencies."""
        return self._keep_record(fit_linear_svc(self, self._dataset_of(X, y, sample_weight)))

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        n_iter = model.predictor_as(PlanePredictor).n_iter
        return super()._fitted_attributes(model) | {"n_iter_": n_iter}

    def _could_have_fitted(self, model: Model) -> bool:
        return isinstance(model.predictor, PlanePredictor) and model.predictor.margin is not None
