"""The quick way for columns of numbers that a program wrote, all converted at once."""

import re
from collections.abc import Mapping

import polars as pl

from nnstat._reading.conventions import Conventions
from nnstat._reading.levels import Sample
from nnstat._reading.missing_markers import AMONG_LABELS
from nnstat._reading.numbers import EITHER

_WHOLE = r"-?(?:0|[1-9][0-9]{0,17})"
_FRACTION = r"-?[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?|-?[0-9][eE][-+]?[0-9]+"
# These match a column's cells, each with a NUL after it, which no cell has.
_ALL_WHOLE = re.compile(rf"(?:{_WHOLE}\0)+")
_ALL_NUMBERS = re.compile(rf"(?:(?:{_FRACTION}|{_WHOLE})\0)++")
_ALL_EITHER = re.compile(rf"(?:(?:-?{EITHER.strip('^$')}|{_WHOLE})\0)++")
_SURE_COMMA = re.compile(r"-?[0-9]+,(?:[0-9]{1,2}|[0-9]{4,})")


def likely_types(
    samples: Mapping[str, Sample], conventions: Conventions
) -> dict[str, type[pl.DataType]]:
    """The columns whose samples show only plain numbers."""
    likely = {name: _likely_type(cells, conventions) for name, cells in samples.items()}
    return {name: dtype for name, dtype in likely.items() if dtype is not None}


def plain_numbers(
    text: pl.DataFrame, samples: Mapping[str, Sample], conventions: Conventions
) -> dict[str, tuple[pl.Series, list[str]]]:
    """The columns that need no closer look, each with the markers that were read as missing."""
    dtypes = likely_types(samples, conventions)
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


def comma_decimals(text: pl.DataFrame, samples: Mapping[str, Sample]) -> dict[str, pl.Series]:
    """The columns in which every cell is like 12 or 3,25, and some comma cannot part thousands."""
    shown = (filter(None, set(samples.get(name, ()))) for name in text.columns)
    likely = [at for at, cells in enumerate(shown) if any(map(_SURE_COMMA.fullmatch, cells))]
    if not likely:
        return {}
    plain = pl.nth(likely).str.extract(r"^-?(?:0|[1-9][0-9]{0,14})(?:,[0-9]+)?$", 0)
    found = text.select(plain.str.replace(",", ".", literal=True).cast(pl.Float64))
    return {c.name: c for c in found if c.null_count() == text[c.name].null_count()}


def _likely_type(sample: Sample, conventions: Conventions) -> type[pl.DataType] | None:
    cells = "\0".join(filter(None, set(sample) - AMONG_LABELS)) + "\0"
    if _ALL_WHOLE.fullmatch(cells):
        return pl.Int64
    if not _ALL_NUMBERS.fullmatch(cells):
        return None
    shows_decimal_point = not _ALL_EITHER.fullmatch(cells)
    return pl.Float64 if shows_decimal_point or conventions.points_are_decimal else None


def _has_padding(cells: pl.Series) -> bool:
    zeros = cells.filter(cells.str.starts_with("0"))
    return (zeros != "0").any() and zeros.str.contains("^0[0-9]+$").any()


def _unread(cells: pl.Series, values: pl.Series) -> set[str]:
    if values.null_count() == cells.null_count():
        return set()
    return set(cells.filter(values.is_null()).drop_nulls().unique().head(50))
