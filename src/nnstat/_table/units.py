"""Noticing that a column of new rows is plainly in other units than it was in training.

Zero is the same in any units, so zeros count neither way where training had room for them.
"""

from collections.abc import Sequence

import numpy as np

from nnstat._errors import about_column, warn

LEAST_ROWS = 5
"""Fewer rows may simply be unusual ones."""
_SAMPLE, _SHARE, _SOME = 64, 2 / 3, 1 / 8
_SHARES = np.array([[_SOME], [_SHARE]])
"""Of the sampled values, those outside the range and the small ones that make a column suspect."""
_BEYOND = 0.25
"""Of the training range or of the size of its end, whichever is more."""
_SHRUNK, _LEAST_DISTINCT = 10, 10
_LEAST_SLICES, _LEAST_FOR_SHAPE = 8, 30
_LEAST_FACTOR, _MISFIT = 1.5, 0.25
"""A mere shift that moves the mean by this factor leaves a misfit of a third or more."""
_MOST_TOLD = 5


class UsualSizes:
    """For each number, what is known of its training values."""

    def __init__(
        self, low: np.ndarray, high: np.ndarray, typical: np.ndarray | None, measured: np.ndarray
    ) -> None:
        """`typical` holds the means of equal slices. Only the `measured` numbers have units."""
        measured = measured & (high > low)
        self.low, self.high = np.where(measured, low, -np.inf), np.where(measured, high, np.inf)
        self.typical = np.empty((0, len(low))) if typical is None else typical
        clearance = np.maximum(low, -high).clip(0)
        self.tiny = self.small = clearance / _SHRUNK * measured
        """Hardly any training value was smaller than `tiny`, apart from zeros. `small` passes over
        the slice that reaches zero, whose mean may be as near to it as chance has it."""
        if typical is not None:
            sizes = np.nan_to_num(np.abs(typical))
            count, at = np.count_nonzero(sizes, axis=0), np.arange(len(low))
            ranked = np.sort(np.where(sizes > 0, sizes, np.inf), axis=0)
            self.tiny = np.minimum(np.median(sizes, axis=0) / _SHRUNK, ranked[0]) * measured
            least = ranked[((clearance == 0) & (count > 1)).astype(int), at]
            small = np.minimum(ranked[count // 2, at] / _SHRUNK, least)
            self.small = np.maximum(np.where(measured & (count > 0), small, 0), self.tiny)

    def warn_of_other_units(self, numbers: np.ndarray, names: Sequence[str]) -> list[int]:
        """Returns the positions of the numbers that it told of."""
        some = numbers[:: -(-len(numbers) // _SAMPLE)].astype(float)
        sizes = np.abs(some)
        counted = sizes > 0
        marks = counted, (some < self.low) | (some > self.high), (sizes < self.small) & counted
        counts = np.ones(len(some)) @ marks
        needed = np.maximum(_SHARES * counts[0], LEAST_ROWS)
        told: list[int] = []
        for j in sorted(set((counts[1:] >= needed).nonzero()[1].tolist())):
            values = numbers[np.isfinite(numbers[:, j]), j].astype(float)
            with np.errstate(all="ignore"):
                is_plain = self._is_in_other_units(values, j)
            if is_plain:
                what = (
                    f"runs from {values.min():.3g} to {values.max():.3g} here, but ran from "
                    f"{self.low[j]:.3g} to {self.high[j]:.3g} in training. If its units have "
                    "changed, convert it; otherwise these predictions are guesses."
                )
                warn(about_column(names[j], what), kind="other_units", count=len(values))
                told.append(j)
            if len(told) == _MOST_TOLD:
                break
        return told

    def _is_in_other_units(self, values: np.ndarray, j: int) -> bool:
        low, high = self.low[j], self.high[j]
        telling = values[values != 0] if low <= 0 <= high else values
        if len(telling) < LEAST_ROWS or not np.ptp(values):  # A fixed value counts as one row.
            return False
        if 0 <= values.min() - high <= 0.05 * (high - low):  # A count of days that goes on.
            return False
        return (
            self._has_moved(telling, j)
            or self._has_shrunk(telling, j)
            or self._is_rescaled(values, telling, j)
        )

    def _has_moved(self, values: np.ndarray, j: int) -> bool:
        low, high = self.low[j], self.high[j]
        below, above = np.maximum(high - low, np.abs([low, high])) * _BEYOND
        return bool(((values < low - below) | (values > high + above)).mean() >= _SHARE)

    def _has_shrunk(self, values: np.ndarray, j: int) -> bool:
        """As percentages do that become shares. Within the old range, a few values may be usual."""
        if np.abs(values).max() >= self.tiny[j]:
            return False
        is_apart = values.max() < self.low[j] or values.min() > self.high[j]
        return is_apart or len(np.unique(values)) >= _LEAST_DISTINCT

    def _is_rescaled(self, values: np.ndarray, telling: np.ndarray, j: int) -> bool:
        """Whether they lie where few training values did, and one factor maps them onto those.

        A subset stays within the range, and a drift does not change the spread as it does the mean.
        """
        old = np.sort(self.typical[np.isfinite(self.typical[:, j]), j])
        if len(old) < _LEAST_SLICES or len(telling) < _LEAST_FOR_SHAPE:
            return False
        is_small = (np.abs(telling) < self.small[j]).mean() >= _SHARE
        is_rare = ((telling < old[0]) | (telling > old[-1])).mean() >= _SHARE
        is_new = ((telling < self.low[j]) | (telling > self.high[j])).mean() >= _SOME
        if not (is_small or (is_rare and is_new)):
            return False
        totals = np.append(0, np.sort(values).cumsum())
        cuts = np.linspace(0, len(values), len(old) + 1)
        new = np.diff(np.interp(cuts, np.arange(len(totals)), totals)) / cuts[1]
        factor = np.abs(old).sum() / np.abs(new).sum()
        fits = np.abs(new * factor - old).sum() <= _MISFIT * np.abs(old - old.mean()).sum()
        return bool(fits and max(factor, 1 / factor) >= _LEAST_FACTOR)
