"""Python values to and from a JSON tree beside named arrays. Only listed classes are ever built."""

import dataclasses
import inspect
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator

import nnstat
from nnstat._errors import InputError, warn
from nnstat._files.records import RECORDS
from nnstat._store.annotations import check_fields
from nnstat._store.checks import check_estimator, check_names

Arrays = dict[str, np.ndarray]


def pack(value: Any, arrays: Arrays, name: str = "model") -> Any:
    """Describe `value` in JSON, moving its arrays to `arrays`. `name` is for error messages."""

    def each(items: Any) -> list[Any]:
        return [pack(item, arrays, name) for item in items]

    def named(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {key: pack(item, arrays, key) for key, item in fields.items()}

    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple | range):
        return {"tuple": each(value)}
    if isinstance(value, Mapping):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = str(len(arrays))
        arrays[key] = np.array(value, order="C", copy=None)
        return {"array": key}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return {"labels": [value.dtype.kind, list(value.shape), each(value.ravel().tolist())]}
    if scipy.sparse.issparse(value):
        csr = value.tocsr()
        return {"sparse": each([csr.data, csr.indices, csr.indptr, csr.shape])}
    if isinstance(value, np.random.RandomState):
        return {"random_state": each(value.get_state())}
    if isinstance(value, np.dtype) or value is np.float32 or value is np.float64:
        return np.dtype(value).name
    if tag := next((tag for tag, record in RECORDS.items() if type(value) is record), None):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {"record": [tag, named(fields)]}
    if isinstance(value, BaseEstimator) and type(value) is _own_class(type(value).__name__):
        return {"estimator": [type(value).__name__, named(vars(value))]}
    if hasattr(value, "get_n_splits") or isinstance(value, Iterator):
        if type(value) is _splitter_class(type(value).__name__):
            return {"splitter": [type(value).__name__, named(_arguments(value))]}
        warn(
            f"A {type(value).__name__} cannot be saved, as model files hold no code. The saved "
            f"model predicts the same, but pass {name} again before refitting it."
        )
        return None
    if hasattr(value, "to_numpy"):
        return pack(value.to_numpy(), arrays, name)
    raise InputError(
        f"Cannot save {name}, a {type(value).__name__}: a model file holds numbers and text, and "
        "no code. Use a built-in choice for it, or pickle the model."
    )


def unpack(node: Any, arrays: Arrays) -> Any:
    """The inverse of `pack`."""
    if isinstance(node, list):
        return [unpack(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return arrays[content]
    if kind in _OBJECTS:
        name, fields = content
        return _OBJECTS[kind](name, lambda: {k: unpack(v, arrays) for k, v in fields.items()})
    return _VALUES[kind](unpack(content, arrays))


def _own_class(name: str) -> Any:
    found = getattr(nnstat, name) if name in nnstat.__all__ else None
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None


def _splitter_class(name: str) -> Any:
    from sklearn import model_selection

    found = getattr(model_selection, name) if name in model_selection.__all__ else None
    return found if hasattr(found, "get_n_splits") else None


def _arguments(splitter: Any) -> dict[str, Any]:
    state = vars(splitter) | getattr(splitter, "cvargs", {})
    return {name: state[name] for name in inspect.signature(type(splitter)).parameters}


def _estimator(name: str, fields: Callable[[], dict[str, Any]]) -> Any:
    # Importing the class registers its records. Parameters newer than the file keep their defaults.
    estimator = _own_class(name)()
    state = fields()
    check_names(type(estimator), state)
    vars(estimator).update(state)
    check_estimator(estimator)
    return estimator


def _record(tag: str, fields: Callable[[], dict[str, Any]]) -> Any:
    values = fields()
    check_fields(RECORDS[tag], values)
    return RECORDS[tag](**values)


def _sparse(parts: list[Any]) -> Any:
    matrix = scipy.sparse.csr_matrix(tuple(parts[:3]), shape=parts[3])
    matrix.check_format(full_check=True)
    return matrix


def _random_state(parts: list[Any]) -> np.random.RandomState:
    if not 0 <= parts[2] <= len(parts[1]):
        raise ValueError("inconsistent random state")
    generator = np.random.RandomState()
    generator.set_state(tuple(parts))
    return generator


_OBJECTS: dict[str, Callable[[str, Callable[[], dict[str, Any]]], Any]] = {
    "record": _record,
    "splitter": lambda name, fields: _splitter_class(name)(**fields()),
    "estimator": _estimator,
}
_VALUES: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "labels": lambda p: np.array(p[2], dtype=object if p[0] == "O" else str).reshape(p[1]),
    "sparse": _sparse,
    "random_state": _random_state,
}
