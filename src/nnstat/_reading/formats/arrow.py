"""Arrow's file and stream formats, and so Feather."""

import io

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format
from nnstat._reading.formats.parquet import POLARS_ERRORS, content_of, with_known_zones

_STREAM = b"\xff\xff\xff\xff"


def parse(data: bytes, job: Job) -> Content:
    read = pl.read_ipc_stream if data.startswith(_STREAM) else pl.read_ipc
    try:
        limits.check_memory(3 * len(data))
        table = read(io.BytesIO(with_known_zones(data)))
    except POLARS_ERRORS as error:
        raise InputError(
            f"It is damaged or cut short, or is Feather of version 1 ({error}). Save it again as "
            "Arrow or Parquet.",
            kind="damaged_file",
        ) from error
    return content_of(table, job)


FORMAT = Format(
    "Arrow", ("arrow", "feather", "ipc"), parse, rb"ARROW1\x00|FEA1\x00|" + _STREAM, is_text=False
)
