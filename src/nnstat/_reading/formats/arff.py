"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format, malformed
from nnstat._reading.layout.names import distinct
from nnstat._reading.options import Kind

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_FIELD = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,%]*)\s*(,|%.*|$)")


class _Attribute(NamedTuple):
    name: str
    kind: Kind | None
    omitted: str | None  # what a sparse row means by leaving it out


def parse(data: bytes, job: Job) -> Content:
    lines = _content_lines(data.decode())
    attributes = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if not line.lower().startswith("@relation"):
            attributes.append(_attribute(line, number))
    if not attributes:
        raise InputError(
            "It has no @attribute lines, so it is not ARFF. Name its format.", kind="unknown_format"
        )
    limits.check_columns(len(attributes))
    limits.check_memory(24 * len(attributes) * data.count(b"\n"))
    names = distinct([attribute.name for attribute in attributes], job)
    rows = [_row(line, number, attributes) for number, line in lines]
    kinds = {name: entry.kind for name, entry in zip(names, attributes, strict=True) if entry.kind}
    table = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return Content(table, declared=kinds)


def _content_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip()) and not line.startswith("%"):
            yield number, line


def _attribute(line: str, number: int) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    name, declared = (_unquoted(found[1]) or "?", found[2]) if found else ("", "")
    if declared.startswith("{"):
        return _Attribute(name, "text", _unquoted(_fields(declared[1:].rpartition("}")[0])[0]))
    if declared.lower().startswith(("numeric", "real", "integer")):
        return _Attribute(name, "number", "0")
    if declared.lower().startswith(("string", "date")):
        return _Attribute(name, "text" if declared[0] in "sS" else None, None)
    raise malformed(number, "is not a numeric, nominal, string or date attribute. Correct it.")


def _row(line: str, number: int, attributes: list[_Attribute]) -> list[str | None]:
    if not line.startswith("{"):
        fields = _fields(line)
        if len(fields) != len(attributes):
            raise malformed(
                number,
                f"has {len(fields)} values for {len(attributes)} attributes. "
                "Correct it, writing ? for a missing value.",
            )
        return [_unquoted(field) for field in fields]
    row = [attribute.omitted for attribute in attributes]
    for field in filter(None, _fields(line[1:].rpartition("}")[0])):
        pair = re.fullmatch(r"([0-9]{1,9})\s+(.+)", field)
        if pair is None or int(pair[1]) >= len(row):
            raise malformed(number, f"has {field!r} for an index and a value. Correct it.")
        row[int(pair[1])] = _unquoted(pair[2])
    return row


def _fields(line: str) -> list[str]:
    fields = []
    for found in _FIELD.finditer(line):
        fields.append(found[1].strip())
        if found[2] != ",":
            break
    return fields


def _unquoted(field: str) -> str | None:
    if re.fullmatch(_QUOTED, field):
        return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), field[1:-1])
    return None if field == "?" else field


FORMAT = Format("ARFF", ("arff",), parse, signature=rb"(?i)(?:\s*+%[^\n]*+)*+\s*+@relation\b")
