"""The linear support vector classifier."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from nnstat._errors import InputError
from nnstat._estimators import edits, rules
from nnstat._estimators.base import fitting
from nnstat._estimators.margins import SupportVectorClassifier
from nnstat._estimators.rules import CLASS_WEIGHT, Rule
from nnstat._fitting.linear import PlaneSettings, fit_linear_svc
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model

PLANE_RULES = {
    "C": rules.real("a positive number (for a hard margin use SVC)", rules.POSITIVE.allows),
    "tol": rules.POSITIVE,
    "max_iter": rules.whole(1),
    "fit_intercept": rules.BOOLEAN,
    "intercept_scaling": rules.POSITIVE | rules.NONE,
    "dual": rules.BOOLEAN | rules.AUTO,
    "random_state": rules.SEED,
    "verbose": rules.VERBOSITY,
    "standardize": rules.BOOLEAN,
}


@dataclass(eq=False, repr=False, kw_only=True)
class LinearSVC(PlaneSettings, SupportVectorClassifier):
    """A linear support vector classifier for many rows or sparse input.

    It minimises ``½‖w‖² + C Σ weight·loss``, as ``SVC(kernel="linear")`` does, in time that grows
    about in proportion to the non-zero entries. Several classes are fitted one against the rest.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack.
    loss : {"hinge", "squared_hinge"}, default="hinge"
    penalty : {"l2", "l1"}, default="l2"
        "l1" puts ``‖w‖₁`` in place of ``½‖w‖²``, which sets some weights to exactly 0. With the
        plain hinge that is a linear programme, which is slow beyond some 10,000 rows.
    dual : "auto" or bool, default="auto"
        Whether to solve the dual, where there is a choice: under "l2" and "squared_hinge". The
        optimum is the same. "auto" takes it unless `intercept_scaling` is set and rows are many.
    multi_class : {"ovr"}, default="ovr"
    tol : float, default=1e-4
        The largest violation of the KKT conditions that is left.
    max_iter : int, default=1000
        The most passes over all rows. Each is followed by passes over those near the margin.
    fit_intercept : bool, default=True
    intercept_scaling : float, optional
        None leaves the intercept free. With a number it is penalised, as in scikit-learn, like the
        weight of a column that has this value in every row.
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

    penalty: str = "l2"
    multi_class: str = "ovr"
    class_weight: Any = None
    probability: bool = False

    sparsify, densify = edits.sparsify, edits.densify

    _rules: ClassVar[dict[str, Rule]] = PLANE_RULES | {
        "loss": rules.one_of("hinge", "squared_hinge"),
        "penalty": rules.one_of("l2", "l1"),
        "multi_class": rules.one_of("ovr", "crammer_singer"),
        "class_weight": CLASS_WEIGHT,
        "probability": rules.BOOLEAN,
    }

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table or a sparse matrix. Weights are frequencies."""
        if self.multi_class != "ovr":
            raise InputError(
                "multi_class='crammer_singer' is not offered. Leave multi_class out, which fits "
                "each class against the rest, or use SVC(kernel='linear'), which fits each pair.",
                kind="unsupported_model",
            )
        options = self.penalty == "l1", self.class_weight, self.probability
        return self._keep_record(
            fit_linear_svc(self, self._dataset_of(X, y, sample_weight), *options)
        )

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        n_iter = model.predictor_as(PlanePredictor).n_iter
        return super()._fitted_attributes(model) | {"n_iter_": n_iter}

    def _could_have_fitted(self, model: Model) -> bool:
        return isinstance(model.predictor, PlanePredictor) and model.predictor.margin is not None
