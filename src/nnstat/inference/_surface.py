"""An estimate of the mean function that knows its own uncertainty."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import stdtrit

from nnstat._table.parsed import Parsed


class StandardErrors(NamedTuple):
    error: np.ndarray
    freedom: np.ndarray
    """The degrees of freedom of each standard error."""

    def half_width(self, level: float) -> np.ndarray:
        return self.error * stdtrit(np.minimum(self.freedom, 1e9), (1 + level) / 2)


class Surface(Protocol):
    held_out: np.ndarray
    """Each row's mean, estimated without that row or its group."""

    def read(self, rows: Parsed, on_link: bool) -> np.ndarray:
        """For each row its value, and then numbers that `spread` turns into a standard error.

        Readings are linear: a sum of them is the reading of the sum.
        """

    def spread(self, readings: np.ndarray, closely: bool = False) -> StandardErrors:
        """`closely` finds each reading's own degrees of freedom, at a pass over the rows."""


def chunks(n_rows: int, size: int = 4096) -> list[slice]:
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def combined(surface: Surface, rows: Parsed, combination: np.ndarray, on_link: bool) -> np.ndarray:
    """The readings of `combination` @ values, for a (k, rows) matrix."""
    parts = chunks(len(rows.codes))
    return np.asarray(sum(combination[:, s] @ surface.read(rows.take(s), on_link) for s in parts))
