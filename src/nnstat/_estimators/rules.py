"""What a parameter may be, checked at `fit` and explained in words when it is not."""

import math
import numbers
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nnstat._errors import InputError
from nnstat._families import LOSSES
from nnstat._streaming.budget import size_in_bytes
from nnstat._table.coding import as_bounds

# The built-in types come first, since an abstract class is slow to ask.
_WHOLE, _REAL = (int, numbers.Integral), (float, int, numbers.Real)
_BOOLEANS, _CONTAINERS = (bool, np.bool_), (dict, list, tuple)


class Rule(NamedTuple):
    wanted: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.wanted} or {other.wanted}", lambda v: self.allows(v) or other.allows(v))


def one_of(*choices: str) -> Rule:
    return Rule(", ".join(map(repr, choices)), lambda v: isinstance(v, str) and v in choices)


def real(wanted: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(wanted, lambda v: _is(v, _REAL) and within(v))


def whole(least: int) -> Rule:
    return Rule(f"a whole number from {least} up", lambda v: _is(v, _WHOLE) and v >= least)


def machine_whole(least: int) -> Rule:
    """For a number that an array or a compiled loop must hold."""
    wanted = f"a whole number from {least} to 2**63 - 1"
    return Rule(wanted, lambda v: _is(v, _WHOLE) and least <= v < 2**63)


def several(each: Rule) -> Rule:
    def allows(value: Any) -> bool:
        listed = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
        return listed and all(each.allows(item) for item in value)

    return Rule("a sequence of such", allows)


def _is(value: Any, kinds: tuple[type, ...]) -> bool:
    return isinstance(value, kinds) and not isinstance(value, bool)


def _overflows(value: Any) -> bool:
    if isinstance(value, _CONTAINERS):
        items = value.values() if isinstance(value, dict) else value
        return any(_overflows(item) for item in items if isinstance(item, int))
    return isinstance(value, int) and abs(value) > sys.float_info.max


def _are_bounds(given: Any) -> bool:
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != 2:
        return False
    numeric = all(end is None or isinstance(end, numbers.Real) for end in given)
    return numeric and as_bounds(given)[0] < as_bounds(given)[1]


AUTO = one_of("auto")
NONE = Rule("None", lambda v: v is None)
BOOLEAN = Rule("True, False", lambda v: isinstance(v, _BOOLEANS))
POSITIVE = real("a positive number", lambda v: 0 < v < math.inf)
NOT_NEGATIVE = real("a number from 0 up", lambda v: 0 <= v < math.inf)
FRACTION = real("a number from 0 to below 1", lambda v: 0 <= v < 1)
VERBOSITY = BOOLEAN | whole(0)
JOBS = Rule("a whole number but 0", lambda v: _is(v, _WHOLE) and v != 0) | NONE
_SEED = Rule("a whole number from 0 to 2**32 - 1", lambda v: _is(v, _WHOLE) and 0 <= v < 2**32)
_STATE = Rule("a numpy RandomState", lambda v: isinstance(v, np.random.RandomState))
SEED = _SEED | _STATE | NONE
CLASS_WEIGHT = one_of("balanced") | Rule("a dict", lambda v: isinstance(v, Mapping)) | NONE
BOUNDS = Rule("a pair (low, high) with low < high, and None for no bound,", _are_bounds) | NONE
_SIZE = Rule("a size such as '4GB', a number of bytes", lambda v: size_in_bytes(v) is not None)
_FOLDER = Rule("a folder's path", lambda v: isinstance(v, str | os.PathLike))
_NAME = Rule("a column's name or position", lambda v: isinstance(v, str) or _is(v, _WHOLE))
_BY_COLUMN = Rule(
    "a dict from column to 1, -1 or 0, one such value for each column,",
    lambda v: np.iterable(v) and not isinstance(v, str | set | Iterator),
)
MONOTONE = {"monotonic_cst": _BY_COLUMN | NONE}
RESPONSE = {
    "loss": one_of(*LOSSES),
    "tweedie_power": real("a number between 1 and 2", lambda v: 1 < v < 2),
    "exposure": _NAME | NONE,
    "target_bounds": BOUNDS,
    **MONOTONE,
}
LARGE_TABLES = {"memory_limit": _SIZE | NONE, "checkpoint": _FOLDER | NONE}


def check_parameters(estimator: Any, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        if _overflows(value := getattr(estimator, name)):
            raise InputError(
                f"The {name!r} parameter of {type(estimator).__name__} has a number of over 300 "
                "digits, which is too large to compute with. Give a smaller one."
            )
        if not rule.allows(value):
            raise InputError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {rule.wanted}. "
                f"Got {value!r}."
            )
