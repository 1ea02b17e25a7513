"""Fitted models as ONNX graphs."""

from importlib.util import find_spec
from typing import Any

from nnstat._ensemble.conformal import check_level
from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, check_writable, replacing
from nnstat._model.record import Model


class MissingExtra(InputError, ImportError):
    """An optional dependency is not installed."""


def write_onnx(model: Model, path: PathLike, level: float | None, dtype: Any) -> None:
    name = getattr(dtype, "__name__", str(dtype))
    if name not in ("float64", "float32"):
        raise InputError(f"dtype must be 'float64' or 'float32'. Got {dtype!r}.")
    if level is not None:
        check_level(level)
        if not model.predictor.has_distribution:
            raise InputError(
                f"Interval bounds need the distribution of a number, which this {model.name} does "
                "not predict. Leave the level out.",
                kind="unsupported_model",
            )
    if find_spec("onnx") is None:
        raise MissingExtra(
            "Writing ONNX needs the onnx package. Install nnstat's extra 'onnx', or run: "
            "pip install onnx",
            kind="missing_extra",
        )
    from nnstat._onnx.models import serialized

    check_writable(path)
    content = serialized(model, level and float(level), name)
    with replacing(path) as stream:
        stream.write(content)
