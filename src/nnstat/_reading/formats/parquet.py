"""Parquet, whose columns come with their types."""

import base64
import io
import re
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.dates import without_empty_clock
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format
from nnstat._reading.layout.names import distinct

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
CHANGED_CALL = (ImportError, AttributeError, TypeError)
"""What a call that polars marks unstable raises, once it has gone or takes other arguments."""

_BASE64 = re.compile(rb"/////[A-Za-z0-9+/]+")
_ODD_ZONE, _UTC = re.compile(rb"(?<=\x06\0\0\0)[-+]\d\d:(?!00)\d\d(?=\0)"), b"+00:00"
_PERIODS = {"A": ("Y", 1), "Q": ("M", 3), "H": ("h", 1), "min": ("m", 1)}
_INDEXES = {"__index_level_0__", "__null_dask_index__"}


def parse(data: bytes, job: Job) -> Content:
    try:
        scan = pl.scan_parquet(io.BytesIO(with_known_zones(data)))
        width = scan.collect_schema().len()
        limits.check_columns(width)
        limits.check_memory(16 * width * scan.select(pl.len()).collect().item())
        table = scan.collect()
    except POLARS_ERRORS as error:
        raise InputError(
            f"It is not Parquet, or it is damaged or cut short ({error}). Get a whole copy.",
            kind="damaged_file",
        ) from error
    return content_of(table, job)


def content_of(table: pl.DataFrame, job: Job) -> Content:
    """Without the row numbers that pandas and Dask write, unless a model has learned from them."""
    for name in _INDEXES & (set(table.columns) - job.precedent.styles.keys()):
        if table[name].dtype.is_integer():
            job.guess("skipped the column of row numbers")
            table = table.drop(name)
    if odd := [name for name, t in table.schema.items() if t == pl.Binary or "period" in repr(t)]:
        table = table.with_columns([_plain(table[name]) for name in odd])
    table.columns = distinct(table.columns, job)
    return Content(table, is_typed=True)


def _plain(cells: pl.Series) -> pl.Series:
    """A UUID as text, and a pandas period as the moment at which it starts."""
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex") if (cells.bin.size() == 16).all() else cells
    if not (found := re.search(r'"freq": "(?:([MDhHs]|min)|([YAQ])-DEC)"', repr(cells.dtype))):
        return cells
    unit, count = _PERIODS.get(name := found[1] or found[2], (name, 1))
    ticks = ["NaT" if n is None else n * count for n in cells.to_list()]
    starts = np.array(ticks, f"M8[{unit}]").astype("M8[us]")
    return without_empty_clock(pl.Series(cells.name, starts))


def with_known_zones(data: bytes) -> bytes:
    """Polars panics at a zone such as +05:30 in Arrow's schema. The times themselves are in UTC."""
    if (start := data.rfind(b"ARROW:schema")) < 0 or not (found := _BASE64.search(data, start)):
        return data if data.startswith(b"PAR1") else _ODD_ZONE.sub(_UTC, data)
    whole = found[0][: len(found[0]) // 4 * 4]
    schema = base64.b64encode(_ODD_ZONE.sub(_UTC, base64.b64decode(whole)))
    return data if schema == whole else data.replace(whole, schema)


def write(pieces: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    relay, first = _Relay(stream), next(pieces)
    if (second := next(pieces, None)) is None:
        first.write_parquet(relay)  # type: ignore[arg-type]
    else:
        wanted = takewhile(lambda _: not relay.failure, chain([first, second], pieces))
        _as_one(wanted, first.schema).sink_parquet(relay)  # type: ignore[call-overload]
    if relay.failure:
        raise relay.failure


def _as_one(pieces: Iterator[pl.DataFrame], schema: pl.Schema) -> pl.LazyFrame:
    """Without holding them all, if polars has a way."""
    try:
        from polars.io.plugins import register_io_source

        return register_io_source(lambda *_: (piece for piece in pieces), schema=schema)
    except CHANGED_CALL:
        return pl.concat(pieces).lazy()


class _Relay(io.RawIOBase):
    """Passes bytes on, and keeps a failure from polars, which would blame the format for it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            self._stream.write(data)
        except OSError as error:
            self.failure = error
        return len(data)


FORMAT = Format(
    "Parquet",
    ("parquet", "pq"),
    parse,
    signature=rb"PAR1[\x00-\x1f]",
    is_text=False,
    writers={".parquet": write},
)
