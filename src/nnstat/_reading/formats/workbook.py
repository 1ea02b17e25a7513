"""Spreadsheets: xlsx, and the xls and ods that the same library opens."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, BinaryIO

import polars as pl

from nnstat._errors import InputError, listing, suggestion
from nnstat._memory import require_memory
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format, flat
from nnstat._reading.layout import Grid, table_in
from nnstat._reading.options import setting
from nnstat._reading.source import UNPACKING_ERRORS, unzipping
from nnstat._table.names import matching

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_CHUNK = 4 * 1024**2
_PLACE_OF_A_VALUE = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^>]*+(?<!/)>')
_BYTES_A_PLACE, _BYTES_A_VALUE = 64, 128


def parse(data: bytes, job: Job) -> Content:
    import fastexcel

    try:
        _check_extent(data)
        book = fastexcel.read_excel(data)
        cells = _cells(book, _chosen_sheet(book, job))
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # The parser exports no such class.
        if not (is_panic or isinstance(error, (fastexcel.FastExcelError, *UNPACKING_ERRORS))):
            raise
        raise InputError(
            "It is not a workbook, or it is damaged or protected by a password "
            f"({str(error).partition(chr(10))[0]}). Open it and save it again as xlsx or CSV.",
            kind="damaged_file",
        ) from error
    skipped = min(job.options.skip_rows or 0, cells.height)
    return Content(table_in(Grid.regular(cells[skipped:], skipped + 1), job))


def _check_extent(data: bytes) -> None:
    """Find what the sheets would take in memory, before any is loaded.

    A sheet is loaded as a full rectangle, so one far-off cell can ask for all the memory, and the
    library that loads it cannot recover from that. The extent that it declares cannot be trusted.
    """
    if not data.startswith(b"PK"):
        return
    archive = unzipping(zipfile.ZipFile, io.BytesIO(data))
    texts = sum(2 * m.file_size for m in archive.infolist() if m.filename.endswith("Strings.xml"))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with unzipping(archive.open, name) as sheet:
                _check_sheet(sheet, texts)


def _check_sheet(sheet: IO[bytes], texts: int) -> None:
    last_column, last_row, n_values, rest = b"A", 1, 0, b""
    while chunk := sheet.read(_CHUNK):
        if places := _PLACE_OF_A_VALUE.findall(rest + chunk):
            columns, rows = zip(*places, strict=True)
            last_column = max({last_column, *columns}, key=lambda letters: (len(letters), letters))
            last_row = max(last_row, *map(int, set(rows)))
        n_values, rest = n_values + chunk.count(b"c>"), chunk[-256:]
        width = sum((letter - 64) * 26**at for at, letter in enumerate(last_column[::-1]))
        require_memory(
            texts + _BYTES_A_PLACE * width * last_row + _BYTES_A_VALUE * n_values,
            "Reading even a part of it" if len(chunk) == _CHUNK else "Reading it",
            f"A sheet reaches as far as {last_column.decode()}{last_row}: delete any stray cells, "
            "or save it as CSV."
            if width * last_row > 2 * n_values
            else "Save it as CSV or Parquet, or use fewer rows.",
        )


def _chosen_sheet(book: "ExcelReader", job: Job) -> str:
    names, wanted = book.sheet_names, job.options.sheet
    if not names:
        raise InputError("It has no sheets. Save it again as xlsx or CSV.", kind="damaged_file")
    if wanted is not None:
        if isinstance(wanted, str) and (name := matching(wanted, names)) is not None:
            return name
        if re.fullmatch(r"\d{1,9}", str(wanted)) and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        advice = suggestion(str(wanted), names)
        raise InputError(
            f"It has no sheet {wanted!r} (numbers count from 1). {advice}", kind="unknown_sheet"
        )
    if len(names) == 1:
        return names[0]
    shapes = {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        shapes[name] = (sheet.visible == "visible", sheet.height, sheet.width)
    tables = [
        name for name, (shown, rows, width) in shapes.items() if shown and min(rows, width) > 1
    ]
    largest = max(tables or names, key=lambda name: shapes[name][1] * shapes[name][2])
    job.guess(f"sheet {largest!r}", "sheet")
    if others := [name for name in tables if name != largest]:
        job.doubt(
            f"The largest sheet, {largest!r}, was read, but there are tables in {listing(others)} "
            f"too. Pass {setting('sheet', largest)}, or another name, to settle it.",
            kind="several_sheets",
        )
    return largest


def _cells(book: "ExcelReader", name: str) -> pl.DataFrame:
    """Every cell as text. The library's own text rounds numbers, so those are read again."""

    def loaded(dtype: str) -> pl.DataFrame:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)  # type: ignore[call-overload]
        return sheet.to_polars()  # type: ignore[no-any-return]

    text = loaded("string")
    if text.is_empty():
        return text
    cell, number = pl.col("cell"), pl.col("number")
    rounded = cell.str.contains(r"^-?(0|[1-9][0-9]*\.[0-9]+|0\.[0-9]+|[1-9][0-9]{0,8})$")
    exact = pl.when(rounded & (cell.cast(pl.Float64, strict=False) != number))
    spelt = exact.then(number.cast(pl.String)).otherwise(cell)
    spelt = spelt.str.replace(r"^1899-12-3[01] ([0-9:.]+)$", "${1}")  # a time of day
    columns = [
        pl.DataFrame({"cell": cells, "number": numbers}).select(spelt.alias(cells.name)).to_series()
        for cells, numbers in zip(text, loaded("float"), strict=True)
    ]
    if any(cells.str.contains(r"^\W*[0-9.]+,[0-9]+\W*$").any() for cells in columns):
        # Beside text such as '2,5', a true 1.234 must not look like 1234: it gets a fourth decimal.
        columns = [
            cells.zip_with(stored.is_null(), cells.str.replace(r"^(-?[0-9]+\.[0-9]{3})$", "${1}0"))
            for cells, stored in zip(columns, loaded("boolean"), strict=True)
        ]
    return pl.DataFrame(columns)


def write(pieces: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    import xlsxwriter

    table = pl.concat(pieces)
    columns = [_for_sheet(flat(cells)) for cells in table]
    texts = (cells.str.len_chars() for cells in columns if cells.dtype == pl.String)
    too_long = any((lengths > _SHEET_CELL).any() for lengths in texts)
    if table.height > _SHEET_ROWS or table.width > _SHEET_COLUMNS or too_long:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and {_SHEET_CELL:,} "
            "characters in a cell, and this table has more. Write .csv or .parquet instead.",
            kind="too_large",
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
        put = sheet.write_string if cells.dtype == pl.String else sheet.write
        for row, cell in enumerate(cells, 1):
            if cell is not None:
                put(row, at, cell, look)
    book.close()
    stream.write(buffer.getbuffer())


def _for_sheet(cells: pl.Series) -> pl.Series:
    """A sheet keeps 15 digits and no time zone."""
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 1e15).any():
        return cells.cast(pl.String)
    return cells.dt.replace_time_zone(None) if cells.dtype == pl.Datetime else cells


FORMAT = Format(
    "workbook",
    ("xlsx", "xls", "xlsm", "ods", "excel"),
    parse,
    signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    is_text=False,
    writers={".xlsx": write},
)
