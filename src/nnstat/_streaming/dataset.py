"""What a fit is given, once it is in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nnstat._errors import Placer
from nnstat._streaming.stream import Stream
from nnstat._table.frames import Table
from nnstat._table.targets import as_groups, as_weights, beside, separate_target


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows as the user wrote them. With a stream, they are its sample."""

    table: Table
    y: Any
    target_names: tuple[str, ...]
    weights: np.ndarray
    """Frequencies, without any class weights."""
    groups: np.ndarray | None = None
    stream: Stream | None = None
    from_dask: bool = False
    row_number: Placer | None = None
    """What a message should call a row, if the table is not all of its source in order."""

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Dataset":
        """The other arguments may name columns of X. Only those of `y` leave the table."""
        table, y, names = separate_target(X, y)
        weights = as_weights(beside(table, sample_weight, "sample_weight"), table.n_rows)
        if groups is not None:
            groups = as_groups(beside(table, groups, "groups"), len(weights))
        return cls(table, y, names, weights, groups)
