"""Values that stand far apart from the rest of their column: codes, fill values and slips."""

from collections.abc import Container
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from nnstat._kernels.table.columns import read_only
from nnstat._kernels.table.screens import CERTAIN, FAR, MOST_AT_AN_END, far_ends

_ABSURD = 1e4
"""A distance from the other values, in ranges of those values."""
_ENOUGH_VALUES = 10
"""With fewer different values, their range says little about what else is possible."""
_MOST_CODES = 10
"""At each end of a column."""
_FILL = 1e30
_CODES = frozenset(
    sign * code
    for sign in (1, -1)
    for code in (
        *(10**digits - less for digits in range(2, 13) for less in (1, 2, 3, 0.1, 0.01)),
        *(float(digit * digits) for digit in "78" for digits in range(3, 13)),
        *(2**bits - less for bits in (15, 16, 31, 32, 63) for less in (0, 1)),
        999.25,
    )
)
_CODES |= {float(np.float32(code)) for code in _CODES}


class Extremes(NamedTuple):
    values: list[float]
    low: float
    high: float
    """The range of the other values."""

    @property
    def limits(self) -> tuple[float, float]:
        """Beyond these a value is absurd: no scale could show both it and the others."""
        reach = _ABSURD * (self.high - self.low)
        return self.low - reach, self.high + reach

    @property
    def absurd(self) -> list[float]:
        least, greatest = self.limits
        return [value for value in self.values if not least <= value <= greatest]


def is_code(value: float) -> bool:
    """Whether files commonly hold this number in place of a missing one."""
    return value in _CODES or abs(value) >= _FILL


def find_extremes(
    numbers: np.ndarray,
    weights: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    exempt: Container[int] = (),
) -> dict[int, Extremes]:
    """By column, among the rows of positive weight. `low` and `high` are the columns' ranges.

    A column is looked into only if it ends in a code, or passes a quick test of its span.
    """
    marks = far_ends(read_only(numbers), read_only(weights), low, high)
    ends = low.tolist() + high.tolist()
    if not _CODES.isdisjoint(ends) or max(map(abs, ends), default=0) >= _FILL:
        marks |= np.reshape([is_code(end) for end in ends], (2, -1)).any(axis=0)
    suspects = [j for j in marks.nonzero()[0].tolist() if j not in exempt]
    return {j: found for j in suspects if (found := _extremes_of(numbers[weights > 0, j]))}


def _extremes_of(column: np.ndarray) -> Extremes | None:
    """The most values that can be taken off the two ends, each standing apart from what is left."""
    distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    size, found = len(distinct), None
    first, last = distinct[: _MOST_CODES + 1].tolist(), distinct[: -_MOST_CODES - 2 : -1].tolist()
    core = last[-1] - first[-1] if size else 0.0
    for below, above in sorted(product(_cuts(first, core), _cuts(last, core)), key=sum)[1:]:
        if (left := size - below - above) < 2:
            break
        taken, low, high = first[:below] + last[:above], first[below], last[above]
        codes = [value for value in taken if is_code(value)]
        if all(_stands_apart(value, codes, low, high, left) for value in taken):
            is_minority = 2 * counts[below : size - above].sum() > counts.sum()
            if is_minority or 2 * len(codes) > len(taken):
                found = Extremes(sorted(taken), low, high)
    return found


def _cuts(end: list[float], core: float) -> list[int]:
    """How many might come off an end: those before 0, or a gap wider than the core."""
    most = _MOST_CODES if any(map(is_code, end[:MOST_AT_AN_END])) else MOST_AT_AN_END
    steps = enumerate(pairwise(end[: most + 1]), 1)
    return [0, *(at for at, (a, b) in steps if abs(b - a) > core or a < 0 <= b)]


def _stands_apart(value: float, codes: list[float], low: float, high: float, n_others: int) -> bool:
    """A value that is nearer to one of the `codes` than to the other values is judged as a code."""
    distance = max(low - value, value - high)
    ranges = distance / (high - low)
    if not any(abs(value - code) < distance for code in codes):
        return ranges > (FAR if n_others >= _ENOUGH_VALUES else CERTAIN)
    if value < 0 <= low:
        return True
    # A few round prices, such as 19, 49 and 99, hold no code.
    return ranges > (20 if n_others < 5 else 3 if abs(value) < 100 else 1)
