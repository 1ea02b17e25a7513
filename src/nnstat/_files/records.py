"""Which classes a model file may hold, and the checks that they make of what they are given."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)

RECORDS: dict[str, type] = {}

UNSAVED = {"saved": False}
"""The metadata of a field that no file holds. It has its default in a loaded record."""


def storable(tag: str) -> Callable[[T], T]:
    """Let a dataclass be saved under `tag`.

    The tag and the field names are part of the file format. A new field needs a default, which
    older files then get. `__post_init__` must check whatever compiled code relies on.
    """

    def register(record: T) -> T:
        RECORDS[tag] = record
        return record

    return register


def saved_fields(record: type) -> tuple[str, ...]:
    fields = dataclasses.fields(record)
    return tuple(field.name for field in fields if field.init and field.metadata != UNSAVED)


def require(condition: Any, what: str) -> None:
    """Refuse a record whose parts do not fit together."""
    if not condition:
        raise ValueError(f"inconsistent {what}")


def require_array(array: Any, shape: tuple[int, ...], kinds: str, what: str) -> None:
    """Refuse anything but a contiguous array of this shape and of one of these dtypes.

    `kinds` has a character for each dtype. Only its kind and size count, since one type can have
    several characters: int32 is both "i" and "l" on Windows.
    """
    sound = isinstance(array, np.ndarray) and array.flags.c_contiguous and array.shape == shape
    allowed = [(dtype.kind, dtype.itemsize) for dtype in map(np.dtype, kinds)]
    require(sound and (array.dtype.kind, array.dtype.itemsize) in allowed, what)
