"""Text with a separator between fields: CSV, TSV and their relatives."""

import csv
import functools
import io
import re
from collections.abc import Iterator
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
from nnstat._reading.formats.separators import NAMES, guess_separator, records
from nnstat._reading.formats.standard_csv import clean_content, regular_grid, uneven_grid
from nnstat._reading.layout import Grid, table_in
from nnstat._reading.options import WHITESPACE
from nnstat._table.zones import zone_of

_ONE_COLUMN = "\x1f"
_HEAD_LINES = 64
_HEAD_BYTES = 200_000
_BATCH_CELLS = 500_000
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
        head = _head(data)
        if separator is None:
            separator = guess_separator(head) or _ONE_COLUMN
            how = f"separated by {NAMES[separator]}" if separator in NAMES else "one column"
            job.guess(how, "separator")
        job.separator = separator
        _check_room(data, separator)
        if data.endswith((b"\n\n", b"\n\r\n")):
            data = data.rstrip(b"\r\n")
        if _may_be_regular(head, separator):
            if not skipped and (content := clean_content(data, separator, job)):
                return content
            if grid := regular_grid(data, separator, skipped):
                return Content(table_in(grid, job))
        return Content(table_in(_any_grid(data, separator, skipped), job))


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


def _head(data: bytes) -> list[str]:
    lines: list[str] = []
    stream = io.BytesIO(data)
    while len(lines) < _HEAD_LINES and (stream.tell() < _HEAD_BYTES or len(lines) < 5):
        line = stream.readline(100 * limits.MAX_COLUMNS + limits.MAX_CELL_BYTES)
        if not line:
            break
        lines.append(line.decode(errors="ignore"))
    return lines


def _may_be_regular(head: list[str], separator: str) -> bool:
    if separator == WHITESPACE or not separator.isascii() or not head or not head[0].strip():
        return False
    limits.check_columns(len(next(records(head, separator))[1]))
    return not any(f'{separator} "' in line for line in head)


def _any_grid(data: bytes, separator: str, skipped: int) -> Grid:
    if separator == WHITESPACE:
        if b'"' not in data:
            return _grid_of_words(data, skipped)
    elif separator.isascii() and (grid := uneven_grid(data, separator, skipped)):
        return grid
    try:
        return _gathered(_lines_and_fields(data, separator, skipped, strict=True))
    except csv.Error:
        return _gathered(_lines_and_fields(data, separator, skipped, strict=False))


def _grid_of_words(data: bytes, skipped: int) -> Grid:
    lines = pl.Series([data.decode().removesuffix("\n")]).str.split("\n")[0]
    words = lines.str.extract_all(r"\S+")
    fields = words.list.len()
    limits.check_grid(len(lines), width := int(fields.max()))  # type: ignore[arg-type]
    cells = {str(at): words.list.get(at, null_on_oob=True) for at in range(max(width, 1))}
    return Grid.uneven(pl.DataFrame(cells), range(skipped + 1, skipped + 1 + len(lines)), fields)


def _lines_and_fields(
    data: bytes, separator: str, skipped: int, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """Loose quoting is forgiven within a line. Across lines it would swallow whole rows."""
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    start = 1
    for end, fields in records(text, separator, strict=strict):
        if not strict and end > start and not _is_well_quoted(fields, data):
            raise InputError(
                "A quote opens in line "
                + line_number(skipped + start)
                + " and is not closed at the end of its cell. Close it, or remove it.",
                kind="unclosed_quote",
            )
        yield skipped + start, fields
        start = end + 1


def _is_well_quoted(fields: list[str], data: bytes) -> bool:
    spanning = (field.replace('"', '""') for field in fields if "\n" in field)
    return all(f'"{field}"'.encode() in data for field in spanning)


def _gathered(rows: Iterator[tuple[int, list[str]]]) -> Grid:
    batches, lines, lengths = [], list[int](), list[int]()
    width = 1
    while batch := list(islice(rows, max(10, _BATCH_CELLS // max(width, 50)))):
        lines += [line for line, _ in batch]
        lengths += [len(fields) for _, fields in batch]
        width = max(width, *lengths[-len(batch) :])
        limits.check_grid(len(lines), width)
        padded = (fields + [""] * (width - len(fields)) for _, fields in batch)
        columns = {str(at): cells for at, cells in enumerate(zip(*padded, strict=True))}
        batches.append(pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)))
    cells = pl.concat(batches, how="diagonal") if batches else pl.DataFrame()
    return Grid.uneven(cells, lines, lengths)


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
