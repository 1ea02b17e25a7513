"""Writing a table in the format and the compression that its name asks for, whole or not at all."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, naming_destination, replacing
from nnstat._reading.formats import WRITERS, delimited
from nnstat._reading.formats.definition import Writer
from nnstat._reading.source import COMPRESSED, plain_name


def writer_for(path: PathLike) -> Writer:
    """A compressed file is CSV, unless the suffix before its last names another format."""
    if (suffix := Path(path).suffix.lower()) in COMPRESSED:
        return WRITERS.get(plain_name(path).suffix.lower(), delimited.write_csv)
    if suffix not in WRITERS:
        raise InputError(
            f"Cannot write '{path}' as a table: end its name with one of "
            f"{', '.join(filter(None, [*WRITERS, *COMPRESSED]))}.",
            kind="unknown_format",
        )
    return WRITERS[suffix]


def write_table(pieces: Iterable[pl.DataFrame], path: PathLike) -> None:
    write, compression = writer_for(path), COMPRESSED.get(Path(path).suffix.lower())
    packing = compression.create if compression else nullcontext
    with naming_destination(path), replacing(path) as file, packing(file) as stream:
        write(iter(pieces), stream)
