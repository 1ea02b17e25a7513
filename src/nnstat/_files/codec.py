"""Python values to and from a JSON tree beside named arrays. Only listed classes are ever built."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from nnstat._errors import InputError
from nnstat._files.annotations import check_fields
from nnstat._files.records import RECORDS, saved_fields
from nnstat._scipy import issparse

Arrays = dict[str, np.ndarray]


@dataclass
class Codec:
    """A node is a JSON scalar, a list, or an object whose one key names its kind.

    A subclass adds kinds through `_pack_other` and `_unpack_other`.
    """

    arrays: Arrays = field(default_factory=dict)

    def pack(self, value: Any, name: str = "model") -> Any:
        """Describe `value` in JSON, moving its arrays to `arrays`. `name` is for messages."""

        def each(items: Any) -> list[Any]:
            return [self.pack(item, name) for item in items]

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
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.itemsize <= 8:
            key = str(len(self.arrays))
            self.arrays[key] = np.asarray(value, value.dtype.newbyteorder("="), order="C")
            return {"array": key}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
            return {"labels": [value.dtype.kind, list(value.shape), each(value.ravel().tolist())]}
        if issparse(value):
            csr = value.tocsr()
            return {"sparse": each([csr.data, csr.indices, csr.indptr, csr.shape])}
        if isinstance(value, np.random.RandomState):
            return {"random_state": each(value.get_state())}
        if isinstance(value, np.dtype) or value is np.float32 or value is np.float64:
            return np.dtype(value).name
        if tag := next((tag for tag, record in RECORDS.items() if type(value) is record), None):
            fields = {key: getattr(value, key) for key in saved_fields(type(value))}
            return {"record": [tag, self.pack_named(fields)]}
        return self._pack_other(value, name)

    def pack_named(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.pack(value, name) for name, value in values.items()}

    def unpack(self, node: Any) -> Any:
        """The inverse of `pack`."""
        if isinstance(node, list):
            return [self.unpack(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        if kind == "array":
            return self.arrays[content]
        if kind == "record":
            tag, fields = content
            check_fields(RECORDS[tag], values := self.unpack_named(fields))
            return RECORDS[tag](**values)
        if kind in _VALUES:
            return _VALUES[kind](self.unpack(content))
        return self._unpack_other(kind, content)

    def unpack_named(self, nodes: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(node) for name, node in nodes.items()}

    def _pack_other(self, value: Any, name: str) -> Any:
        if hasattr(value, "to_numpy"):
            return self.pack(value.to_numpy(), name)
        raise InputError(
            f"Cannot save {name}, a {type(value).__name__}: a model file holds numbers and text, "
            "and no code. Use a built-in choice for it, or pickle the model.",
            kind="unsaved_parameter",
        )

    def _unpack_other(self, kind: str, content: Any) -> Any:
        raise ValueError(f"unknown kind of value, {kind!r}")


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


_VALUES: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "tuple": tuple,
    "dict": dict,
    "labels": lambda p: np.array(p[2], dtype=object if p[0] == "O" else str).reshape(p[1]),
    "sparse": _sparse,
    "random_state": _random_state,
}
