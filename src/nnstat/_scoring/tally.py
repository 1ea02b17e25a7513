"""Scores of a table that arrives in pieces, in memory that does not grow with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from nnstat._scoring.examples import Examples
from nnstat._scoring.forecasts import Forecast
from nnstat._scoring.metrics import Metrics, metrics_by_target, no_weight_to_score, ranking_metrics
from nnstat._scoring.rates import Totals, gini, ratio_of
from nnstat._sums import SquaredErrors

_MOST_CHANCES = 500_000
_DECIMALS = 3
"""Beyond that many different probabilities, log-odds that agree to this many decimals are tied."""


@dataclass(frozen=True, eq=False)
class _Column:
    """One target's metrics, and what joining them takes."""

    metrics: Metrics
    sums: SquaredErrors | None
    """None for classes."""
    chances: np.ndarray
    """Rows of a probability, and the weight of the events and of the others that were given it.

    For counts and amounts, they are as `Totals.ranked` gives them.
    """
    expected: float | None = None
    """The predicted total of counts or amounts."""

    def joined(self, other: "_Column", share: float) -> "_Column":
        """`share` is the other's, of the weight of both."""
        metrics = {k: (1 - share) * v + share * other.metrics[k] for k, v in self.metrics.items()}
        if sums := self.sums and other.sums and self.sums + other.sums:
            ours, theirs = math.sqrt(1 - share), math.sqrt(share)
            rmse = math.hypot(ours * self.metrics["rmse"], theirs * other.metrics["rmse"])
            metrics |= {"rmse": rmse, "r2": float(sums.r_squared()[0])}
        expected = None if self.expected is None else self.expected + (other.expected or 0)
        return _Column(metrics, sums, _tied(np.vstack([self.chances, other.chances])), expected)

    def ranked(self) -> Metrics:
        chance, events, others = self.chances.T
        if self.expected is not None:
            ratio = ratio_of(events.sum(), self.expected)
            return self.metrics | {"actual_over_expected": ratio, "gini": gini(self.chances)}
        happened, mass = np.arange(2 * len(chance)) < len(chance), np.concatenate([events, others])
        return self.metrics | ranking_metrics(happened, np.tile(chance, 2), mass)


@dataclass(frozen=True, eq=False)
class Tally:
    rows: int = 0
    mass: float = 0.0
    columns: dict[str, _Column] | None = None
    is_joined: bool = False

    @classmethod
    def of(
        cls, examples: Examples, forecasts: Sequence[Forecast], more: Sequence[Metrics] = ()
    ) -> "Tally":
        """`more` holds further metrics of each target."""
        weights = examples.frequencies
        if not weights.any():
            return cls(len(examples))
        each, columns = metrics_by_target(examples, forecasts), {}
        for metrics, extra in zip(each.values(), more, strict=False):
            metrics |= extra
        truths = examples.truth().T
        for target, truth, answer in zip(examples.targets, truths, forecasts, strict=True):
            chances, expected = np.empty((0, 3)), None
            if examples.exposures is not None:
                totals = Totals.of(truth, answer.point, examples.exposures, weights)
                chances, expected = totals.ranked(), float(totals.expected.sum())
            if "roc_auc" in each[target.name] and answer.probabilities is not None:
                events = weights * (truth == target.positive)
                chance = answer.probabilities[:, target.positive]
                chances = np.column_stack([chance, events, weights - events])
            pair = truth[:, None], answer.point[:, None]
            sums = None if target.classes else SquaredErrors.of(*pair, weights)
            columns[target.name] = _Column(each[target.name], sums, chances, expected)
        return cls(len(examples), float(weights.sum()), columns)

    def __add__(self, other: "Tally") -> "Tally":
        rows, mass = self.rows + other.rows, self.mass + other.mass
        if self.columns is None or other.columns is None:
            kept = self if other.columns is None else other
            return Tally(rows, mass, kept.columns, kept.is_joined)
        pairs = self.columns.items()
        columns = {name: own.joined(other.columns[name], other.mass / mass) for name, own in pairs}
        return Tally(rows, mass, columns, True)

    def scores(self) -> dict[str, Any]:
        """`metrics`, which are means over the targets, and with several `metrics_by_target`."""
        if self.columns is None:
            raise no_weight_to_score()
        each = {
            name: column.ranked() if self.is_joined and len(column.chances) else column.metrics
            for name, column in self.columns.items()
        }
        names = next(iter(each.values()))
        means = {name: float(np.mean([own[name] for own in each.values()])) for name in names}
        return {"metrics": means, **({"metrics_by_target": each} if len(each) > 1 else {})}


def _tied(chances: np.ndarray) -> np.ndarray:
    keys = chances[:, 0]
    if len(keys) > _MOST_CHANCES:
        keys = expit(logit(keys).round(_DECIMALS))
    distinct, which = np.unique(keys, return_inverse=True)
    return np.column_stack([distinct, *(np.bincount(which, mass) for mass in chances[:, 1:].T)])
