"""A few made-up rows that stand for the training table when a prediction is explained.

Each column is cut into equal slices of weight, and gives each row the mean of one slice. The slices
are dealt out in the order of some real rows' values, so columns that go together still do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nnstat._files.records import require, require_array, storable
from nnstat._scipy import issparse
from nnstat._table.scaling import Scaling

ROWS = 16
_SLICE = 16
"""The values behind each mean."""
_LEAST_SOURCES = 3
"""A summary has a row for every so many different rows of a small table, so as to copy none."""
_MOST_COLUMNS = 128
_MOST_CELLS = 16_384
_MOST_SAMPLED = 1024


@storable("background")
@dataclass(frozen=True, eq=False)
class Background:
    numbers: np.ndarray
    codes: np.ndarray

    def __post_init__(self) -> None:
        require(np.ndim(self.numbers) == np.ndim(self.codes) == 2 and len(self.codes), "background")
        require_array(self.numbers, (len(self.codes), self.numbers.shape[1]), "d", "background")
        require_array(self.codes, self.codes.shape, "i", "background")

    def check(self, n_numbers: int, shares: Sequence[Sequence[float]]) -> None:
        """Raise ValueError unless it suits a table of so many numbers, and of these categories."""
        sizes = [len(own) for own in shares]
        require(
            (self.numbers.shape[1], self.codes.shape[1]) == (n_numbers, len(sizes)), "background"
        )
        require(((self.codes >= 0) & (self.codes < sizes)).all(), "background")

    @classmethod
    def at_means(cls, scaling: Scaling, shares: Sequence[Sequence[float]]) -> "Background":
        """For a model with no summary: the numbers' means, and levels in their shares."""
        count = ROWS if shares else 1
        ranks = np.random.default_rng(0).random((count, len(shares)))
        return cls(np.tile(scaling.mean, (count, 1)), _levels(shares, ranks))

    def with_means_of(self, scaling: Scaling) -> "Background":
        """Stretched within each column's range, to the mean of all training rows."""
        known = ~np.isnan(self.numbers)
        means = np.where(known, self.numbers, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        low, high = scaling.low, scaling.high
        with np.errstate(divide="ignore", invalid="ignore"):
            # Holding the low end still keeps the zeros of counts and amounts.
            from_low = low + (self.numbers - low) * ((scaling.mean - low) / (means - low))
            from_high = high - (high - self.numbers) * ((high - scaling.mean) / (high - means))
        fits = ((from_low <= high) | ~known).all(axis=0)
        moved = np.where(fits, from_low, from_high)
        moved = np.where(known & ~np.isfinite(moved), scaling.mean, moved)
        return Background(np.ascontiguousarray(moved), self.codes)


def summarize(
    numbers: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    scaling: Scaling,
    shares: Sequence[Sequence[float]],
) -> Background | None:
    """None for a sparse or wide table, for which the means must do."""
    width = numbers.shape[1] + codes.shape[1]
    if issparse(numbers) or width > _MOST_COLUMNS:
        return None
    rows = _sample(weights, min(_MOST_SAMPLED, _MOST_CELLS // width))
    numbers, codes = np.asarray(numbers[rows], float), codes[rows]
    spans = np.where(scaling.high > scaling.low, scaling.high - scaling.low, 1)
    places = np.fmax((numbers - scaling.low) / spans, -0.1)  # fmax also replaces NaN
    # Rows are put in an order of their own, in which like rows are near each other.
    keys = (np.concatenate([places, codes], axis=1) * np.cos(np.arange(width) + 1.0)).sum(axis=1)
    order = keys.argsort()
    n_distinct = 1 + int(np.count_nonzero(np.diff(keys[order])))
    count = min(max(n_distinct // _LEAST_SOURCES, 1), ROWS)
    even = order[evenly_by_weight(weights[rows][order], count * _SLICE)]
    slices = np.sort(numbers[even], axis=0).reshape(count, _SLICE, -1)
    known = ~np.isnan(slices)
    sizes = known.sum(axis=1)
    means = np.where(known, slices, 0).sum(axis=1) / np.where(2 * sizes > _SLICE, sizes, np.nan)
    guides = even[_SLICE // 2 :: _SLICE]
    return Background(_dealt(means, numbers[guides]), _levels(shares, codes[guides]))


def evenly_by_weight(weights: np.ndarray, count: int, offset: float = 0.5) -> np.ndarray:
    """The rows at `count` equal steps through the total weight."""
    reached = weights.cumsum()
    steps = (np.arange(count) + offset) / count * reached[-1]
    return np.minimum(reached.searchsorted(steps, side="right"), len(weights) - 1)


def _sample(weights: np.ndarray, most: int) -> np.ndarray:
    """Rows of positive weight. A long table is not read through unless few of its rows have any."""
    if len(weights) > 8 * most:
        rows = np.random.default_rng(0).integers(len(weights), size=most)
        if len(rows := rows[weights[rows] > 0]) >= most / 8:
            return rows
    rows = weights.nonzero()[0]
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, False)


def _levels(shares: Sequence[Sequence[float]], guides: np.ndarray) -> np.ndarray:
    ascending = np.empty(guides.shape, np.int32)
    for at, own in enumerate(shares):
        ascending[:, at] = evenly_by_weight(np.array(own), len(guides))
    return _dealt(ascending, guides) if shares else ascending


def _dealt(ascending: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """Each column's values, in the order of that column of `guides`."""
    dealt = np.empty(ascending.shape, ascending.dtype)
    dealt[guides.argsort(axis=0, kind="stable"), np.arange(dealt.shape[1])] = ascending
    return dealt
