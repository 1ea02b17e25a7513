"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from nnstat._errors import InputError, about_column
from nnstat._reading import dates, limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format, malformed, stored_numbers
from nnstat._reading.layout.names import distinct
from nnstat._reading.options import Kind

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_FIELD = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,%]*)\s*(,|%.*|$)")
_WORD = re.compile(rf"{_QUOTED}|%.*|[^\s,]+")
_WEIGHT = re.compile(r"(.*?[^\s,])[\s,]*\{\s*([-+.\deE]+)\s*\}\s*(?:%.*)?")
_JAVA_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "a": "%p",
    "SSS": "%3f",
    "EEE": "%a",
    "EEEE": "%A",
    "Z": "%z",
    "XXX": "%:z",
}


class _Attribute(NamedTuple):
    name: str
    kind: Kind | None
    omitted: str | None  # what a sparse row means by leaving it out
    pattern: str = ""  # of a date, for strptime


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
    limits.check_memory(24 * len(attributes) * len(records := list(lines)))
    names = distinct([attribute.name for attribute in attributes], job)
    rows, weights = [], list[str | None]()
    for number, line in records:
        weighted = "}" in line[1:] and _WEIGHT.fullmatch(line)
        rows.append(_row(weighted[1] if weighted else line, number, attributes))
        weights.append(weighted[2] if weighted else None)
    kinds = {name: entry.kind for name, entry in zip(names, attributes, strict=True) if entry.kind}
    table = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    columns = [_typed(cells, entry, job) for cells, entry in zip(table, attributes, strict=True)]
    if any(weights):
        name = distinct([*names, "weight"], job)[-1]
        columns.append(stored_numbers(pl.Series(name, weights, pl.String).fill_null("1")))
        message = f"Its rows have weights, now in the column {name!r}. Pass that to --weight."
        job.doubt(message, kind="row_weights", column=name)
    return Content(pl.DataFrame(columns), declared=kinds)


def _typed(cells: pl.Series, attribute: _Attribute, job: Job) -> pl.Series:
    if not attribute.pattern:
        is_number = job.options.dtypes.get(cells.name, attribute.kind) == attribute.kind == "number"
        return stored_numbers(cells) if is_number else cells
    values = dates.by_format(cells, attribute.pattern)
    if len(unread := cells.filter(values.is_null()).drop_nulls()):
        what = f"has {unread[0]!r}, which does not follow its date pattern. Correct one of them."
        raise InputError(about_column(cells.name, what), kind="wrong_type")
    return dates.without_empty_clock(values).alias(cells.name)


def _strptime(pattern: str) -> str:
    """From Java's letters. Text in quotes stands for itself."""
    parts = re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", pattern.replace("%", "%%"))
    return "".join(part[1] or _JAVA_FIELDS.get(part[0], part[0]) for part in parts)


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
    if declared.lower().startswith("string"):
        return _Attribute(name, "text", None)
    if declared.lower().startswith("date"):
        return _Attribute(name, None, None, _strptime(_unquoted(_fields(declared[4:])[0]) or ""))
    raise malformed(number, "is not a numeric, nominal, string or date attribute. Correct it.")


def _row(line: str, number: int, attributes: list[_Attribute]) -> list[str | None]:
    if not line.startswith("{"):
        if len(fields := _fields(line)) != len(attributes):  # Tabs and spaces may part them too.
            words = [word for word in _WORD.findall(line) if word[0] != "%"]
            fields = words if len(words) == len(attributes) else fields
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
