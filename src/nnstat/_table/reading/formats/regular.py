"""Delimited text that polars can split: every row has all its fields, in standard quoting."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._table.reading.conventions import Conventions
from nnstat._table.reading.findings import Job
from nnstat._table.reading.formats.definition import Content
from nnstat._table.reading.layout import Grid, table_in
from nnstat._table.reading.layout.body import blank_positions
from nnstat._table.reading.plain import likely_types
from nnstat._table.reading.styles import folded

_END_LINES = 32
_PIECE = 1 << 16


def regular_cells(data: bytes, separator: str) -> pl.DataFrame | None:
    """All cells as text."""
    try:
        cells = pl.read_csv(data, has_header=False, separator=separator, infer_schema=False)
    except (pl.exceptions.PolarsError, OSError):
        return None
    return None if _has_short_rows(data, cells, cells.height, separator) else cells


def clean_content(data: bytes, separator: str, job: Job) -> Content | None:
    """The quick way for a long file whose two ends show a header and rows, and nothing else.

    Polars converts the columns of plain numbers while it splits. Any surprise gives None.
    """
    trial = replace(job, guesses=[], doubts=[])
    if (ends := _ends(data)) is None or (sample := regular_cells(ends, separator)) is None:
        return None
    try:
        table = table_in(Grid.regular(sample, 1), trial)
    except InputError:
        return None
    if trial.doubts or not trial.has_header:
        return None
    if table.shape != (sample.height - 1, sample.width):
        return None

    plain = _plain_types(table, data, separator, job)
    schema = {name: plain.get(name, pl.String) for name in table.columns}
    is_r_style = f"{separator}NA".encode() in ends
    gaps = dict.fromkeys(plain, "NA") if is_r_style else None
    try:
        whole = pl.read_csv(
            data,
            has_header=False,
            skip_rows=1,
            separator=separator,
            schema=schema,
            null_values=gaps or None,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    first = whole.to_series(0)
    repeats = first.dtype == pl.String and (first == sample.item(0, 0)).any()
    if repeats or _has_short_rows(data, whole, whole.height + 1, separator):
        return None
    if blank_positions(whole):
        return None
    job.guesses += trial.guesses
    # A sum is the quickest way to find a NaN.
    totals = ((cells, cells.sum()) for cells in whole if cells.dtype == pl.Float64)
    with_gaps = [cells.fill_nan(None) for cells, total in totals if math.isnan(total)]
    return Content(whole.with_columns(with_gaps) if with_gaps else whole)


def _ends(data: bytes) -> bytes | None:
    top, bottom = 0, len(data) - 1
    for _ in range(_END_LINES):
        top, bottom = data.find(b"\n", top) + 1, data.rfind(b"\n", 0, bottom)
        if not 0 < top < bottom:
            return None
    return data[:top] + data[bottom + 1 :]


def _plain_types(
    sample: pl.DataFrame, data: bytes, separator: str, job: Job
) -> dict[str, type[pl.DataType]]:
    if not job.expects_plain_numbers:
        return {}
    trained = (name for name, style in job.precedent.styles.items() if style.kind != "number")
    otherwise = {folded(name) for name in (*trained, *job.options.dtypes)}
    likely = likely_types(sample, Conventions(sample, separator))
    dtypes = {name: dtype for name, dtype in likely.items() if folded(name) not in otherwise}
    if pl.Int64 in dtypes.values() and _has_leading_zeros(data, separator):
        return {name: dtype for name, dtype in dtypes.items() if dtype != pl.Int64}
    return dtypes


def _has_leading_zeros(data: bytes, separator: str) -> bool:
    """Whether any field starts like a code: a zero and a digit, but not as in 05:30 or 01/02."""
    for piece in _pieces(data, overlap=3):
        before, first, second = piece[:-2], piece[1:-1], piece[2:]
        starts = (before == ord(separator)) | (before <= ord('"'))  # also a space or a line end
        found = np.flatnonzero(starts & (first == ord("0")) & (second - ord("0") < 10))
        if len(found):
            third = piece.take(found + 3, mode="clip")
            if not np.isin(third, list(b":/-.")).all():
                return True
    return False


def _pieces(data: bytes, overlap: int = 0) -> Iterator[np.ndarray]:
    """The bytes as arrays that fit in the processor's cache."""
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + _PIECE + overlap] for start in range(0, len(codes), _PIECE))


def _has_short_rows(data: bytes, cells: pl.DataFrame, n_lines: int, separator: str) -> bool:
    """Polars pads short rows, and only a count of the separators outside quotes betrays them."""
    if not cells.to_series(cells.width - 1).null_count():
        return False
    count = sum(int(np.count_nonzero(piece == ord(separator))) for piece in _pieces(data))
    if b'"' in data:
        texts = (column for column in cells if column.dtype == pl.String)
        count -= sum(int(text.str.count_matches(separator, literal=True).sum()) for text in texts)
    return count != n_lines * (cells.width - 1)
