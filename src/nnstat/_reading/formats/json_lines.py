"""JSON Lines, one array of the same records, or one object as pandas writes a frame."""

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import (
    Content,
    Format,
    flat,
    malformed,
    stored_numbers,
    unmistakable,
)
from nnstat._reading.layout.names import distinct


class _Number(str):
    """As it is spelt, so that a column may mix numbers with text and lose nothing."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)
_SPACE = re.compile(r"\s*")
_MOST_NESTED = 8
"""More keys than this, alike in every part of an object, are the labels of rows."""


def parse(data: bytes, job: Job) -> Content:
    limits.check_memory(8 * len(data))
    columns: dict[str, list[str | None]] = {}
    height = 0
    try:
        for record in _records(data.decode()):
            for name, cell in dict(_flattened(record, "")).items():
                if name not in columns:
                    limits.check_columns(len(columns) + 1)
                    limits.check_memory(24 * len(columns) * height)
                cells = columns.setdefault(name, [])
                cells += [None] * (height - len(cells)) + [cell]
            height += 1
        pairs = zip(distinct(list(columns), job), columns.values(), strict=True)
        typed = [_typed(name, cells + [None] * (height - len(cells)), job) for name, cells in pairs]
        stored = [cells.name for cells in typed if cells.dtype.is_numeric()]
        return Content(pl.DataFrame(typed), declared=dict.fromkeys(stored, "number"))
    except json.JSONDecodeError as error:
        raise malformed(error.lineno, f"is not valid JSON: {error.msg}. Correct it.") from None
    except (RecursionError, UnicodeError):
        raise InputError(
            "Its JSON is nested too deeply or has broken escapes. Correct it.",
            kind="malformed_json",
        ) from None


def _typed(name: str, cells: list[str | None], job: Job) -> pl.Series:
    text, is_number = pl.Series(name, cells, pl.String), [type(cell) is _Number for cell in cells]
    if not any(is_number) or job.options.dtypes.get(name) == "text":
        return text
    if sum(is_number) == text.count():
        return stored_numbers(text)
    return unmistakable(text).zip_with(pl.Series(is_number), text)


def _rows_of(frame: dict[str, Any]) -> list[Any]:
    """The records in a file's only object, which may hold them, their columns, or be one."""
    parts, rows = list(frame.values()), frame.get("data")
    if isinstance(rows, list) and isinstance(names := frame.get("columns"), list):
        return [
            dict(zip(map(str, names), row, strict=False)) if isinstance(row, list) else row
            for row in rows
        ]
    if isinstance(rows, list) and rows and isinstance(rows[0], dict):
        return rows
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(frame, row, strict=True)) for row in zip(*parts, strict=True)]
    if not parts or not all(isinstance(p, dict) and p.keys() == parts[0].keys() for p in parts):
        return [frame]
    if all(map(str.isdigit, frame)) and not all(map(str.isdigit, parts[0])):
        return parts
    is_index = all(map(str.isdigit, parts[0])) or len(parts[0]) > _MOST_NESTED
    return (
        [{name: part[at] for name, part in frame.items()} for at in parts[0]]
        if is_index
        else [frame]
    )


def _records(text: str) -> Iterator[dict[str, Any]]:
    position, count = 0, 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        value, position = _DECODER.raw_decode(text, position)
        is_all = not count and _SPACE.fullmatch(text, position)
        value = _rows_of(value) if is_all and isinstance(value, dict) else value
        for record in value if isinstance(value, list) else [value]:
            count += 1
            if not isinstance(record, dict):
                raise InputError(
                    f"Record {count:,} is not a JSON object. Write one object for each row, "
                    'such as {"age": 31}.',
                    kind="malformed_json",
                    row=count,
                )
            yield record


def _flattened(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, str):
            yield prefix + key, value
        else:
            yield prefix + key, json.dumps(value)


def write(pieces: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    """JSON has no infinity, so an infinite bound is null."""
    for table in pieces:
        stream.write(pl.DataFrame([flat(cells) for cells in table]).write_ndjson().encode())


FORMAT = Format(
    "JSON",
    ("jsonl", "ndjson", "json"),
    parse,
    signature=rb'\s*(\[\s*)?\{\s*"',
    writers=dict.fromkeys((".jsonl", ".ndjson"), write),
)
