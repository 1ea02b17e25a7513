"""Estimators to and from model files."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import nnstat
from nnstat._errors import InputError
from nnstat._files.atomic import PathLike
from nnstat._files.container import read_container, write_container
from nnstat._store.codec import Arrays, pack, unpack

FORMAT_VERSION = 2
"""Version 2 only added parts, each with a default, so files of version 1 load as they are."""

_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def require_own(model: Any, function: str, remedy: str) -> None:
    """Refuse anything but a fitted estimator of this package."""
    if not isinstance(model, BaseEstimator) or not type(model).__module__.startswith("nnstat."):
        raise InputError(
            f"{function} takes one of nnstat's own estimators and then a path, not a "
            f"{type(model).__name__}. {remedy}"
        )
    check_is_fitted(model)


def save(model: Any, path: PathLike) -> None:
    """Write a fitted nnstat estimator to one file, whole or not at all.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package.
    path : str or path
        The file to write, by custom with the extension ``.nnstat``.
    """
    require_own(model, "save", "Pickle pipelines, searches and subclasses instead.")
    arrays: Arrays = {}
    content = {"written_by": nnstat.__version__, "model": pack(model, arrays)}
    write_container(path, FORMAT_VERSION, content, arrays)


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
    _, content, arrays = read_container(path, FORMAT_VERSION)
    try:
        model = unpack(content["model"], arrays)
        check_is_fitted(model)
    except _MISFITS as error:
        raise InputError(
            f"The model file '{path}' holds no model that this nnstat can use ({error}). If a "
            "newer nnstat wrote it, upgrade; otherwise it has been altered."
        ) from error
    return model
