"""Weighing the kernel machines against the networks, on rows that all of them held out.

The blend is a weighted mean of the groups' means, or of their log probabilities. Those of a machine
come from its values by a logistic regression with one slope.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnstat._files.records import require, require_array, storable
from nnstat._scipy import log_softmax

_IDLE = 0.03
"""A machine with less weight is dropped."""
_EQUALITY = 0.3
"""How far the others' weights are drawn towards equal ones, since they are estimates."""
_FOLDS, _MOST_CELLS = 5, 100_000
_SOFTNESS = 0.3
"""Where a class's value stops being taken at its word, in standard deviations of its indicator."""


@storable("class_link")
@dataclass(frozen=True, eq=False)
class ClassLink:
    """From least-squares estimates of the classes' indicators, which may be negative, to logits."""

    softness: np.ndarray
    slope: float
    intercepts: np.ndarray

    def __post_init__(self) -> None:
        for each in (self.softness, self.intercepts):
            require_array(each, (len(self.softness),), "d", "link")
        require(len(self.softness) > 1 and (self.softness > 0).all(), "link")

    def logits(self, values: np.ndarray) -> np.ndarray:
        """log(v + √(v² + softness²)) is the log of a large v, and finite for any."""
        if values.shape[1] == 1:
            values = np.concatenate([1 - values, values], 1)
        return self.slope * np.arcsinh(values / self.softness) + self.intercepts


class Evidence(NamedTuple):
    """Held-out rows."""

    networks: np.ndarray
    """Their mean of the scaled targets, or their logits."""
    machines: np.ndarray
    """(machines, rows, values)"""
    y: np.ndarray
    """(rows, targets), or the classes' codes."""
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Evidence":
        return Evidence(
            self.networks[rows], self.machines[:, rows], self.y[rows], self.weights[rows]
        )

    def of(self, machines: Any) -> "Evidence":
        return self._replace(machines=self.machines[machines])


class Blend(NamedTuple):
    weights: np.ndarray
    """The networks', and then each machine's."""
    links: list[ClassLink] | list[None]

    def shifts(self, evidence: Evidence) -> np.ndarray:
        """What takes the networks' means or logits to the blend's."""
        answers = _answers(evidence, self.links)
        return np.tensordot(self.weights, answers, 1) - answers[0]


def earning(evidence: Evidence) -> np.ndarray:
    """The positions of the machines that earn a weight."""
    return np.flatnonzero(_best(evidence).weights[1:] > _IDLE)


def learn_blend(evidence: Evidence) -> Blend:
    weights, links = _best(evidence)
    return Blend((1 - _EQUALITY) * weights + _EQUALITY / len(weights), links)


def honest_shifts(evidence: Evidence, units: np.ndarray) -> np.ndarray:
    """Each row's, under a blend that was learned without the rows of its unit."""
    folds = np.unique(units, return_inverse=True)[1] % _FOLDS
    shifts = np.zeros(evidence.networks.shape)
    for fold in range(folds.max() + 1 if folds.any() else 0):
        inside = folds == fold
        shifts[inside] = learn_blend(evidence.take(~inside)).shifts(evidence.take(inside))
    return shifts


def _answers(evidence: Evidence, links: list[ClassLink] | list[None]) -> np.ndarray:
    pairs = zip(links, evidence.machines, strict=True)
    return np.array([evidence.networks, *(k.logits(v) if k else v for k, v in pairs)])


def _best(evidence: Evidence) -> Blend:
    from scipy.optimize import minimize  # slow to import, and not needed to predict

    if (most := _MOST_CELLS // evidence.networks.shape[1]) < len(evidence.y):
        evidence = evidence.take(np.random.default_rng(0).permutation(len(evidence.y))[:most])
    y, shares = evidence.y, evidence.weights / evidence.weights.sum()
    links: list[ClassLink] | list[None] = [None] * len(evidence.machines)
    if classifies := y.ndim == 1:
        links = [_learn_link(values, y, shares) for values in evidence.machines]
    answers, loss = _answers(evidence, links), _log_loss if classifies else _squared_error
    unit = loss(answers[0], y, shares)[0] + 1e-12

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = loss(np.tensordot(weights, answers, 1), y, shares)
        return value / unit, np.tensordot(answers, slopes, 2) / unit

    whole = {"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like}
    start, bounds = np.eye(len(answers))[0], [(0, 1)] * len(answers)
    found = minimize(objective, start, jac=True, method="SLSQP", bounds=bounds, constraints=whole).x
    found = found.clip(0)
    return Blend(found / found.sum() if found.sum() > 0 else start, links)


def _learn_link(values: np.ndarray, labels: np.ndarray, shares: np.ndarray) -> ClassLink:
    from scipy.optimize import minimize

    count, one_row = max(2, values.shape[1]), shares @ shares
    classes = (np.bincount(labels, shares, count) + one_row) / (1 + count * one_row)
    softness = _SOFTNESS * np.sqrt(classes * (1 - classes))
    logs = ClassLink(softness, 1.0, np.zeros(count)).logits(values)
    start = np.append(1.0, np.log(softness))

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """A prior worth a tenth of a row keeps it finite for classes that are absent or apart."""
        value, slopes = _log_loss(parameters[0] * logs + parameters[1:], labels, shares)
        away, slopes = parameters - start, np.append(np.vdot(slopes, logs), slopes.sum(axis=0))
        return value + 0.05 * one_row * away @ away, slopes + 0.1 * one_row * away

    bounds = [(0, None), *[(None, None)] * count]
    found = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return ClassLink(softness, float(found[0]), found[1:].copy())


def _log_loss(logits: np.ndarray, y: np.ndarray, shares: np.ndarray) -> tuple[float, np.ndarray]:
    logs, true = log_softmax(logits, axis=1), (np.arange(len(y)), y)
    slopes = np.exp(logs)
    slopes[true] -= 1
    return -shares @ logs[true], shares[:, None] * slopes


def _squared_error(f: np.ndarray, y: np.ndarray, shares: np.ndarray) -> tuple[float, np.ndarray]:
    slopes = 2 * shares[:, None] * (f - y)
    return float(np.vdot(slopes, f - y)) / 2, slopes
