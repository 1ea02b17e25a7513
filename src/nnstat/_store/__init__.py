"""The model file: an estimator's class and parameters, and the record of its fit.

The record's layout is that of the `@storable` classes, and owes nothing to any estimator.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike
from nnstat._files.container import read_container, write_container
from nnstat._files.records import require
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.kernel import KernelPredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.planes import PlanePredictor
from nnstat._model.record import Model
from nnstat._store.migration import from_version_2
from nnstat._store.parameters import ParameterCodec
from nnstat._table.encoding import Encoding
from nnstat._version import __version__

FORMAT_VERSION = 3

PREDICTORS = (EnsemblePredictor, KernelPredictor, NetworkPredictor, PlanePredictor)
"""Importing them registers every record that a file may hold."""

_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class ModelFile(NamedTuple):
    estimator: str
    parameters: dict[str, Any]
    attributes: dict[str, Any]
    """Whatever else its user has put on the estimator."""
    record: Model | Encoding


def write_model(path: PathLike, saved: ModelFile) -> None:
    codec = ParameterCodec()
    content = {
        "written_by": __version__,
        "estimator": saved.estimator,
        "parameters": codec.pack_named(saved.parameters),
        "attributes": codec.pack_named(saved.attributes),
        "model": codec.pack(saved.record),
    }
    write_container(path, FORMAT_VERSION, content, codec.arrays)


def read_model(path: PathLike) -> ModelFile:
    """Of any format version, with every part checked."""
    version, content, arrays = read_container(path, FORMAT_VERSION)
    codec = ParameterCodec(arrays)
    with refusing_misfits(path):
        if version <= 2:
            content = from_version_2(content, codec)
        record = codec.unpack(content["model"])
        require(isinstance(record, Model | Encoding), "model")
        record.check()
        named = (codec.unpack_named(content[part]) for part in ("parameters", "attributes"))
        return ModelFile(content["estimator"], next(named), next(named), record)


@contextmanager
def refusing_misfits(path: PathLike) -> Iterator[None]:
    """A file may hold any value in any place, so here any of these errors is the file's fault."""
    try:
        yield
    except _MISFITS as error:
        raise InputError(
            f"The model file '{path}' holds no model that this nnstat can use ({error}). If a "
            "newer nnstat wrote it, upgrade; otherwise it has been altered.",
            kind="damaged_file",
        ) from error
