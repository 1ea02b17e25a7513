"""What a file as a whole shows about its decimal mark and its order of day and month."""

import polars as pl

from nnstat._reading import numbers
from nnstat._schedule import cached_property
from nnstat._table import date_spellings

_CELLS = 10_000


class Conventions:
    """Evidence from all columns, for the one whose own cells could be read two ways."""

    def __init__(self, table: pl.DataFrame, separator: str | None) -> None:
        self._table, self._separator = table, separator

    @cached_property
    def points_are_decimal(self) -> bool:
        """Whether nothing suggests that 1.234 could be a thousand and more."""
        commas = self._cells["value"].str.contains("[0-9],[0-9]")
        return self._separator != ";" and not commas.any()

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that some column of numbers can only be using as its decimal mark."""
        return {mark for mark in ".," if self._numbers[mark].any()}

    @cached_property
    def groups_with_points(self) -> bool:
        """Whether some number is written like 1.234,5."""
        return self._numbers["grouped"].any()

    @cached_property
    def pads_numbers(self) -> bool:
        """Whether readings are written like 043.4 in several columns, so that 0414 is no code."""
        padded = self._cells.filter(pl.col("value").str.contains(r"^[-+]?0[0-9]+[.,][0-9]+$"))
        return padded["variable"].n_unique() > 1

    @cached_property
    def day_first(self) -> bool | None:
        cells = self._cells.filter(pl.col("value").str.contains(r"^[0-9]{1,2}[-/.][0-9]+[-/.]"))
        readings = date_spellings.both_ways(cells["value"])
        day, month = readings["day_first"].is_not_null(), readings["month_first"].is_not_null()
        only_day, only_month = (day & ~month).any(), (month & ~day).any()
        return None if only_day == only_month else only_day

    @cached_property
    def _cells(self) -> pl.DataFrame:
        table = self._table
        sample = table.gather_every(1 + table.height * table.width // _CELLS)
        sample.columns = [str(position) for position in range(table.width)]
        cells = sample.cast(pl.String).unpivot().cast(pl.String)
        with_digits = cells.filter(pl.col("value").str.contains("[0-9]"))
        return with_digits.with_columns(pl.col("value").str.strip_chars())

    @cached_property
    def _numbers(self) -> pl.DataFrame:
        parts = numbers.taken_apart(self._cells["value"])
        point, comma = numbers.fits(parts, "."), numbers.fits(parts, ",")
        shown = {
            "column": self._cells["variable"],
            "number": point | comma,
            ".": point & ~comma,
            ",": comma & ~point,
            "grouped": comma & ~point & parts["digits"].str.contains(".", literal=True),
        }
        return pl.DataFrame(shown).filter(pl.col("number").mean().over("column") > 0.8)
