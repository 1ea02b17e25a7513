"""Results of the classical theory that can be run."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError
from nnstat._estimators.base import fitted_if_own
from nnstat._estimators.mlp import MLPRegressor
from nnstat._estimators.perceptron_bound import mistake_bound
from nnstat._model.network import NetworkPredictor

__all__ = ["capacity", "mistake_bound", "sieve_regressor"]


class _Capacity(NamedTuple):
    n_parameters: int
    vc_order: float


def sieve_regressor(n_rows: int) -> MLPRegressor:
    """An unfitted network whose size and output bound grow with the rows so that it is consistent.

    It has ``k = ⌈n^(1/3)⌉`` logistic units, whose output weights and bias have an absolute sum of
    at most ``β = 5·n^(1/8)`` standard deviations of the target, and no decay or early stopping.
    Then ``k β⁴ log(k β²) / n → 0``, so least squares converges to the regression function for any
    distribution with a finite variance. That theorem is about the global minimum, which training
    only approximates; raise ``n_init`` to come closer.

    Parameters
    ----------
    n_rows : int
        The number of rows that it will be fitted to.

    Examples
    --------
    >>> from nnstat import theory
    >>> theory.sieve_regressor(1000).hidden_layer_sizes
    (10,)
    """
    if not isinstance(n_rows, numbers.Integral) or n_rows < 1:
        raise InputError(f"n_rows must be a whole number from 1 up. Got {n_rows!r}.")
    return MLPRegressor(
        (math.ceil(n_rows ** (1 / 3) - 1e-9),),
        activation="logistic",
        solver="lbfgs",
        alpha=0.0,
        output_bound=5 * n_rows ** (1 / 8),
        early_stopping=False,
    )


def capacity(model: Any) -> _Capacity:
    """The free parameters N of a fitted network, and the order N log N of its VC dimension.

    That is the order for threshold units. It has no constants, so it is not a bound, and smooth
    units can exceed it. Biases and skip edges count, and masked edges do not.

    Returns
    -------
    named tuple of ``n_parameters`` and ``vc_order``
    """
    record = fitted_if_own(model)
    if record is None or not isinstance(predictor := record.predictor, NetworkPredictor):
        raise InputError(
            f"capacity takes one network (MLPRegressor, MLPClassifier or MDNRegressor), not a "
            f"{type(model).__name__}.",
            kind="unsupported_model",
        )
    free = predictor.penalties.free(predictor.network.architecture, np.dtype(np.float32))
    count = int(np.count_nonzero(free))
    return _Capacity(count, count * math.log(count))
