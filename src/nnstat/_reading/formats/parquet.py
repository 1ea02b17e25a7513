"""Parquet, whose columns come with their types."""

import io
from typing import BinaryIO

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format
from nnstat._reading.layout.names import distinct

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

_PANDAS_INDEX = "__index_level_0__"


def parse(data: bytes, job: Job) -> Content:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        width = scan.collect_schema().len()
        limits.check_columns(width)
        limits.check_memory(16 * width * scan.select(pl.len()).collect().item())
        table = scan.collect()
    except POLARS_ERRORS as error:
        raise InputError(
            f"It is not Parquet, or it is damaged or cut short ({error}). Get a whole copy.",
            kind="damaged_file",
        ) from error
    if _PANDAS_INDEX in table.schema and table[_PANDAS_INDEX].dtype.is_integer():
        job.guess("skipped the column of row numbers")
        table = table.drop(_PANDAS_INDEX)
    table.columns = distinct(table.columns, job)
    return Content(table, is_typed=True)


def write(table: pl.DataFrame, stream: BinaryIO) -> None:
    buffer = io.BytesIO()  # so that a full disk is Python's error, with its reason
    table.write_parquet(buffer)
    stream.write(buffer.getbuffer())


FORMAT = Format(
    "Parquet",
    ("parquet", "pq"),
    parse,
    signature=rb"PAR1[\x00-\x1f]",
    is_text=False,
    writers={".parquet": write},
)
