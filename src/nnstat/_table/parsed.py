"""A table's values, read as its training table was and not yet scaled."""

from typing import Any, NamedTuple

import numpy as np


class Parsed(NamedTuple):
    """A table's values: floats in their own units with NaN for gaps, and the categories' codes."""

    numbers: Any
    codes: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Parsed":
        return Parsed(self.numbers[rows], self.codes[rows])
