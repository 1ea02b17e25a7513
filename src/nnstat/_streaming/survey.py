"""The first pass: a uniform sample of bounded size, and the rows that such a sample would miss.

Those rare rows are the first row with each level, class and missing value, and each column's
extremes. With them, an encoder learned from the sample knows all that the table holds, and refuses
what is faulty. Two surveys join into the survey of both, whichever way they are paired.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from nnstat._cluster.executors import Call, executor
from nnstat._errors import InputError, Place, row_number
from nnstat._progress import listener
from nnstat._reading.sources.categories import Orders, as_text
from nnstat._reading.sources.frames import pieces_of
from nnstat._reading.sources.notes import Notes
from nnstat._reading.sources.pieces import Piece, Source, after, placed, stacked
from nnstat._streaming.buckets import Layout
from nnstat._streaming.hashing import row_hashes
from nnstat._table.columns import MOST_INDICATORS
from nnstat._table.frames import as_series

KEY, PART, ROW = MARKS = ("\0key", "\0part", "\0row")

MOST_ROWS, _LEAST_ROWS = 100_000, 2000
_MOST_CELLS = 2_500_000
_MOST_FEATURES = 12_000_000
"""In the sample, once its categories have become indicators."""
_MOST_LEVELS = 20_000


@dataclass
class Survey:
    """Its frames have the `MARKS` beside the table's columns, and keep the table's order."""

    layout: Layout
    size: int
    uniform: pl.DataFrame = field(default_factory=pl.DataFrame)
    rare_rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    classes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Each value of a single target, with its count of rows, unless it has too many."""
    crowded: frozenset[str] = frozenset()
    """The columns with too many levels to follow."""
    orders: Orders = field(default_factory=set)
    """Of the categorical columns, which the frames hold as text."""
    n_read: int = 0
    n_rows: int = 0
    """Those that have a target and a weight."""
    n_unknown: int = 0
    first_unknown: tuple[int, int] | None = None
    digest: int = 0
    notes: Notes = field(default_factory=Notes)
    _thinned: int = 0

    def add(self, piece: Piece, part: int, label: str, hashes: bool) -> None:
        table, layout = piece.table, self.layout
        rows = np.arange(piece.start, piece.start + table.height)
        keys, known = layout.keys(part, rows), layout.known(table)
        own = Survey(layout, self.size, n_read=table.height, n_unknown=int((~known).sum()))
        own.notes.add(placed(piece.doubts, row=after(piece.start, label)))
        if own.n_unknown:
            own.first_unknown = part, int(rows[known.argmin()])
        if hashes:
            columns = (as_series(table[name], name) for name in layout.needed)
            own.digest = int(row_hashes(columns, keys).sum())
        marks = pl.Series(KEY, keys), pl.lit(part).alias(PART), pl.Series(ROW, rows)
        table, own.orders = as_text(table)
        table = table.with_columns(marks)
        if not (counts := known & (layout.weights_in(table) != 0)).all():
            table = table.filter(counts)
        own.n_rows, own.rare_rows, own.crowded = table.height, table, self.crowded
        own._thin_rare_rows()
        is_full = self.uniform.height >= self.size
        own.uniform = table.filter(table[KEY] < self.uniform[KEY].max()) if is_full else table
        if len(layout.targets) == 1 and layout.targets[0] not in own.crowded:
            own.classes = table[layout.targets[0]].alias("value").value_counts()
        self.join(own)

    def join(self, *later: "Survey") -> "Survey":
        for other in later:
            self.uniform = stacked([self.uniform, other.uniform])
            self.rare_rows = stacked([self.rare_rows, other.rare_rows])
            self.classes = stacked([self.classes, other.classes])
            self.crowded |= other.crowded
            self.orders |= other.orders
            many_rare = self.rare_rows.height > 2 * self._thinned + 500
            if many_rare or self.uniform.height > 1.5 * self.size:
                self.thin()
            self.n_read, self.n_rows = self.n_read + other.n_read, self.n_rows + other.n_rows
            self.n_unknown += other.n_unknown
            self.first_unknown = self.first_unknown or other.first_unknown
            self.digest = (self.digest + other.digest) % 2**64
            self.notes.add(other.notes.doubts())
        return self

    def thin(self) -> None:
        """Drop the rows that later ones have displaced. Doing so early or late changes nothing."""
        self.uniform = _smallest(self.uniform, self.size)
        self._thin_rare_rows()
        self._thinned = self.rare_rows.height
        if self.layout.targets[0] in self.crowded:
            self.classes = pl.DataFrame()
        elif self.classes.height:
            self.classes = self.classes.group_by("value").agg(pl.col("count").cast(pl.Int64).sum())

    def _thin_rare_rows(self) -> None:
        table, layout, chosen = self.rare_rows, self.layout, set[int]()
        if table.is_empty():
            return
        for name in layout.needed:
            cells = table[name] if table[name].dtype.is_numeric() else as_series(table[name], name)
            if cells.dtype != pl.String:
                chosen.update(_extremes_and_missing(cells))
            elif cells.null_count():
                chosen.add(cells.is_null().arg_true()[0])
            has_levels = cells.dtype == pl.String or name in (*layout.categorical, *layout.targets)
            if has_levels and name not in self.crowded:
                if len(firsts := cells.arg_unique()) > _MOST_LEVELS:
                    self.crowded |= {name}
                else:
                    chosen.update(firsts.to_list())
        self.rare_rows = table[sorted(chosen)]


