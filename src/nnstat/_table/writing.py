"""Writing a table as CSV, Parquet or xlsx, whole or not at all."""

import gzip
import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, check_writable, replacing

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_HARMLESS = r"^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$|^[-+]+$"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_CSV_ROWS = 100_000


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written, or that would replace one of the inputs."""
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise InputError(f"The output '{path}' is also an input. Give the output another name.")
    check_writable(path)


def writer_for(path: PathLike) -> Callable[[pl.DataFrame, BinaryIO], None]:
    """The writer that the file's extension asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(
            f"Cannot write '{path}' as a table: end its name with .csv, .csv.gz, .tsv, .parquet "
            "or .xlsx."
        )
    return _WRITERS[suffix]


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    write = writer_for(path)
    try:
        with replacing(path) as stream:
            write(table, stream)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}': {error.strerror or error}. Make room or choose another place."
        ) from error


def write_csv(table: pl.DataFrame, stream: BinaryIO, separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    names = _defused(pl.Series(table.columns, dtype=pl.String))
    columns = map(_defused, map(_flat, table))
    safe = pl.DataFrame(dict(zip(names, columns, strict=True)))
    for start in range(0, max(safe.height, 1), _CSV_ROWS):
        text = safe.slice(start, _CSV_ROWS).write_csv(separator=separator, include_header=not start)
        stream.write(text.encode())


def _flat(cells: pl.Series) -> pl.Series:
    """A column in a type that a cell of text or of a sheet can hold."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        spelt = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, spelt, dtype=pl.String)
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _defused(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    runs = cells.str.contains(_FORMULA) & ~cells.str.contains(_HARMLESS)
    return ("'" + cells).zip_with(runs.fill_null(False), cells)


def _write_tsv(table: pl.DataFrame, stream: BinaryIO) -> None:
    write_csv(table, stream, "\t")


def _write_gzip(table: pl.DataFrame, stream: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as packed:
        write_csv(table, packed)  # type: ignore[arg-type]


def _write_parquet(table: pl.DataFrame, stream: BinaryIO) -> None:
    buffer = io.BytesIO()  # so that a full disk is Python's error, with its reason
    table.write_parquet(buffer)
    stream.write(buffer.getbuffer())


def _write_xlsx(table: pl.DataFrame, stream: BinaryIO) -> None:
    import xlsxwriter

    columns = [_for_sheet(_flat(cells)) for cells in table]
    texts = (cells.str.len_chars() for cells in columns if cells.dtype == pl.String)
    too_long = any((lengths > _SHEET_CELL).any() for lengths in texts)
    if table.height > _SHEET_ROWS or table.width > _SHEET_COLUMNS or too_long:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} "
            "characters in a cell, and this table has more. Write .csv or .parquet instead."
        )
    buffer = io.BytesIO()
    book = xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True})
    sheet = book.add_worksheet()
    patterns = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
    for at, cells in enumerate(columns):
        sheet.write_string(0, at, cells.name)
        pattern = patterns.get(cells.dtype.base_type())  # type: ignore[arg-type]
        look = book.add_format({"num_format": pattern}) if pattern else None
        sheet.set_column(at, at, max(len(cells.name), len(pattern or ""), 10) + 2)
        write = sheet.write_string if cells.dtype == pl.String else sheet.write
        for row, cell in enumerate(cells, 1):
            if cell is not None:
                write(row, at, cell, look)
    book.close()
    stream.write(buffer.getbuffer())


def _for_sheet(cells: pl.Series) -> pl.Series:
    """A sheet keeps 15 digits and no time zone."""
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 1e15).any():
        return cells.cast(pl.String)
    return cells.dt.replace_time_zone(None) if cells.dtype == pl.Datetime else cells


_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], None]] = {
    **dict.fromkeys((".csv", ".txt", ""), write_csv),
    ".tsv": _write_tsv,
    ".gz": _write_gzip,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
