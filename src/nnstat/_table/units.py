"""Noticing that a column of new rows is plainly in other units than it was in training."""

from collections.abc import Sequence

import numpy as np

from nnstat._errors import about_column, warn

LEAST_ROWS = 5
"""Fewer rows may simply be unusual ones."""
_SAMPLE, _SHARE = 64, 2 / 3
_BEYOND = 0.25
"""Of the training range or of the size of its end, whichever is more."""
_SHRUNK, _LEAST_DISTINCT = 10, 10
_MOST_TOLD = 5


class UsualSizes:
    """For each number, what is known of its training values."""

    def __init__(
        self, low: np.ndarray, high: np.ndarray, typical: np.ndarray | None, measured: np.ndarray
    ) -> None:
        """`typical` are rows that stand for the table. Only the `measured` numbers have units."""
        self.low, self.high, measured = low, high, measured & (high > low)
        with np.errstate(over="ignore"):
            reach = np.maximum(high - low, np.abs([low, high])) * _BEYOND
            reach[:, ~measured] = np.inf
            self.below, self.above = low - reach[0], high + reach[1]
            """Past these two, a value is well outside the range."""
        self.tiny = np.zeros(len(low))
        """Hardly any training value was smaller, apart from zeros."""
        if typical is not None:
            sizes = np.nan_to_num(np.abs(typical))
            least = np.where(sizes > 0, sizes, np.inf).min(axis=0)
            self.tiny = np.minimum(np.median(sizes, axis=0) / _SHRUNK, least) * measured

    def warn_of_other_units(self, numbers: np.ndarray, names: Sequence[str]) -> list[int]:
        """Returns the positions of the numbers that it told of."""
        some = numbers[:: -(-len(numbers) // _SAMPLE)]
        odd = (some < self.below) | (some > self.above) | (np.abs(some) < self.tiny)
        if not odd.any():
            return []
        known = np.count_nonzero(some == some, axis=0)
        suspects = np.flatnonzero(odd.sum(axis=0) >= np.maximum(_SHARE * known, LEAST_ROWS))
        told: list[int] = []
        for j in suspects.tolist():
            values = numbers[np.isfinite(numbers[:, j]), j]
            varies = len(values) and np.ptp(values)  # A fixed value counts as a single row.
            if varies and (self._has_moved(values, j) or self._has_shrunk(values, j)):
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

    def _has_moved(self, values: np.ndarray, j: int) -> bool:
        """A count of days that goes on from where training ended has not."""
        goes_on = 0 <= values.min() - self.high[j] <= 0.05 * (self.high[j] - self.low[j])
        outside = (values < self.below[j]) | (values > self.above[j])
        return bool(outside.mean() >= _SHARE and not goes_on)

    def _has_shrunk(self, values: np.ndarray, j: int) -> bool:
        """As percentages do that become shares, and yet stay within their range."""
        return np.abs(values).max() < self.tiny[j] and len(np.unique(values)) >= _LEAST_DISTINCT
