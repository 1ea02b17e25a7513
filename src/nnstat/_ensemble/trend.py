"""Carrying a trend on beyond the last time in training, where networks and kernels flatten.

The members see such a row as if at the last time, with its own calendar. A structural time series
(a slope that may drift, a level that may wander, and a season) tells how far the target moves on
from there, and how unsure that is. Its variances are averaged over by their likelihood, so a slope
that the data do not support is shrunk to nothing.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nnstat._families.base import HeadShape
from nnstat._families.mixture import DIAGONAL
from nnstat._files.records import require, require_array, storable
from nnstat._scipy import softmax

_BINS, _MOST_CELLS = 48, 2**21
LEAST_TIMES = 6
_RATIOS = np.array(
    list(
        itertools.product(
            (0, 0, 3, 1e2, 3e3, 1e5, 3e6),
            (0, 3, 15, 75, 400, 1e4),
            (0, 1e2, 1e3, 1e4, 1e6),
            (0, 1, 30),
        )
    )
)
"""Variances of the slope, the level's walk, the slope's walk and the season, over a bin's noise."""


@storable("trend")
@dataclass(frozen=True, eq=False)
class Trend:
    """Time is one of `Encoding.scaled`'s numbers, and the targets are scaled."""

    position: int
    end: float
    removed: np.ndarray
    """For each target, the slope of a line that is taken off before the members learn."""
    slope: np.ndarray
    """Beyond the end."""
    variance: np.ndarray
    """(4, targets): the coefficients of a cubic in the time beyond the end."""

    def __post_init__(self) -> None:
        for each in (self.removed, self.slope):
            require_array(each, (len(self.slope),), "d", "trend")
        require_array(self.variance, (4, len(self.slope)), "d", "trend")
        require((self.variance >= 0).all(), "trend")

    def held(self, numbers: np.ndarray) -> np.ndarray:
        """What the members see."""
        numbers = numbers.copy()
        numbers[:, self.position] = np.minimum(numbers[:, self.position], self.end)
        return numbers

    def offsets(self, numbers: np.ndarray) -> np.ndarray:
        times = numbers[:, self.position, None]
        return self.removed * np.minimum(times, self.end) + self.slope * (times - self.end).clip(0)

    def applied(self, outputs: np.ndarray, numbers: np.ndarray, shape: HeadShape) -> np.ndarray:
        """The members' outputs, (members, rows, outputs), moved and widened."""
        beyond = numbers[:, self.position, None] - self.end
        if not (self.removed.any() or (beyond > 0).any()):
            return outputs
        variances = np.where(beyond > 0, beyond ** np.arange(4) @ self.variance, 0)
        offsets = self.offsets(numbers)
        return DIAGONAL.convolved(outputs, shape, offsets, variances)


class Series(NamedTuple):
    numbers: np.ndarray
    position: int
    season: float | None
    """The length of a year, if the members know a row's place in it."""
    others: np.ndarray
    """The inputs but time, for whose linear effects the trend is adjusted."""
    y: np.ndarray
    weights: np.ndarray

    def trend(self, rows: np.ndarray, removed: np.ndarray) -> Trend:
        """Learned from some rows of positive weight."""
        times = self.numbers[rows, self.position]
        end, span = float(times.max()), float(np.ptp(times))
        slope, variance = np.zeros_like(removed), np.zeros((4, len(removed)))
        if len(np.unique(times)) >= LEAST_TIMES:
            season = None if self.season is None else self.season / span
            slope, variance = _forecast(*self._binned(rows, end, span), season)
            slope, variance = slope / span, variance / span ** np.arange(4)[:, None]
        return Trend(self.position, end, removed, slope, variance)

    def line(self, rows: np.ndarray) -> np.ndarray:
        """Each target's slope by least squares."""
        return self._regression(self._some(rows))[0]

    def _some(self, rows: np.ndarray) -> np.ndarray:
        most = _MOST_CELLS // (self.others.shape[1] + 2)
        return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, False)

    def _regression(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes, and the targets less the other inputs' effects, which alone are penalised."""
        times, weights = self.numbers[rows, self.position], self.weights[rows]
        design = np.column_stack([np.ones(len(rows)), times, self.others[rows]])
        weighted = design.T * (weights / weights.mean())
        penalties = np.append([1e-9, 1e-9], np.full(self.others.shape[1], 1 + 0.003 * len(rows)))
        coef = np.linalg.solve(weighted @ design + np.diag(penalties), weighted @ self.y[rows])
        return coef[1], self.y[rows] - design[:, 2:] @ coef[2:]

    def _binned(
        self, rows: np.ndarray, end: float, span: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each bin's age from 0 to 1, its adjusted targets, and its weight."""
        rows = self._some(rows)
        ages, weights = (end - self.numbers[rows, self.position]) / span, self.weights[rows]
        bins = np.unique((ages * _BINS).astype(int).clip(max=_BINS - 1), return_inverse=True)[1]
        mass, columns = np.bincount(bins, weights), (ages, *self._regression(rows)[1].T)
        means = np.column_stack([np.bincount(bins, weights * each) / mass for each in columns])
        return means[:, 0], means[:, 1:], mass / mass.mean()


def _forecast(
    ages: np.ndarray, levels: np.ndarray, mass: np.ndarray, season: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The slope at age 0, and the variance of what follows. The walks run backwards from there."""
    if len(ages) < LEAST_TIMES:
        return np.zeros(levels.shape[1]), np.zeros((4, levels.shape[1]))
    younger, apart = np.minimum.outer(ages, ages), np.abs(np.subtract.outer(ages, ages))
    yearly = np.exp(-16 * np.sin(np.pi * apart / season) ** 2) if season else 0 * apart
    parts = np.outer(ages, ages), younger, younger**2 * (younger / 3 + apart / 2), yearly
    inverses = np.linalg.inv(np.tensordot(_RATIOS, parts, 1) + np.diag(1 / mass))
    sums = inverses.sum(axis=2)
    precisions = sums.sum(axis=1)
    # The level at age 0 has a flat prior, and the noise's variance one that is flat in its log.
    centred = inverses - sums[:, :, None] * sums[:, None] / precisions[:, None, None]
    alphas, freedom = centred @ levels, len(ages) - 1
    squares = (alphas * levels).sum(axis=1).clip(1e-12)
    volumes = np.linalg.slogdet(inverses)[1] - np.log(precisions)
    chances = softmax((volumes[:, None] - freedom * np.log(squares)) / 2, axis=0)

    of_slope, of_level, of_drift, _ = _RATIOS.T
    slopes = -of_slope[:, None] * (ages @ alphas)
    unsure = (of_slope - of_slope**2 * (ages @ centred @ ages)).clip(0)
    terms = np.array([1 / precisions, of_level, unsure, of_drift / 3])
    slope, variance = (chances * slopes).sum(axis=0), terms @ (chances * squares / (freedom - 2))
    variance[2] += (chances * (slopes - slope) ** 2).sum(axis=0)
    return slope, variance
