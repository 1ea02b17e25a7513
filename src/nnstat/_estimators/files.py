"""Estimators to and from model files, and to ONNX."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nnstat._errors import InputError
from nnstat._estimators import estimator_class
from nnstat._estimators.base import TableEstimator, fitted
from nnstat._estimators.encoder import TableEncoder
from nnstat._estimators.rules import check_parameters
from nnstat._files.atomic import PathLike
from nnstat._files.records import require
from nnstat._model.record import Model
from nnstat._onnx import write_onnx
from nnstat._store import ModelFile, read_model, refusing_misfits, write_model


def save(model: Any, path: PathLike) -> None:
    """Write a fitted nnstat estimator to one file, whole or not at all.

    Every later release opens the file. That is not promised of a pickle.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package.
    path : str or path
        The file to write, by custom with the extension ``.nnstat``.
    """
    _require_own(model, "save", "Pickle pipelines, searches and subclasses instead.")
    name, parameters = type(model).__name__, model.get_params(deep=False)
    record = model._record  # noqa: SLF001
    own = vars(_holding(type(model)(**parameters), record))
    attributes = {key: value for key, value in vars(model).items() if key not in own}
    write_model(path, ModelFile(name, parameters, attributes, record))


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
    saved = read_model(path)
    with refusing_misfits(path):
        kind = estimator_class(saved.estimator)
        estimator, state = kind(), saved.parameters | saved.attributes
        defaults = estimator.get_params(deep=False)
        for name in state.keys() - defaults.keys():  # No file puts data in the place of a method.
            require(not hasattr(kind, name), f"attribute {name!r}")
        vars(estimator).update(state)
        is_model = isinstance(estimator, TableEstimator)
        require(is_model == isinstance(saved.record, Model), "kind of model")
        if is_model:
            check_parameters(estimator, estimator._rules)  # noqa: SLF001
            require(estimator._could_have_fitted(saved.record), "kind of model")  # noqa: SLF001
        return _holding(estimator, saved.record)


def to_onnx(model: Any, path: PathLike) -> None:
    """Write a fitted nnstat estimator, with the encoding of its table, as an ONNX graph.

    The graph has one input of shape (rows, 1) for each column that the model uses, named for it.
    Numbers, booleans and dates (as seconds since 1970, in UTC) are float64, with NaN for a
    missing value. Categories are text, with ``""`` for a missing value. The outputs are
    ``prediction`` and, if the model has them, ``probabilities``, shaped as ``predict`` and
    ``predict_proba`` shape them.

    Parameters
    ----------
    model : estimator
        A fitted regressor or classifier of this package.
    path : str or path
        The file to write, by custom with the extension ``.onnx``.
    """
    _require_own(model, "to_onnx", "Export the nnstat step of a pipeline or a search on its own.")
    if isinstance(model, TableEncoder):
        raise InputError(
            "A TableEncoder has no ONNX form. Export a regressor or a classifier.",
            kind="unsupported_model",
        )
    write_onnx(fitted(model), path)


def _holding(estimator: Any, record: Any) -> Any:
    return estimator._keep(record)  # noqa: SLF001


def _require_own(model: Any, function: str, remedy: str) -> None:
    """Refuse anything but a fitted estimator of this package."""
    if not isinstance(model, BaseEstimator) or not type(model).__module__.startswith("nnstat."):
        raise InputError(
            f"{function} takes one of nnstat's own estimators and then a path, not a "
            f"{type(model).__name__}. {remedy}",
            kind="unsupported_model",
        )
    check_is_fitted(model)
