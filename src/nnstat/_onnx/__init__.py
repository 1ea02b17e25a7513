"""Estimators as ONNX graphs."""

from importlib.util import find_spec
from typing import Any

from nnstat._errors import InputError
from nnstat._files.atomic import PathLike, check_writable, replacing
from nnstat._store import require_own


class MissingExtra(InputError, ImportError):
    """An optional dependency is not installed."""


def to_onnx(model: Any, path: PathLike) -> None:
    """Write a fitted nnstat estimator, with the encoding of its table, as an ONNX graph.

    The graph has one input of shape (rows, 1) for each column that the model uses, named for it.
    Numbers, booleans and dates (as seconds since 1970, in UTC) are float64, with NaN for a gap.
    Categories are text, with ``""`` for a gap. The outputs are ``prediction`` and, if the model has
    them, ``probabilities``, shaped as ``predict`` and ``predict_proba`` shape them.

    Parameters
    ----------
    model : estimator
        A fitted regressor or classifier of this package.
    path : str or path
        The file to write, by custom with the extension ``.onnx``.
    """
    require_own(model, "to_onnx", "Export the nnstat step of a pipeline or a search on its own.")
    if find_spec("onnx") is None:
        raise MissingExtra(
            "Writing ONNX needs the onnx package. Install nnstat's extra 'onnx', or run: "
            "pip install onnx"
        )
    from nnstat._onnx.models import serialized

    check_writable(path)
    content = serialized(model)
    with replacing(path) as stream:
        stream.write(content)
