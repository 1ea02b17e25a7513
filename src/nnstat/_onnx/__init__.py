"""Fitted models as ONNX graphs."""

from importlib.util import find_spec

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, check_writable, replacing
from nnstat._model.record import Model


class MissingExtra(InputError, ImportError):
    """An optional dependency is not installed."""


def write_onnx(model: Model, path: PathLike) -> None:
    if find_spec("onnx") is None:
        raise MissingExtra(
            "Writing ONNX needs the onnx package. Install nnstat's extra 'onnx', or run: "
            "pip install onnx",
            kind="missing_extra",
        )
    from nnstat._onnx.models import serialized

    check_writable(path)
    content = serialized(model)
    with replacing(path) as stream:
        stream.write(content)
