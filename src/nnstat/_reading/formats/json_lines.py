"""JSON Lines, or one JSON array of the same records."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from nnstat._errors import InputError
from nnstat._reading import limits
from nnstat._reading.findings import Job
from nnstat._reading.formats.definition import Content, Format, malformed
from nnstat._reading.layout.names import distinct

# Numbers stay as they are spelt, so that a column may mix them with text and lose nothing.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_SPACE = re.compile(r"\s*")


def parse(data: bytes, job: Job) -> Content:
    limits.check_memory(6 * len(data))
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
        full = (cells + [None] * (height - len(cells)) for cells in columns.values())
        padded = dict(zip(distinct(list(columns), job), full, strict=True))
        return Content(pl.DataFrame(padded, schema=dict.fromkeys(padded, pl.String)))
    except json.JSONDecodeError as error:
        raise malformed(error.lineno, f"is not valid JSON: {error.msg}. Correct it.") from None
    except (RecursionError, UnicodeError):
        raise InputError(
            "Its JSON is nested too deeply or has broken escapes. Correct it.",
            kind="malformed_json",
        ) from None


def _records(text: str) -> Iterator[dict[str, Any]]:
    position, count = 0, 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        value, position = _DECODER.raw_decode(text, position)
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


FORMAT = Format("JSON", ("jsonl", "ndjson", "json"), parse, signature=rb'\s*(\[\s*)?\{\s*"')
