"""Conformal calibration: how far an interval or a set must reach to hold a share of new rows."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._errors import InputError, counted, warn
from nnstat._files.records import require, storable

_ROUNDING = 1e-9


@storable("conformal")
@dataclass(frozen=True, eq=False)
class Conformal:
    scores: np.ndarray
    """(rows, targets), each column sorted."""

    def __post_init__(self) -> None:
        require(self.scores.ndim == 2, "calibration scores")

    @classmethod
    def of(cls, scores: np.ndarray) -> "Conformal":
        return cls(np.sort(scores, axis=0))

    def threshold(self, level: float) -> np.ndarray:
        """The ⌈(n + 1)·level⌉-th smallest score of each target, or infinity if there is none."""
        count = len(self.scores)
        rank = max(1, math.ceil((count + 1) * level - _ROUNDING))
        if rank <= count:
            return self.scores[rank - 1]
        warn(
            f"Level {level:g} needs {math.ceil(level / (1 - level) - _ROUNDING):,} rows for "
            f"calibration, and the model has {counted(count, 'row')}, so nothing can be ruled out: "
            "bounds are infinite, and sets hold every class. Add rows, or lower the level.",
            kind="too_few_calibration_rows",
        )
        return np.full(self.scores.shape[1], np.inf)


def check_level(level: Any) -> None:
    if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
        raise InputError(f"level must lie between 0 and 1, as 0.9 does for 90%. Got {level!r}.")


def surprise(chances: np.ndarray) -> np.ndarray:
    """A class's score: the log-odds against it."""
    chances = chances.clip(1e-300, 1 - 1e-16)
    return np.log1p(-chances) - np.log(chances)
