"""Text with a separator between fields: CSV, TSV and their relatives."""

import csv
import functools
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO

import polars as pl

from nnstat._errors import InputError, line_number
from nnstat._files.terminal import harmless
from nnstat._memory import has_room
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.byte_scans import count_of
from nnstat._reading.formats.definition import Content, Format, flat
from nnstat._reading.formats.separators import NAMES, guess_separator, records, recut
from nnstat._reading.formats.standard_csv import clean_content, standard_grid
from nnstat._reading.layout import Grid, table_in
from nnstat._reading.options import WHITESPACE, setting
from nnstat._table.zones import zone_of

_ONE_COLUMN = "\x1f"
_HEAD_BYTES, _BATCH_ROWS = 20_000, 10_000
_SEVERAL_FIELDS = r"\S(  +|\t)\S|[,;|=].*[,;|=]|(\S+ ){5}"
_BYTES_A_CELL, _BYTES_A_ROW = 24, 64
_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_HARMLESS = r"^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$|^[-+]+$"
_CSV_ROWS = 100_000


def parse(data: bytes, job: Job) -> Content:
    separator = job.options.separator or ("\t" if job.options.format == "tsv" else None)
    skipped = job.options.skip_rows or 0
    if declared := re.match(rb'"?sep=([^\r\n])"?[,;]*\r?\n', data):
        separator, skipped = separator or declared[1].decode(), max(skipped, 1)
    if skipped:
        pieces = data.split(b"\n", min(skipped, len(data)))
        data = pieces[skipped] if len(pieces) > skipped else b""
    with _long_cells_allowed():
        if separator is None:
            separator = guess_separator(data) or _ONE_COLUMN
            how = f"separated by {NAMES[separator]}" if separator in NAMES else "one column"
            job.guess(how, "separator")
        job.separator = separator
        _check_room(data, separator)
        if data.endswith((b"\n\n", b"\n\r\n")) and not job.options.is_block:
            data = data.rstrip(b"\r\n")
        may_be_clean = _may_be_clean(data, separator) and not skipped
        if may_be_clean and (content := clean_content(data, separator, job)):
            return content
        unclosed: list[int] = []
        grid = _any_grid(data, separator, skipped, unclosed)
    table = _table(grid, data, job)
    for line in (line for line in unclosed if job.top_line <= line <= job.last_line):
        raise InputError(
            "A quote opens in line "
            + line_number(line)
            + " and is not closed at the end of its cell. Close it, or remove it.",
            kind="unclosed_quote",
        )
    return Content(table)


def _table(grid: Grid, data: bytes, job: Job) -> pl.DataFrame:
    is_aligned = job.separator == WHITESPACE and b'"' not in data and len(grid.lines)
    table = table_in(
        grid, job, functools.partial(recut, data, grid.lines[0]) if is_aligned else None
    )
    cells = table.to_series().head(100) if table.width else pl.Series(dtype=pl.String)
    if job.separator == _ONE_COLUMN and 2 * cells.str.contains(_SEVERAL_FIELDS).sum() > len(cells):
        job.doubt(
            "No columns were found, so each line was read as one cell. If it is a table, name its "
            f"separator, as in {setting('separator', 'whitespace')}, or save it as CSV.",
            kind="no_table",
        )
    return table


def _check_room(data: bytes, separator: str) -> None:
    """Polars ends the process if it runs out of memory. Cells are counted only if that may be."""
    if not has_room((2 + _BYTES_A_CELL + _BYTES_A_ROW) * len(data)):
        rows = count_of("\n", data)
        cells = rows + data.count(separator.encode())
        cells = min(cells, len(data) // 6) if separator == WHITESPACE else cells
        limits.check_memory(2 * len(data) + _BYTES_A_CELL * cells + _BYTES_A_ROW * rows)


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    earlier = csv.field_size_limit(limits.MAX_CELL_BYTES)
    try:
        yield
    except csv.Error as error:
        raise InputError(limits.LONG_CELL, kind="long_cell") from error
    finally:
        csv.field_size_limit(earlier)


def _may_be_clean(data: bytes, separator: str) -> bool:
    first = data[: data.find(b"\n") + 1 or None].decode()
    if separator == WHITESPACE or not separator.isascii() or not first.strip():
        return False
    limits.check_columns(len(next(records([first], separator))[1]))
    return f'{separator} "'.encode() not in data[: len(first) + _HEAD_BYTES]


def _any_grid(data: bytes, separator: str, skipped: int, unclosed: list[int]) -> Grid:
    if separator == WHITESPACE:
        if b'"' not in data:
            return _grid_of_words(data, skipped)
    elif separator.isascii() and (grid := standard_grid(data, separator, skipped)):
        return grid
    return _gathered(data, separator, skipped, unclosed)


def _grid_of_words(data: bytes, skipped: int) -> Grid:
    lines = pl.Series([data.decode().removesuffix("\n")]).str.split("\n")[0]
    return _grid_of_lists(
        lines.str.extract_all(r"\S+"), range(skipped + 1, skipped + 1 + len(lines))
    )


def _gathered(data: bytes, separator: str, skipped: int, unclosed: list[int]) -> Grid:
    """Adds the lines in which a quote is left open to `unclosed`."""
    rows = records(io.StringIO(data.decode(), newline="").readlines(), separator)
    batches, lines = [], list[int]()
    while batch := list(islice(rows, _BATCH_ROWS)):
        lines += [skipped + 1 + at for at, _, _ in batch]
        unclosed += [skipped + 1 + at for at, _, is_open in batch if is_open]
        batches.append(pl.Series([fields for _, fields, _ in batch], dtype=pl.List(pl.String)))
    return _grid_of_lists(pl.concat(batches), lines) if batches else Grid.regular(pl.DataFrame(), 1)


def _grid_of_lists(rows: pl.Series, lines: Sequence[int]) -> Grid:
    width = limits.grid_width((fields := rows.list.len()).to_numpy())
    cells = {str(at): rows.list.get(at, null_on_oob=True) for at in range(width)}
    return Grid.uneven(pl.DataFrame(cells), lines, fields)


def write_csv(pieces: Iterator[pl.DataFrame], stream: BinaryIO, separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    is_first, is_terminal = True, stream.isatty()
    for table in pieces:
        names = _defused(pl.Series(table.columns, dtype=pl.String))
        columns = (_with_offsets(_defused(flat(cells))) for cells in table)
        for rows in pl.DataFrame(dict(zip(names, columns, strict=True))).iter_slices(_CSV_ROWS):
            text = rows.write_csv(separator=separator, include_header=is_first)
            stream.write((harmless(text) if is_terminal else text).encode())
            is_first = False


def _with_offsets(cells: pl.Series) -> pl.Series:
    """As in 2024-01-31T09:00:00+01:00. Polars would write +0100, which few programs read."""
    return cells.dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z") if zone_of(cells) else cells


def _defused(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)
    return ("'" + cells).zip_with(runs.fill_null(False), cells)


FORMAT = Format(
    "delimited text",
    ("csv", "tsv", "txt"),
    parse,
    writers={
        **dict.fromkeys((".csv", ".txt", ""), write_csv),
        ".tsv": functools.partial(write_csv, separator="\t"),
    },
)
