"""Reading the values of --set."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from nnstat._errors import InputError

_CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf")}


def parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    """NAME=VALUE, where a value is a Python literal in which words need no quotes."""
    settings = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals and text):
            raise InputError(f"--set takes NAME=VALUE, such as --set alpha=0.1, not {pair!r}.")
        try:
            value = _literal(ast.parse(text, mode="eval").body)
        except (SyntaxError, ValueError, TypeError, RecursionError):
            if not re.fullmatch(r"[\w.-]+", text):
                raise InputError(
                    f"--set {pair}: the value is not understood. Write a number, a word, "
                    "a list such as 16,8 or a dict such as {yes:3,no:1}."
                ) from None
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(id=word):
            return _CONSTANTS.get(word.lower(), word)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(_literal, items))
        case ast.Dict(keys=keys, values=values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_literal(operand)
        case ast.Constant(value=value):
            return value
    raise ValueError("not a literal")
