"""Delimited text that polars can split, because its quoting is standard."""

import math
from dataclasses import replace
from typing import Any

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.conventions import Conventions
from nnstat._reading.findings import Job
from nnstat._reading.formats import byte_scans
from nnstat._reading.formats.definition import Content
from nnstat._reading.layout import Grid, table_in
from nnstat._reading.layout.grid import WORD, blank_positions, kind_of_cell
from nnstat._reading.layout.names import distinct, tidy
from nnstat._reading.levels import Sample, is_crowded, samples_of
from nnstat._reading.plain_numbers import likely_types
from nnstat._table.names import folded

_END_LINES, _FEWEST_END_LINES, _END_CELLS = 32, 10, 8000
_JUDGED_COLUMNS = 16
"""Of a wide table, this many first columns and as many others show its layout."""


def _split(data: bytes, separator: str, **how: Any) -> pl.DataFrame | None:
    """None if polars cannot split it. Columns are text unless a `schema` is given."""
    try:
        return pl.read_csv(data, separator=separator, infer_schema=False, **how)
    except (pl.exceptions.PolarsError, OSError):
        return None


def standard_grid(data: bytes, separator: str, skipped: int) -> Grid | None:
    """All cells as text, whatever the rows' lengths."""
    if not data or (shapes := byte_scans.record_shapes(data, separator)) is None:
        return None
    lines, fields = shapes
    width = limits.grid_width(fields)
    # A full first line tells polars the width, and it pads the rest.
    names = separator.join(map(str, range(width))).encode()
    cells = _split(names + b"\n" + data, separator, truncate_ragged_lines=True)
    if cells is None or cells.height != len(lines):
        return None
    return Grid.uneven(cells, lines + skipped + 1, fields)


def clean_content(data: bytes, separator: str, job: Job) -> Content | None:
    """The quick way for a long file whose two ends show a header and rows, and nothing else.

    Polars converts the columns of plain numbers while it splits. Any surprise gives None.
    """
    trial = replace(job, guesses=[], doubts=[])
    ends = _ends(data, separator)
    if ends is None or (sample := _split(ends, separator, has_header=False)) is None:
        return None
    is_uneven = _has_short_rows(ends, sample, sample.height, separator)
    if is_uneven or (table := _under_header(sample, trial)) is None:
        return None

    samples = samples_of(table)
    plain = _plain_types(samples, Conventions(table, separator), data, separator, job)
    is_r_style = f"{separator}NA".encode() in ends
    whole = _converted(data, separator, table.columns, plain, is_r_style)
    if whole is None and pl.Int64 in plain.values():  # Fractions may lie between the two ends.
        plain = {name: dtype for name, dtype in plain.items() if dtype is not pl.Int64}
        whole = _converted(data, separator, table.columns, plain, is_r_style)
    if whole is None:
        return None
    first = whole.to_series(0)
    repeats = first.dtype == pl.String and (first == sample.item(0, 0)).any()
    n_lines = whole.height + 1
    if repeats or _has_short_rows(data, whole, n_lines, separator) or blank_positions(whole):
        return None
    job.guesses += [guess for guess in trial.guesses if not guess.text.startswith("data in")]
    job.guess("data from line 2 to the end")
    if b"n" in data or b"N" in data:
        # A sum is the quickest way to find a NaN.
        floats = (cells for cells in whole.get_columns() if plain.get(cells.name) is pl.Float64)
        with_missing = [cells.fill_nan(None) for cells in floats if math.isnan(cells.sum())]
        whole = whole.with_columns(with_missing) if with_missing else whole
    wordy = any(is_crowded(cells) for name, cells in samples.items() if name not in plain)
    return Content(whole, is_tidy=wordy and byte_scans.is_tidy(data, separator, n_lines))


def _converted(
    data: bytes, separator: str, names: list[str], plain: dict[str, Any], is_r_style: bool
) -> pl.DataFrame | None:
    schema = {name: plain.get(name, pl.String) for name in names}
    markers = dict.fromkeys(plain, "NA") if is_r_style and plain else None
    return _split(
        data, separator, has_header=False, skip_rows=1, schema=schema, null_values=markers
    )


def _under_header(sample: pl.DataFrame, trial: Job) -> pl.DataFrame | None:
    """The sample's rows under their names, if it is a header and rows beyond all doubt."""
    names, judged = [tidy(cell or "") for cell in sample.row(0)], sample
    if sample.width > 3 * _JUDGED_COLUMNS and set(map(kind_of_cell, names)) == {WORD}:
        step = sample.width // _JUDGED_COLUMNS
        judged = sample[:, [*range(_JUDGED_COLUMNS), *range(_JUDGED_COLUMNS, sample.width, step)]]
    try:
        table = table_in(Grid.regular(judged, 1), trial)
    except InputError:
        return None
    if table.shape != (judged.height - 1, judged.width):
        return None
    if judged is not sample:
        table = sample[1:]
        table.columns = distinct(names, trial)
    return table if trial.has_header and not trial.doubts else None


def _ends(data: bytes, separator: str) -> bytes | None:
    top, bottom = 0, len(data) - 1
    width = data.count(separator.encode(), 0, data.find(b"\n")) + 1
    for _ in range(max(_FEWEST_END_LINES, min(_END_LINES, _END_CELLS // width))):
        top, bottom = data.find(b"\n", top) + 1, data.rfind(b"\n", 0, bottom)
        if not 0 < top < bottom:
            return None
    return data[:top] + data[bottom + 1 :]


def _plain_types(
    samples: dict[str, Sample], conventions: Conventions, data: bytes, separator: str, job: Job
) -> dict[str, type[pl.DataType]]:
    if not job.expects_plain_numbers:
        return {}
    trained = (name for name, style in job.expected_styles.items() if style.kind != "number")
    otherwise = {folded(name) for name in (*trained, *job.options.dtypes)}
    dtypes = likely_types(samples, conventions)
    if otherwise:
        dtypes = {name: dtype for name, dtype in dtypes.items() if folded(name) not in otherwise}
    if pl.Int64 in dtypes.values() and byte_scans.has_leading_zeros(data, separator):
        return {name: dtype for name, dtype in dtypes.items() if dtype != pl.Int64}
    return dtypes


def _has_short_rows(data: bytes, cells: pl.DataFrame, n_lines: int, separator: str) -> bool:
    """Polars pads short rows, and only a count of the separators outside quotes betrays them."""
    if not cells.to_series(cells.width - 1).null_count():
        return False
    count = byte_scans.count_of(separator, data)
    if b'"' in data:
        texts = (column for column in cells if column.dtype == pl.String)
        count -= sum(int(text.str.count_matches(separator, literal=True).sum()) for text in texts)
    return count != n_lines * (cells.width - 1)
