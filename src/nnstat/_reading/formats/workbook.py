"""Spreadsheets: xlsx, and the xls and ods that the same library opens."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import polars as pl

from nnstat._errors import InputError, listing, suggestion
from nnstat._memory import require_memory
from nnstat._reading.dates import SPREADSHEET_EPOCH
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format, flat, unmistakable
from nnstat._reading.layout import Grid, table_in
from nnstat._reading.options import setting
from nnstat._reading.source import UNPACKING_ERRORS, unzipping
from nnstat._table.names import matching

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767
_CHUNK = 4 * 1024**2
_PLACE_OF_A_VALUE = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^>]*+(?<!/)>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):[A-Z]{1,3}([0-9]{1,7})"')
_NEW_ERRORS = re.compile(rb">#(?!REF!|NUM!|NULL!|VALUE!)[A-Z_]{3,12}!<|>#GETTING_DATA<")
_CONTENTS = "workbook.xml", "_rels/workbook.xml.rels"
_BYTES_A_PLACE, _BYTES_A_VALUE = 64, 128

Merged = tuple[int, int, int]
"""A column, the row that has the value, and the row below the last that shares it."""


def parse(data: bytes, job: Job) -> Content:
    import fastexcel

    try:
        data, merged = _surveyed(data)
        book = fastexcel.read_excel(data)
        cells = _cells(book, name := _chosen_sheet(book, job), merged.get(name, []), job)
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # The parser exports no such class.
        if not (
            is_panic
            or isinstance(
                error, (fastexcel.FastExcelError, ElementTree.ParseError, *UNPACKING_ERRORS)
            )
        ):
            raise
        raise InputError(
            "It is not a workbook, or it is damaged or protected by a password "
            f"({str(error).partition(chr(10))[0]}). Open it and save it again as xlsx or CSV.",
            kind="damaged_file",
        ) from error
    skipped = min(job.options.skip_rows or 0, cells.height)
    return Content(table_in(Grid.regular(cells[skipped:], skipped + 1), job))


def _surveyed(data: bytes) -> tuple[bytes, dict[str, list[Merged]]]:
    """The workbook without errors that the library does not know, and each sheet's merged cells.

    This also finds what the sheets would take in memory, before any is loaded.
    A sheet is loaded as a full rectangle, so one far-off cell can ask for all the memory, and the
    library that loads it cannot recover from that. The extent that it declares cannot be trusted.
    """
    if not data.startswith(b"PK"):
        return data, {}
    archive = unzipping(zipfile.ZipFile, io.BytesIO(data))
    texts = sum(2 * m.file_size for m in archive.infolist() if m.filename.endswith("Strings.xml"))
    found = {}
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with unzipping(archive.open, name) as sheet:
                found[name] = _survey_sheet(sheet, texts)
    if any(has_errors for _, has_errors in found.values()):
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as mended:
            for name in archive.namelist():
                mended.writestr(name, _NEW_ERRORS.sub(b">#N/A<", archive.read(name)))
        data = copy.getvalue()
    if not any(merged for merged, _ in found.values()):
        return data, {}
    book, links = (ElementTree.fromstring(archive.read(f"xl/{part}")) for part in _CONTENTS)
    paths = {link.get("Id"): f"xl/{link.get('Target', '').split('xl/')[-1]}" for link in links}
    sheets = (
        (s.get("name", ""), v)
        for s in book.iterfind(".//{*}sheet")
        for k, v in s.items()
        if k.endswith("}id")
    )
    return data, {name: found.get(paths.get(link, ""), ([],))[0] for name, link in sheets}


def _number_of(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1]))


def _survey_sheet(sheet: IO[bytes], texts: int) -> tuple[list[Merged], bool]:
    last_column, last_row, n_values, rest, merged, has_errors = b"A", 1, 0, b"", [], False
    while chunk := sheet.read(_CHUNK):
        if places := _PLACE_OF_A_VALUE.findall(rest + chunk):
            columns, rows = zip(*places, strict=True)
            last_column = max({last_column, *columns}, key=lambda letters: (len(letters), letters))
            last_row = max(last_row, *map(int, set(rows)))
        merged += [
            (_number_of(c) - 1, int(a) - 1, int(b)) for c, a, b in _MERGED.findall(rest + chunk)
        ]
        has_errors |= _NEW_ERRORS.search(rest + chunk) is not None
        n_values, rest = n_values + chunk.count(b"c>"), chunk[-256:]
        width = _number_of(last_column)
        require_memory(
            texts + _BYTES_A_PLACE * width * last_row + _BYTES_A_VALUE * n_values,
            "Reading even a part of it" if len(chunk) == _CHUNK else "Reading it",
            f"A sheet reaches as far as {last_column.decode()}{last_row}: delete any stray cells, "
            "or save it as CSV."
            if width * last_row > 2 * n_values
            else "Save it as CSV or Parquet, or use fewer rows.",
        )
    return merged, has_errors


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


def _cells(book: "ExcelReader", name: str, merged: list[Merged], job: Job) -> pl.DataFrame:
    """Every cell as text. The library's own text rounds numbers, so those are read again."""

    def loaded(dtype: Any) -> Any:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    if (text := (sheet := loaded("string")).to_polars()).is_empty():
        return pl.DataFrame()
    cell, number = pl.col("cell"), pl.col("number")
    rounded = cell.str.contains(r"^-?(0|[1-9][0-9]*\.[0-9]+|0\.[0-9]+|[1-9][0-9]{0,8})$")
    exact = pl.when(rounded & (cell.cast(pl.Float64, strict=False) != number))
    spelt = exact.then(number.cast(pl.String)).otherwise(cell)
    columns = [
        _with_clocks(
            pl.DataFrame({"cell": cells, "number": numbers})
            .select(spelt.alias(cells.name))
            .to_series()
        )
        for cells, numbers in zip(text, loaded("float").to_polars(), strict=True)
    ]
    has_commas = (cells.str.contains(r"^\W*[0-9.]+,[0-9]+\W*$").any() for cells in columns)
    if not job.expects_plain_numbers or any(has_commas):
        pairs = zip(columns, loaded("boolean").to_polars(), strict=True)
        columns = [cells.zip_with(stored.is_null(), unmistakable(cells)) for cells, stored in pairs]
    sources, left = dict[int, np.ndarray](), sheet.selected_columns[0].absolute_index
    for at, first, stop in merged:
        if 0 <= at - left < len(columns) and first + 1 < stop:
            sources.setdefault(at - left, np.arange(text.height))[first:stop] = first
    return pl.DataFrame(
        [c.gather(sources[at]) if at in sources else c for at, c in enumerate(columns)]
    )


def _with_clocks(cells: pl.Series) -> pl.Series:
    """A time or a duration comes as a moment near the start of 1900."""
    early = cells.str.contains(r"^(1899-12-3[01]|1900-\d\d-\d\d) ")
    if not early.any() or (cells.str.contains(r"^\d{4}-\d\d-\d\d ") & ~early).any():
        return cells.str.replace(r"^1899-12-3[01] ", "")
    days = cells.str.head(10).str.to_date("%F", strict=False).cast(pl.Int64) - SPREADSHEET_EPOCH
    days = (days - (days < 61)).clip(0)  # A sheet counts a 29th of February in 1900.
    clocks = cells.str.slice(11)
    return (
        (days.cast(pl.String) + " days " + clocks)
        .zip_with(days > 0, clocks)
        .zip_with(early, cells)
        .alias(cells.name)
    )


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
