"""A source is a list of parts, each of which any machine can read, one piece after another."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from nnstat._errors import InputError, Notice, Place, Placer, listing
from nnstat._reading import Reading
from nnstat._reading.findings import Doubt

PIECE_CELLS = 4_000_000
_PIECES_IN_PART = 8


class Piece(NamedTuple):
    table: pl.DataFrame
    start: int = 0
    """The rows before it, in its file or partition."""
    doubts: Sequence[Doubt] = ()
    """They count rows within the piece, and lines within the file."""


@dataclass(frozen=True)
class Source:
    parts: tuple[Any, ...]
    labels: tuple[str, ...]
    """What a message calls each part's file or partition, or "" if there is no other."""
    columns: tuple[str, ...]
    cells: float
    """An estimate of rows times columns."""
    first: Reading | None = None
    """How the first rows of a file were read."""
    is_partitioned: bool = False
    is_pandas: bool = False


def piece_rows(n_columns: int) -> int:
    return max(1, PIECE_CELLS // max(n_columns, 8))


def stretches(rows: range, step: int) -> list[range]:
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def part_rows(n_rows: int, n_columns: int) -> list[range]:
    """The rows of each part of a table that can be read from any row on."""
    return stretches(range(n_rows), _PIECES_IN_PART * piece_rows(n_columns))


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table of all these rows. A column that is empty in some takes its type from the rest."""
    filled = [_with_untyped_blanks(table) for table in tables if table.height]
    return pl.concat(filled, how="vertical_relaxed") if filled else pl.DataFrame()


def _with_untyped_blanks(table: pl.DataFrame) -> pl.DataFrame:
    empty = [s.name for s in table if s.dtype == pl.String and s.null_count() == table.height]
    return table.with_columns(pl.lit(None).alias(name) for name in empty) if empty else table


def require_columns(found: Sequence[str], wanted: Sequence[str], label: str) -> None:
    lacking = [name for name in wanted if name not in found]
    extra = [name for name in found if name not in wanted]
    if how := [f"{verb} {listing(n)}" for verb, n in (("lacks", lacking), ("has", extra)) if n]:
        raise InputError(
            f"{label} has other columns than the first part: it {' and '.join(how)}. Write it "
            "again like the others, or move it away.",
            kind="inconsistent_columns",
            file=label,
        )


def joined_fingerprints(first: str, second: str) -> str:
    """That of two tables together, since a fingerprint counts its rows and adds their hashes."""
    (m, a), (n, b) = ((each or "0:0").split(":") for each in (first, second))
    return f"{int(m) + int(n)}:{(int(a, 16) + int(b, 16)) % 2**64:x}"


def placed(doubts: Sequence[Doubt], **placers: Placer) -> list[Doubt]:
    return [doubt.placed(**placers) for doubt in doubts]


def after(start: int, label: str = "") -> Placer:
    """For numbers that were counted from `start` on."""
    return lambda number: Place(start + number, label)


@contextmanager
def placing(row: Placer | None = None, line: Placer | None = None) -> Iterator[None]:
    """Within this, an error about some rows of a table names them as the whole table does."""
    try:
        yield
    except InputError as error:
        raise InputError(Notice.of(error).placed(row, line)) from error.__cause__
