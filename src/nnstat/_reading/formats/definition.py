"""What a file format must provide."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO

import polars as pl

from nnstat._errors import InputError, about_line
from nnstat._reading import numbers
from nnstat._reading.findings import Job
from nnstat._reading.options import Kind

Writer = Callable[[Iterator[pl.DataFrame], BinaryIO], None]
"""Writes one or more pieces with the same schema as one table."""


@dataclass(frozen=True)
class Content:
    """Named columns: those of text are still to be typed, unless `is_typed`."""

    table: pl.DataFrame
    is_typed: bool = False
    declared: Mapping[str, Kind] = field(default_factory=dict)
    is_tidy: bool = False
    """Whether the text is known to need no trimming, and to have no empty cell but null."""


@dataclass(frozen=True)
class Format:
    """A file format. One that `is_text` is given UTF-8, whatever the file's own encoding.

    `names` are values of the `format` keyword and also file suffixes. `signature` is a regular
    expression that matches the start of such a file. `writers` are by the suffix of an output.
    """

    title: str
    names: tuple[str, ...]
    parse: Callable[[bytes, Job], Content]
    signature: bytes | None = None
    is_text: bool = True
    writers: Mapping[str, Writer] = field(default_factory=dict)


def malformed(line: int, what: str) -> InputError:
    return InputError(about_line(line, what), kind="malformed_line")


def stored_numbers(cells: pl.Series) -> pl.Series:
    """Text that a format declares to be numbers, as numbers if it all is and none loses digits."""
    values = numbers.values_of(cells)
    is_exact = values.dtype.is_integer() or not cells.str.contains("^-?[0-9]{19,}$").any()
    is_whole = is_exact and values.null_count() == cells.null_count()
    return (values.fill_nan(None) if values.dtype.is_float() else values) if is_whole else cells


def unmistakable(cells: pl.Series) -> pl.Series:
    """Beside '2,5', a stored 1.234 must not look like 1234: it gets a fourth decimal."""
    return cells.str.replace(r"^(-?[0-9]+\.[0-9]{3})$", "${1}0")


def flat(cells: pl.Series) -> pl.Series:
    """A column in a type that a cell of text or of a sheet can hold."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        spelt = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, spelt, dtype=pl.String)
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells
