"""What the checks look at."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnstat._errors import Placer
from nnstat._streaming.dataset import Dataset
from nnstat._table.coding import Targets
from nnstat._table.encoding import Encoding
from nnstat._table.parsed import Parsed

FEWEST_ROWS = 20
"""A smaller table is not judged."""


class CheckedRows(NamedTuple):
    encoding: Encoding
    parsed: Parsed
    targets: np.ndarray
    """A column for each target: numbers in the user's units, or the codes of classes."""
    target_names: Sequence[str]
    classifies: bool
    weights: np.ndarray
    """As the user gave them."""
    groups: np.ndarray | None = None
    row_number: Placer | None = None

    @classmethod
    def of(
        cls, data: Dataset, encoding: Encoding, parsed: Parsed, targets: Targets, y: np.ndarray
    ) -> "CheckedRows":
        """`y` is as the engine gets it. A stream's own weights and groups only serve its sample."""
        weights, groups = data.weights, data.groups
        if stream := data.stream:
            weights = (weights > 0) * stream.layout.weights_in(stream.table)
            groups = groups if stream.layout.groups else None
        if not targets.classifies and targets.scale.is_standardized:
            # Scaling rounds, and a code must be seen as it was written.
            y = np.asarray(targets.in_order(data.y))
            y = y.astype(float) if y.dtype.kind in "biuf" else targets.numbers(data.y, len(weights))
        if isinstance(parsed.numbers, np.ndarray):  # Each check would copy another layout.
            parsed = Parsed(np.ascontiguousarray(parsed.numbers), parsed.codes)
        y, names, classifies = y.reshape(len(y), -1), targets.titles, targets.classifies
        return cls(encoding, parsed, y, names, classifies, weights, groups, data.row_number)
