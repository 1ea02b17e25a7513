"""The ensemble's view of the encoded table: robustly scaled numbers, and places in embeddings."""

from dataclasses import dataclass

import numpy as np

from nnstat._ensemble.channels import Channels, find_channels
from nnstat._files.records import require, require_array, storable
from nnstat._kernels.table.columns import read_only
from nnstat._kernels.table.inputs import prepare
from nnstat._network.architecture import Embedding
from nnstat._schedule import cached_property

_SAMPLE = 200_000
"""Quantiles are taken from at most this many rows."""
_CLIP, _WIDE_CLIP = 3.0, 50.0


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
    channels: tuple[Channels, ...] = ()
    """Their components keep their scales, and are hardly clipped and not embedded."""

    def __post_init__(self) -> None:
        for array in (self.median, self.spread):
            require_array(array, (len(self.knots),), "d", "preparation")
        require(all(knots.ndim == 1 and len(knots) != 1 for knots in self.knots), "knots")
        for each in self.channels:
            require(np.isin(each.positions, np.arange(len(self.knots))).all(), "channels")

    @cached_property
    def clips(self) -> np.ndarray:
        clips = np.full(len(self.median), _CLIP)
        for each in self.channels:
            clips[each.positions] = _WIDE_CLIP
        return clips

    @cached_property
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

    def directions(self, of_numbers: tuple[int, ...]) -> tuple[int, ...]:
        """For each of the `inputs`, or empty if those of the numbers are."""
        if not of_numbers:
            return ()
        placed = [sign for sign, knots in zip(of_numbers, self.knots, strict=True) if len(knots)]
        n_indicators = self.n_direct - len(of_numbers)
        n_codes = len(self.embeddings(1, 1, 1)) - len(placed)
        return (*of_numbers, *[0] * n_indicators, *placed, *[0] * n_codes)

    def inputs(self, numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """A float32 matrix, from `Encoding.scaled` numbers and the categories' codes."""
        rule, values, starts, width = self._layout
        require(numbers.shape[1] + codes.shape[1] + 1 == len(starts), "inputs")
        for each in self.channels:
            numbers = each.turned(numbers)
        out = np.zeros((len(numbers), width), np.float32)
        given = read_only(numbers), read_only(codes.astype(np.int32, copy=False))
        prepare(out, *given, rule, values, starts, self.most_indicators, self.n_direct)
        return out

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """As `prepare` takes it, and the number of inputs."""
        runs = [np.empty(0), *self.knots, *map(np.array, self.shares)]
        rule = np.array([self.median, self.spread, self.clips])
        starts = np.cumsum([len(run) for run in runs])
        return rule, np.concatenate(runs), starts, self.n_direct + len(self.embeddings(1, 1, 1))


def learn_preparation(
    numbers: np.ndarray,
    weights: np.ndarray,
    shares: tuple[tuple[float, ...], ...],
    most_knots: int,
    most_indicators: int,
    directions: tuple[int, ...] = (),
) -> Preparation:
    """A run of channels stays as it is if one of them has a direction."""
    rows = np.flatnonzero(weights > 0)
    if len(rows) > _SAMPLE:
        rows = np.random.default_rng(0).choice(rows, _SAMPLE, replace=False)
    numbers, medians, spreads, knots = numbers[rows], [], [], []
    bound = np.flatnonzero(directions)
    channels = tuple(c for c in find_channels(numbers) if not np.isin(c.positions, bound).any())
    for each in channels:
        numbers = each.turned(numbers)
    plain = {at for each in channels for at in each.positions.tolist()}
    for at, column in enumerate(numbers.T):
        values, which = np.unique(column, return_inverse=True)
        mass = np.bincount(which, weights[rows])
        lower, median, upper = _quantiles(values, mass, np.array([0.25, 0.5, 0.75]))
        # The numbers have unit variance, which serves where most of them are tied.
        medians.append(median)
        spreads.append((upper - lower) if upper - lower > 1e-6 and at not in plain else 1.0)
        # Values that differ by rounding alone, as one weekday's sine does, get one knot.
        is_new = np.diff(values, prepend=-np.inf) > 1e-9 * spreads[-1]
        values, mass = values[is_new], np.add.reduceat(mass, np.flatnonzero(is_new))
        if len(values) > most_knots:
            # Counting a tied value as the root of its rows leaves knots for the values around it.
            values = np.unique(_quantiles(values, np.sqrt(mass), np.linspace(0, 1, most_knots)))
        knots.append(values if len(values) > 2 and at not in plain else values[:0])
    scaling = np.array(medians), np.array(spreads)
    return Preparation(*scaling, tuple(knots), shares, most_indicators, channels)


def _quantiles(values: np.ndarray, mass: np.ndarray, levels: np.ndarray) -> np.ndarray:
    reached = np.cumsum(mass)
    return values[np.searchsorted(reached, levels * reached[-1]).clip(max=len(values) - 1)]