def _extremes_and_missing(cells: pl.Series) -> list[int]:
    cells = cells.to_physical() if cells.dtype.is_temporal() else cells
    values = (cells if cells.dtype.is_float() else cells.cast(pl.Float64)).to_numpy()
    if not np.isnan(values[lowest := int(values.argmin())]):  # which finds the first NaN, if any
        return [lowest, int(values.argmax())]
    if np.isnan(values).all():
        return [lowest]
    return [lowest, int(np.nanargmin(values)), int(np.nanargmax(values))]


def survey(source: Source, layout: Layout, hashes: bool) -> Survey:
    """`hashes` asks for a digest of all rows, by which a checkpoint knows them."""
    outline = replace(source, parts=(), first=None)  # so that no task carries the other parts
    of_part = Call(_survey_part, outline, layout, hashes)
    found = executor().summarise(of_part, source.parts, _joined, "Reading the table")
    found.thin()
    if found.n_unknown and not layout.skips_missing:
        first = row_number(place(source, *found.first_unknown or (0, 0)))
        raise InputError(
            f"The target is missing in {found.n_unknown:,} of {found.n_read:,} rows, first in row "
            + first
            + ". Leave those rows out.",
            kind="missing_target",
            column=None if layout.targets[1:] else layout.targets[0],
            count=found.n_unknown,
        )
    if not found.n_rows:
        raise InputError(
            "No row of the table has both a target and a weight above 0. Check them.",
            kind="empty_table",
        )
    found.uniform = _smallest(found.uniform, max(_LEAST_ROWS, _MOST_FEATURES // _width(found)))
    return found


def place(source: Source, part: int, row: int) -> Place:
    return Place(int(row) + 1, source.labels[part])


def _smallest(table: pl.DataFrame, count: int) -> pl.DataFrame:
    """The rows with the smallest keys: a uniform sample."""
    if table.height <= count:
        return table
    keys = table[KEY].to_numpy()
    return table.filter(keys < np.partition(keys, count)[count]).rechunk()


def _width(found: Survey) -> int:
    layout, table = found.layout, found.uniform
    levelled = [n for n in layout.inputs if table[n].dtype == pl.String or n in layout.categorical]
    counts = {name: table[name].n_unique() for name in levelled}
    used = (c for n, c in counts.items() if c <= table.height / 2 or n in layout.categorical)
    return len(layout.inputs) + sum(min(count, MOST_INDICATORS) for count in used)


def _survey_part(source: Source, layout: Layout, hashes: bool, part: Any, number: int) -> Survey:
    label, n_columns = source.labels[number], len(source.columns)
    found = Survey(layout, min(MOST_ROWS, max(_LEAST_ROWS, _MOST_CELLS // n_columns)))
    share_per_row = n_columns / source.cells if len(source.labels) == 1 else 0.0
    for piece in pieces_of(part, source.columns, label):
        found.add(piece, number, label, hashes)
        if share_per_row:
            listener().progress("Reading the table", min(1.0, found.n_read * share_per_row))
    return found


def _joined(*surveys: Survey) -> Survey:
    """A new one, since a task that is tried again must find its arguments as they were."""
    return Survey(surveys[0].layout, surveys[0].size).join(*surveys)
