"""Estimators to and from model files, and to ONNX."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError
from nnstat._estimators import estimator_class
from nnstat._estimators.base import TableEstimator, as_fitted, fitted
from nnstat._estimators.encoder import TableEncoder, encoding_of
from nnstat._estimators.rules import check_parameters
from nnstat._files.atomic import PathLike
from nnstat._files.records import require
from nnstat._model.record import Model
from nnstat._onnx import write_onnx
from nnstat._store import read_model, write_model
from nnstat._store.codec import ModelFile


def save(model: Any, path: PathLike) -> None:
    """Write a fitted nnstat estimator to one file, whole or not at all.

    Every later release opens the file. That is not promised of a pickle. A model that `load`
    would refuse, such as one with a parameter out of range, raises ValueError and is not written.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package.
    path : str or path
        The file to write, by custom with the extension ``.nnstat``.
    """
    _require_own(model, "save", "Pickle pipelines, searches and subclasses instead.")
    write_model(path, _described(model), _described_if_own, _built)


def load(path: PathLike) -> Any:
    """Read a model written by `save` or by ``nnstat fit``. No code is run from the file.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    estimator
        The fitted estimator.
    """
    return read_model(path, _built)


def to_onnx(
    model: Any, path: PathLike, *, level: float | None = None, dtype: Any = "float64"
) -> None:
    """Write a fitted nnstat estimator, with the encoding of its table, as an ONNX graph.

    The graph has one input of shape (rows, 1) for each column that the model uses, named for it.
    Numbers, booleans and dates (as seconds since 1970, in UTC) are real numbers, with NaN for a
    missing value. Categories are text, with ``""`` for a missing value. The outputs are
    ``prediction`` and, if the model has them, ``probabilities``, shaped as ``predict`` and
    ``predict_proba`` shape them.

    Parameters
    ----------
    model : estimator
        A fitted regressor or classifier of this package.
    path : str or path
        The file to write, by custom with the extension ``.onnx``.
    level : float, optional
        The graph also gives ``lower`` and ``upper``: a regressor's `predict_interval` there.
    dtype : {"float64", "float32"}, default="float64"
        Of the inputs, the arithmetic and the outputs. Dates are always float64.
    """
    _require_own(model, "to_onnx", "Export the nnstat step of a pipeline or a search on its own.")
    if isinstance(model, TableEncoder):
        raise InputError(
            "A TableEncoder has no ONNX form. Export a regressor or a classifier.",
            kind="unsupported_model",
        )
    write_onnx(fitted(model), path, level, dtype)


def _described(estimator: Any) -> ModelFile:
    record = encoding_of(estimator) if isinstance(estimator, TableEncoder) else fitted(estimator)
    saved = ModelFile(type(estimator).__name__, estimator.get_params(deep=False), {}, record)
    rebuilt = vars(_holding(saved))
    changed = {
        name: value
        for name, value in vars(estimator).items()
        if name not in (*saved.parameters, "_kept_record")
        and not (name in rebuilt and _is_same(value, rebuilt[name]))
    }
    return saved._replace(attributes=changed)


def _described_if_own(value: Any) -> ModelFile | None:
    return _described(value) if _is_own(value) else None


def _is_same(value: Any, derived: Any) -> bool:
    if isinstance(derived, TableEncoder):  # Its encoding is the record's.
        return vars(value).keys() == vars(derived).keys()
    if isinstance(derived, dict) and isinstance(value, dict):
        same_names = value.keys() == derived.keys()
        return same_names and all(_is_same(value[name], derived[name]) for name in value)
    if isinstance(value, str) != isinstance(derived, str):  # NumPy 2.0 cannot compare them.
        return False
    return value is derived or np.array_equal(value, derived)


def _holding(saved: ModelFile) -> Any:
    estimator = estimator_class(saved.estimator)()
    estimator.__dict__.update(saved.parameters)
    return estimator._keep_record(saved.record)  # noqa: SLF001


def _built(saved: ModelFile) -> Any:
    """Parameters newer than the file keep their defaults."""
    blank, state = estimator_class(saved.estimator)(), saved.parameters | saved.attributes
    for name in state.keys() - vars(blank).keys():  # No file puts data in the place of a method.
        require(not hasattr(type(blank), name) and name != "_kept_record", f"attribute {name!r}")
    is_model = isinstance(blank, TableEstimator)
    require(is_model == isinstance(saved.record, Model), "kind of model")
    require(not is_model or blank._could_have_fitted(saved.record), "kind of model")  # noqa: SLF001
    estimator = _holding(saved)
    estimator.__dict__.update(state)
    if is_model:
        require(isinstance(state.get("_kept_parameters", {}), dict), "parameters of the fit")
        for each in (estimator, as_fitted(estimator)):
            check_parameters(each, estimator._rules)  # noqa: SLF001
        fitted(estimator).check()  # as the attributes have edited it
    return estimator


def _is_own(value: Any) -> bool:
    return isinstance(value, BaseEstimator) and type(value).__module__.startswith("nnstat.")


def _require_own(model: Any, function: str, remedy: str) -> None:
    """Refuse anything but a fitted estimator of this package."""
    if not _is_own(model):
        raise InputError(
            f"{function} takes one of nnstat's own estimators and then a path, not a "
            f"{type(model).__name__}. {remedy}",
            kind="unsupported_model",
        )
    check_is_fitted(model)
