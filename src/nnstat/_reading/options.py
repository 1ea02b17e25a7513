"""The user's overrides of the reader's guesses."""

import codecs
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from nnstat._errors import InputError, suggestion
from nnstat._reading.dates import by_format

Kind = Literal["number", "text", "boolean", "date"]

WHITESPACE = " "

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    **dict.fromkeys(("space", "whitespace", "\\s+"), WHITESPACE),
}
_KIND_NAMES: dict[str, Kind] = {
    **dict.fromkeys(("number", "float", "int", "integer"), "number"),
    **dict.fromkeys(("text", "str", "string", "category"), "text"),
    **dict.fromkeys(("boolean", "bool"), "boolean"),
    **dict.fromkeys(("date", "datetime"), "date"),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `read_table`, checked. None leaves a choice to the reader."""

    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | int | None = None
    missing: tuple[str, ...] | None = None
    date_format: str | None = None
    dtypes: Mapping[str, Kind] = field(default_factory=dict)
    text: tuple[str, ...] = ()
    """No keyword: a model's free text, which stays text. The table need not have these columns."""
    is_block: bool = False
    """No keyword: more of the file follows, so the last lines are no notes."""

    @classmethod
    def checked(cls, **keywords: Any) -> "Options":
        given = {name: value for name, value in keywords.items() if value is not None}
        options = cls(**{name: _CHECKS[name](value) for name, value in given.items()})
        if options.decimal is not None and options.decimal == options.thousands:
            raise InputError(f"decimal and thousands are both {options.decimal!r}. Change one.")
        return options

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the user gave, or implied by the thousands mark."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")


def setting(keyword: str, value: Any) -> str:
    """An override as it is written in Python and on the command line."""
    flag = "--" + keyword.replace("_", "-")
    if isinstance(value, bool):
        typed = flag if value else f"--no-{keyword}"
    elif isinstance(value, dict):
        typed = " ".join(f"{flag} {shlex.quote(f'{name}={kind}')}" for name, kind in value.items())
    else:
        items = value if isinstance(value, list) else [value]
        typed = " ".join(f"{flag} {shlex.quote(str(item))}" for item in items)
    return f"{keyword}={value!r} ({typed})"


def kind_of(dtype: Any) -> Kind | None:
    """The reader's word for a polars type, if it has one."""
    if dtype == pl.Boolean:
        return "boolean"
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number" if dtype.is_numeric() else None


def _refuse(name: str, value: Any, wanted: str) -> InputError:
    return InputError(f"{name}={value!r} cannot be used. Give {wanted}.")


def _separator(value: Any) -> str:
    mark = _SEPARATOR_NAMES.get(str(value).lower(), str(value))
    if len(mark) != 1 or mark in '"\r\n\0':
        raise _refuse("separator", value, "one character, 'tab' or 'whitespace'")
    return mark


def _decimal(value: Any) -> str:
    if value not in (".", ","):
        raise _refuse("decimal", value, "'.' or ','")
    return str(value)


def _thousands(value: Any) -> str:
    if value not in (",", ".", " ", "'", "_", ""):
        raise _refuse("thousands", value, "',', '.', '_', a space, an apostrophe, or '' for none")
    return str(value)


def _encoding(value: Any) -> str:
    try:
        "a".encode(value)
        return codecs.lookup(value).name
    except (LookupError, TypeError, ValueError):
        raise _refuse("encoding", value, "a name such as 'utf-8' or 'cp1252'") from None


def _header(value: Any) -> bool:
    if not isinstance(value, bool):
        raise _refuse("header", value, "True or False; skip_rows says where the table starts")
    return value


def _skip_rows(value: Any) -> int:
    if not hasattr(value, "__index__") or value < 0:
        raise _refuse("skip_rows", value, "the number of lines above the table")
    return int(value)


def _missing(value: Any) -> tuple[str, ...]:
    markers = [value] if isinstance(value, str | int | float) else value
    markers = tuple(str(marker).strip() for marker in markers)
    if re.search(r"[\ud800-\udfff]", "".join(markers)):  # undecoded bytes of a command line
        raise _refuse("missing", value, "text in UTF-8")
    return markers


def _date_format(value: Any) -> str:
    try:
        pl.Series(["?"]).str.to_datetime(value, strict=False)
        if "%" in value:
            by_format(pl.Series(["?"]), value)
            return str(value)
    except (pl.exceptions.PolarsError, TypeError, UnicodeError):
        pass
    raise _refuse("date_format", value, "a pattern such as '%d/%m/%Y' or '%m/%d/%y %H:%M'")


def _dtypes(value: Any) -> dict[str, Kind]:
    if not isinstance(value, Mapping):
        raise _refuse("dtypes", value, "a type for each name, such as {'zip': 'text'}")
    return {str(name): _kind(name, dtype) for name, dtype in value.items()}


def _kind(column: str, dtype: Any) -> Kind:
    word = str(getattr(dtype, "__name__", dtype))
    kind = kind_of(dtype) if hasattr(dtype, "is_numeric") else _KIND_NAMES.get(word.lower())
    if kind is None:
        advice = suggestion(word, ["number", "text", "boolean", "date"])
        cause = f"dtypes gives column {column!r} the unknown type {word!r}"
        raise InputError(f"{cause}. {advice}", column=column)
    return kind


_CHECKS: dict[str, Any] = {
    "format": lambda value: str(value).lower().lstrip("."),
    "separator": _separator,
    "decimal": _decimal,
    "thousands": _thousands,
    "encoding": _encoding,
    "header": _header,
    "skip_rows": _skip_rows,
    "sheet": lambda value: value,
    "missing": _missing,
    "date_format": _date_format,
    "dtypes": _dtypes,
}
