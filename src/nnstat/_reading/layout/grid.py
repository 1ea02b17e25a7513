"""Cells as they lie in a file or a sheet, and a close look at the first rows."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from nnstat._reading.missing_markers import is_marker
from nnstat._schedule import cached_property

_VALUE = re.compile(
    r"[-+−(]? ?([A-Z]{0,3}[$€£¥₹])?\s*[-(]?[.,]?\d[-\d.,:/'’\sT]*([eE][-+]?\d+|Z)?\)?\s*[%$€£]?"
    r"|(?i:true|false|-?inf|\d{1,2}[- ][a-z]{3,9}[- ]\d{2,4}[ \d:]*)"
)
_SKETCH_ROWS = 120
_SKETCH_CELLS = 100_000


class Row(NamedTuple):
    """One row's trimmed cells, its place in the grid and in the file, and its count of fields."""

    cells: list[str]
    position: int
    line: int
    fields: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Grid:
    """Text, with null for an empty cell. Short rows are padded, and `fields` has their lengths."""

    cells: pl.DataFrame
    lines: pl.Series
    fields: pl.Series

    @classmethod
    def regular(cls, cells: pl.DataFrame, first_line: int) -> "Grid":
        lines = pl.int_range(first_line, first_line + cells.height, dtype=pl.Int32, eager=True)
        return cls(cells, lines, pl.repeat(cells.width, cells.height, eager=True))

    @classmethod
    def uneven(cls, cells: pl.DataFrame, lines: Any, fields: Any) -> "Grid":
        """From cells in which empty text also stands for nothing."""
        cells = cells.select(pl.when(pl.all() != "").then(pl.all())).rechunk()
        return cls(cells, pl.Series(lines, dtype=pl.Int32), pl.Series(fields, dtype=pl.Int32))

    def __getitem__(self, rows: slice) -> "Grid":
        return Grid(self.cells[rows], self.lines[rows], self.fields[rows])

    def without(self, positions: list[int]) -> "Grid":
        if not positions:
            return self
        keep = pl.repeat(True, self.cells.height, eager=True).scatter(sorted(positions), False)
        return Grid(self.cells.filter(keep), self.lines.filter(keep), self.fields.filter(keep))

    def rows(self, positions: list[int]) -> list[Row]:
        if not positions:
            return []
        is_run = positions == list(range(positions[0], positions[0] + len(positions)))
        which: Any = slice(positions[0], positions[-1] + 1) if is_run else positions
        cells = ([(cell or "").strip() for cell in row] for row in self.cells[which].rows())
        return list(map(Row, cells, positions, self.lines[which], self.fields[which]))


class Sketch:
    """The first rows that are not blank, and what they show about the columns."""

    def __init__(self, grid: Grid) -> None:
        count = max(12, min(_SKETCH_ROWS, _SKETCH_CELLS // max(grid.cells.width, 1)))
        self.rows: list[Row] = []
        for start in range(0, grid.cells.height, count):
            positions = list(range(start, min(start + count, grid.cells.height)))
            self.rows += [row for row in grid.rows(positions) if any(row.cells)]
            if len(self.rows) >= count / 2:
                break

    @cached_property
    def _lower_columns(self) -> list[tuple[str, ...]]:
        """The columns of the later rows, which are data whatever stands above the table."""
        widest = max(len(row.filled) for row in self.rows)
        full = [row.cells for row in self.rows if len(row.filled) > widest / 3]
        return list(zip(*full[len(full) // 2 :], strict=True))

    @cached_property
    def used(self) -> list[int]:
        return [at for at, cells in enumerate(self._lower_columns) if any(cells)]

    @cached_property
    def measured(self) -> list[int]:
        """The columns of numbers, dates or booleans: a name stands out from those."""
        return [at for at, cells in enumerate(self._lower_columns) if _are_mostly_values(cells)]

    def values_in(self, row: Row) -> list[str]:
        return [row.cells[at] for at in self.measured if is_value(row.cells[at])]

    def words_in(self, row: Row) -> list[str]:
        return [row.cells[at] for at in self.measured if is_word(row.cells[at])]

    def labels_in(self, row: Row) -> dict[int, str]:
        measured = set(self.measured)
        return {at: cell for at, cell in enumerate(row.cells) if cell and at not in measured}


def _are_mostly_values(cells: tuple[str, ...]) -> bool:
    others = [cell for cell in cells if not is_value(cell)]
    return len(cells) - len(others) > len(others) - sum(map(is_marker, others))


def is_value(cell: str) -> bool:
    return len(cell) < 64 and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_marker(cell) and not is_value(cell)


def is_comment(row: Row) -> bool:
    return re.match(r"[#%]+( |$)|//|```|~~~", row.cells[0]) is not None and (
        row.cells[0] not in ("#", "%") or len(row.filled) == 1
    )
