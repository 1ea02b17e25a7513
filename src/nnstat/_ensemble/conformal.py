"""Conformal calibration: how far an interval or a set must reach to hold a share of new rows."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._errors import InputError, counted, listing, warn
from nnstat._files.records import require, require_array, storable

_ROUNDING = 1e-9


@storable("conformal")
@dataclass(frozen=True, eq=False)
class Conformal:
    scores: np.ndarray
    """(rows, targets), each column sorted."""
    of_counts: bool = False
    """Whether the scores are of whole numbers, by their randomised CDF."""
    by_class: tuple[np.ndarray, ...] = ()
    """The sorted scores of each class's own rows. Older files have none."""

    def __post_init__(self) -> None:
        require(self.scores.ndim == 2, "calibration scores")
        for scores in self.by_class:
            require_array(scores, (len(scores),), "d", "calibration scores")

    def threshold(self, level: float) -> np.ndarray:
        """The ⌈(n + 1)·level⌉-th smallest score of each target, or infinity if there is none."""
        count = len(self.scores)
        if (rank := _rank(count, level)) <= count:
            return self.scores[rank - 1]
        warn(
            f"Level {level:g} needs {_needed(level):,} rows for calibration, and the model has "
            f"{counted(count, 'row')}, so nothing can be ruled out: bounds are infinite, and sets "
            "hold every class. Add rows, or lower the level.",
            kind="too_few_calibration_rows",
        )
        return np.full(self.scores.shape[1], np.inf)

    def class_thresholds(self, level: float, classes: np.ndarray) -> np.ndarray:
        """As `threshold`, for each class by itself."""
        found = np.array([np.append(s, np.inf)[_rank(len(s), level) - 1] for s in self.by_class])
        if np.isinf(found).any():
            warn(
                f"Level {level:g} needs {_needed(level):,} rows of each class for calibration. "
                f"There were fewer of {listing(classes[np.isinf(found)])}, so every set holds "
                "those. Add rows, or lower the level.",
                kind="too_few_calibration_rows",
            )
        return found


def _rank(count: int, level: float) -> int:
    return max(1, math.ceil((count + 1) * level - _ROUNDING))


def _needed(level: float) -> int:
    return math.ceil(level / (1 - level) - _ROUNDING)


def check_level(level: Any) -> None:
    if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
        raise InputError(f"level must lie between 0 and 1, as 0.9 does for 90%. Got {level!r}.")


def surprise(chances: np.ndarray) -> np.ndarray:
    """A class's score: the log-odds against it."""
    chances = chances.clip(1e-300, 1 - 1e-16)
    return np.log1p(-chances) - np.log(chances)
