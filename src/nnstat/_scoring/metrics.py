"""Scores of forecasts against the truth, with row weights."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nnstat._errors import InputError
from nnstat._scoring.examples import Examples, weights_of
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.targets import UNKNOWN_CLASS, Target
from nnstat._sums import SquaredErrors

Metrics = dict[str, float]

_LEAST_PROBABILITY = 1e-15


def truth_of(examples: Examples, targets: Sequence[Target]) -> np.ndarray:
    """Values or positions among the classes, with a column for each target."""
    pairs = zip(targets, examples.targets, strict=True)
    return np.column_stack([target.numbers(cells) for target, cells in pairs])


def scores(
    examples: Examples,
    targets: Sequence[Target],
    forecasts: Sequence[Forecast],
    more: Sequence[Metrics] = (),
) -> dict[str, Any]:
    """`metrics`, which are means over the targets, and with several `metrics_by_target`.

    `more` holds further metrics of each target.
    """
    weights = weights_of(examples)
    if not weights.any():
        raise InputError("All the rows to be scored have weight 0. Give some a positive weight.")
    shares = weights / weights.sum()
    each = {
        target.name: _class_metrics(truth.astype(int), answer, shares, target.positive)
        if target.classes
        else _amount_metrics(truth, answer, shares)
        for target, truth, answer in zip(
            targets, truth_of(examples, targets).T, forecasts, strict=True
        )
    }
    for metrics, extra in zip(each.values(), more, strict=False):
        metrics |= extra
    return over_targets(each)


def over_targets(each: dict[str, Metrics]) -> dict[str, Any]:
    names = next(iter(each.values()))
    means = {name: float(np.mean([metrics[name] for metrics in each.values()])) for name in names}
    return {"metrics": means, **({"metrics_by_target": each} if len(each) > 1 else {})}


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
    chances = answer.probabilities.astype(np.float64)
    of_truth = np.where(truth == UNKNOWN_CLASS, 0, chances[np.arange(len(truth)), truth])
    metrics["log_loss"] = float(shares @ -np.log(np.maximum(of_truth, _LEAST_PROBABILITY)))
    if chances.shape[1] == 2:
        happened, chance = truth == positive, chances[:, positive]
        metrics |= ranking_metrics(happened, chance, shares)
        metrics["brier"] = float(shares @ (chance - happened) ** 2)
    return metrics


def ranking_metrics(happened: np.ndarray, chance: np.ndarray, shares: np.ndarray) -> Metrics:
    from sklearn.metrics import average_precision_score, roc_auc_score

    rankings = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
    both = shares[happened].any() and shares[~happened].any()
    return {
        name: float(measure(happened, chance, sample_weight=shares)) if both else math.nan
        for name, measure in rankings.items()
    }
