"""The quick way for columns of numbers that a program wrote, all converted at once."""

import re

import polars as pl

from nnstat._table.reading.conventions import Conventions
from nnstat._table.reading.markers import AMONG_LABELS
from nnstat._table.reading.numbers import EITHER

_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_FRACTION = re.compile(r"-?[0-9]*\.[0-9]+([eE][-+]?[0-9]+)?|-?[0-9][eE][-+]?[0-9]+")
_EITHER = re.compile(EITHER)
_ROWS = 80


def likely_types(text: pl.DataFrame, conventions: Conventions) -> dict[str, type[pl.DataType]]:
    """The columns in which a sample of rows shows only plain numbers."""
    sample = text[list(range(0, text.height, 1 + text.height // _ROWS))]
    hopes = {cells.name: _likely_type(cells.to_list(), conventions) for cells in sample}
    return {name: dtype for name, dtype in hopes.items() if dtype is not None}


def plain_numbers(
    text: pl.DataFrame, conventions: Conventions
) -> dict[str, tuple[pl.Series, list[str]]]:
    """The columns that need no closer look, each with the markers that were read as gaps."""
    dtypes = likely_types(text, conventions)
    if not dtypes:
        return {}
    places = [(at, dtypes[name]) for at, name in enumerate(text.columns) if name in dtypes]
    converted = text.select(pl.nth(at).cast(dtype, strict=False) for at, dtype in places)
    found = {}
    for values in converted:
        cells, markers = text[values.name], []
        if values.dtype == pl.Int64 and _has_padding(cells):
            continue
        if values.dtype == pl.Int64 and _unread(cells, values) - AMONG_LABELS:
            values = cells.cast(pl.Float64, strict=False)
            if not conventions.points_are_decimal or (values.abs() >= 2**53).any():
                continue
        if values.dtype == pl.Float64 and values.is_nan().any():
            values = values.fill_nan(None)
        if set(markers := sorted(_unread(cells, values))) <= AMONG_LABELS:
            found[values.name] = values, markers
    return found


def _likely_type(sample: list[str | None], conventions: Conventions) -> type[pl.DataType] | None:
    cells = [cell for cell in sample if cell is not None and cell not in AMONG_LABELS]
    if cells and cells[0][:1].isalpha():
        return None
    fractions = [cell for cell in cells if not _WHOLE.fullmatch(cell)]
    if not fractions:
        return pl.Int64 if cells else None
    if not all(map(_FRACTION.fullmatch, fractions)):
        return None
    shows_decimal_point = not all(_EITHER.match(cell.lstrip("-")) for cell in fractions)
    return pl.Float64 if shows_decimal_point or conventions.points_are_decimal else None


def _has_padding(cells: pl.Series) -> bool:
    zeros = cells.filter(cells.str.starts_with("0"))
    return (zeros != "0").any() and zeros.str.contains("^0[0-9]+$").any()


def _unread(cells: pl.Series, values: pl.Series) -> set[str]:
    if values.null_count() == cells.null_count():
        return set()
    return set(cells.filter(values.is_null()).drop_nulls().unique().head(50))
