"""What the columns of a streamed table are for, and the bucket that each of its rows falls in.

A fold cannot list the rows of a table that is too large to index, so it lists buckets. A row's
bucket follows from the row alone: from its place in the source or from its group, and its time.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nnstat._streaming.hashing import row_hashes, scrambled
from nnstat._table.frames import as_labels, as_series

N_BUCKETS = 500
_PERIODS = 20
_IN_PERIOD = N_BUCKETS // _PERIODS


@dataclass(frozen=True)
class Layout:
    inputs: tuple[str, ...]
    targets: tuple[str, ...]
    weights: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """With any free text: the columns that are used however many values they have."""
    skips_missing: bool = False
    """Whether a row without a target is left out, rather than refused."""
    seed: int = 0

    @property
    def needed(self) -> list[str]:
        roles = (self.inputs, self.targets, self.weights, self.groups, self.time)
        return list(dict.fromkeys(name for names in roles for name in names))

    def known(self, table: pl.DataFrame) -> np.ndarray:
        """Marks the rows that have every target."""
        columns = (as_series(table[name], name).is_not_null().to_numpy() for name in self.targets)
        return np.logical_and.reduce(list(columns))

    def weights_in(self, table: pl.DataFrame) -> np.ndarray:
        """NaN where a weight is no number."""
        columns = (as_series(table[name], name) for name in self.weights)
        factors = [cells.cast(pl.Float64, strict=False).to_numpy() for cells in columns]
        return np.prod(factors, axis=0) if factors else np.ones(table.height)

    def keys(self, part: int, rows: np.ndarray) -> np.ndarray:
        """A random word for each row, wherever and whenever it is read."""
        salt = np.random.SeedSequence([self.seed, part]).generate_state(1, np.uint64)
        return scrambled(rows.astype(np.uint64) + salt)


@dataclass(frozen=True, eq=False)
class Bucketing:
    layout: Layout
    cuts: pl.Series | None
    """The moments at which one period ends and the next begins."""

    @classmethod
    def of(cls, layout: Layout, sample: pl.DataFrame) -> "Bucketing":
        if not layout.time:
            return cls(layout, None)
        ordered = _moments(sample, layout).drop_nulls().sort()
        places = len(ordered) * np.arange(1, _PERIODS) // _PERIODS
        return cls(layout, ordered.gather(places).unique().sort() if len(ordered) else ordered)

    def buckets(self, table: pl.DataFrame, keys: np.ndarray) -> np.ndarray:
        if self.layout.groups:
            labels = (as_labels(as_series(table[name], name)) for name in self.layout.groups)
            keys = row_hashes(labels, np.full(len(keys), self.layout.seed, np.uint64))
        if self.cuts is None:
            return (keys % N_BUCKETS).astype(np.uint16)
        periods = self.cuts.search_sorted(_moments(table, self.layout), "right").to_numpy()
        return (periods * _IN_PERIOD + keys % _IN_PERIOD).astype(np.uint16)

    def apart(self, buckets: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """What stands for each row's group, and for its moment if there is a time."""
        buckets = buckets.astype(np.int64)
        if self.cuts is None:
            return buckets, None
        return buckets % _IN_PERIOD, buckets // _IN_PERIOD


def _moments(table: pl.DataFrame, layout: Layout) -> pl.Series:
    """The first time column decides. Rows that tie in it stay on one side of every fold."""
    cells = as_series(table[layout.time[0]], "time")
    return cells if cells.dtype == pl.String else cells.to_physical().cast(pl.Float64)
