"""Stretches of a Parquet file."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl

from nnstat._errors import InputError, Notice
from nnstat._reading import Reading
from nnstat._reading.findings import Job
from nnstat._reading.formats.parquet import POLARS_ERRORS, content_of, with_known_zones
from nnstat._reading.options import Options
from nnstat._reading.sources.pieces import Piece, after, part_rows, piece_rows, stretches
from nnstat._reading.styles import Precedent

_FIRST_ROWS, _FOOTER_BYTES = 1000, 2**20


@dataclass(frozen=True)
class ParquetRows:
    path: str
    label: str
    options: Options
    precedent: Precedent
    rows: range = range(0)

    def survey(self) -> tuple[Reading, float]:
        """How the first rows are read, and the number of all rows."""
        with self._naming(), self._opening():
            _require_whole(self.path)
            with self._scan() as scan:
                count = scan.select(pl.len()).collect().item()
        return self._read(0, _FIRST_ROWS), count

    def split(self, n_rows: int, n_columns: int) -> list["ParquetRows"]:
        return [replace(self, rows=rows) for rows in part_rows(n_rows, n_columns)]

    def pieces(self, n_columns: int) -> Iterator[Piece]:
        for rows in stretches(self.rows, piece_rows(n_columns)):
            reading = self._read(rows.start, len(rows))
            yield Piece(reading.table, rows.start, reading.doubts)

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        """Polars takes only paths that are UTF-8, so the file is opened for it."""
        with open(self.path, "rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _FOOTER_BYTES))
            is_odd = with_known_zones(footer := b"PAR1" + stream.read()) != footer
            stream.seek(0)
            yield pl.scan_parquet(with_known_zones(stream.read()) if is_odd else stream)

    def _read(self, start: int, count: int) -> Reading:
        job = Job(self.options, self.precedent)
        job.guess("Parquet", "format")
        with self._naming(start):
            with self._opening(), self._scan() as scan:
                table = scan.slice(start, count).collect()
            return Reading.of(content_of(table, job), job)

    @contextmanager
    def _naming(self, start: int = 0) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            cause = Notice.of(error, file=self.label).placed(row=after(start))
            raise InputError(f"Cannot read {self.label}. " + cause) from error.__cause__

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise InputError(
                f"There is no file '{self.path}' here. On a cluster, every worker must see the "
                "files under the same path.",
                kind="no_such_file",
            ) from error
        except POLARS_ERRORS as error:
            cause = f"It is damaged or cut short ({error}). Get a whole copy."
            raise InputError(cause, kind="damaged_file") from error


def _require_whole(path: str) -> None:
    """Polars would meet a footer that points outside the file with a panic and a backtrace."""
    with open(path, "rb") as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(max(0, size - 8))
        footer, magic = struct.unpack("<I4s", stream.read(8).rjust(8))
    if magic != b"PAR1" or footer + 12 > size:
        raise InputError(
            "It is not Parquet, or it is damaged or cut short. Get a whole copy.",
            kind="damaged_file",
        )
