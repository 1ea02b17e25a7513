"""Months and quarters as people write them: 2024-01, Jan 2024 and 2024Q1."""

import re

import numpy as np
import polars as pl

from nnstat._table.frames import places_among

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_YEAR = r"(?P<year>(?:1[7-9]|20)\d\d)"
_SPELLINGS = tuple(
    re.compile(spelling, re.ASCII | re.IGNORECASE)
    for spelling in (
        _YEAR + r"(?:[-/]|M)(?P<month>\d\d)",
        r"(?P<month>\d\d?)/" + _YEAR,
        r"(?P<name>[a-z]{3,9})\.?,?[- ]" + _YEAR,
        _YEAR + r"[- ](?P<name>[a-z]{3,9})",
        _YEAR + r"[- ]?Q(?P<quarter>\d)",
        r"Q(?P<quarter>\d)[-/ ]?" + _YEAR,
    )
)
_SPAN = re.compile(_YEAR + r"[-/](\d\d)")


def mostly_periods(cells: list[str]) -> bool:
    """Whether over half of a few cells are periods."""
    known = {cell for cell in set(cells) if _start(cell)}
    return 2 * sum(cell in known for cell in cells) > len(cells)


def are_look_alikes(text: pl.Series) -> bool:
    """Whether they are seasons, such as 2011-12, or a year's numbers, which pass 12."""
    spans = [_SPAN.fullmatch(cell) for cell in text.drop_nulls().unique()]
    pairs = [(int(span[1]), int(span[2])) for span in spans if span]
    are_seasons = bool(pairs) and all((year + 1) % 100 == end for year, end in pairs)
    return are_seasons or not all(1 <= end <= 12 for _, end in pairs)


def period_starts(text: pl.Series) -> pl.Series:
    """Null for what is no period."""
    distinct = [cell for cell in text.unique(maintain_order=True).to_list() if cell is not None]
    starts = np.array([*map(_start, distinct), None], "M8[us]")
    return pl.Series(text.name, starts[places_among(distinct, text)])


def _start(cell: str) -> str | None:
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(cell):
            parts = found.groupdict()
            if name := parts.get("name", "").lower():
                month = next((n for n, full in enumerate(_MONTHS, 1) if full.startswith(name)), 0)
            else:
                month = int(parts.get("month") or 3 * int(parts["quarter"]) - 2)
            return f"{parts['year']}-{month:02}" if 1 <= month <= 12 else None
    return None
