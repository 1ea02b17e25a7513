"""Cells as they lie in a file or a sheet, and the kind of each."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from nnstat._reading.missing_markers import is_marker

EMPTY, MARKER, NUMBER, DATE, WORD = " -ndw"
_FEW_ROWS = 20

_DATE = re.compile(
    r"\d+([-/:]\d|\.\d\d?\.\d)[-+\d.,:/\sT]*(Z|[AP]M)?|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}[ \d:]*"
)
_NUMBER = re.compile(
    r"[-+−(]? ?([A-Z]{0,3}[$€£¥₹])?\s*[-(]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+|-)?\)?"
    r"(\s*[%$€£*#†]| [a-z]{1,3})?|(?i:true|false|-?inf)"
)
_PLACEHOLDER = re.compile(r"(?i)n\.? ?[acdr]\.?|none|unknown|missing|tbd|[<>]=? ?[\d.,]+")


class Row(NamedTuple):
    """One row's trimmed cells, its place in the grid and in the file, and its count of fields."""

    cells: list[str]
    position: int
    line: int
    fields: int
    kinds: str
    is_apart: bool = False
    """Whether a blank row lies above it."""

    @classmethod
    def of(cls, cells: Sequence[str | None], position: int, line: int, fields: int) -> "Row":
        trimmed = [(cell or "").strip() for cell in cells]
        return cls(trimmed, position, line, fields, "".join(map(kind_of_cell, trimmed)))

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def extent(self) -> int:
        return len(self.kinds.rstrip())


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
        cells = self.cells[positions].rows()
        return list(map(Row.of, cells, positions, self.lines[positions], self.fields[positions]))


def blank_positions(table: pl.DataFrame) -> list[int]:
    """The rows that hold nothing. Each column narrows the search, until few rows are left."""
    first = table.to_series(0) if table.width else pl.Series()
    if not first.null_count() and (first.dtype != pl.String or str(first.min()) >= "!"):
        return []
    positions = pl.int_range(table.height, eager=True)
    for cells in sorted(table, key=lambda cells: (cells.null_count(), cells.dtype == pl.String)):
        if len(positions) <= _FEW_ROWS:
            rows = zip(positions, table[positions].rows(), strict=True)
            return [at for at, row in rows if all(c is None or not str(c).strip() for c in row)]
        cells = cells if len(cells) == len(positions) else cells[positions]
        found = cells.is_null().arg_true()
        if cells.dtype == pl.String:
            found = (cells.is_null() | (cells < "!")).arg_true()  # spaces sort before all else
            found = found.filter(cells[found].fill_null("").str.strip_chars() == "")
        if (positions := positions[found]).is_empty():
            break
    return positions.to_list()


def kind_of_cell(cell: str) -> str:
    return EMPTY if not cell else WORD if len(cell) > 63 else _kind_of_short(cell)


@functools.lru_cache(maxsize=4096)
def _kind_of_short(cell: str) -> str:
    if _DATE.fullmatch(cell):
        return DATE
    if _NUMBER.fullmatch(cell):
        return NUMBER
    return MARKER if is_marker(cell) or _PLACEHOLDER.fullmatch(cell) else WORD


def is_value(cell: str) -> bool:
    return kind_of_cell(cell) in (NUMBER, DATE)
