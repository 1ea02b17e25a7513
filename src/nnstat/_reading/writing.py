"""Writing a table in the format that its name asks for, whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, check_writable, replacing
from nnstat._reading.formats import WRITERS
from nnstat._reading.formats.definition import Writer


def check_destination(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that cannot be written, or that would replace one of the inputs."""
    for source in inputs:
        if os.path.isfile(path) and os.path.isfile(source) and os.path.samefile(path, source):
            raise InputError(
                f"The output '{path}' is also an input. Give the output another name.",
                kind="output_is_input",
            )
    check_writable(path)


def writer_for(path: PathLike) -> Writer:
    """The writer that the file's extension asks for."""
    if (writer := WRITERS.get(Path(path).suffix.lower())) is None:
        raise InputError(
            f"Cannot write '{path}' as a table: end its name with one of "
            f"{', '.join(filter(None, WRITERS))}.",
            kind="unknown_format",
        )
    return writer


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    write = writer_for(path)
    with naming_destination(path), replacing(path) as stream:
        write(table, stream)


@contextmanager
def naming_destination(path: PathLike) -> Iterator[None]:
    """Around the writing of a file: a full disk or a broken pipe is put into words."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}': {error.strerror or error}. Make room or choose another place.",
            kind="unwritable_file",
        ) from error
