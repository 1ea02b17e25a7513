"""Linear support vector regression."""

from typing import Any, ClassVar, Self

from sklearn.base import RegressorMixin

from nnstat._estimators import rules
from nnstat._estimators.base import TableEstimator, fitting, scoring
from nnstat._estimators.linear_svc import PLANE_RULES
from nnstat._estimators.rules import Rule
from nnstat._fitting.linear import LinearSVRSettings, fit_linear_svr
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model


class LinearSVR(LinearSVRSettings, RegressorMixin, TableEstimator):
    """Linear support vector regression, for many rows or sparse input.

    It minimises ``½‖w‖² + C Σ weight·loss``, where errors within ``±epsilon`` have no loss.

    Parameters
    ----------
    epsilon : float, default=0.0
        Half the width of the tube. At 0 the plain loss is that of median regression.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
    intercept_scaling : float or None, default=1.0
        The intercept is penalised, as in scikit-learn, like the weight of a column that has this
        value in every row. None leaves it free, which suits a target that is far from 0.
    C, tol, max_iter, fit_intercept, dual, random_state, verbose, categorical_features
        As in `LinearSVC`.
    standardize : bool, default=False
        Bring numeric columns and the target to mean 0 and variance 1. `C`, `epsilon` and `tol` are
        then in standard deviations of the target; `coef_` and `intercept_` are in its units.

    Attributes
    ----------
    coef_ : ndarray of shape (features,)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int
    encoder_ : TableEncoder
    columns_ : DataFrame

    Examples
    --------
    >>> from nnstat import LinearSVR
    >>> model = LinearSVR(C=100, random_state=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(2).tolist()
    [7.0]
    """

    score = scoring(RegressorMixin.score)

    _rules: ClassVar[dict[str, Rule]] = PLANE_RULES | {
        "C": rules.POSITIVE,
        "loss": rules.one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
        "epsilon": rules.NOT_NEGATIVE,
    }

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a table or a sparse matrix. Weights are frequencies."""
        return self._keep_record(fit_linear_svr(self, self._dataset_of(X, y, sample_weight)))

    def _fitted_attributes(self, model: Model) -> dict[str, Any]:
        n_iter = model.predictor_as(PlanePredictor).n_iter
        return super()._fitted_attributes(model) | {"n_iter_": n_iter}

    def _could_have_fitted(self, model: Model) -> bool:
        return isinstance(model.predictor, PlanePredictor) and not model.targets.classifies
