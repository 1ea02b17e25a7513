"""A surveyed table: the sample that stands for it, and the way to the rest of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._errors import Place
from nnstat._reading.findings import Doubt
from nnstat._reading.sources.categories import as_categories
from nnstat._reading.sources.pieces import Source, stacked
from nnstat._streaming.buckets import N_BUCKETS, Bucketing, Layout
from nnstat._streaming.survey import KEY, MARKS, PART, ROW, Survey, place, survey
from nnstat._table.frames import as_table
from nnstat._table.schema import has_usable_column


def _as_they_are(targets: pl.DataFrame) -> Any:
    return targets.to_series() if targets.width == 1 else targets


@dataclass(frozen=True, eq=False)
class Stream:
    source: Source
    survey: Survey
    bucketing: Bucketing
    table: pl.DataFrame
    """The sample, in the source's order."""
    places: np.ndarray
    """Each of its rows' part, and its row there."""
    counts: np.ndarray
    """How many rows of the source each stands for."""
    buckets: np.ndarray
    admitted: np.ndarray = field(default_factory=lambda: np.arange(N_BUCKETS + 1) < N_BUCKETS)
    """Marks the buckets to learn from. One more, which is never admitted, pads the cache."""
    y_of: Callable[[pl.DataFrame], Any] = _as_they_are
    """From the target columns of some rows to their y."""

    @classmethod
    def of(cls, source: Source, layout: Layout, hashes: bool) -> "Stream":
        found = survey(source, layout, hashes)
        uniform = found.uniform
        extra = found.rare_rows.filter(~found.rare_rows[KEY].is_in(uniform[KEY].implode()))
        table = stacked([uniform, extra]).sort(PART, ROW)
        bucketing, keys = Bucketing.of(layout, uniform), table[KEY].to_numpy()
        counts = _counts(found, table, np.isin(keys, uniform[KEY].to_numpy()))
        found.uniform = found.rare_rows = pl.DataFrame()
        places, buckets = table[[PART, ROW]].to_numpy(), bucketing.buckets(table, keys)
        inputs = set(layout.inputs) - {*layout.time, *layout.groups}
        table = as_categories(table, {pair for pair in found.orders if pair[0] in inputs})
        table = _renumbered(table, layout).drop(MARKS)
        return cls(source, found, bucketing, table, places, counts, buckets)

    @property
    def layout(self) -> Layout:
        return self.bucketing.layout

    @property
    def is_whole(self) -> bool:
        """Whether the sample holds every row, so that there is nothing to stream."""
        return self.table.height == self.survey.n_rows

    @property
    def weights(self) -> np.ndarray:
        return self.counts * self.layout.weights_in(self.table)

    def doubts(self) -> list[Doubt]:
        """Those of all pieces, and those that settling a column's type has silenced in them."""
        doubts, first = self.survey.notes.doubts(), self.source.first
        mentioned = {None, *(doubt.column for doubt in doubts)}
        return doubts + [d for d in (first.doubts if first else ()) if d.column not in mentioned]

    def row_number(self, in_sample: int) -> Place:
        """What a message should call a row that it counts from 1 in the sample."""
        return place(self.source, *self.places[min(in_sample, len(self.places)) - 1])

    def take(self, rows: np.ndarray) -> "Stream":
        """The buckets of these rows of the sample. The others stay in it, and stand for no rows."""
        counts = np.zeros_like(self.counts)
        counts[rows] = self.counts[rows]
        everyone = np.flatnonzero(self.counts)
        admitted = narrowed(self.admitted, self.buckets[everyone], self.buckets[rows], self.layout)
        return replace(self, counts=counts, admitted=admitted)


def narrowed(
    admitted: np.ndarray, before: np.ndarray, kept: np.ndarray, layout: Layout
) -> np.ndarray:
    """The buckets that are left when a sample with rows in `before` keeps some of those rows."""
    is_kept = np.isin(np.arange(len(admitted)), kept)
    if layout.time and len(kept) < len(before):
        return is_kept  # A bucket that the sample missed may be a later one.
    return is_kept | (admitted & ~np.isin(np.arange(len(admitted)), before))


def _renumbered(table: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """A column that only counts the source's rows must count the sample's, to be known as one.

    If no other column can be used, it will be, and so it keeps its values.
    """
    original = table
    for name in set(layout.inputs) - {*layout.time, *layout.categorical}:
        if table[name].dtype.is_integer():
            lead = (table[name].cast(pl.Int64, strict=False) - table[ROW]).unique().to_list()
            if lead in ([0], [1]) and table[ROW].is_unique().all():
                table = table.with_columns(pl.int_range(table.height).alias(name))
    if table is original:
        return table
    declared = [at for at, name in enumerate(layout.inputs) if name in layout.categorical]
    inputs, everyone = as_table(table[list(layout.inputs)]), np.ones(table.height, bool)
    return table if has_usable_column(inputs, declared, everyone) else original


def _counts(found: Survey, table: pl.DataFrame, is_uniform: np.ndarray) -> np.ndarray:
    """A rare row stands for itself, and the rest share the others. Class counts are exact."""
    counts = np.where(is_uniform, (found.n_rows - (~is_uniform).sum()) / is_uniform.sum(), 1.0)
    if found.classes.is_empty():
        return counts
    values = table[found.layout.targets[0]]
    true = values.replace_strict(found.classes["value"].cast(values.dtype), found.classes["count"])
    which = values.rank("dense").to_numpy()
    return counts * true.to_numpy() / np.bincount(which, counts)[which]
