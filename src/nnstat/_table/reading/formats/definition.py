"""What a file format must provide."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from nnstat._table.reading.findings import Job
from nnstat._table.reading.options import Kind


@dataclass(frozen=True)
class Content:
    """Named columns: those of text are still to be typed, unless `is_typed`."""

    table: pl.DataFrame
    is_typed: bool = False
    declared: Mapping[str, Kind] = field(default_factory=dict)


@dataclass(frozen=True)
class Format:
    """A file format. One that `is_text` is given UTF-8, whatever the file's own encoding.

    `names` are values of the `format` keyword and also file suffixes. `signature` is a regular
    expression that matches the start of such a file.
    """

    title: str
    names: tuple[str, ...]
    parse: Callable[[bytes, Job], Content]
    signature: bytes | None = None
    is_text: bool = True
