"""A table's values, read as its training table was and not yet scaled."""

from typing import Any, NamedTuple

import numpy as np


class Parsed(NamedTuple):
    """Floats in their own units with NaN for missing values, and the categories' codes."""

    numbers: Any
    codes: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Parsed":
        return Parsed(self.numbers[rows], self.codes[rows])

    def number(self, position: int) -> np.ndarray:
        """One column of the numbers, which may be sparse or of single precision, as float64."""
        values = self.numbers[:, [position]]
        return (values if isinstance(values, np.ndarray) else values.toarray())[:, 0].astype(float)
