"""The user's overrides of the reader's guesses."""

import codecs
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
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
        options = cls(**{name: _checked(name, value) for name, value in given.items()})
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


def _checked(name: str, value: Any) -> Any:
    convert, wanted = _CHECKS[name]
    if (found := convert(value)) is None:
        raise InputError(f"{name}={value!r} cannot be used. Give {wanted}.")
    return found


def _separator(value: Any) -> str | None:
    mark = _SEPARATOR_NAMES.get(str(value).lower(), str(value))
    return mark if len(mark) == 1 and mark not in '"\r\n\0' else None


def _encoding(value: Any) -> str | None:
    with suppress(LookupError, TypeError, ValueError):
        "a".encode(value)
        return codecs.lookup(value).name
    return None


def _missing(value: Any) -> tuple[str, ...] | None:
    """A command line may hold bytes that were never decoded."""
    markers = [value] if isinstance(value, str | int | float) else value
    markers = tuple(str(marker).strip() for marker in markers)
    return None if re.search(r"[\ud800-\udfff]", "".join(markers)) else markers


def _date_format(value: Any) -> str | None:
    with suppress(pl.exceptions.PolarsError, TypeError, UnicodeError):
        if "%" in value:
            by_format(pl.Series(["?"]), value)
            # Only writing a date shows a code that does not exist.
            pl.Series([datetime.now(UTC)]).dt.strftime(value.replace("%#z", "%z"))
            return str(value)
    return None


def _dtypes(value: Any) -> dict[str, Kind] | None:
    return {str(k): _kind(k, v) for k, v in value.items()} if isinstance(value, Mapping) else None


def _kind(column: str, dtype: Any) -> Kind:
    word = str(getattr(dtype, "__name__", dtype))
    kind = kind_of(dtype) if hasattr(dtype, "is_numeric") else _KIND_NAMES.get(word.lower())
    if kind is None:
        advice = suggestion(word, ["number", "text", "boolean", "date"])
        cause = f"dtypes gives column {column!r} the unknown type {word!r}"
        raise InputError(f"{cause}. {advice}", column=column)
    return kind


_CHECKS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "format": (lambda value: str(value).lower().lstrip("."), ""),
    "separator": (_separator, "one character, 'tab' or 'whitespace'"),
    "decimal": (lambda mark: mark if mark in (".", ",") else None, "'.' or ','"),
    "thousands": (
        lambda mark: mark if mark in (*",. '_", "") else None,
        "',', '.', '_', a space, an apostrophe, or '' for none",
    ),
    "encoding": (_encoding, "a name such as 'utf-8' or 'cp1252'"),
    "header": (
        lambda value: value if isinstance(value, bool) else None,
        "True or False; skip_rows says where the table starts",
    ),
    "skip_rows": (
        lambda count: int(count) if hasattr(count, "__index__") and count >= 0 else None,
        "the number of lines above the table",
    ),
    "sheet": (lambda value: value, ""),
    "missing": (_missing, "text in UTF-8"),
    "date_format": (_date_format, "a pattern such as '%d/%m/%Y' or '%m/%d/%y %H:%M'"),
    "dtypes": (_dtypes, "a type for each name, such as {'zip': 'text'}"),
}
"""What gives each keyword's value, or None if it is unfit; and what it should be."""
