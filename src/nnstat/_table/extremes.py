"""Values that stand far apart from the rest of their column: codes, fill values and slips."""

from itertools import product
from typing import NamedTuple

import numpy as np

_FAR, _ABSURD, _CERTAIN = 1e2, 1e4, 1e9
"""Distances from the other values, in ranges of those values."""
_MOST_AT_AN_END = 4
_ENOUGH_VALUES = 10
"""With fewer different values, their range says little about what else is possible."""
_SAMPLE, _CELLS_AT_ONCE = 48, 2**20
_FILL = 1e30
_CODES = frozenset(
    sign * code
    for sign in (1, -1)
    for code in (
        *(10**digits - less for digits in range(2, 13) for less in (1, 0.1, 0.01)),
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
    numbers: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray
) -> dict[int, Extremes]:
    """By column, among the rows of positive weight. `low` and `high` are the columns' ranges.

    A column is looked into only if it ends in a code, or passes two quick tests of its span.
    """
    rows, lows, highs = weights.nonzero()[0], low.tolist(), high.tolist()
    suspects = []
    if not _CODES.isdisjoint(ends := lows + highs) or max(map(abs, ends), default=0) >= _FILL:
        suspects = [j for j, each in enumerate(lows) if is_code(each) or is_code(highs[j])]
    with np.errstate(over="ignore", invalid="ignore"):
        sample = numbers.take(rows[:: len(rows) // _SAMPLE + 1], axis=0)
        wide = (high - low > _FAR * _usual_deviations(sample)).nonzero()[0]
        for start in range(0, len(wide), step := _CELLS_AT_ONCE // len(numbers) + 1):
            some = wide[start : start + step]
            suspects += some[_have_far_ends(numbers.T[some].take(rows, axis=1))].tolist()
    found = {j: _extremes_of(numbers[:, j][rows]) for j in sorted(set(suspects))}
    return {j: extremes for j, extremes in found.items() if extremes}


def _usual_deviations(sample: np.ndarray) -> np.ndarray:
    """From each column's median: the lower quartile of those that are not 0, or else 0."""
    lines = sample.T.copy()
    lines.sort()
    columns, known = np.arange(len(lines)), np.add.reduce(lines == lines, 1)
    deviations = np.abs(lines - lines[columns, known // 2, None])
    deviations.sort()
    place = known - 1 - 3 * np.add.reduce(deviations > 0, 1) // 4
    return np.fmax(deviations[columns, place], 0)


def _have_far_ends(lines: np.ndarray) -> np.ndarray:
    """Whether each line's span is far more than that of its inner values, or its finest step."""
    lines.sort()
    gaps = lines[:, 1:] - lines[:, :-1]
    is_step = gaps > 0
    span, finest = gaps.sum(1, where=is_step), gaps.min(1, where=is_step, initial=np.inf)
    if not (is_fine := span > _FAR * finest).any():
        return is_fine
    places = is_step.cumsum(axis=1)
    is_inner = is_step & (places > _MOST_AT_AN_END) & (places <= places[:, -1:] - _MOST_AT_AN_END)
    return is_fine & (span > _FAR * gaps.sum(1, where=is_inner))


def _extremes_of(column: np.ndarray) -> Extremes | None:
    """The most values that can be taken off the two ends, each standing apart from what is left."""
    distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    size, most, found = len(distinct), _MOST_AT_AN_END, None
    first, last = distinct[: most + 1].tolist(), distinct[: -most - 2 : -1].tolist()
    for below, above in sorted(product(range(most + 1), repeat=2), key=sum)[1:]:
        if (left := size - below - above) < 2:
            break
        taken, low, high = first[:below] + last[:above], first[below], last[above]
        if all(_stands_apart(value, low, high, left) for value in taken):
            is_minority = 2 * counts[below : size - above].sum() > counts.sum()
            if is_minority or all(map(is_code, taken)):
                found = Extremes(sorted(taken), low, high)
    return found


def _stands_apart(value: float, low: float, high: float, n_others: int) -> bool:
    ranges = max(low - value, value - high) / (high - low)
    if not is_code(value):
        return ranges > (_FAR if n_others >= _ENOUGH_VALUES else _CERTAIN)
    if value < 0 <= low:
        return True
    # A few round prices, such as 19, 49 and 99, hold no code.
    return ranges > (20 if n_others < 5 else 3 if abs(value) < 100 else 1)
