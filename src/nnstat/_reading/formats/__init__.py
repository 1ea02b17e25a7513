"""The file formats. To add one, define a `Format` and list it in `FORMATS`."""

import re

from nnstat._errors import InputError, suggestion
from nnstat._reading.formats import (
    arff,
    arrow,
    delimited,
    json_lines,
    libsvm,
    parquet,
    statistical,
    workbook,
)
from nnstat._reading.formats.definition import Format

FORMATS = (
    delimited.FORMAT,
    workbook.FORMAT,
    parquet.FORMAT,
    arrow.FORMAT,
    *statistical.FORMATS,
    json_lines.FORMAT,
    arff.FORMAT,
    libsvm.FORMAT,
)

WRITERS = {suffix: write for entry in FORMATS for suffix, write in entry.writers.items()}

_BY_NAME = {name: entry for entry in FORMATS for name in entry.names}
_START = 1024**2


def named(name: str | None) -> Format | None:
    if name is not None and name not in _BY_NAME:
        advice = suggestion(name, list(_BY_NAME))
        raise InputError(f"There is no format {name!r}. {advice}", kind="unknown_format")
    return _BY_NAME.get(name or "")


def text_format_of(data: bytes, suffix: str) -> Format:
    """The content decides before the suffix does, since files are often misnamed."""
    if re.match(rb"(?i)\s*(<\?xml|<!doctype|<html|%PDF)", data):
        raise InputError(
            "It is a web page or a document. Save its table as CSV or xlsx.", kind="unknown_format"
        )
    return recognised(data, is_text=True) or text_format_named(suffix)


def text_format_named(name: str) -> Format:
    """By a format's name or a file's suffix. Any other text is delimited."""
    entry = _BY_NAME.get(name.lower().lstrip("."), delimited.FORMAT)
    return entry if entry.is_text else delimited.FORMAT


def recognised(data: bytes, *, is_text: bool) -> Format | None:
    """The format of text, or the binary one, whose signature the data starts with."""
    start = data[:_START]
    for entry in FORMATS:
        if entry.is_text == is_text and entry.signature and re.match(entry.signature, start):
            return entry
    return None
