"""Rows as dicts, as a service receives them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from nnstat._scipy import issparse
from nnstat._table.columns import Column
from nnstat._table.frames import Table, as_table
from nnstat._table.parsed import Parsed

Records = Sequence[Mapping[Any, Any]]

_NUMBERS = (float, int, bool, np.float64, np.float32, np.int64, type(None))


def as_records(X: Any) -> Records | None:
    """None for anything but a dict, or a list of dicts. A sparse matrix may be a dict too."""
    rows = [X] if isinstance(X, Mapping) and not issparse(X) else X
    is_list = isinstance(rows, list | tuple) and rows
    return rows if is_list and all(isinstance(row, Mapping) for row in rows) else None


def table_of(records: Records) -> Table:
    """A key that some row lacks is no column."""
    keys = [key for key in records[0] if all(key in row for row in records)]
    cells = {str(key): pl.Series([row[key] for row in records], dtype=pl.Object) for key in keys}
    return as_table(pl.DataFrame(cells))


class RecordParser:
    """The quick way, for numbers that are numbers and levels that are spelt as in training."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._is_able = all(c.kind not in ("date", "text") for c in columns if c.used)
        self._numbers = [c.name if c.used else None for c in columns for _ in c.number_names]
        self._levels = {
            c.name: {level: code for code, level in enumerate(c.levels)}
            for c in columns
            if c.levels
        }

    def parse(self, records: Records) -> Parsed | None:
        """None if any cell calls for a closer look."""
        if not self._is_able:
            return None
        names, levels = self._numbers, self._levels.items()
        try:
            codes = [[known[row[name]] for name, known in levels] for row in records]
            numbers = [[0 if name is None else row[name] for name in names] for row in records]
            if all(type(cell) in _NUMBERS for cells in numbers for cell in cells):
                return Parsed(np.array(numbers, float), np.array(codes, np.int32))
        except (KeyError, TypeError, OverflowError):
            pass
        return None
