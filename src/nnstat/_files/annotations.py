"""Whether a value from a file is of the type that its field declares."""

import functools
import types
import typing
from collections.abc import Sequence
from typing import Any

from nnstat._files.records import require, saved_fields


def check_fields(record: type, values: dict[str, Any]) -> None:
    hints = _hints(record)
    for name, value in values.items():
        require(name in saved_fields(record), f"{record.__name__.lower()} ({name})")
        require(conforms(value, hints[name]), f"{record.__name__.lower()} ({name})")


def conforms(value: Any, hint: Any) -> bool:
    """A hint that says nothing about stored values, such as `Any`, allows all of them."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, part) for part in parts)
    if origin in (tuple, list, Sequence):
        if not isinstance(value, tuple | list if origin is Sequence else origin):
            return False
        if origin is tuple and parts[-1] is not ...:
            return len(value) == len(parts) and all(map(conforms, value, parts))
        return all(conforms(item, parts[0]) for item in value)
    if hint in (int, float):
        return isinstance(value, hint | int) and (isinstance(value, float) or abs(value) < 2**63)
    if isinstance(hint, type) and hint is not Any:
        return isinstance(value, hint)
    return origin is not dict or isinstance(value, dict)


@functools.cache
def _hints(record: type) -> dict[str, Any]:
    return typing.get_type_hints(record)
