"""A long file of delimited text, cut between records and read by the ordinary reader.

Each block is read as a file of its own, with the lines above the first row before it.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import Reading, limits, read
from nnstat._reading.options import Options
from nnstat._reading.source import UNPACKING_ERRORS, compression_of
from nnstat._reading.sources.pieces import Piece, after, placed, placing
from nnstat._reading.styles import Precedent, Style

BLOCK_BYTES = 2**24

_HEAD_BYTES, _HEAD_LINES = 2**18, 100
_PROBES, _PROBE_BYTES = 24, 2**15
# A quote opens a cell only at its start: the one in 12" opens nothing.
_RECORDS = re.compile(
    rb'(?:(?:[^"\n]++|(?<![^\n,;|\t ])"(?:[^"]++|"")*+"|(?<=[^\n,;|\t ])")*+\n)*+'
)


class _Surround(NamedTuple):
    above: bytes
    first: Reading


@dataclass(frozen=True)
class TextFile:
    path: str
    label: str
    options: Options
    precedent: Precedent

    def survey(self) -> tuple[Reading, float]:
        """How the first rows are read, and an estimate of the number of all rows."""
        _, reading, share = self._head()
        return reading, reading.table.height / share

    def styles(self, first: Reading) -> dict[str, Style]:
        """From rows all over the file if it can be searched, since it may be sorted."""
        with suppress(InputError), open(self.path, "rb") as stream:
            size = os.path.getsize(self.path)
            if compression_of(stream.peek()) is None and (surround := self._surround()):
                stretches = [surround.above]
                for at in range(1, _PROBES + 1):
                    stream.seek(max(len(surround.above), size * at // _PROBES - _PROBE_BYTES))
                    lines = stream.read(min(_PROBE_BYTES, size // _PROBES)).partition(b"\n")[2]
                    stretches.append(lines[: lines.rfind(b"\n") + 1])
                probe = self._read(b"".join(stretches), _settled(first))
                return first.styles | probe.styles
        return first.styles

    def split(self, n_rows: int, n_columns: int) -> list["TextFile"]:
        return [self]

    def pieces(self, n_columns: int) -> Iterator[Piece]:
        with closing(self._blocks(BLOCK_BYTES)) as blocks:
            block, is_last, _ = next(blocks)
            if is_last or (surround := self._surround()) is None:
                reading = self._read(block if is_last else self.path, self.options)
                yield Piece(reading.table, 0, reading.doubts)
                return
            rows, lines, above = 0, 0, b""
            options, columns = _settled(surround.first), surround.first.table.columns
            while True:
                options = replace(options, is_block=not is_last)
                reading = self._read(above + block, options, rows, lines - above.count(b"\n"))
                table = reading.table
                # A column without a name is kept or dropped by what it holds.
                absent = [pl.lit(None).alias(name) for name in columns if name not in table.schema]
                yield Piece(table.with_columns(absent)[columns], rows, reading.doubts)
                if is_last:
                    return
                rows, lines, above = rows + table.height, lines + block.count(b"\n"), surround.above
                block, is_last, _ = next(blocks)

    def _head(self, size: int = _HEAD_BYTES) -> tuple[bytes, Reading, float]:
        """The first records, and their share of the file. With no header they may be a preamble."""
        head, is_last = b"", False
        with closing(self._blocks(min(size, BLOCK_BYTES))) as blocks:
            while not is_last and head.count(b"\n") < _HEAD_LINES:
                block, is_last, share = next(blocks)
                head += block
        reading = self._read(head, self.options)
        if is_last or reading.has_header or size >= BLOCK_BYTES:
            return head, reading, share
        return self._head(BLOCK_BYTES)

    def _surround(self) -> _Surround | None:
        """None if the first rows show no table that blocks could follow."""
        head, first, _ = self._head()
        above = b"".join(io.BytesIO(head).readlines()[: first.body_line - 1])
        return None if first.separator is None else _Surround(above, first)

    def _blocks(self, size: int) -> Any:
        """Whole records, whether they are the last, and the share of the file that is behind."""
        try:
            with open(self.path, "rb") as raw:
                total, compression = max(os.path.getsize(self.path), 1), compression_of(raw.peek())
                stream, rest = compression.open(raw) if compression else raw, b""
                while True:
                    data = rest + stream.read(size)
                    following = stream.read(4096)
                    if len(following) < 4096:  # A footer stays with the rows above it.
                        yield data + following, True, 1.0
                        return
                    is_wide = b"\0" in data[:4096]  # UTF-16 and its kin are read whole
                    cut = 0 if is_wide else _last_boundary(data)
                    rest = data[cut:] + following
                    if cut:
                        yield data[:cut], False, raw.tell() / total * cut / (cut + len(rest))
                    else:
                        size *= 2
                        limits.check_memory(4 * size)
        except UNPACKING_ERRORS as error:
            raise InputError(
                f"Cannot read {self.label}. It is missing, damaged or cut short ({error}). Get a "
                "whole copy, and on a cluster let every worker see it.",
                kind="damaged_file",
                file=self.label,
            ) from error

    def _read(self, data: bytes | str, options: Options, rows: int = 0, lines: int = 0) -> Reading:
        """`rows` and `lines` are those of the file before `data`."""
        with placing(after(rows), after(lines)):
            reading = read(data, options, self.precedent, self.label)
        return replace(reading, doubts=placed(reading.doubts, line=after(lines)))


def _settled(first: Reading) -> Options:
    """What was guessed of the file as a whole holds for each of its blocks."""
    return replace(
        first.options,
        format=first.options.format or "csv",
        separator=first.separator,
        header=first.has_header,
        skip_rows=first.top_line - 1,
        encoding=first.encoding,
        is_block=True,
    )


def _last_boundary(data: bytes) -> int:
    """Just past the last line end outside quotes, or 0. `data` begins where a record does."""
    if b'"' not in data:
        return data.rfind(b"\n") + 1
    return _RECORDS.match(data).end()  # type: ignore[union-attr]
