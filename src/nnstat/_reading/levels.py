"""The distinct cells of columns of text, or as many of them as decide how a column is read."""

from collections.abc import Mapping, Sequence

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.missing_markers import AMONG_LABELS

_ROWS = 100

Sample = Sequence[str | None]
"""Cells from all over a column."""


def samples_of(text: pl.DataFrame) -> dict[str, Sample]:
    rows = text[list(range(0, text.height, 1 + text.height // _ROWS))].rows()
    return dict(zip(text.columns, zip(*rows, strict=True), strict=False))


def levels_of(text: pl.DataFrame, crowded: Mapping[str, Sample]) -> dict[str, pl.Series]:
    """Finding very many levels costs far more than splitting the file, so some columns give a few.

    Tidy text whose sample `is_crowded` is neither codes nor yes and no. If it has no
    marker of a missing value either, its other cells can change nothing.
    """
    levels = {}
    if crowded:
        cells = pl.col(list(crowded))
        odd = cells.is_in(list(AMONG_LABELS)) | (cells.str.len_bytes() > limits.MAX_CELL_BYTES)
        plain = (each.name for each in text.select(odd.any()) if not each[0])
        levels = {name: pl.Series(name, crowded[name], pl.String).drop_nulls() for name in plain}
    if len(levels) < text.width:
        found = (text.drop(levels) if levels else text).select(pl.all().unique().implode())
        levels |= {each.name: _checked(each[0], each.name) for each in found}
    return levels


def is_crowded(sample: Sample) -> bool:
    """Whether most cells differ, as names and identifiers do, and they are not numbers."""
    words = [cell for cell in sample if cell]
    return len(set(words)) > max(10, 0.8 * len(words)) and not words[0].isdigit()


def _checked(levels: pl.Series, name: str) -> pl.Series:
    levels = levels.drop_nulls() if levels.null_count() else levels
    may_be_long = levels.estimated_size() > limits.MAX_CELL_BYTES
    if may_be_long and levels.str.len_bytes().gt(limits.MAX_CELL_BYTES).any():
        raise InputError(
            f"{limits.LONG_CELL} It is in column {name!r}.", kind="long_cell", column=name
        )
    return levels
