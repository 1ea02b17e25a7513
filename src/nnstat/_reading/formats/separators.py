"""Splitting lines of text into fields, and finding what separates them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from nnstat._reading.options import WHITESPACE

NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", WHITESPACE: "whitespace"}

_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_COMMA_NUMBER = re.compile(r"[-+]?\d+(\.\d{3})*(,\d+)?|NA")


def records(
    lines: Iterable[str], separator: str, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record's fields, with the number of the line on which it ends."""
    if separator == WHITESPACE:
        for number, line in enumerate(lines, 1):
            if '"' in line:
                yield number, [a.replace('""', '"') or b for a, b in _WORD.findall(line)]
            else:
                yield number, line.split()
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for fields in reader:
        yield reader.line_num, fields


def guess_separator(lines: list[str]) -> str | None:
    """The mark that cuts most lines into the same number of fields; None for a single column."""
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "```"))] or lines
    tables = {mark: _split(lines, mark) for mark in NAMES}
    scores = {mark: _regularity(rows) for mark, rows in tables.items()}
    spaced = scores.pop(WHITESPACE)
    best = max(scores, key=lambda mark: scores[mark])  # ties go to the rarer mark
    middle = tables[WHITESPACE][len(tables[WHITESPACE]) // 2] if lines else []
    n_numbers = sum(_NUMBER.fullmatch(cell) is not None for cell in middle)
    if scores[best] == 0:
        aligned = spaced >= 1.7 and len(lines) > 2 and len(middle) > 2
        same_as_header = bool(lines) and len(tables[WHITESPACE][0]) > 1
        return WHITESPACE if aligned or (spaced >= 1.5 and n_numbers and same_as_header) else None
    if best == "," and len(tables[best][0]) == 1:
        if all(_COMMA_NUMBER.fullmatch(line.strip()) for line in lines[1:]):
            return None
        if spaced > scores[best] and n_numbers and not any(c.endswith(",") for c in middle):
            return WHITESPACE
    if best == "\t":
        by_tabs = tables[best][len(tables[best]) // 2]
        if spaced > scores[best] or (spaced == scores[best] and n_numbers > len(by_tabs) + 1):
            return WHITESPACE
    return best


def _split(lines: list[str], mark: str) -> list[list[str]]:
    if mark != WHITESPACE and not any(mark in line for line in lines):
        return []
    try:
        return [fields for _, fields in records(lines, mark)]
    except csv.Error:  # under the wrong mark, a wide row is one overlong cell
        return []


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that are cut at all, plus the share with the commonest length."""
    lengths = Counter(len(fields) for fields in rows if len(fields) > 1)
    if not lengths or lengths.total() < len(rows) / 3:
        return 0
    return (lengths.total() + max(lengths.values())) / len(rows)
