"""Scores of forecasts against the truth, with row weights."""

import math
from collections.abc import Sequence

import numpy as np

from nnstat._errors import InputError, filters_lock
from nnstat._scoring.examples import Examples
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.rates import rate_metrics
from nnstat._scoring.targets import UNKNOWN_CLASS
from nnstat._sums import SquaredErrors

Metrics = dict[str, float]

_LEAST_PROBABILITY = 1e-15


def metrics_by_target(examples: Examples, forecasts: Sequence[Forecast]) -> dict[str, Metrics]:
    weights = examples.frequencies
    if not weights.any():
        raise no_weight_to_score()
    shares = weights / weights.sum()
    return {
        target.name: _class_metrics(truth.astype(int), answer, shares, target.positive)
        if target.classes
        else _rate_metrics(examples, truth, answer, shares) | _amount_metrics(truth, answer, shares)
        for target, truth, answer in zip(
            examples.targets, examples.truth().T, forecasts, strict=True
        )
    }


def no_weight_to_score() -> InputError:
    return InputError(
        "All the rows to be scored have weight 0. Give some a positive weight.", kind="zero_weights"
    )


def _rate_metrics(
    examples: Examples, truth: np.ndarray, answer: Forecast, shares: np.ndarray
) -> Metrics:
    if examples.family is None or examples.exposures is None:
        return {}
    return rate_metrics(examples.family, truth, answer.point, examples.exposures, shares)


def _amount_metrics(truth: np.ndarray, answer: Forecast, shares: np.ndarray) -> Metrics:
    unit = float(np.abs(truth).max()) or 1.0  # so that squares of huge values do not overflow
    errors = (truth - answer.point) / unit
    return {
        "rmse": unit * math.sqrt(shares @ errors**2),
        "mae": unit * float(shares @ np.abs(errors)),
        "r2": float(SquaredErrors.of(truth[:, None], answer.point[:, None], shares).r_squared()[0]),
    }


def _class_metrics(
    truth: np.ndarray, answer: Forecast, shares: np.ndarray, positive: int
) -> Metrics:
    metrics = {"accuracy": float(np.average(answer.point == truth, weights=shares))}
    if answer.probabilities is None:
        return metrics
    metrics["log_loss"] = float(shares @ log_losses(truth, answer.probabilities))
    if answer.probabilities.shape[1] == 2:
        happened, chance = truth == positive, answer.probabilities[:, positive].astype(np.float64)
        metrics |= ranking_metrics(happened, chance, shares)
        metrics["brier"] = float(shares @ (chance - happened) ** 2)
    return metrics


def log_losses(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    of_truth = probabilities[np.arange(len(truth)), truth] * (truth != UNKNOWN_CLASS)
    return -np.log(np.maximum(of_truth.astype(np.float64), _LEAST_PROBABILITY))


def ranking_metrics(happened: np.ndarray, chance: np.ndarray, shares: np.ndarray) -> Metrics:
    from sklearn.metrics import average_precision_score, roc_auc_score

    rankings = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
    both = shares[happened].any() and shares[~happened].any()
    with filters_lock():
        return {
            name: float(measure(happened, chance, sample_weight=shares)) if both else math.nan
            for name, measure in rankings.items()
        }
