"""The model file: an estimator's class and parameters, and the record of its fit.

The record's layout is that of the `@storable` classes, and owes nothing to any estimator.
"""

from collections.abc import Callable
from typing import Any

from nnstat._errors import InputError, Notice, about_column
from nnstat._files.atomic import PathLike
from nnstat._files.container import read_container, write_container
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.kernel import KernelPredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model
from nnstat._store.codec import FileCodec, ModelFile
from nnstat._store.migration import from_version_2
from nnstat._version import __version__

FORMAT_VERSION = 3

PREDICTORS = (EnsemblePredictor, KernelPredictor, NetworkPredictor, PlanePredictor)
"""Importing them registers every record that a file may hold."""

_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def write_model(
    path: PathLike,
    saved: ModelFile,
    describe: Callable[[Any], ModelFile | None],
    build: Callable[[ModelFile], Any],
) -> None:
    """Write only what `read_model` will take, with the same `build`."""
    codec = FileCodec(describe=describe, build=build)
    content = {"written_by": __version__, **codec.pack_file(saved)}
    try:
        codec.unpack_file(content)
    except _MISFITS as error:
        raise InputError(
            f"This {saved.estimator} is not saved, as it could not be loaded again: "
            f"{str(error).rstrip('.')}. Undo what was changed since the fit, or fit it again.",
            kind="unsaved_parameter",
        ) from error
    try:
        write_container(path, FORMAT_VERSION, content, codec.arrays)
    except InputError as error:
        if error.kind != "too_much_text":
            raise
        raise InputError(Notice.of(error) + " " + _longest_text(saved, codec)) from None


def _longest_text(saved: ModelFile, codec: FileCodec) -> Notice:
    """Where the most text is, and the remedy."""
    record = saved.record
    parts: list[tuple[Any, Notice]] = [
        (
            column.levels,
            about_column(column.name, "has the most, in its levels. Shorten them, or drop it."),
        )
        for column in (record.encoding if isinstance(record, Model) else record).columns
    ]
    if isinstance(record, Model):
        parts.append((record.targets.classes, Notice.of("Give the classes shorter labels.")))
    for name, value in (saved.parameters | saved.attributes).items():
        parts.append((value, Notice.of(f"The most is in {name}. Shorten it, or remove it.")))
    return max(parts, key=lambda part: len(str(codec.pack(part[0]))))[1]


def read_model(path: PathLike, build: Callable[[ModelFile], Any] = lambda saved: saved) -> Any:
    """What `build` makes of a file of any format version, once every part is checked."""
    version, content, arrays = read_container(path, FORMAT_VERSION)
    codec = FileCodec(arrays, build=build)
    try:
        return codec.unpack_file(
            content if version > 2 else from_version_2(content["model"], codec)
        )
    except _MISFITS as error:  # A file may hold any value in any place.
        raise InputError(
            f"The model file '{path}' holds no model that this nnstat can use ({error}). If a "
            "newer nnstat wrote it, upgrade; otherwise it has been altered.",
            kind="damaged_file",
        ) from error
