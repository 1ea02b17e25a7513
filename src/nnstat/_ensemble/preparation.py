"""The ensemble's view of the encoded table: robustly scaled numbers, and places in embeddings."""

from dataclasses import dataclass

import numpy as np

from nnstat._files.records import require, require_array, storable
from nnstat._network.architecture import Embedding
from nnstat._table.columns import UNSEEN

_SAMPLE = 200_000
"""Quantiles are taken from at most this many rows."""
CLIP = 3.0


@storable("preparation")
@dataclass(frozen=True, eq=False)
class Preparation:
    """The direct inputs are each number, scaled by its quartiles and softly clipped, and indicators
    for the categories with few levels. The places follow: the numbers' among their knots, and the
    codes of the other categories, whose last place is kept for unseen levels.
    """

    median: np.ndarray
    spread: np.ndarray
    knots: tuple[np.ndarray, ...]
    """For each number; none if it is not embedded."""
    shares: tuple[tuple[float, ...], ...]
    """Of each category's levels."""
    most_indicators: int

    def __post_init__(self) -> None:
        for array in (self.median, self.spread):
            require_array(array, (len(self.knots),), "d", "preparation")
        require(all(knots.ndim == 1 and len(knots) != 1 for knots in self.knots), "knots")

    @property
    def n_direct(self) -> int:
        return len(self.median) + sum(len(s) for s in self.shares if len(s) <= self.most_indicators)

    def embeddings(
        self, number_size: int, category_size: int, gain: float
    ) -> tuple[Embedding, ...]:
        counts = [len(knots) for knots in self.knots if len(knots)]
        levels = [len(shares) for shares in self.shares if len(shares) > self.most_indicators]
        return (
            *(Embedding(count, number_size, True, gain / count**0.5) for count in counts),
            *(Embedding(count + 1, category_size, False) for count in levels),
        )

    def inputs(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """A float32 matrix, from `Encoding.scaled` numbers and the categories' codes."""
        n_places = len(self.embeddings(1, 1, 1))
        out = np.zeros((len(numbers), self.n_direct + n_places), np.float32)
        direct, place = numbers.shape[1], self.n_direct
        scaled = ((numbers - self.median) / self.spread).clip(-1e6, 1e6)
        out[:, :direct] = scaled / np.sqrt(1 + (scaled / CLIP) ** 2)
        for values, knots in zip(numbers.T, self.knots, strict=True):
            if len(knots):
                out[:, place] = np.interp(values, knots, np.arange(len(knots)))
                place += 1
        for column, shares in zip(codes.T, self.shares, strict=True):
            if len(shares) > self.most_indicators:
                out[:, place] = np.where(column == UNSEEN, len(shares), column)
                place += 1
            else:  # UNSEEN indexes the last row: the average level.
                indicators = np.vstack([np.eye(len(shares)), shares])
                out[:, direct : direct + len(shares)] = indicators[column]
                direct += len(shares)
        return out


def learn_preparation(
    numbers: np.ndarray,
    weights: np.ndarray,
    shares: tuple[tuple[float, ...], ...],
    most_knots: int,
    most_indicators: int,
) -> Preparation:
    rows = np.flatnonzero(weights > 0)
    if len(rows) > _SAMPLE:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
    medians, spreads, knots = [], [], []
    for column in numbers[rows].T:
        values, which = np.unique(column, return_inverse=True)
        mass = np.bincount(which, weights[rows])
        lower, median, upper = _quantiles(values, mass, np.array([0.25, 0.5, 0.75]))
        # The numbers have unit variance, which serves where most of them are tied.
        medians.append(median)
        spreads.append((upper - lower) if upper - lower > 1e-6 else 1.0)
        if len(values) > most_knots > 0:
            # Counting a tied value as the root of its rows leaves knots for the values around it.
            values = np.unique(_quantiles(values, np.sqrt(mass), np.linspace(0, 1, most_knots)))
        knots.append(values if len(values) > 2 and most_knots else values[:0])
    return Preparation(np.array(medians), np.array(spreads), tuple(knots), shares, most_indicators)


def _quantiles(values: np.ndarray, mass: np.ndarray, levels: np.ndarray) -> np.ndarray:
    reached = np.cumsum(mass)
    return values[np.searchsorted(reached, levels * reached[-1]).clip(max=len(values) - 1)]
