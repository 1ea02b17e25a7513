"""An activation's one definition, run on values other than the processor's vectors."""

from collections.abc import Mapping
from types import FunctionType
from typing import Any

from nnstat._kernels.compiling import Function
from nnstat._kernels.network.activations import ACTIVATIONS

PRIMITIVES = ("exp", "expm1", "log", "scaled_tail", "sqrt", "full", "maximum", "minimum", "where")
"""What a definition may call, besides operators, `abs` and the other activations."""


def value_with(primitives: Mapping[str, Function], name: str) -> Function:
    """The activation's value, with `primitives` in place of the compiled ones."""
    definition: Any = ACTIVATIONS[name].derivatives
    names = definition.__globals__ | {each: primitives[each] for each in PRIMITIVES}
    for each, function in names.items():
        if getattr(function, "__globals__", None) is definition.__globals__:
            names[each] = FunctionType(function.__code__, names)
    return lambda a: FunctionType(definition.__code__, names)(a)[0]
