"""`distill`."""

from typing import Any

from nnstat._errors import InputError
from nnstat._estimators import rules
from nnstat._estimators.base import as_fitted, fitted
from nnstat._estimators.ensemble import EnsembleEstimator
from nnstat._fitting.distillation import distilled
from nnstat._fitting.seeds import draw_seed


def distill(model: Any, X: Any, *, random_state: Any = None) -> Any:
    """Replace an ensemble by one small network that imitates it, and predicts far sooner.

    The network holds no training rows. Its intervals and sets take over the ensemble's calibration.
    Check its error on held-out rows: it is furthest behind where kernel members have most weight.

    Parameters
    ----------
    model : TabularRegressor or TabularClassifier
        The fitted teacher, which is not changed.
    X : array, or pandas or polars frame
        Rows like those to be predicted, usually the training rows. No target is needed.
    random_state : int or RandomState, optional

    Returns
    -------
    estimator
        Of the teacher's class, with its prediction methods. Its `fit` trains an ensemble again.
    """
    if not isinstance(model, EnsembleEstimator):
        raise InputError(
            f"distill takes a fitted TabularRegressor or TabularClassifier, not a "
            f"{type(model).__name__}. Fit one of those, or use this model as it is.",
            kind="unsupported_model",
        )
    if not rules.SEED.allows(random_state):
        raise InputError(f"random_state must be {rules.SEED.wanted}. Got {random_state!r}.")
    teacher = fitted(model)
    record = distilled(teacher, teacher.parse(X), draw_seed(random_state))
    return as_fitted(model)._keep_record(record)  # noqa: SLF001
