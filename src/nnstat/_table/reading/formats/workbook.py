"""Spreadsheets: xlsx, and the xls and ods that the same library opens."""

import io
import re
import zipfile
from typing import TYPE_CHECKING

import polars as pl

from nnstat._errors import InputError, listing, suggestion
from nnstat._table.reading import limits
from nnstat._table.reading.findings import Job
from nnstat._table.reading.formats.definition import Content, Format
from nnstat._table.reading.layout import Grid, table_in
from nnstat._table.reading.options import setting
from nnstat._table.reading.styles import matching

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def parse(data: bytes, job: Job) -> Content:
    import fastexcel

    try:
        _check_extent(data)
        book = fastexcel.read_excel(data)
        cells = _cells(book, _chosen_sheet(book, job))
    except (InputError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a damaged workbook can make the parser panic
        raise InputError(
            "It is not a workbook, or it is damaged or protected by a password "
            f"({str(error).partition(chr(10))[0]}). Open it and save it again as xlsx or CSV."
        ) from error
    skipped = job.options.skip_rows or 0
    return Content(table_in(Grid.regular(cells[skipped:], skipped + 1), job))


def _check_extent(data: bytes) -> None:
    """Sheets are loaded as full rectangles, so one far-off cell can ask for all the memory."""
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                limits.check_memory(32 * width * int(corner[2]))


def _chosen_sheet(book: "ExcelReader", job: Job) -> str:
    names, wanted = book.sheet_names, job.options.sheet
    if wanted is not None:
        if isinstance(wanted, str) and (name := matching(wanted, names)) is not None:
            return name
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        advice = suggestion(str(wanted), names)
        raise InputError(f"It has no sheet {wanted!r} (numbers count from 1). {advice}")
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
            f"too. Pass {setting('sheet', largest)}, or another name, to settle it."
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


FORMAT = Format(
    "workbook",
    ("xlsx", "xls", "xlsm", "ods", "excel"),
    parse,
    signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    is_text=False,
)
